//! No write is lost or applied twice under any network fault.

use std::error::Error as _;
use std::iter;

use dynamo_model::prelude::*;
use dynamo_model::{ErrorKind, RetryPolicy};

use super::network::Fault::{self, *};
use super::network::build_db;
use super::{Counter, SECRET, build_counter, build_increment, create_network, get_hit_count};

const SERVER_ERROR: &str = r#"{"__type":"x#InternalServerError","message":"oops"}"#;
const THROTTLED: &str = r#"{"__type":"x#ThrottlingException","message":"slow down",
    "throttlingReasons":[{"reason":"TableWriteKeyRangeThroughputExceeded","resource":"arn"}]}"#;

/// Faults after which a write has been applied, although the client cannot know that.
const FAULTS_AFTER_WRITE: [Fault; 13] = [
    ResponseLost,
    Stall,
    BodyReset,
    BodyStalls,
    BodyTruncated,
    ReplaceResponse(200, ""),
    ReplaceResponse(200, "<html>Sign in to this network</html>"),
    ReplaceResponse(408, ""),
    ReplaceResponse(500, SERVER_ERROR),
    ReplaceResponse(500, r#"{"__type":"x#SomethingNew"}"#),
    ReplaceResponse(502, "<html>Bad Gateway</html>"),
    ReplaceResponse(503, ""),
    ReplaceResponse(504, THROTTLED),
];

/// Faults after which a write has certainly not been applied.
const REJECTIONS: [Fault; 5] = [
    ConnectionRefused,
    Respond(400, THROTTLED),
    Respond(400, r#"{"__type":"x#ProvisionedThroughputExceededException"}"#),
    Respond(400, r#"{"__type":"x#RequestLimitExceeded"}"#),
    Respond(429, "Too Many Requests"),
];

fn list_faults() -> impl Iterator<Item = Fault> + Clone {
    FAULTS_AFTER_WRITE.into_iter().chain(REJECTIONS).chain([RequestLost])
}

#[tokio::test(start_paused = true)]
async fn an_increment_that_may_have_been_applied_is_not_resent() {
    for (fault, expected_hit_count) in
        FAULTS_AFTER_WRITE.into_iter().zip(iter::repeat(1)).chain([(RequestLost, 0)])
    {
        let (network, direct) = create_network().await;
        network.set_faults([fault]);
        let error = build_increment().run(&network.connect()).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutcomeUnknown, "{fault:?}");
        assert_eq!(
            (network.count_requests(), get_hit_count(&direct).await),
            (1, expected_hit_count),
            "{fault:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_rejected_increment_is_resent() {
    for fault in REJECTIONS {
        let (network, direct) = create_network().await;
        network.set_faults([fault, fault]);
        build_increment()
            .run(&network.connect())
            .await
            .unwrap_or_else(|e| panic!("{fault:?}: {e:?}"));
        assert_eq!((network.count_requests(), get_hit_count(&direct).await), (3, 1), "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_create_does_not_conflict_with_its_own_first_attempt() {
    let (network, _) = create_network().await;
    network.set_faults([ResponseLost]);
    let error = build_counter(1).create().run(&network.connect()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutcomeUnknown);
}

#[tokio::test(start_paused = true)]
async fn a_request_is_resent_if_its_error_response_body_is_interrupted() {
    let (network, _) = create_network().await;
    network.set_faults([BodyReset]);
    let error = build_counter(0).create().run(&network.connect()).await.unwrap_err();
    assert_eq!((error.kind(), network.count_requests()), (ErrorKind::AlreadyExists, 2));
}

#[tokio::test(start_paused = true)]
async fn a_transaction_is_resent_and_applied_once() {
    for fault in list_faults() {
        let (network, direct) = create_network().await;
        network.set_faults([fault, fault]);
        let transaction =
            Transaction::new().with(build_increment()).with(build_counter(1).create());
        transaction.run(&network.connect()).await.unwrap_or_else(|e| panic!("{fault:?}: {e:?}"));
        assert_eq!((network.count_requests(), get_hit_count(&direct).await), (3, 1), "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn batches_and_pages_lose_no_item() {
    let (network, direct) = create_network().await;
    let db = network.connect().with_retry(RetryPolicy::new().attempts(100));
    let counters: Vec<_> = (0..600).map(build_counter).collect();
    let alternating_faults = || list_faults().flat_map(|fault| [fault, Delivered]);

    network.set_faults(alternating_faults());
    Counter::put_all(&counters).run(&db).await.unwrap();
    assert_eq!(Counter::query("g").all(&direct).await.unwrap(), counters);

    network.set_faults(alternating_faults());
    assert_eq!(Counter::query("g").page_size(25).all(&db).await.unwrap(), counters);
    assert!(network.count_requests() > alternating_faults().count());

    network.set_faults(alternating_faults());
    assert_eq!(Counter::scan().page_size(25).parallel(3).count(&db).await.unwrap(), 600);

    network.set_faults(list_faults());
    let found = Counter::get_all((0..600).map(|id| ("g", id))).run(&db).await.unwrap();
    assert!(found.into_iter().eq(counters.into_iter().map(Some)));
}

#[tokio::test(start_paused = true)]
async fn only_the_policy_of_the_db_retries() {
    let (network, _) = create_network().await;
    let db = network.connect().with_retry(RetryPolicy::new().attempts(2));
    network.set_faults([Respond(400, THROTTLED); 20]);
    let error = Counter::get(("g", 0)).run(&db).await.unwrap_err();
    assert_eq!((error.kind(), network.count_requests()), (ErrorKind::Throttled, 2));

    let service = error.service().unwrap();
    assert_eq!((service.message(), service.request_id()), ("slow down", Some("request-1")));
    assert_eq!(service.throttling_reasons()[0].reason, "TableWriteKeyRangeThroughputExceeded");
}

#[tokio::test(start_paused = true)]
async fn a_stale_signature_is_renewed_once() {
    for body in [
        r#"{"__type":"x#ExpiredTokenException","message":"expired"}"#,
        r#"{"__type":"x#InvalidSignatureException","message":"Signature expired"}"#,
    ] {
        let (network, direct) = create_network().await;
        network.set_faults([Respond(400, body)]);
        build_increment().run(&network.connect()).await.unwrap();
        assert_eq!((network.count_requests(), get_hit_count(&direct).await), (2, 1));

        network.set_faults([Respond(400, body); 20]);
        let error = build_increment().run(&network.connect()).await.unwrap_err();
        assert!(body.contains(error.service().unwrap().code()));
        assert_eq!(error.kind(), dynamo_model::ErrorKind::AccessDenied);
        assert_eq!(network.count_requests(), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_proxy_error_reports_its_http_status() {
    let (network, _) = create_network().await;
    network.set_faults([Respond(403, "<html>Forbidden</html>")]);
    let error = build_increment().run(&network.connect()).await.unwrap_err();
    assert!(error.to_string().contains("HTTP 403"), "{error}");
    assert_eq!(network.count_requests(), 1);
}

#[tokio::test]
async fn a_refused_connection_is_reported_as_unavailable() {
    let closed_address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut config = dynamo_engine::Engine::new().client_config();
    config.set_http_client(None);
    let db = build_db(config.endpoint_url(format!("http://{closed_address}")));
    let error =
        build_increment().run(&db.with_retry(RetryPolicy::new().attempts(2))).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable, "{error:?}");
    assert!(format!("{error:?}").to_lowercase().contains("refused"), "{error:?}");
}

#[tokio::test(start_paused = true)]
async fn errors_show_no_stored_value() {
    let (network, _) = create_network().await;
    let db = network.connect().with_retry(RetryPolicy::new().attempts(1));
    for fault in [
        Delivered,
        BodyTruncated,
        ReplaceResponse(200, r#"{"Attributes":"a stored value"}"#),
        ReplaceResponse(200, r#"{"Attributes":{"hits":{"N":"a stored value"}}}"#),
        ReplaceResponse(
            400,
            r#"{"__type":"x#ConditionalCheckFailedException","Item":"a stored value"}"#,
        ),
    ] {
        network.set_faults([fault]);
        let error = build_increment().when(|c| c.hits().gt(0)).run(&db).await.unwrap_err();
        let causes = iter::successors(error.source(), |&cause| cause.source());
        let output =
            format!("{error} {error:?} {:?} {:?}", error.service(), Vec::from_iter(causes));
        assert!(!output.contains(SECRET), "{fault:?}: {output}");
    }
}
