//! The retry quota, retry delays, the operation timeout and the classification of errors.

use std::time::Duration;

use aws_sdk_dynamodb::config::timeout::TimeoutConfig;
use dynamo_engine::Fault as EngineFault;
use dynamo_model::ErrorKind::*;
use dynamo_model::meter::Meter;
use dynamo_model::prelude::*;
use dynamo_model::{Result, RetryPolicy};
use futures_util::future::try_join_all;
use tokio::time::Instant;

use super::network::Fault::{Delivered, Respond, RetryAfter, Stall};
use super::network::build_db;
use super::{Counter, build_counter, build_increment, create_network, get_hit_count};
use crate::harness::{Fixture, expect_error};
use crate::models::build_movie;

const IN_PROGRESS: &str = r#"{"__type":"x#TransactionInProgressException"}"#;
const NO_BACKOFF: RetryPolicy = RetryPolicy::new().waits(Duration::ZERO, Duration::ZERO);

/// Stops the clock, and stores counter 0.
async fn create_counter(db: &Db) -> Result<()> {
    db.clock().advance(Duration::ZERO);
    db.create_table::<Counter>().await?;
    build_counter(0).put().run(db).await
}

/// Makes 500 reads, each on its own clone of `db`, that `fault` fails. Returns the request count.
async fn exhaust_quota(db: &Fixture, fault: EngineFault) -> usize {
    let meter = Meter::new();
    db.set_fault(fault);
    for _ in 0..500 {
        let error = Counter::get(("g", 0)).run(&Db::clone(db).with_meter(&meter)).await;
        assert!(matches!(error.unwrap_err().kind(), Unavailable | Throttled));
    }
    meter.take().calls().len()
}

engine_suite!(
    async fn an_outage_exhausts_the_quota_and_successes_refill_it(db: &Fixture) {
        create_counter(db).await?;
        assert_eq!(exhaust_quota(db, EngineFault::server_error()).await, 500 + 500 / 14);

        db.set_fault(EngineFault::server_error().times(2));
        expect_error(Unavailable, Counter::get(("g", 0)).run(db)).await?;
        Counter::get(("g", 0)).run(&Db::from(db.get_engine().clone())).await?;

        for _ in 0..250 {
            Counter::get(("g", 0)).run(db).await?;
        }
        assert_eq!(exhaust_quota(db, EngineFault::throttle()).await, 500 + 500 / 5);
    }

    async fn calls_that_succeed_after_retries_leave_the_quota_full(db: &Fixture) {
        create_counter(db).await?;
        for _ in 0..20 {
            db.set_fault(EngineFault::server_error().times(9));
            Counter::get(("g", 0)).run(db).await?;
        }
    }

    async fn conflicts_and_throttled_batches_need_no_quota(db: &Fixture) {
        create_counter(db).await?;
        exhaust_quota(db, EngineFault::throttle()).await;
        db.set_fault(EngineFault::throttle().times(9));
        Counter::put_all(&[build_counter(1)]).run(db).await?;
        db.set_fault(EngineFault::transaction_conflict().times(9));
        Transaction::new().with(build_increment()).run(db).await?;
        assert_eq!(get_hit_count(db).await, 1);
    }

    async fn an_ambiguous_write_is_resolved_without_quota(db: &Fixture) {
        create_counter(db).await?;
        exhaust_quota(db, EngineFault::throttle()).await;
        let lost_reply = || EngineFault::lost_reply().operation("TransactWriteItems");
        db.set_fault(lost_reply().times(3));
        Transaction::new().with(build_increment()).run(db).await?;
        assert_eq!(get_hit_count(db).await, 1);

        let meter = Meter::new();
        db.set_fault(lost_reply());
        let metered = Db::clone(db).with_meter(&meter);
        expect_error(OutcomeUnknown, Transaction::new().with(build_increment()).run(&metered))
            .await?;
        assert_eq!(meter.take().calls().len(), 4);
    }

    async fn concurrent_calls_under_chaos_stay_within_the_quota(db: &Fixture) {
        create_counter(db).await?;
        db.get_engine().chaos(1);
        try_join_all((0..2000).map(|id| Counter::get(("g", id)).run(db))).await?;
    }
);

