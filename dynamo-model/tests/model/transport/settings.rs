//! An application's SDK client configuration applies to every typed call.

use std::sync::{Arc, Mutex};

use aws_sdk_dynamodb::config::interceptors::{
    BeforeSerializationInterceptorContextRef, BeforeTransmitInterceptorContextMut,
    FinalizerInterceptorContextMut,
};
use aws_sdk_dynamodb::config::{BehaviorVersion, ConfigBag, Intercept, Region, RuntimeComponents};
use aws_sdk_dynamodb::error::BoxError;
use aws_sdk_dynamodb::operation::put_item::PutItemError;
use aws_sdk_dynamodb::operation::query::{QueryError, QueryInput, QueryOutput};
use aws_sdk_dynamodb::types::error::{ConditionalCheckFailedException, ResourceNotFoundException};
use aws_smithy_runtime_api::client::interceptors::context::{Error, Output, OutputOrError};
use aws_smithy_runtime_api::client::orchestrator::OrchestratorError;
use dynamo_model::prelude::*;
use dynamo_model::{ErrorKind, RetryPolicy};

use super::network::{Fault, build_db};
use super::{Counter, build_counter, build_increment, create_network, get_hit_count};

/// Records the table of each Query, and adds a header to every request.
#[derive(Clone, Debug, Default)]
struct Auditor(Arc<Mutex<Vec<String>>>);

impl Intercept for Auditor {
    fn name(&self) -> &'static str {
        "Auditor"
    }

    fn read_before_execution(
        &self,
        context: &BeforeSerializationInterceptorContextRef<'_>,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let query = context.input().downcast_ref::<QueryInput>();
        self.0.lock().unwrap().extend(query.and_then(|query| query.table_name.clone()));
        Ok(())
    }

    fn modify_before_signing(
        &self,
        context: &mut BeforeTransmitInterceptorContextMut<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        context.request_mut().headers_mut().insert("x-tenant", "acme");
        Ok(())
    }
}

/// Replaces the service's response with a typed result, as `aws-smithy-mocks` does.
#[derive(Debug)]
struct Mock(fn() -> OutputOrError);

impl Intercept for Mock {
    fn name(&self) -> &'static str {
        "Mock"
    }

    fn modify_before_attempt_completion(
        &self,
        context: &mut FinalizerInterceptorContextMut<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        context.inner_mut().set_output_or_error((self.0)());
        Ok(())
    }
}

/// Builds a `Db` whose next call gets an empty HTTP body, and the typed result of `respond`.
async fn build_mock_db(status: u16, respond: fn() -> OutputOrError) -> Db {
    let (network, _) = create_network().await;
    network.set_faults([Fault::Respond(status, "")]);
    build_db(network.build_config().interceptor(Mock(respond)))
        .with_retry(RetryPolicy::new().attempts(1))
}

#[tokio::test]
async fn interceptors_see_the_typed_input_and_change_the_request() {
    let ((network, _), auditor) = (create_network().await, Auditor::default());
    let db = build_db(network.build_config().interceptor(auditor.clone()));
    assert_eq!(Counter::query("g").all(&db).await.unwrap(), [build_counter(0)]);
    build_increment().run(&db).await.unwrap();
    assert_eq!(*auditor.0.lock().unwrap(), ["Counters"]);
    assert_eq!(network.get_header_values("x-tenant"), ["acme", "acme"]);
    assert!(
        network.get_header_values("authorization").iter().all(|signed| signed.contains("x-tenant"))
    );
}

#[tokio::test]
async fn missing_credentials_send_nothing() {
    let (network, direct) = create_network().await;
    let config = aws_sdk_dynamodb::Config::builder()
        .behavior_version(BehaviorVersion::latest())
        .region(Region::from_static("us-east-1"))
        .endpoint_url("http://127.0.0.1:1")
        .http_client(network.build_config().build().http_client().unwrap());
    let error = build_increment().run(&build_db(config)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable, "{error:?}");
    assert_eq!((network.count_requests(), get_hit_count(&direct).await), (0, 0));
}

#[tokio::test]
async fn the_client_keeps_its_retries_for_other_calls() {
    let (network, _) = create_network().await;
    let client = aws_sdk_dynamodb::Client::from_conf(network.build_config().build());
    build_increment().run(&Db::from(client.clone())).await.unwrap();
    network.set_faults([Fault::ResponseLost]);
    client.list_tables().send().await.unwrap();
    assert_eq!(network.count_requests(), 2);
}

#[tokio::test]
async fn an_output_with_no_body_is_converted() {
    for status in [200, 418] {
        let db = build_mock_db(status, || {
            let item = (&build_counter(7).to_item().unwrap()).into();
            Ok(Output::erase(QueryOutput::builder().items(item).count(1).build()))
        });
        assert_eq!(
            Counter::query("g").all(&db.await).await.unwrap(),
            [build_counter(7)],
            "{status}"
        );
    }
}

#[tokio::test]
async fn an_error_with_no_body_is_converted() {
    let db = build_mock_db(418, || {
        let missing = ResourceNotFoundException::builder().message("no such table").build();
        Err(OrchestratorError::operation(Error::erase(QueryError::ResourceNotFoundException(
            missing,
        ))))
    });
    let error = Counter::query("g").all(&db.await).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TableNotFound);
    assert_eq!(error.service().unwrap().message(), "no such table");

    let db = build_mock_db(418, || {
        let item = (&build_counter(0).to_item().unwrap()).into();
        let failed = ConditionalCheckFailedException::builder().set_item(Some(item)).build();
        Err(OrchestratorError::operation(Error::erase(
            PutItemError::ConditionalCheckFailedException(failed),
        )))
    });
    let error = build_counter(0).put().when(|c| c.hits().gt(0)).run(&db.await).await.unwrap_err();
    assert_eq!(error.current().unwrap(), Some(build_counter(0)));
}

#[tokio::test]
async fn errors_equal_those_of_the_engine() {
    let (network, direct) = create_network().await;
    let collect_errors = async |db: &Db| {
        let duplicate =
            Transaction::new().with(build_counter(1).put()).with(build_counter(0).create());
        [
            build_increment().when(|c| c.hits().gt(0)).run(db).await.unwrap_err(),
            duplicate.run(db).await.unwrap_err(),
            db.statement("SELECT").run().await.unwrap_err(),
            build_increment().run(&db.clone().with_table_prefix("missing-")).await.unwrap_err(),
        ]
        .map(|error| {
            let found = error.current::<Counter>().unwrap();
            (error.kind(), error.to_string(), found, error.service().cloned())
        })
    };
    let through_sdk = collect_errors(&network.connect()).await;
    assert_eq!(through_sdk, collect_errors(&direct).await);
    let [(_, _, failed, _), (_, _, duplicate, _), (.., malformed), (.., missing)] = through_sdk;
    assert_eq!([failed, duplicate], [Some(build_counter(0)), Some(build_counter(0))]);
    assert!(malformed.is_some() && missing.is_some());
}
