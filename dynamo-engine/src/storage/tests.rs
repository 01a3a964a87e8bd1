//! The memory and the work that streams and backups cost, counted rather than timed.

use std::time::Duration;

use dynamo_protocol::api::{
    CreateTable, DeleteTable, ListTables, PutItem, UpdateContinuousBackups,
};
use dynamo_protocol::item;
use serde_json::json;

use super::tree::VISITED_VALUES;
use crate::engine::Engine;

fn create_table(engine: &Engine, name: &str) {
    let request = json!({
        "TableName": name,
        "BillingMode": "PAY_PER_REQUEST",
        "KeySchema": [{ "AttributeName": "id", "KeyType": "HASH" }],
        "AttributeDefinitions": [{ "AttributeName": "id", "AttributeType": "N" }],
        "StreamSpecification": { "StreamEnabled": true, "StreamViewType": "NEW_IMAGE" },
    });
    engine.call(&serde_json::from_value::<CreateTable>(request).unwrap()).unwrap();
}

fn delete_table(engine: &Engine, name: &str) {
    engine.call(&DeleteTable { table_name: name.into() }).unwrap();
}

fn put_items(engine: &Engine, name: &str, ids: std::ops::Range<u32>) {
    for id in ids {
        let item = item! { "id" => id };
        engine.call(&PutItem { table_name: name.into(), item, ..Default::default() }).unwrap();
    }
}

/// The streams and stream records in memory after `hours` and a call that names no table.
fn count_retained_after(engine: &Engine, hours: u64) -> (usize, usize) {
    engine.clock().advance(Duration::from_hours(hours));
    engine.call(&ListTables::default()).unwrap();
    let (root, mut record_count) = (engine.store().root(), 0);
    root.streams.for_each(|stream| record_count += stream.events.len());
    (root.streams.len(), record_count)
}

fn write_to_open_and_closed_streams(engine: &Engine) {
    for name in ["open", "deleted"] {
        create_table(engine, name);
        put_items(engine, name, 0..100);
    }
    engine.clock().advance(Duration::from_hours(10));
    put_items(engine, "open", 100..107);
    delete_table(engine, "deleted");
}

fn assert_released_on_time(engine: &Engine) {
    assert_eq!(count_retained_after(engine, 13), (2, 207));
    assert_eq!(count_retained_after(engine, 2), (2, 7));
    assert_eq!(count_retained_after(engine, 10), (1, 0));
    assert_eq!(
        (engine.store().root().retention_deadlines.len(), engine.store().root().next_release),
        (0, None)
    );

    put_items(engine, "open", 200..203);
    assert_eq!(count_retained_after(engine, 23), (1, 3));
    assert_eq!(count_retained_after(engine, 2), (1, 0));
}

#[test]
fn stream_records_are_released_when_their_retention_ends() {
    let engine = Engine::new();
    write_to_open_and_closed_streams(&engine);
    assert_released_on_time(&engine);
}

#[cfg(feature = "data-file")]
#[test]
fn stream_records_from_a_data_file_are_released_when_their_retention_ends() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("test.dynamo");
    write_to_open_and_closed_streams(&Engine::open(&path).unwrap());
    let engine = Engine::open(&path).unwrap();
    engine.clock().advance(Duration::from_hours(10));
    assert_released_on_time(&engine);
}

#[test]
fn creating_and_deleting_tables_takes_linear_work() {
    let recovery = json!({
        "TableName": "things",
        "PointInTimeRecoverySpecification": { "PointInTimeRecoveryEnabled": true },
    });
    let enable_recovery: UpdateContinuousBackups = serde_json::from_value(recovery).unwrap();
    // With the clock stopped, labels collide. With an hour per table, streams expire meanwhile.
    for interval in [Duration::ZERO, Duration::from_hours(1)] {
        let [short_run, long_run] = [100, 400].map(|table_count| {
            let engine = Engine::new();
            VISITED_VALUES.set(0);
            for _ in 0..table_count {
                engine.clock().advance(interval);
                create_table(&engine, "things");
                engine.call(&enable_recovery).unwrap();
                delete_table(&engine, "things");
            }
            assert_eq!(engine.store().root().backups.len(), table_count);
            VISITED_VALUES.get()
        });
        assert!(long_run < short_run * 5, "{interval:?}: {short_run} visits, then {long_run}");
    }
}
