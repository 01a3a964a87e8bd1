//! A fixture with every kind of data that a data file stores.

use std::time::Duration;

use dynamo_engine::api::*;
use dynamo_engine::{Engine, ErrorKind, Item, item};
use serde_json::{Value as Json, json};

use crate::backups::{
    back_up, delete_item, new_thing, restore_items, restore_items_at, scan_table, set_recovery_days,
};
use crate::support::*;

/// How many seconds after the start [`populate_engine`] leaves the clock.
pub const END: u64 = 420;

fn every_type() -> Item {
    let item = json!({
        "p": { "S": "types\u{0} é" },
        "s": { "N": "-1.2345678901234567890123456789012345678E-100" },
        "binary": { "B": "AAH/" },
        "empty": { "S": "" },
        "list": { "L": [{ "BOOL": true }, { "BOOL": false }, { "NULL": true }, { "L": [] }] },
        "map": { "M": { "inner": { "M": { "long": { "S": pad_text(200) } } }, "zero": { "N": "0" } } },
        "strings": { "SS": ["a", "b"] },
        "numbers": { "NS": ["1", "9.9E125"] },
        "binaries": { "BS": ["AA==", "AQ=="] },
    });
    serde_json::from_value(item).unwrap()
}

/// Adds one to a counter.
fn increment_request(token: &str) -> Json {
    let update = json!({
        "TableName": "Things",
        "Key": item! { "p" => "counter", "s" => 0 },
        "UpdateExpression": "ADD n :one",
        "ExpressionAttributeValues": item! { ":one" => 1 },
    });
    json!({ "ClientRequestToken": token, "TransactItems": [{ "Update": update }] })
}

/// Writes and then deletes `megabytes` of items, so that the journal is replaced with a snapshot.
pub fn force_compaction(engine: &Engine, megabytes: usize) {
    let named = || json!({ "TableName": "Churn" });
    send_ok::<CreateTable>(engine, merge_json(plain_table(), named()));
    let item = item! { "p" => "a", "s" => 0, "v" => pad_text(350_000) };
    let put = PutItem { table_name: "Churn".into(), item, ..Default::default() };
    (0..3 * megabytes).for_each(|_| drop(engine.call(&put).unwrap()));
    send_ok::<DeleteTable>(engine, named());
}

/// Adds one to a counter, in PartiQL.
fn partiql_request() -> Json {
    let update = "UPDATE Settings SET n = n + ? WHERE p = 'a' AND s = 0";
    let statement = json!({ "Statement": update, "Parameters": [{ "N": "1" }] });
    json!({ "ClientRequestToken": "partiql", "TransactStatements": [statement] })
}

/// In the hours before the start, gives tables every setting that `Things` lacks.
fn create_settings_table(engine: &Engine) {
    let start = engine.clock().now();
    engine.clock().set(start - Duration::new(5 * 3600, 123_456_789));
    let named = |name: &str, request: Json| merge_json(json!({ "TableName": name }), request);
    let units = |units: u32| json!({ "ReadCapacityUnits": units, "WriteCapacityUnits": units });
    let table = json!({
        "BillingMode": "PROVISIONED",
        "ProvisionedThroughput": units(5),
        "StreamSpecification": { "StreamEnabled": true, "StreamViewType": "KEYS_ONLY" },
        "SSESpecification": { "Enabled": true, "SSEType": "KMS", "KMSMasterKeyId": "alias/shop" },
        "DeletionProtectionEnabled": true,
    });
    send_ok::<CreateTable>(engine, named("Settings", merge_json(plain_table(), table)));
    let update = |change: Json| send_ok::<UpdateTable>(engine, named("Settings", change));
    update(json!({ "ProvisionedThroughput": units(10) }));
    update(json!({ "ProvisionedThroughput": units(7) }));
    update(json!({ "TableClass": "STANDARD_INFREQUENT_ACCESS" }));
    let backup = back_up(engine, "Settings", "provisioned");
    update(json!({ "BillingMode": "PAY_PER_REQUEST" }));
    let caps = json!({ "MaxReadRequestUnits": 100, "MaxWriteRequestUnits": 50 });
    update(json!({ "OnDemandThroughput": caps }));
    let wide =
        merge_json(index_json("wide", "a b/c d", "ALL"), json!({ "OnDemandThroughput": caps }));
    update(json!({
        "AttributeDefinitions": types_json("a:S b:N c:B d:S"),
        "GlobalSecondaryIndexUpdates": [{ "Create": wide }],
    }));

    let expiry =
        json!({ "TimeToLiveSpecification": { "Enabled": true, "AttributeName": "until" } });
    send_ok::<UpdateTimeToLive>(engine, named("Settings", expiry));
    let put = |item: Item| send_ok::<PutItem>(engine, named("Settings", json!({ "Item": item })));
    put(item! { "p" => "a", "s" => 1, "until" => START - 3600 });

    // A restored table with history leaves a system backup when it is deleted.
    let restore = json!({ "BackupArn": backup, "TargetTableName": "Gone" });
    send_ok::<RestoreTableFromBackup>(engine, restore);
    let history =
        json!({ "PointInTimeRecoverySpecification": { "PointInTimeRecoveryEnabled": true } });
    send_ok::<UpdateContinuousBackups>(engine, named("Gone", history));
    send_ok::<DeleteTable>(engine, named("Gone", json!({})));

    // The item expires, in the stream's second shard.
    engine.clock().set(start);
    put(item! { "p" => "a", "s" => 0, "n" => 0 });
    send_ok::<ExecuteTransaction>(engine, partiql_request());
}

