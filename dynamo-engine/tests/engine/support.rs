//! Fixtures, and requests written as the JSON that they are on the wire.

use std::time::{Duration, UNIX_EPOCH};

use dynamo_engine::api::{CreateTable, PutItem, Scan};
use dynamo_engine::{Engine, Error, ErrorKind, Item, Supported};
use serde_json::{Value as Json, json};

/// The initial time of every fixture's clock, in epoch seconds: a midnight, UTC.
pub const START: u64 = 1_800_057_600;

/// Sends the request, to the table `Things` unless it names another.
pub fn send_json<R: Supported>(engine: &Engine, request: Json) -> Result<R::Output, Error> {
    let body = merge_json(json!({ "TableName": "Things" }), request).to_string();
    engine.call(&dynamo_protocol::json::from_slice::<R>(body.as_bytes())?)
}

/// Like [`send_json`], with the response as JSON.
#[track_caller]
pub fn send_ok<R: Supported>(engine: &Engine, request: Json) -> Json {
    json!(send_json::<R>(engine, request).unwrap())
}

/// Asserts that the request fails with `kind` and a message that contains `phrase`.
#[track_caller]
pub fn assert_fails<R: Supported>(engine: &Engine, request: Json, kind: ErrorKind, phrase: &str) {
    let shown: String = request.to_string().chars().take(300).collect();
    let Err(error) = send_json::<R>(engine, request) else { panic!("accepted {shown}") };
    assert!(error.kind() == kind && error.message().contains(phrase), "{error}\nfor {shown}");
}

/// Asserts that each request, merged into `base`, is a `ValidationException` with its phrase.
#[track_caller]
pub fn assert_invalid<R: Supported>(engine: &Engine, base: Json, cases: &[(Json, &str)]) {
    for (request, phrase) in cases {
        assert_fails::<R>(
            engine,
            merge_json(base.clone(), request.clone()),
            ErrorKind::Validation,
            phrase,
        );
    }
}

/// `base` with the members of `changes`. A null removes a member.
pub fn merge_json(mut base: Json, changes: Json) -> Json {
    let (Some(members), Json::Object(changes)) = (base.as_object_mut(), changes) else {
        panic!("requests are objects")
    };
    members.extend(changes);
    members.retain(|_, member| !member.is_null());
    base
}

/// A key schema from `"a b/c"`: partition attributes, a slash, sort attributes.
pub fn key_json(schema: &str) -> Json {
    let (hash, range) = schema.split_once('/').unwrap_or((schema, ""));
    let hash = hash.split_whitespace().map(|name| (name, "HASH"));
    let parts = hash.chain(range.split_whitespace().map(|name| (name, "RANGE")));
    parts.map(|(name, kind)| json!({ "AttributeName": name, "KeyType": kind })).collect()
}

/// Attribute definitions from `"a:S b:N"`.
pub fn types_json(types: &str) -> Json {
    let pairs = types.split_whitespace().filter_map(|pair| pair.split_once(':'));
    pairs.map(|(name, kind)| json!({ "AttributeName": name, "AttributeType": kind })).collect()
}

/// An index that projects `ALL`, `KEYS_ONLY`, or else the one attribute named.
pub fn index_json(name: &str, schema: &str, projection: &str) -> Json {
    let projection = match projection {
        "ALL" | "KEYS_ONLY" => json!({ "ProjectionType": projection }),
        name => json!({ "ProjectionType": "INCLUDE", "NonKeyAttributes": [name] }),
    };
    json!({ "IndexName": name, "KeySchema": key_json(schema), "Projection": projection })
}

/// An on-demand table with a string `p` and a number `s` as its key.
pub fn plain_table() -> Json {
    json!({
        "KeySchema": key_json("p/s"),
        "AttributeDefinitions": types_json("p:S s:N"),
        "BillingMode": "PAY_PER_REQUEST",
    })
}

/// An engine with a stopped clock and no tables.
pub fn empty_engine() -> Engine {
    let engine = Engine::new();
    engine.clock().set(UNIX_EPOCH + Duration::from_secs(START));
    engine
}

/// An engine whose table `Things` is [`plain_table`] with `settings`.
pub fn engine_with(settings: Json) -> Engine {
    let engine = empty_engine();
    send_json::<CreateTable>(&engine, merge_json(plain_table(), settings)).unwrap();
    engine
}

/// `Things` with the index `local` on `l`, of keys only, and `global` on `g`, which includes `x`.
pub fn indexed_engine() -> Engine {
    engine_with(json!({
        "AttributeDefinitions": types_json("p:S s:N l:S g:S"),
        "LocalSecondaryIndexes": [index_json("local", "p/l", "KEYS_ONLY")],
        "GlobalSecondaryIndexes": [index_json("global", "g", "x")],
    }))
}

#[track_caller]
pub fn put_item(engine: &Engine, item: Item) {
    engine.call(&PutItem { table_name: "Things".into(), item, ..Default::default() }).unwrap();
}

/// The first page of a scan of `Things`.
pub fn scan_items(engine: &Engine) -> Vec<Item> {
    send_json::<Scan>(engine, json!({})).unwrap().items.unwrap()
}

/// A string of this many `bytes`.
pub fn pad_text(bytes: usize) -> String {
    "x".repeat(bytes)
}
