//! Stale reads, lagging indexes and delayed activation.

use dynamo_engine::Lag;
use dynamo_engine::api::{
    DeleteItem, DeleteTable, ExecuteStatement, IndexStatus, TableStatus, TransactGetItems,
    UpdateTable,
};
use proptest::prelude::*;

use super::*;

fn add_index(engine: &Engine, name: &str) -> Result<(), Error> {
    let request = json!({
        "TableName": "things",
        "AttributeDefinitions": table_json("things")["AttributeDefinitions"],
        "GlobalSecondaryIndexUpdates": [{ "Create": index_json(name, "team/rank", "ALL") }],
    });
    send_json::<UpdateTable>(engine, request).map(drop)
}

#[test]
fn default_reads_are_stale_and_all_others_fresh() {
    let engine = new_engine();
    engine.lag_reads(Lag::UntilSettled);
    try_put(&engine, new_thing(0)).unwrap();
    engine.clock().advance(Duration::from_hours(1000));

    let found = |consistent: bool| {
        let mut batch = batch_get(1);
        batch.request_items.get_mut("things").unwrap().consistent_read = Some(consistent);
        let page = Query { consistent_read: Some(consistent), ..new_query() };
        let local = Query { index_name: Some("by-rank".into()), ..page.clone() };
        let select = json!({ "Statement": "SELECT * FROM things", "ConsistentRead": consistent });
        [
            usize::from(try_get(&engine, 0, consistent).unwrap().is_some()),
            engine.call(&batch).unwrap().responses["things"].len(),
            engine.call(&page).unwrap().count as usize,
            engine.call(&local).unwrap().count as usize,
            send_json::<ExecuteStatement>(&engine, select).unwrap().items.len(),
        ]
    };
    assert_eq!((found(false), found(true)), ([0; 5], [1; 5]));
    assert_eq!(scan_count(&engine, Some("by-team")), 1);
    let together =
        json!({ "TransactItems": [{ "Get": { "TableName": "things", "Key": new_key(0) } }] });
    assert!(send_json::<TransactGetItems>(&engine, together).unwrap().responses[0].item.is_some());
    let create = json!({
        "TableName": "things",
        "Item": new_thing(0),
        "ConditionExpression": "attribute_not_exists(pk)",
    });
    assert_eq!(
        error_kind(send_json::<PutItem>(&engine, create)),
        Some(ErrorKind::ConditionalCheckFailed)
    );

    engine.settle();
    assert_eq!(found(false), [1; 5]);
    send_json::<DeleteItem>(&engine, json!({ "TableName": "things", "Key": new_key(0) })).unwrap();
    assert_eq!((found(false), found(true)), ([1; 5], [0; 5]));
    engine.lag_reads(Duration::ZERO);
    assert_eq!(found(false), [0; 5]);
}

#[test]
fn only_global_indexes_lag_behind_their_table() {
    let engine = new_engine();
    engine.lag_indexes(SECOND);
    put_things(&engine, 2);
    let counts =
        || [None, Some("by-rank"), Some("by-team")].map(|index| scan_count(&engine, index));
    assert_eq!(counts(), [2, 2, 0]);
    engine.clock().advance(SECOND);
    assert_eq!(counts(), [2, 2, 2]);
}

#[test]
fn lag_survives_a_change_of_table_but_not_its_deletion() {
    let engine = new_engine();
    engine.lag_reads(Lag::UntilSettled);
    engine.lag_indexes(Lag::UntilSettled);
    put_things(&engine, 1);
    add_index(&engine, "extra").unwrap();
    try_put(&engine, new_thing(1)).unwrap();
    assert_eq!((scan_count(&engine, None), scan_count(&engine, Some("by-team"))), (0, 0));
    assert_eq!(scan_count(&engine, Some("extra")), 1, "a new index lags from its backfill on");

    engine.settle();
    try_put(&engine, new_thing(2)).unwrap();
    send_json::<DeleteTable>(&engine, json!({ "TableName": "things" })).unwrap();
    create_table(&engine, table_json("things"));
    assert_eq!(scan_count(&engine, None), 0);
}

#[test]
fn a_new_table_is_unusable_until_it_is_active() {
    let engine = empty_engine();
    engine.delay_activation(5 * SECOND);
    create_table(&engine, table_json("things"));
    engine.clock().advance(4 * SECOND);
    assert_eq!(describe_table(&engine).table_status, TableStatus::Creating);
    assert_eq!(error_kind(try_put(&engine, new_thing(0))), Some(ErrorKind::ResourceNotFound));
    assert_eq!(error_kind(transact_hits(&engine, None)), Some(ErrorKind::ResourceNotFound));
    assert_eq!(error_kind(add_index(&engine, "extra")), Some(ErrorKind::ResourceInUse));
    engine.clock().advance(SECOND);
    assert_eq!(describe_table(&engine).table_status, TableStatus::Active);
    try_put(&engine, new_thing(0)).unwrap();
}

#[test]
fn a_new_index_backfills_while_its_table_works() {
    let engine = new_engine();
    engine.delay_activation(Lag::UntilSettled);
    add_index(&engine, "extra").unwrap();
    put_things(&engine, 2);
    let statuses = || -> Vec<_> {
        let indexes = describe_table(&engine).global_secondary_indexes.unwrap();
        indexes.into_iter().map(|index| index.index_status).collect()
    };
    assert_eq!(statuses(), [IndexStatus::Active, IndexStatus::Creating]);
    let early = send_json::<Scan>(&engine, json!({ "TableName": "things", "IndexName": "extra" }));
    assert!(early.unwrap_err().message().starts_with("Cannot read from backfilling"));
    assert_eq!(error_kind(add_index(&engine, "another")), Some(ErrorKind::LimitExceeded));

    engine.settle();
    assert_eq!(statuses(), [IndexStatus::Active, IndexStatus::Active]);
    assert_eq!(scan_count(&engine, Some("extra")), 2);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_write_shows_in_the_last_hundredth_of_its_lag(
        events in prop::collection::vec((0..40_u64, any::<bool>()), 1..300),
    ) {
        let engine = new_engine();
        engine.lag_reads(SECOND);
        let (mut now, mut written) = (0, Vec::new());
        for (millis, writes) in events {
            engine.clock().advance(Duration::from_millis(millis));
            now += millis;
            if writes {
                add_hit(&engine, 0).unwrap();
                written.push(now);
            }
            let aged = |age| written.iter().filter(|time| now - **time >= age).count() as u64;
            let seen = try_get(&engine, 0, false).unwrap().map_or(0, |item| get_number(&item, "hits"));
            prop_assert!((aged(1000)..=aged(990)).contains(&seen));
        }
    }
}