/// Uses everything that a file keeps. `version-1.dynamo.gz` was written by this, with a
/// `force_compaction` of five megabytes, so it must not change.
pub fn populate_engine(engine: &Engine, midway: impl FnOnce()) {
    create_settings_table(engine);
    let minute = || engine.clock().advance(Duration::from_mins(1));
    let stream = json!({ "StreamEnabled": true, "StreamViewType": "NEW_AND_OLD_IMAGES" });
    // An earlier table of the same name leaves a backup and a stream behind.
    send_ok::<CreateTable>(
        engine,
        merge_json(plain_table(), json!({ "StreamSpecification": stream })),
    );
    put_item(engine, new_thing(7, 7));
    back_up(engine, "Things", "earlier");
    send_ok::<DeleteTable>(engine, json!({}));

    let settings = json!({
        "AttributeDefinitions": types_json("p:S s:N l:S g:S"),
        "LocalSecondaryIndexes": [index_json("local", "p/l", "KEYS_ONLY")],
        "GlobalSecondaryIndexes": [index_json("global", "g", "x")],
        "StreamSpecification": stream,
        "Tags": [{ "Key": "team", "Value": "shop" }],
    });
    send_ok::<CreateTable>(engine, merge_json(plain_table(), settings));
    let expiry = json!({ "Enabled": true, "AttributeName": "until" });
    send_ok::<UpdateTimeToLive>(engine, json!({ "TimeToLiveSpecification": expiry }));
    set_recovery_days(engine, Some(7));
    put_item(engine, new_thing(1, 1));
    put_item(engine, new_thing(2, 1));
    back_up(engine, "Things", "first");
    let deleted = back_up(engine, "Things", "unwanted");
    minute();
    put_item(engine, new_thing(1, 2));
    delete_item(engine, 2);
    put_item(engine, every_type());
    put_item(engine, item! { "p" => "soon", "s" => 0, "until" => START + 90 });
    put_item(engine, item! { "p" => "later", "s" => 0, "until" => START + 1000 });
    send_ok::<TransactWriteItems>(engine, increment_request("before"));

    midway();
    minute();
    put_item(engine, new_thing(3, 3));
    send_ok::<TransactWriteItems>(engine, increment_request("after"));
    back_up(engine, "Things", "second");
    send_ok::<DeleteBackup>(engine, json!({ "BackupArn": deleted }));
    (0..5).for_each(|_| minute());
}

