//! The fixture and the request helpers that the fuzz targets in `src/bin` share.

use std::sync::LazyLock;
use std::time::{Duration, UNIX_EPOCH};

use dynamo_engine::{Engine, Error, Item, Supported, api};
use serde_json::{Value as Json, json};

/// The name of the fixture's table.
pub const TABLE: &str = "things";
/// The name of that table's global secondary index.
pub const INDEX: &str = "by-n";

/// Sends a request that is written as its wire JSON.
pub fn send_request<R: Supported>(engine: &Engine, request: Json) -> Result<R::Output, Error> {
    engine.call(&serde_json::from_value::<R>(request).expect("the request has the shape of `R`"))
}

/// Returns an engine with a stopped clock and no tables.
pub fn create_engine() -> Engine {
    let engine = Engine::new();
    stop_clock(&engine);
    engine
}

/// Stops the clock of `engine`, so that no result depends on the time of the run.
pub fn stop_clock(engine: &Engine) {
    engine.clock().set(UNIX_EPOCH + Duration::from_secs(1_800_057_600));
}

/// Returns an engine with six items in [`TABLE`], whose key is `p` (S) and `s` (N). [`INDEX`] has
/// the partition key `n` (N). Items with `s = 1` have an attribute of every type.
pub fn fork_fixture() -> Engine {
    static FIXTURE: LazyLock<Engine> = LazyLock::new(create_fixture);
    FIXTURE.fork()
}

fn create_fixture() -> Engine {
    let engine = create_engine();
    let build_key = |name, key_type| json!({ "AttributeName": name, "KeyType": key_type });
    let attributes = [("p", "S"), ("s", "N"), ("n", "N")]
        .map(|(name, code)| json!({ "AttributeName": name, "AttributeType": code }));
    let definition = json!({
        "TableName": TABLE,
        "BillingMode": "PAY_PER_REQUEST",
        "AttributeDefinitions": attributes,
        "KeySchema": [build_key("p", "HASH"), build_key("s", "RANGE")],
        "GlobalSecondaryIndexes": [{
            "IndexName": INDEX,
            "KeySchema": [build_key("n", "HASH")],
            "Projection": { "ProjectionType": "ALL" },
        }],
    });
    send_request::<api::CreateTable>(&engine, definition).unwrap();
    for p in ["a", "b"] {
        let items = [
            json!({
                "n": { "N": "1" }, "t": { "S": "abc" }, "b": { "B": "AQI=" }, "f": { "BOOL": true },
                "z": { "NULL": true }, "ss": { "SS": ["a", "b"] }, "ns": { "NS": ["1", "2"] },
                "bs": { "BS": ["AQ=="] }, "l": { "L": [{ "N": "1" }, { "L": [{ "S": "a" }] }] },
                "m": { "M": { "n": { "N": "2" }, "l": { "L": [{ "M": {} }] } } },
            }),
            json!({ "n": { "N": "2.5" }, "t": { "N": "1" }, "l": { "L": [] } }),
            json!({}),
        ];
        for (s, mut item) in (1..).zip(items) {
            item["p"] = json!({ "S": p });
            item["s"] = json!({ "N": s.to_string() });
            send_request::<api::PutItem>(&engine, json!({ "TableName": TABLE, "Item": item }))
                .unwrap();
        }
    }
    engine
}

/// Returns the names of the tables of `engine`.
pub fn list_tables(engine: &Engine) -> Vec<String> {
    let response = json!(engine.call(&api::ListTables::default()).unwrap());
    serde_json::from_value(response["TableNames"].clone()).unwrap()
}

/// Returns every item of `table`, or of its secondary index `index`.
pub fn scan_items(engine: &Engine, table: &str, index: Option<&str>) -> Result<Vec<Item>, Error> {
    let mut request = api::Scan {
        table_name: table.to_owned(),
        index_name: index.map(str::to_owned),
        ..Default::default()
    };
    let mut items = Vec::new();
    loop {
        let page = engine.call(&request)?;
        items.extend(page.items.into_iter().flatten());
        request.exclusive_start_key = page.last_evaluated_key;
        if request.exclusive_start_key.is_none() {
            return Ok(items);
        }
    }
}

/// Asserts that `actual` and `expected` have the same items, in any order.
#[track_caller]
pub fn assert_same_items(actual: &[Item], expected: &[Item]) {
    let is_equal = actual.len() == expected.len()
        && actual.iter().all(|item| expected.contains(item))
        && expected.iter().all(|item| actual.contains(item));
    assert!(is_equal, "expected {expected:?}, found {actual:?}");
}

/// Asserts that [`INDEX`] holds exactly the items of [`TABLE`] that have its key attribute.
#[track_caller]
pub fn assert_index_matches_table(engine: &Engine) {
    let mut expected = scan_items(engine, TABLE, None).unwrap();
    expected.retain(|item| item.get("n").is_some());
    assert_same_items(&scan_items(engine, TABLE, Some(INDEX)).unwrap(), &expected);
}
