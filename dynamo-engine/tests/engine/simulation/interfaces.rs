//! The controls as the SDK and HTTP clients see them.

use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::config::retry::RetryConfig;
use aws_sdk_dynamodb::error::ProvideErrorMetadata;
use aws_sdk_dynamodb::operation::update_item::UpdateItemError;
use aws_sdk_dynamodb::operation::update_item::builders::UpdateItemFluentBuilder;
use aws_sdk_dynamodb::types::AttributeValue::{N, S};
use dynamo_engine::{CapacityLimits, Fault, Lag, Server};

use super::*;
use crate::cli::ServerProcess;
use crate::http::Connection;

fn sdk_hit(client: &Client) -> UpdateItemFluentBuilder {
    let update = client.update_item().table_name("things").update_expression("ADD hits :one");
    let update = update.key("pk", S("a".into())).key("sk", N("0".into()));
    update.expression_attribute_values(":one", N("1".into()))
}

fn without_retries(engine: &Engine) -> Client {
    Client::from_conf(engine.client_config().retry_config(RetryConfig::disabled()).build())
}

#[tokio::test]
async fn a_seed_has_the_same_outcome_through_every_interface() {
    const CALLS: usize = 200;
    let chaotic = || {
        let engine = new_engine();
        engine.chaos(11);
        engine
    };
    let engine = chaotic();
    let code = |error: Error| error.code().to_owned();
    let direct = [(); CALLS].map(|()| add_hit(&engine, 0).map_or_else(code, |()| "OK".into()));
    assert!(direct.iter().any(|code| code == "ReplyLost"));

    let client = without_retries(&chaotic());
    for expected in &direct {
        let result = sdk_hit(&client).send().await;
        let code =
            result.as_ref().map_or_else(|error| error.code().unwrap_or("ReplyLost"), |_| "OK");
        assert_eq!(code, expected);
    }

    let server = Server::start(chaotic()).unwrap();
    for expected in &direct {
        let response = Connection::open(server.address()).post_raw(
            "UpdateItem",
            "",
            increment_json(0).to_string(),
        );
        let result = response.map_or("ReplyLost".into(), |response| response.status_line());
        assert!(result.ends_with(expected), "{result}, expected {expected}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_sdk_resends_after_a_lost_response_and_counts_twice() {
    let engine = new_engine();
    engine.inject(Fault::lost_reply().times(1)).unwrap();
    sdk_hit(&engine.client()).send().await.unwrap();
    assert_eq!(get_hits(&engine, 0), 2);
}

#[tokio::test(start_paused = true)]
async fn the_sdks_paginator_reads_everything_under_chaos() {
    let fixture = new_engine();
    put_things(&fixture, 30);
    for seed in 0..20 {
        let engine = fixture.fork();
        engine.chaos(seed);
        let scan = engine.client().scan().table_name("things").filter_expression("sk > :n");
        let scan = scan.expression_attribute_values(":n", N("9".into()));
        let items = scan.into_paginator().items().send().try_collect().await.unwrap();
        assert_eq!(items.len(), 20, "seed {seed}");
    }
}

#[tokio::test]
async fn the_sdk_reads_the_reasons_for_throttling() {
    let engine = new_engine();
    engine.enforce_capacity_with(CapacityLimits::default().partition(1, 1)).unwrap();
    let client = without_retries(&engine);
    sdk_hit(&client).send().await.unwrap();
    match sdk_hit(&client).send().await.unwrap_err().into_service_error() {
        UpdateItemError::ThrottlingException(error) => {
            let reason = &error.throttling_reasons()[0];
            assert_eq!(reason.reason(), Some("TableWriteKeyRangeThroughputExceeded"));
            assert_eq!(reason.resource(), describe_table(&engine).table_arn.as_deref());
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_running_server_follows_its_engine() {
    let engine = new_engine();
    let server = Server::start(engine.clone()).unwrap();
    let (mut connection, before) = (Connection::open(server.address()), engine.snapshot());
    engine.lag_reads(Lag::UntilSettled);
    connection.post_ok("UpdateItem", increment_json(0));
    assert_eq!(connection.count_items(), 0);
    engine.settle();
    assert_eq!(connection.count_items(), 1);
    engine.restore(&before).unwrap();
    assert_eq!(connection.count_items(), 0);
}

#[test]
fn the_program_takes_the_controls_as_flags() {
    let flags = ["--fault", "throttle,operation=UpdateItem,times=1", "--lag-reads", "1h"];
    let server = ServerProcess::start(&flags);
    let mut connection = Connection::open(server.address);
    connection.post_ok("CreateTable", table_json("things"));
    assert_eq!(
        connection.post_json("UpdateItem", increment_json(0)).status_line(),
        "400 ThrottlingException"
    );
    connection.post_ok("UpdateItem", increment_json(0));
    assert_eq!(connection.count_items(), 0);

    let failures = |seed| {
        let server = ServerProcess::start(&["--chaos", "--random-seed", seed]);
        let list = || Connection::open(server.address).post_raw("ListTables", "", "{}");
        (0..100)
            .filter(|_| list().is_none_or(|response| response.status != 200))
            .collect::<Vec<_>>()
    };
    assert_eq!(failures("1"), failures("1"));
    assert_ne!(failures("1"), failures("2"));
}
