//! Uses the input as a filter, a condition, a key condition, a projection and an update expression.

#![no_main]

use dynamo_engine::{Engine, ErrorKind, Item, Supported, api};
use dynamo_model_fuzz::{
    TABLE, assert_index_matches_table, assert_same_items, fork_fixture, scan_items, send_request,
};
use serde_json::{Value as Json, json};

libfuzzer_sys::fuzz_target!(|expression: &str| {
    let engine = fork_fixture();
    let items = scan_items(&engine, TABLE, None).unwrap();
    check_condition(&engine, expression, &items);
    check_projection(&engine, expression, &items);
    check_update(&engine, expression, &items);
});

/// A filter and its negation partition the table. A key condition and a write's condition select
/// the same items as the filter with the same text.
fn check_condition(engine: &Engine, expression: &str, items: &[Item]) {
    let run_filter = |filter: &str| {
        send_expression::<api::Scan>(engine, "FilterExpression", filter, json!({}))?.items
    };
    let Some(matches) = run_filter(expression) else { return };
    if let Some(complement) = run_filter(&format!("NOT ({expression})")) {
        assert_same_items(&[&matches[..], &complement].concat(), items);
    }
    let parameter = "KeyConditionExpression";
    if let Some(page) = send_expression::<api::Query>(engine, parameter, expression, json!({})) {
        assert_same_items(&page.items.unwrap(), &matches);
    }
    for item in items {
        let request = build_request("ConditionExpression", expression, json!({ "Item": item }));
        let error = send_request::<api::PutItem>(engine, request).err();
        let expected = (!matches.contains(item)).then_some(ErrorKind::ConditionalCheckFailed);
        assert_eq!(error.as_ref().map(|error| error.kind()), expected, "{error:?} for {item:?}");
    }
}

/// A projection only removes data.
fn check_projection(engine: &Engine, expression: &str, items: &[Item]) {
    let page = send_expression::<api::Scan>(engine, "ProjectionExpression", expression, json!({}));
    let Some(projections) = page.and_then(|page| page.items) else { return };
    assert_eq!(projections.len(), items.len());
    for (projection, item) in projections.iter().zip(items) {
        assert!(projection.size() <= item.size());
        for (name, value) in projection.iter() {
            assert_eq!(item.get(name).map(|stored| stored.kind()), Some(value.kind()), "{name}");
        }
    }
}

/// An update changes only its item, stores what it returns, and changes nothing if it fails.
fn check_update(engine: &Engine, expression: &str, items: &[Item]) {
    let key = json!({ "p": { "S": "a" }, "s": { "N": "1" } });
    let members = json!({ "Key": key, "ReturnValues": "ALL_NEW" });
    let mut expected = items.to_vec();
    let output =
        send_expression::<api::UpdateItem>(engine, "UpdateExpression", expression, members);
    if let Some(updated) = output.map(|output| output.attributes.unwrap()) {
        let has_key = |item: &&mut Item| ["p", "s"].iter().all(|n| json!(item)[n] == key[n]);
        assert_eq!(serde_json::from_value::<Item>(json!(updated)).unwrap(), updated);
        *expected.iter_mut().find(has_key).unwrap() = updated;
        assert_index_matches_table(engine);
    }
    assert_eq!(scan_items(engine, TABLE, None).unwrap(), expected);
}

/// Returns the response, or `None` if the request is invalid. Any other error is a failure.
fn send_expression<R: Supported>(
    engine: &Engine,
    parameter: &str,
    expression: &str,
    request: Json,
) -> Option<R::Output> {
    send_request::<R>(engine, build_request(parameter, expression, request))
        .inspect_err(|error| assert_eq!(error.kind(), ErrorKind::Validation, "{error}"))
        .ok()
}

/// Adds `expression` to `request`, with only the placeholders that it uses, as DynamoDB requires.
fn build_request(parameter: &str, expression: &str, mut request: Json) -> Json {
    request["TableName"] = TABLE.into();
    request[parameter] = expression.into();
    for (start, sigil) in expression.match_indices(['#', ':']) {
        let is_delimiter = |c: char| !c.is_ascii_alphanumeric() && c != '_';
        let name = expression[start + 1..].split(is_delimiter).next().unwrap_or_default();
        let (member, value) = match sigil {
            "#" => ("ExpressionAttributeNames", name.into()),
            _ => ("ExpressionAttributeValues", get_placeholder_value(name)),
        };
        request[member][format!("{sigil}{name}")] = value;
    }
    request
}

fn get_placeholder_value(name: &str) -> Json {
    match name {
        "b" => json!({ "B": "AQ==" }),
        "f" => json!({ "BOOL": true }),
        "z" => json!({ "NULL": true }),
        "l" => json!({ "L": [{ "S": "a" }] }),
        "m" => json!({ "M": { "n": { "N": "1" } } }),
        "ss" => json!({ "SS": ["a", "c"] }),
        "ns" => json!({ "NS": ["1", "2"] }),
        "bs" => json!({ "BS": ["AQ=="] }),
        _ if name.parse::<dynamo_engine::Number>().is_ok() => json!({ "N": name }),
        _ => json!({ "S": name }),
    }
}
