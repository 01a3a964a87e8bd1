//! Throttling by provisioned, on-demand, partition and account limits, and auto scaling.

use dynamo_engine::api::UpdateTable;
use dynamo_engine::{AutoScaling, CapacityLimits};

use super::*;

fn units_json(reads: u64, writes: u64) -> Json {
    json!({ "ReadCapacityUnits": reads, "WriteCapacityUnits": writes })
}

/// An engine that enforces these units on `things` and on its global index.
fn new_provisioned(table: Json, index: Json) -> Engine {
    let (engine, mut things) = (empty_engine(), table_json("things"));
    things["BillingMode"] = json!("PROVISIONED");
    things["ProvisionedThroughput"] = table;
    things["GlobalSecondaryIndexes"][0]["ProvisionedThroughput"] = index;
    create_table(&engine, things);
    engine.enforce_capacity();
    engine
}

/// How many calls succeed before one is throttled, with that error's code and first reason.
fn run_to_throttle<T>(call: impl Fn(u64) -> Result<T, Error>) -> (u64, String) {
    let (done, error) = (0..50_000).find_map(|n| Some((n, call(n).err()?))).expect("a throttle");
    (done, format!("{} {}", error.code(), error.throttling_reasons()[0].reason))
}

/// Writes items that no index holds, to one partition.
fn hot_writes(engine: &Engine) -> (u64, String) {
    run_to_throttle(|n| try_put(engine, new_key(n)))
}

/// Writes items that no index holds, each to a partition of its own.
fn spread_writes(engine: &Engine) -> (u64, String) {
    run_to_throttle(|n| try_put(engine, item! { "pk" => n.to_string(), "sk" => 0 }))
}

fn provisioned_error(side: &str) -> String {
    format!("ProvisionedThroughputExceededException {side}ProvisionedThroughputExceeded")
}

#[test]
fn units_refill_by_the_clock_and_accumulate_for_five_minutes() {
    let engine = new_provisioned(units_json(1, 2), units_json(1, 1));
    assert_eq!(hot_writes(&engine), (2, provisioned_error("TableWrite")));
    assert_eq!(scan_count(&engine, None), 2, "a throttled write does nothing");
    for (wait, expected) in [(SECOND / 2, 1), (10 * SECOND, 20), (3600 * SECOND, 600)] {
        engine.clock().advance(wait);
        assert_eq!(hot_writes(&engine).0, expected, "{wait:?}");
    }
    engine.enforce_capacity_with(CapacityLimits::default().burst(Duration::ZERO)).unwrap();
    engine.clock().advance(60 * SECOND);
    assert_eq!(hot_writes(&engine).0, 2);
    engine.calm();
    put_things(&engine, 10);
}

#[test]
fn reads_consume_units_by_consistency_and_from_their_own_index() {
    let engine = new_provisioned(units_json(4, 1), units_json(1, 1));
    let scan = |engine: &Engine, index: &str| {
        run_to_throttle(|_| {
            send_json::<Scan>(engine, json!({ "TableName": "things", "IndexName": index }))
        })
    };
    let fork = engine.fork();
    assert_eq!(run_to_throttle(|n| try_get(&fork, n, true)), (4, provisioned_error("TableRead")));
    assert_eq!(scan(&engine.fork(), "by-rank"), (8, provisioned_error("TableRead")));
    assert_eq!(scan(&engine, "by-team"), (2, provisioned_error("IndexRead")));
    assert_eq!(run_to_throttle(|n| try_get(&engine, n, false)).0, 8);
}

#[test]
fn an_underprovisioned_index_throttles_the_writes_that_reach_it() {
    let engine = new_provisioned(units_json(1, 100), units_json(1, 3));
    assert_eq!(
        run_to_throttle(|n| try_put(&engine, new_thing(n))),
        (3, provisioned_error("IndexWrite"))
    );
    let error = try_put(&engine, new_thing(9)).unwrap_err();
    assert!(error.throttling_reasons()[0].resource.ends_with(":table/things/index/by-team"));
    // Each of the three also consumed a unit for its row in the local index.
    assert_eq!(run_to_throttle(|n| try_put(&engine, new_key(100 + n))).0, 94);
}

