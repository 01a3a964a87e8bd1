//! Features of models, against what a programmer would write without them.

use std::ops::Range;

use anyhow::{Result, ensure};
use dynamo_model::prelude::*;
use dynamo_model::streams::{ItemChange, StreamEvent};
use dynamo_protocol::item;
use serde::Deserialize;
use serde_json::json;

use crate::data::{Dataset, Standard, to_item};
use crate::implementations::block_on;
use crate::implementations::native::new_rustack;
use crate::implementations::service::Service;
use crate::implementations::transport::Unsorted;
use crate::measure::{Benchmark, Measurements, Role, measure_all, time_call};
use crate::report::{Report, Target};

pub fn run_rows(report: &mut Report) -> Result<()> {
    report.run_timed_row(
        "typed",
        10_000,
        "unique-create",
        Target::speed_up(2.0),
        measure_unique_create,
    )?;
    report.run_timed_row(
        "typed",
        100,
        "lambda-event",
        Target::speed_up(2.0),
        measure_event_decoding,
    )
}

#[derive(Model, serde::Serialize)]
#[model(table = "Users")]
struct User {
    #[model(hash_key)]
    id: String,
    #[model(unique)]
    email: String,
    note: String,
}

fn build_user(id: u64, email: u64) -> User {
    User { id: format!("u#{id}"), email: format!("{email}@example.com"), note: "x".repeat(250) }
}

/// Creates an item with a unique field. A competitor gets a transaction of the item and its guard.
fn measure_unique_create(data: &Dataset) -> Measurements {
    let db = &Db::memory();
    block_on(db.create_table::<User>().into_future())?;
    let ours = move |users: Vec<User>| {
        time_call(|| {
            block_on(async {
                for user in &users {
                    user.create().run(db).await?;
                }
                Ok(())
            })
        })
    };
    let mut benchmarks = vec![build_create_benchmark(Role::Subject, "ours", data, ours)];

    let competitors: [(_, Box<dyn Service>); 2] = [
        ("dynoxide", Box::new(dynoxide::Database::memory()?)),
        ("rustack", Box::new(new_rustack())),
    ];
    for (name, competitor) in competitors {
        for table in ["Users", "Emails"] {
            let definition = json!({
                "TableName": table,
                "BillingMode": "PAY_PER_REQUEST",
                "KeySchema": [{ "AttributeName": "id", "KeyType": "HASH" }],
                "AttributeDefinitions": [{ "AttributeName": "id", "AttributeType": "S" }],
            });
            competitor.call_json("CreateTable", &definition)?;
        }
        let create = move |user: &User| {
            let guard = item! { "id" => user.email.as_str(), "owner" => user.id.as_str() };
            let puts = [("Users", to_item(user)), ("Emails", guard)].map(|(table, item)| {
                let not_exists = "attribute_not_exists(id)";
                json!({ "Put": { "TableName": table, "Item": item, "ConditionExpression": not_exists } })
            });
            competitor.time_request("TransactWriteItems", &json!({ "TransactItems": puts }))
        };
        benchmarks.push(build_create_benchmark(Role::Competitor, name, data, move |users| {
            users.iter().map(&create).sum()
        }));
    }
    Ok(measure_all(benchmarks, 20))
}

/// A benchmark that loads its table, verifies that a duplicate email address is rejected, and then
/// times creating users.
fn build_create_benchmark<'a>(
    role: Role,
    name: &'static str,
    data: &Dataset,
    create: impl Fn(Vec<User>) -> Result<std::time::Duration> + 'a,
) -> Benchmark<'a> {
    let size = data.size;
    let users = |ids: Range<u64>| ids.map(|id| build_user(id, id)).collect();
    let is_rejection = |error: anyhow::Error| match error.downcast_ref::<dynamo_model::Error>() {
        Some(error) => error.kind() == dynamo_model::ErrorKind::NotUnique,
        None => format!("{error:#}").contains("Transaction cancel"),
    };
    let is_duplicate_rejected =
        create(users(0..size)).map(|_| create(vec![build_user(size, 0)]).is_err_and(is_rejection));
    let mut pending_check = Some(is_duplicate_rejected);
    Benchmark::new(role, name, move |iterations| {
        ensure!(
            pending_check.take().unwrap_or(Ok(true))?,
            "a duplicate email address was not rejected as a duplicate"
        );
        create(users(size + iterations.start..size + iterations.end))
    })
}

/// From Lambda's JSON for 100 changes to structs. The competitor reads no more than the two images.
fn measure_event_decoding(data: &Dataset) -> Measurements {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Event {
        records: Vec<Record>,
    }

    #[derive(Deserialize)]
    struct Record {
        dynamodb: Images,
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Images {
        old_image: serde_dynamo::Item,
        new_image: serde_dynamo::Item,
    }

    let record = |item_id: u64| {
        json!({
            "eventID": format!("{item_id:032x}"),
            "eventName": "MODIFY",
            "eventVersion": "1.1",
            "eventSource": "aws:dynamodb",
            "awsRegion": "us-east-1",
            "eventSourceARN": "arn:aws:dynamodb:us-east-1:000000000000:table/Records/stream/1",
            "dynamodb": {
                "Keys": data.build_key(item_id),
                "OldImage": data.build_item(item_id),
                "NewImage": data.build_item(item_id),
                "SequenceNumber": format!("{item_id:021}"),
                "SizeBytes": 600,
                "StreamViewType": "NEW_AND_OLD_IMAGES",
            },
        })
    };
    let event = json!({ "Records": data.item_ids().map(record).collect::<Vec<_>>() });
    let event = serde_json::to_vec(&Unsorted(&event))?;
    let ours = || Ok(StreamEvent::from_json(&event)?.changes::<Standard>()?);
    let raw_sdk = || {
        let change = |Record { dynamodb: Images { old_image, new_image } }| {
            let (old, new) =
                (serde_dynamo::from_item(old_image)?, serde_dynamo::from_item(new_image)?);
            Ok(ItemChange::<Standard>::Modified { old, new })
        };
        serde_json::from_slice::<Event>(&event)?.records.into_iter().map(change).collect()
    };
    let images = |changes: Result<Vec<_>>| {
        let images = |change| match change {
            ItemChange::<Standard>::Modified { old, new } => Some([to_item(&old), to_item(&new)]),
            _ => None,
        };
        changes.map(|changes| changes.into_iter().map(images).collect::<Vec<_>>())
    };
    ensure!(images(ours())? == images(raw_sdk())?, "the changes differ");
    let ours = Benchmark::per_iteration(Role::Subject, "ours", |_| time_call(ours));
    Ok(measure_all(
        vec![ours, Benchmark::per_iteration(Role::Competitor, "by hand", |_| time_call(raw_sdk))],
        100,
    ))
}
