//! Forks, the clock, faults, lag and capacity.

mod capacity;
mod chaos;
mod faults;
#[cfg(all(feature = "aws", feature = "cli"))]
mod interfaces;
mod lag;
mod time;

use std::time::Duration;

use dynamo_engine::api::{
    BatchGetItem, BatchWriteItem, CreateTable, DescribeTable, GetItem, PutItem, Query, Scan,
    TableDescription, TransactWriteItems, UpdateItem,
};
use dynamo_engine::{Engine, Error, ErrorKind, Item, item};
use serde_json::{Value as Json, json};

use crate::support::{self, START, empty_engine, index_json, send_json, types_json};

const SECOND: Duration = Duration::from_secs(1);

/// An engine with a stopped clock and the on-demand tables `things` and `others`.
fn new_engine() -> Engine {
    let engine = empty_engine();
    for name in ["things", "others"] {
        create_table(&engine, table_json(name));
    }
    engine
}

/// A table keyed by `pk` and `sk`, with the global index `by-team` and the local index `by-rank`.
fn table_json(name: &str) -> Json {
    json!({
        "TableName": name,
        "BillingMode": "PAY_PER_REQUEST",
        "AttributeDefinitions": types_json("pk:S sk:N team:S rank:N"),
        "KeySchema": support::key_json("pk/sk"),
        "GlobalSecondaryIndexes": [index_json("by-team", "team/sk", "ALL")],
        "LocalSecondaryIndexes": [index_json("by-rank", "pk/rank", "ALL")],
    })
}

fn create_table(engine: &Engine, definition: Json) {
    send_json::<CreateTable>(engine, definition).unwrap();
}

fn describe_table(engine: &Engine) -> TableDescription {
    send_json::<DescribeTable>(engine, json!({ "TableName": "things" })).unwrap().table
}

fn new_key(n: u64) -> Item {
    item! { "pk" => "a", "sk" => n }
}

fn new_thing(n: u64) -> Item {
    item! { "pk" => "a", "sk" => n, "team" => "red", "rank" => n }
}

fn try_put(engine: &Engine, item: Item) -> Result<(), Error> {
    engine.call(&PutItem { table_name: "things".into(), item, ..PutItem::default() }).map(drop)
}

fn put_things(engine: &Engine, count: u64) {
    (0..count).for_each(|n| try_put(engine, new_thing(n)).unwrap());
}

fn try_get(engine: &Engine, n: u64, consistent: bool) -> Result<Option<Item>, Error> {
    let request = json!({ "TableName": "things", "Key": new_key(n), "ConsistentRead": consistent });
    Ok(send_json::<GetItem>(engine, request)?.item)
}

/// The members of an update that adds 1 to `hits`.
fn increment_json(n: u64) -> Json {
    json!({
        "TableName": "things",
        "Key": new_key(n),
        "UpdateExpression": "ADD hits :one",
        "ExpressionAttributeValues": item! { ":one" => 1 },
    })
}

fn add_hit(engine: &Engine, n: u64) -> Result<(), Error> {
    send_json::<UpdateItem>(engine, increment_json(n)).map(drop)
}

fn get_number(item: &Item, name: &str) -> u64 {
    item.get(name).unwrap().as_number().unwrap().to_f64() as u64
}

fn get_hits(engine: &Engine, n: u64) -> u64 {
    try_get(engine, n, true).unwrap().map_or(0, |item| get_number(&item, "hits"))
}

/// How many items a default scan of `things`, or of its `index`, finds in its first page.
fn scan_count(engine: &Engine, index: Option<&str>) -> i32 {
    send_json::<Scan>(engine, json!({ "TableName": "things", "IndexName": index })).unwrap().count
}

/// A query of the partition `a`.
fn new_query() -> Query {
    Query {
        table_name: "things".into(),
        key_condition_expression: Some("pk = :pk".into()),
        expression_attribute_values: Some(item! { ":pk" => "a" }),
        ..Query::default()
    }
}

/// A batch that puts the first `count` things into each of `tables`.
fn batch_put(tables: &[&str], count: u64) -> BatchWriteItem {
    let puts: Json =
        (0..count).map(|n| json!({ "PutRequest": { "Item": new_thing(n) } })).collect();
    let items: Json = tables.iter().map(|table| (*table, puts.clone())).collect();
    serde_json::from_str(&json!({ "RequestItems": items }).to_string()).unwrap()
}

fn batch_get(count: u64) -> BatchGetItem {
    let keys: Vec<_> = (0..count).map(new_key).collect();
    let request = json!({ "RequestItems": { "things": { "Keys": keys } } });
    serde_json::from_str(&request.to_string()).unwrap()
}

/// Adds a hit to the things 0 and 1 together.
fn transact_hits(engine: &Engine, token: Option<&str>) -> Result<(), Error> {
    let actions = [0, 1].map(|n| json!({ "Update": increment_json(n) }));
    let request = json!({ "TransactItems": actions, "ClientRequestToken": token });
    send_json::<TransactWriteItems>(engine, request).map(drop)
}

fn error_kind<T>(result: Result<T, Error>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

fn cancellation_codes(error: &Error) -> Vec<&str> {
    error.cancellation_reasons().iter().map(|reason| reason.code.as_str()).collect()
}