#[test]
fn a_large_item_overdraws_the_units_and_a_failed_condition_consumes_them() {
    let engine = new_provisioned(units_json(1, 2), units_json(1, 1));
    try_put(&engine, item! { "pk" => "b", "sk" => 0, "text" => "x".repeat(9 * 1024) }).unwrap();
    engine.clock().advance(4 * SECOND);
    assert_eq!(hot_writes(&engine).0, 0);
    engine.clock().advance(SECOND / 2);
    let failing = json!({ "TableName": "things", "Item": new_key(0), "ConditionExpression": "attribute_exists(pk)" });
    assert_eq!(
        error_kind(send_json::<PutItem>(&engine, failing)),
        Some(ErrorKind::ConditionalCheckFailed)
    );
    assert_eq!(hot_writes(&engine).0, 0);
}

#[test]
fn batches_are_partial_until_nothing_fits() {
    let engine = new_provisioned(units_json(2, 100), units_json(1, 10));
    let batch = batch_put(&["things"], 25);
    let left = engine.call(&batch).unwrap().unprocessed_items;
    assert_eq!(left["things"], batch.request_items["things"][10..]);
    let again = BatchWriteItem { request_items: left, ..batch };
    assert_eq!(error_kind(engine.call(&again)), Some(ErrorKind::ProvisionedThroughputExceeded));

    let output = engine.call(&batch_get(10)).unwrap();
    assert_eq!(output.responses["things"].len(), 4);
    assert_eq!(output.unprocessed_keys["things"].keys, (4..10).map(new_key).collect::<Vec<_>>());
    assert_eq!(
        error_kind(engine.call(&batch_get(10))),
        Some(ErrorKind::ProvisionedThroughputExceeded)
    );
}

#[test]
fn a_transaction_consumes_double_and_is_cancelled_whole() {
    let engine = new_provisioned(units_json(5, 3), units_json(1, 1));
    let error = transact_hits(&engine, None).unwrap_err();
    assert_eq!(cancellation_codes(&error), ["None", "ProvisionedThroughputExceeded"]);
    assert_eq!(scan_count(&engine, None), 0);
}

#[test]
fn raised_units_serve_at_once() {
    let engine = new_provisioned(units_json(1, 1), units_json(1, 1));
    hot_writes(&engine);
    let request = json!({ "TableName": "things", "ProvisionedThroughput": units_json(1, 10) });
    send_json::<UpdateTable>(&engine, request).unwrap();
    assert_eq!(hot_writes(&engine).0, 9);
}

#[test]
fn a_hot_partition_throttles_alone() {
    let engine = new_provisioned(units_json(10_000, 10_000), units_json(1, 1));
    let error =
        |side| format!("ProvisionedThroughputExceededException {side}KeyRangeThroughputExceeded");
    assert_eq!(hot_writes(&engine), (1000, error("TableWrite")));
    assert_eq!(run_to_throttle(|n| try_get(&engine, n, true)), (3000, error("TableRead")));
    assert_eq!(
        error_kind(engine.call(&new_query())),
        Some(ErrorKind::ProvisionedThroughputExceeded)
    );
    try_put(&engine, item! { "pk" => "b", "sk" => 0 }).unwrap();

    let engine = new_engine();
    engine.enforce_capacity_with(CapacityLimits::default().partition(5, 5)).unwrap();
    let teammate = |n: u64| item! { "pk" => n.to_string(), "sk" => 0, "team" => "red" };
    let error = "ThrottlingException IndexWriteKeyRangeThroughputExceeded".to_owned();
    assert_eq!(run_to_throttle(|n| try_put(&engine, teammate(n))), (5, error));
}

