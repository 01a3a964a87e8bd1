//! Consumed capacity and item collection metrics, as the developer guide counts them.

use dynamo_engine::api::{
    DeleteItem, GetItem, PutItem, Scan, TransactGetItems, TransactWriteItems,
};
use dynamo_engine::{Engine, Supported, item};
use serde_json::{Value as Json, json};

use crate::support::*;

/// The units of the table, of the index `local` and of the index `global`.
fn get_units<R: Supported>(engine: &Engine, request: Json) -> [f64; 3] {
    let response =
        send_ok::<R>(engine, merge_json(request, json!({ "ReturnConsumedCapacity": "INDEXES" })));
    let consumed = response["ConsumedCapacity"].get(0).unwrap_or(&response["ConsumedCapacity"]);
    let parts =
        ["/Table", "/LocalSecondaryIndexes/local", "/GlobalSecondaryIndexes/global"].map(|path| {
            consumed.pointer(path).and_then(|part| part["CapacityUnits"].as_f64()).unwrap_or(0.0)
        });
    assert_eq!(consumed["CapacityUnits"], parts.iter().sum::<f64>());
    parts
}

#[test]
fn a_write_consumes_capacity_for_each_row_that_changes() {
    let engine = indexed_engine();
    let thing = |g: &str, x, y| item! { "p" => "a", "s" => 1, "l" => "l", "g" => g, "x" => pad_text(x), "y" => pad_text(y) };
    for (case, item, expected) in [
        ("no index has it", item! { "p" => "a", "s" => 1 }, [1.0, 0.0, 0.0]),
        ("both rows are added", thing("g", 1500, 1000), [3.0, 1.0, 2.0]),
        ("no row changes, and the old item is larger", thing("g", 1500, 0), [3.0, 0.0, 0.0]),
        ("the global row shrinks", thing("g", 10, 0), [2.0, 0.0, 2.0]),
        ("the global row moves", thing("h", 1500, 0), [2.0, 0.0, 3.0]),
    ] {
        assert_eq!(get_units::<PutItem>(&engine, json!({ "Item": item })), expected, "{case}");
    }
    let key = json!({ "Key": item! { "p" => "a", "s" => 1 } });
    assert_eq!(get_units::<DeleteItem>(&engine, key.clone()), [2.0, 1.0, 2.0]);
    assert_eq!(get_units::<DeleteItem>(&engine, key), [1.0, 0.0, 0.0]);
}

#[test]
fn a_read_consumes_capacity_for_scanned_rather_than_returned_bytes() {
    let engine = indexed_engine();
    for s in 1..=3 {
        put_item(
            &engine,
            item! { "p" => "a", "s" => s, "l" => "l", "g" => "g", "y" => pad_text(5000) },
        );
    }
    let get = json!({ "Key": item! { "p" => "a", "s" => 1 }, "ProjectionExpression": "p" });
    assert_eq!(get_units::<GetItem>(&engine, get), [1.0, 0.0, 0.0]);
    for (request, expected) in [
        (json!({ "ConsistentRead": true }), [4.0, 0.0, 0.0]),
        (json!({ "Select": "COUNT", "FilterExpression": "x = y" }), [2.0, 0.0, 0.0]),
        (json!({ "IndexName": "global" }), [0.0, 0.0, 0.5]),
        (json!({ "IndexName": "local" }), [0.0, 0.5, 0.0]),
        (json!({ "IndexName": "local", "Select": "ALL_ATTRIBUTES" }), [3.0, 0.5, 0.0]),
    ] {
        assert_eq!(get_units::<Scan>(&engine, request.clone()), expected, "{request}");
    }
}

#[test]
fn a_transaction_consumes_double_on_the_table_and_its_replay_consumes_read_units() {
    let engine = indexed_engine();
    let item = item! { "p" => "a", "s" => 1, "g" => "g", "y" => pad_text(3000) };
    let write = json!({ "TransactItems": [{ "Put": { "TableName": "Things", "Item": item } }], "ClientRequestToken": "token" });
    assert_eq!(get_units::<TransactWriteItems>(&engine, write.clone()), [6.0, 0.0, 1.0]);
    assert_eq!(get_units::<TransactWriteItems>(&engine, write), [2.0, 0.0, 0.0]);
    let get = json!({ "TableName": "Things", "Key": item! { "p" => "a", "s" => 1 } });
    assert_eq!(
        get_units::<TransactGetItems>(&engine, json!({ "TransactItems": [{ "Get": get }] })),
        [2.0, 0.0, 0.0]
    );
}

#[test]
fn only_a_table_with_a_local_index_has_collection_metrics() {
    let request =
        json!({ "Item": item! { "p" => "a", "s" => 1 }, "ReturnItemCollectionMetrics": "SIZE" });
    assert_eq!(send_ok::<PutItem>(&engine_with(json!({})), request.clone()), json!({}));
    assert_eq!(
        send_ok::<PutItem>(&indexed_engine(), request)["ItemCollectionMetrics"],
        json!({ "ItemCollectionKey": item! { "p" => "a" }, "SizeEstimateRangeGB": [0.0, 1.0] })
    );
}
