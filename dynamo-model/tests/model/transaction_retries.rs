//! Transactions that DynamoDB cancels for several reasons, or under the caller's token.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use dynamo_model::ErrorKind::*;
use dynamo_model::Result;
use dynamo_model::engine::{Connector, Engine, Fault};
use dynamo_model::prelude::*;
use jiff::Timestamp;

use crate::harness::{Fixture, expect_error};
use crate::interleave::run_interleaved;
use crate::models::*;

#[derive(Model, Clone, Debug, Default, PartialEq)]
struct Post {
    #[model(hash_key)]
    id: u8,
    likes: u32,
    #[model(created)]
    created: Option<Timestamp>,
}

#[derive(Model, Clone, Debug, PartialEq)]
struct Login {
    #[model(hash_key)]
    id: u8,
    #[model(unique)]
    name: String,
}

/// A service that binds a token to the first request that has it, even if that is cancelled.
#[derive(Clone, Debug)]
struct TokenBindingService {
    engine: Connector,
    bodies: Arc<Mutex<HashMap<String, serde_json::Value>>>,
}

impl HttpConnector for TokenBindingService {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let body: serde_json::Value =
            serde_json::from_slice(request.body().bytes().unwrap()).unwrap();
        if let Some(token) = body["ClientRequestToken"].as_str()
            && *self.bodies.lock().unwrap().entry(token.into()).or_insert(body.clone()) != body
        {
            let error =
                r#"{"__type":"x#IdempotentParameterMismatchException","message":"differs"}"#;
            return HttpConnectorFuture::ready(Ok(HttpResponse::new(
                400.try_into().unwrap(),
                error.into(),
            )));
        }
        self.engine.call(request)
    }
}

fn connect_to_binding_service() -> Db {
    let engine = Engine::new();
    let service = TokenBindingService { engine: engine.connector(), bodies: Arc::default() };
    let client = http_client_fn(move |_, _| SharedHttpConnector::new(service.clone()));
    aws_sdk_dynamodb::Client::from_conf(engine.client_config().http_client(client).build()).into()
}

/// A put that learns the stored `created` time from its first request is applied once.
async fn assert_corrected_request(db: &Db) -> Result<()> {
    db.create_table::<Post>().await?;
    let created = Post::default().create().return_new().run(db).await?.created;
    let put =
        |likes| Transaction::new().with(Post { likes, ..Post::default() }.put()).token("event");
    put(1).run(db).await?;
    expect_error(TokenReused, put(2).run(db)).await?;
    assert_eq!(Post::get(0).run(db).await?, Some(Post { id: 0, likes: 1, created }));
    Ok(())
}

async fn create_login(db: &Db) -> Result<()> {
    db.create_table::<Login>().await?;
    Login { id: 0, name: "a".into() }.create().run(db).await
}

async fn rename_login(db: &Db, name: &str, token: &str) -> Result<()> {
    Transaction::new().with(Login::update(0, |l| l.name().set(name))).token(token).run(db).await
}

#[tokio::test]
async fn a_cancelled_request_bound_to_its_token_is_never_reported_as_written() -> Result<()> {
    let db = &connect_to_binding_service();
    assert_corrected_request(db).await?;
    let with_stopped_clock = &connect_to_binding_service();
    with_stopped_clock.clock().advance(std::time::Duration::ZERO);
    assert_corrected_request(with_stopped_clock).await?;

    create_login(db).await?;
    let rename = async |db: &Db| rename_login(db, "b", "first").await;
    let other = async || rename_login(db, "c", "other").await;
    let error = expect_error(Contention, run_interleaved(db, rename, 1, other)).await?;
    assert!(error.to_string().contains("nothing was written"), "{error}");
    assert_eq!(Login::get(0).run(db).await?.unwrap().name, "c");
    Ok(())
}

engine_suite!(
    async fn a_cancelled_request_is_corrected_under_the_same_token(db: &Fixture) {
        assert_corrected_request(db).await?;
    }

    async fn a_transaction_that_commits_between_two_attempts_consumes_the_token(db: &Fixture) {
        db.create_table::<Post>().await?;
        Post::default().create().run(db).await?;
        let put = async |db: &Db, likes| {
            Transaction::new()
                .with(Post { likes, ..Post::default() }.put())
                .token("event")
                .run(db)
                .await
        };
        let outcome =
            run_interleaved(db, async |db| put(db, 1).await, 1, async || put(db, 2).await);
        expect_error(TokenReused, outcome).await?;
        assert_eq!(Post::get(0).run(db).await?.map(|post| post.likes), Some(2));
    }

    async fn a_conflict_does_not_hide_a_failed_action(db: &Fixture) {
        db.clock().advance(Duration::ZERO);
        db.create_table::<Account>().await?;
        build_account("a", 0).put().run(db).await?;
        let transaction =
            Transaction::new().with(build_account("a", 1).create()).with(Account::check("b"));
        let list_steps = |error: dynamo_model::Error| {
            Vec::from_iter(error.steps().iter().map(|(index, step)| (*index, step.kind())))
        };
        let conflict = || Fault::transaction_conflict();

        db.get_engine().inject(conflict().times(2)).unwrap();
        let error = expect_error(AlreadyExists, transaction.clone().run(db)).await?;
        assert_eq!(list_steps(error), [(0, AlreadyExists), (1, NotFound)]);

        db.get_engine().inject(conflict()).unwrap();
        let error = expect_error(Contention, transaction.run(db)).await?;
        assert_eq!(list_steps(error), [(0, Contention), (1, NotFound)]);
    }
);