#[test]
fn on_demand_has_caps_and_an_account_limit() {
    let engine = new_engine();
    engine.enforce_capacity_with(CapacityLimits::default().account(100, 20)).unwrap();
    let error = "RequestLimitExceeded TableWriteAccountLimitExceeded".to_owned();
    assert_eq!(spread_writes(&engine), (20, error));

    let cap = json!({ "TableName": "things", "OnDemandThroughput": { "MaxWriteRequestUnits": 7 } });
    send_json::<UpdateTable>(&engine, cap).unwrap();
    engine.clock().advance(60 * SECOND);
    let error = "ThrottlingException TableWriteMaxOnDemandThroughputExceeded".to_owned();
    assert_eq!(spread_writes(&engine), (7, error));
}

#[test]
fn on_demand_grows_to_twice_its_peak_in_half_an_hour() {
    let engine = new_engine();
    engine.enforce_capacity();
    let text = "x".repeat(99 * 1024);
    let large =
        |n: u64| try_put(&engine, item! { "pk" => n.to_string(), "sk" => 0, "text" => &*text });
    for (wait, expected) in [(0, 40), (29, 40), (1, 80)] {
        engine.clock().advance(Duration::from_mins(wait));
        assert_eq!(run_to_throttle(large).0, expected, "at 100 units an item");
    }
}

#[test]
fn auto_scaling_follows_use_up_and_down() {
    let engine = new_provisioned(units_json(1, 2), units_json(1, 1));
    engine.auto_scale(AutoScaling::writes("things", 1..=6).target(0.5)).unwrap();
    let units = || describe_table(&engine).provisioned_throughput.unwrap().write_capacity_units;
    let busy_minute = || {
        for _ in 0..60 {
            hot_writes(&engine);
            engine.clock().advance(SECOND);
        }
        units()
    };
    assert_eq!([(); 4].map(|()| busy_minute()), [2, 4, 4, 6]);
    assert_eq!(hot_writes(&engine).0, 6);
    engine.clock().advance(Duration::from_mins(14));
    assert_eq!(units(), 6);
    engine.clock().advance(Duration::from_mins(1));
    assert_eq!(units(), 1);

    engine.auto_scale(AutoScaling::reads("things", 5..=9).index("by-team")).unwrap();
    engine.clock().advance(Duration::from_hours(100_000));
    let index = describe_table(&engine).global_secondary_indexes.unwrap().remove(0);
    assert_eq!(index.provisioned_throughput.unwrap().read_capacity_units, 5);
}

#[test]
fn a_full_item_collection_can_only_shrink() {
    let engine = new_engine();
    engine.limit_item_collections(2500).unwrap();
    let large = |pk: &str, n: u64| item! { "pk" => pk, "sk" => n, "text" => "x".repeat(1000) };
    let results =
        [large("a", 0), large("a", 1), large("a", 2), large("b", 0), new_key(0), large("a", 2)];
    let full = Some(ErrorKind::ItemCollectionSizeLimitExceeded);
    assert_eq!(
        results.map(|item| error_kind(try_put(&engine, item))),
        [None, None, full, None, None, None]
    );
}

#[test]
fn invalid_limits_are_explained() {
    let engine = new_provisioned(units_json(1, 1), units_json(1, 1));
    create_table(&engine, table_json("others"));
    let scale = |policy| engine.auto_scale(policy);
    for (result, phrase) in [
        (
            engine.enforce_capacity_with(CapacityLimits::default().partition(0, 1)),
            "partition limit",
        ),
        (engine.limit_item_collections(11 << 30), "from 1 byte to 10 GB"),
        (scale(AutoScaling::reads("thing", 1..=2)), "no table `thing`"),
        (scale(AutoScaling::reads("others", 1..=2)), "`others` is on demand"),
        (scale(AutoScaling::reads("things", 0..=2)), "within 1..=40000, not 0..=2"),
        (scale(AutoScaling::reads("things", 1..=2).target(70.0)), "from 0.2 to 0.9, not 70"),
        (scale(AutoScaling::reads("things", 1..=2).index("by-rank")), "no global index `by-rank`"),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(phrase), "{message}");
    }
}