#[tokio::test(start_paused = true)]
async fn retry_after_extends_the_delay_by_at_most_five_seconds() {
    let (network, _) = create_network().await;
    let db = network
        .connect()
        .with_retry(RetryPolicy::new().waits(Duration::from_secs(1), Duration::MAX));
    db.clock().advance(Duration::ZERO);
    for (status, header, expected_millis) in [
        (429, "2500", 2500),
        (503, "2500", 2500),
        (502, "2500", 2500),
        (429, "1", 1000),
        (429, "18446744073709551615", 6000),
        (429, "-1", 1000),
    ] {
        network.set_faults([RetryAfter(status, header)]);
        let expected = db.clock().now() + Duration::from_millis(expected_millis);
        Counter::get(("g", 0)).run(&db).await.unwrap();
        assert_eq!(db.clock().now(), expected, "{status} {header}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_operation_timeout_interrupts_the_attempt_in_flight() -> Result<()> {
    let (network, direct) = create_network().await;
    let (timeout, meter) = (Duration::from_secs(1), Meter::new());
    let timeouts = TimeoutConfig::builder().operation_timeout(timeout).build();
    let db = build_db(network.build_config().timeout_config(timeouts)).with_meter(&meter);

    network.set_faults([RetryAfter(429, "900"), Stall]);
    let start = Instant::now();
    expect_error(Unavailable, Counter::get(("g", 0)).run(&db)).await?;
    assert_eq!((start.elapsed(), meter.take().calls().len()), (timeout, 2));

    network.set_faults([RetryAfter(429, "900"), Stall]);
    let start = Instant::now();
    expect_error(OutcomeUnknown, Transaction::new().with(build_increment()).run(&db)).await?;
    assert_eq!((start.elapsed(), get_hit_count(&direct).await), (timeout, 1));

    network.set_faults([Stall, Stall]);
    let start = Instant::now();
    expect_error(OutcomeUnknown, build_counter(5).put().run(&db)).await?;
    assert_eq!((start.elapsed(), network.count_requests()), (timeout, 1));

    network.set_faults([RetryAfter(429, "1000")]);
    let start = Instant::now();
    expect_error(Throttled, build_increment().run(&db)).await?;
    assert_eq!((start.elapsed(), network.count_requests()), (Duration::ZERO, 1));
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn the_attempt_timeout_applies_together_with_the_operation_timeout() {
    let (network, _) = create_network().await;
    let timeouts = TimeoutConfig::builder()
        .operation_attempt_timeout(Duration::from_secs(1))
        .operation_timeout(Duration::from_secs(10));
    let db = build_db(network.build_config().timeout_config(timeouts.build()));
    network.set_faults([Stall, Stall, Delivered]);
    assert_eq!(Counter::get(("g", 0)).run(&db).await.unwrap(), Some(build_counter(0)));
}

#[tokio::test(start_paused = true)]
async fn a_transaction_in_progress_is_retried_for_five_seconds() -> Result<()> {
    for (policy, attempt_count) in [(NO_BACKOFF, 10), (RetryPolicy::new().attempts(2), 2)] {
        let (network, direct) = create_network().await;
        let db = network.connect().with_retry(policy);
        network.set_faults([Respond(400, IN_PROGRESS); 20]);
        let start = Instant::now();
        let error =
            expect_error(OutcomeUnknown, Transaction::new().with(build_increment()).run(&db))
                .await?;
        assert_eq!((start.elapsed().as_secs(), network.count_requests()), (5, attempt_count));
        assert_eq!(error.service().unwrap().code(), "TransactionInProgressException");

        network.set_faults(vec![Respond(400, IN_PROGRESS); attempt_count - 1]);
        Transaction::new().with(build_increment()).run(&db).await?;
        assert_eq!(get_hit_count(&direct).await, 1);
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_validation_message_is_classified_after_a_prefix() -> Result<()> {
    let (network, _) = create_network().await;
    for (message, expected) in [
        ("Item size has exceeded the maximum allowed size", ItemTooLarge),
        ("Item size to update has exceeded the maximum allowed size", ItemTooLarge),
        ("Number overflow. Attempting to store a number", OutOfRange),
        ("Invalid UpdateExpression", InvalidRequest),
    ] {
        let message = format!("1 validation error detected: {message}");
        let single = serde_json::json!({"__type": "x#ValidationException", "message": message});
        let cancelled = serde_json::json!({"__type": "x#TransactionCanceledException",
            "CancellationReasons": [{"Code": "ValidationError", "Message": message}]});
        network.set_faults([single, cancelled].map(|body| Respond(400, body.to_string().leak())));
        expect_error(expected, Counter::get(("g", 0)).run(&network.connect())).await?;
        expect_error(expected, Transaction::new().with(build_increment()).run(&network.connect()))
            .await?;
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_missing_table_resolves_an_ambiguous_write_only_to_that_table() -> Result<()> {
    let (network, _) = create_network().await;
    let db = network.connect();
    let write = || Transaction::new().with(build_movie(1, "a").put());
    network.set_faults([Respond(503, "")]);
    expect_error(TableNotFound, write().run(&db)).await?;
    network.set_faults([Respond(503, "")]);
    expect_error(OutcomeUnknown, write().with(build_increment()).run(&db)).await?;
    Ok(())
}
