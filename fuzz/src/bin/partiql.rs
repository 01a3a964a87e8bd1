//! Runs the input as a PartiQL statement.
//!
//! A statement that fails changes nothing, a write changes at most one item and keeps the index
//! current, and a `SELECT` returns the same rows whatever its page size.

#![no_main]

use dynamo_engine::ErrorKind::{
    ConditionalCheckFailed, DuplicateItem, ResourceNotFound, Validation,
};
use dynamo_engine::{Engine, Item, Value, api};
use dynamo_model_fuzz::{TABLE, assert_index_matches_table, fork_fixture, scan_items};

libfuzzer_sys::fuzz_target!(|statement: &str| {
    let engine = fork_fixture();
    let before = scan_items(&engine, TABLE, None).unwrap();
    let parameters: Vec<_> = statement.matches('?').map(|_| Value::from("a")).collect();
    let request = api::ExecuteStatement {
        statement: statement.to_owned(),
        parameters: Some(parameters).filter(|parameters| !parameters.is_empty()),
        ..Default::default()
    };
    let result = engine.call(&request);
    let after = scan_items(&engine, TABLE, None).unwrap();
    match result {
        Err(error) => {
            let expected = [Validation, ResourceNotFound, ConditionalCheckFailed, DuplicateItem];
            assert!(expected.contains(&error.kind()), "{error}");
            assert_eq!(after, before);
        }
        Ok(output) if is_select(statement) => {
            assert_eq!(after, before);
            assert_eq!(read_single_item_pages(&engine, request), output.items);
        }
        Ok(_) => {
            assert!(before.iter().filter(|item| !after.contains(item)).count() <= 1);
            assert!(after.iter().filter(|item| !before.contains(item)).count() <= 1);
            assert_index_matches_table(&engine);
        }
    }
});

fn is_select(statement: &str) -> bool {
    statement.trim_start().get(..6).is_some_and(|keyword| keyword.eq_ignore_ascii_case("SELECT"))
}

fn read_single_item_pages(engine: &Engine, mut request: api::ExecuteStatement) -> Vec<Item> {
    request.limit = Some(1);
    let mut rows = Vec::new();
    loop {
        let page = engine.call(&request).unwrap();
        rows.extend(page.items);
        request.next_token = page.next_token;
        if request.next_token.is_none() {
            return rows;
        }
    }
}
