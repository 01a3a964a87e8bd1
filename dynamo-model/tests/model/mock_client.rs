//! An SDK client with mocked responses.

use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use dynamo_model::Db;
use dynamo_model::engine::Engine;
use serde_json::{Value as Json, json};

use crate::harness::Fixture;

/// Builds a `Db` whose responses come from `respond`, given the operation name. Where it
/// returns `None`, the fixture's engine responds.
pub fn build_mock_db(
    db: &Fixture,
    respond: impl Fn(&str) -> Option<(u16, Json)> + Send + Sync + 'static,
) -> Db {
    struct Mock<F>(Engine, F);

    impl<F> std::fmt::Debug for Mock<F> {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("Mock")
        }
    }

    impl<F: Fn(&str) -> Option<(u16, Json)> + Send + Sync> HttpConnector for Mock<F> {
        fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
            let target = request.headers().get("x-amz-target").unwrap();
            let Some((status, body)) = self.1(target.rsplit('.').next().unwrap()) else {
                return self.0.connector().call(request);
            };
            let response = HttpResponse::new(status.try_into().unwrap(), body.to_string().into());
            HttpConnectorFuture::ready(Ok(response))
        }
    }

    let connector = SharedHttpConnector::new(Mock(db.get_engine().clone(), respond));
    let config = db.get_engine().client_config();
    let config = config.http_client(http_client_fn(move |_, _| connector.clone())).build();
    Db::from(aws_sdk_dynamodb::Client::from_conf(config)).with_clock(db.clock().clone())
}

pub fn build_error_response(code: &str) -> (u16, Json) {
    (400, json!({ "__type": format!("com.amazonaws.dynamodb.v20120810#{code}"), "message": code }))
}

/// A `Db` whose role may not call `operation`.
pub fn deny_operation(db: &Fixture, operation: &'static str) -> Db {
    build_mock_db(db, move |name| {
        (name == operation).then(|| build_error_response("AccessDeniedException"))
    })
}