/// Checks an engine against what [`populate_engine`] did.
pub fn assert_populated(engine: &Engine) {
    let counter = |n| item! { "p" => "counter", "s" => 0, "n" => n };
    let later = item! { "p" => "later", "s" => 0, "until" => START + 1000 };
    let assert_items = |items: Vec<Item>, expected: &[Item]| {
        let is_same = items.len() == expected.len() && expected.iter().all(|i| items.contains(i));
        assert!(is_same, "{items:?} is not {expected:?}");
    };
    let last = [new_thing(1, 2), new_thing(3, 3), every_type(), counter(2), later];
    // Their tokens are stored, so these do nothing.
    send_ok::<TransactWriteItems>(engine, increment_request("before"));
    send_ok::<TransactWriteItems>(engine, increment_request("after"));
    send_ok::<ExecuteTransaction>(engine, partiql_request());
    assert_items(scan_table(engine, "Settings"), &[item! { "p" => "a", "s" => 0, "n" => 1 }]);
    assert_eq!(
        send_ok::<ListTables>(engine, json!({}))["TableNames"],
        json!(["Settings", "Things"])
    );
    assert_items(scan_items(engine), &last);
    for index in ["local", "global"] {
        assert_eq!(send_ok::<Scan>(engine, json!({ "IndexName": index }))["Count"], 2);
    }
    let table = send_json::<DescribeTable>(engine, json!({})).unwrap().table;
    assert_eq!(table.creation_date_time, Some(START as f64));
    let tags = send_ok::<ListTagsOfResource>(engine, json!({ "ResourceArn": table.table_arn }));
    assert_eq!(tags["Tags"], json!([{ "Key": "team", "Value": "shop" }]));

    let mut backups = send_json::<ListBackups>(engine, json!({})).unwrap().backup_summaries;
    backups.sort_by(|a, b| a.backup_name.cmp(&b.backup_name));
    let [earlier, first, second] = &backups[..] else { panic!("{backups:?}") };
    assert_items(restore_items(engine, &earlier.backup_arn), &[new_thing(7, 7)]);
    assert_items(restore_items(engine, &first.backup_arn), &[new_thing(1, 1), new_thing(2, 1)]);
    assert_items(restore_items(engine, &second.backup_arn), &last);
    assert_items(restore_items_at(engine, 59.0), &[new_thing(1, 1), new_thing(2, 1)]);
    assert_items(restore_items_at(engine, 120.0), &last);

    assert_eq!(send_json::<ListStreams>(engine, json!({})).unwrap().streams.len(), 2);
    let records = engine.stream_records("Things", None).unwrap();
    let letters: String = records.iter().map(|record| &record.event_name.as_str()[..1]).collect();
    assert_eq!(letters, "IIMRIIIIRIM");
    assert_eq!(records[2].dynamodb.old_image, Some(new_thing(1, 1)));
    assert!(records[8].user_identity.is_some() && records[3].user_identity.is_none());

    for token in ["before", "after"] {
        let put = json!({ "Put": { "TableName": "Things", "Item": new_thing(9, 9) } });
        let other = merge_json(increment_request(token), json!({ "TransactItems": [put] }));
        assert_fails::<TransactWriteItems>(
            engine,
            other,
            ErrorKind::IdempotentParameterMismatch,
            "",
        );
    }
    let fork = engine.fork();
    fork.clock().advance(Duration::from_secs(1000));
    assert_items(scan_items(&fork), &last[..4]);
}

/// The responses that describe every table, stream and backup, including their identifiers.
pub fn describe_all(engine: &Engine) -> Json {
    let tables = ["Settings", "Things"].map(|name| {
        let named = || json!({ "TableName": name });
        json!([
            send_ok::<DescribeTable>(engine, named()),
            send_ok::<DescribeTimeToLive>(engine, named()),
            send_ok::<DescribeContinuousBackups>(engine, named()),
            send_ok::<Scan>(engine, named()),
            engine.stream_records(name, None).unwrap(),
        ])
    });
    let streams = send_json::<ListStreams>(engine, json!({ "TableName": null })).unwrap().streams;
    let stream = |arn| send_ok::<DescribeStream>(engine, json!({ "StreamArn": arn }));
    let backups =
        send_json::<ListBackups>(engine, json!({ "TableName": null, "BackupType": "ALL" }));
    let backup = |arn| send_ok::<DescribeBackup>(engine, json!({ "BackupArn": arn }));
    json!([
        tables,
        streams.into_iter().map(|it| stream(it.stream_arn)).collect::<Json>(),
        backups
            .unwrap()
            .backup_summaries
            .into_iter()
            .map(|it| backup(it.backup_arn))
            .collect::<Json>(),
        // A table's identifier depends on how many there have been.
        send_ok::<CreateTable>(
            &engine.fork(),
            merge_json(plain_table(), json!({ "TableName": "Next" }))
        ),
    ])
}
