//! Many threads on one engine.

use std::thread;

use dynamo_engine::api::{TransactGetItems, TransactWriteItems, UpdateItem};
use dynamo_engine::{ErrorKind, Item, item};
use serde_json::{Value as Json, json};

use crate::support::*;

const THREADS: i64 = 8;
const ROUNDS: i64 = 100;

fn add_json(s: i64, amount: i64) -> Json {
    json!({
        "TableName": "Things",
        "Key": item! { "p" => "a", "s" => s },
        "UpdateExpression": "ADD n :amount",
        "ConditionExpression": "n >= :least",
        "ExpressionAttributeValues": item! { ":amount" => amount, ":least" => -amount },
    })
}

fn sum_amounts(items: impl IntoIterator<Item = Item>) -> i64 {
    let amount = |item: Item| item.get("n")?.as_number()?.to_integer::<i64>();
    items.into_iter().filter_map(amount).inspect(|amount| assert!(*amount >= 0)).sum()
}

fn in_parallel(work: impl Fn(i64, i64) + Sync) {
    thread::scope(|scope| {
        for client in 0..THREADS {
            let work = &work;
            scope.spawn(move || (0..ROUNDS).for_each(|round| work(client, round)));
        }
    });
}

#[test]
fn no_increment_is_lost() {
    let engine = engine_with(json!({}));
    put_item(&engine, item! { "p" => "a", "s" => 0, "n" => 0 });
    in_parallel(|_, _| drop(send_json::<UpdateItem>(&engine, add_json(0, 1)).unwrap()));
    assert_eq!(sum_amounts(scan_items(&engine)), THREADS * ROUNDS);
}

#[test]
fn transfers_always_sum() {
    let engine = engine_with(json!({}));
    (0..5).for_each(|s| put_item(&engine, item! { "p" => "a", "s" => s, "n" => 20 }));
    let get =
        |s| json!({ "Get": { "TableName": "Things", "Key": item! { "p" => "a", "s" => s } } });
    let read_all = json!({ "TransactItems": (0..5).map(get).collect::<Json>() });
    in_parallel(|client, round| {
        let (from, amount) = ((client + round) % 5, 1 + round % 15);
        let to = (from + 1 + client % 4) % 5;
        let moves =
            json!([{ "Update": add_json(from, -amount) }, { "Update": add_json(to, amount) }]);
        if let Err(error) =
            send_json::<TransactWriteItems>(&engine, json!({ "TransactItems": moves }))
        {
            assert_eq!(error.kind(), ErrorKind::TransactionCanceled);
        }
        let seen = send_json::<TransactGetItems>(&engine, read_all.clone()).unwrap().responses;
        assert_eq!(sum_amounts(seen.into_iter().filter_map(|response| response.item)), 100);
    });
    assert_eq!(sum_amounts(scan_items(&engine)), 100);
}
