//! Forks, snapshots, and everything that expires by the clock.

use std::time::UNIX_EPOCH;

use dynamo_engine::api::{
    DeleteTable, DescribeStream, GetRecords, GetShardIterator, UpdateTable, UpdateTimeToLive,
};
use dynamo_engine::{Fault, Lag};

use super::*;

/// An engine whose one item expires in a minute.
fn expiring_engine() -> Engine {
    let engine = new_engine();
    let specification = json!({ "Enabled": true, "AttributeName": "until" });
    let request = json!({ "TableName": "things", "TimeToLiveSpecification": specification });
    send_json::<UpdateTimeToLive>(&engine, request).unwrap();
    try_put(&engine, item! { "pk" => "a", "sk" => 0, "until" => START + 60 }).unwrap();
    engine
}

#[test]
fn a_snapshot_can_be_restored_again_and_again() {
    let engine = new_engine();
    put_things(&engine, 3);
    let (snapshot, clone) = (engine.snapshot(), engine.clone());
    for _ in 0..2 {
        put_things(&engine, 5);
        send_json::<DeleteTable>(&engine, json!({ "TableName": "others" })).unwrap();
        engine.restore(&snapshot).unwrap();
        assert_eq!((scan_count(&clone, None), scan_count(&clone, Some("by-team"))), (3, 3));
    }
    let other = Engine::new();
    other.restore(&snapshot).unwrap();
    assert_eq!(scan_count(&other, None), 3);
}

#[test]
fn restored_data_does_not_lag_and_still_expires() {
    let engine = expiring_engine();
    let snapshot = engine.snapshot();
    engine.clock().advance(61 * SECOND);
    assert_eq!(scan_count(&engine, None), 0);
    engine.lag_reads(Lag::UntilSettled);
    put_things(&engine, 2);

    engine.clock().set(UNIX_EPOCH + Duration::from_secs(START));
    engine.restore(&snapshot).unwrap();
    assert_eq!(scan_count(&engine, None), 1);
    engine.clock().advance(61 * SECOND);
    assert_eq!(try_get(&engine, 0, true), Ok(None));
}

#[cfg(feature = "data-file")]
#[test]
fn a_data_file_is_not_restored_over_but_does_lag() {
    let directory = tempfile::tempdir().unwrap();
    let engine = Engine::open(directory.path().join("data")).unwrap();
    let snapshot = engine.snapshot();
    create_table(&engine, table_json("things"));
    assert!(engine.restore(&snapshot).unwrap_err().to_string().contains("restore a fork"));
    engine.fork().restore(&snapshot).unwrap();

    engine.lag_reads(Lag::UntilSettled);
    put_things(&engine, 1);
    assert_eq!((scan_count(&engine, None), try_get(&engine, 0, true)), (0, Ok(Some(new_thing(0)))));
}

#[test]
fn a_fork_copies_the_controls_and_is_independent() {
    let engine = new_engine();
    engine.lag_reads(Lag::UntilSettled);
    put_things(&engine, 1);
    engine.inject(Fault::throttle().operation("PutItem").times(1)).unwrap();
    let fork = engine.fork();
    for engine in [&engine, &fork] {
        assert_eq!(scan_count(engine, None), 0);
        assert_eq!(error_kind(try_put(engine, new_thing(1))), Some(ErrorKind::Throttling));
        engine.settle();
        assert_eq!(scan_count(engine, None), 1);
    }
    fork.calm();
    put_things(&fork, 3);
    put_things(&engine, 2);
    assert_eq!((scan_count(&engine, None), scan_count(&fork, None)), (1, 3));
}

#[test]
fn expired_items_stay_for_the_delay_or_until_settled() {
    let engine = expiring_engine();
    engine.delay_expiry(Duration::from_hours(48));
    engine.clock().advance(Duration::from_hours(48));
    assert_eq!(scan_count(&engine, None), 1);

    let settled = engine.fork();
    settled.settle();
    assert_eq!(scan_count(&settled, None), 0);
    engine.clock().advance(61 * SECOND);
    assert_eq!(scan_count(&engine, None), 0);
}

#[test]
fn a_token_expires_after_ten_minutes() {
    let engine = new_engine();
    for (wait, expected) in [(0, 1), (599, 1), (1, 2)] {
        engine.clock().advance(wait * SECOND);
        transact_hits(&engine, Some("token")).unwrap();
        assert_eq!(get_hits(&engine, 0), expected);
    }
}

#[test]
fn iterators_and_stream_records_expire() {
    let engine = new_engine();
    let specification = json!({ "StreamEnabled": true, "StreamViewType": "KEYS_ONLY" });
    let request = json!({ "TableName": "things", "StreamSpecification": specification });
    let arn =
        send_json::<UpdateTable>(&engine, request).unwrap().table_description.latest_stream_arn;
    put_things(&engine, 1);
    let stream = json!(send_json::<DescribeStream>(&engine, json!({ "StreamArn": arn })).unwrap());
    let shard = &stream["StreamDescription"]["Shards"][0]["ShardId"];
    let iterator = || {
        let request =
            json!({ "StreamArn": arn, "ShardId": shard, "ShardIteratorType": "TRIM_HORIZON" });
        json!(send_json::<GetShardIterator>(&engine, request).unwrap())
    };
    let read = |iterator| send_json::<GetRecords>(&engine, iterator).map(|page| page.records.len());

    let early = iterator();
    engine.clock().advance(Duration::from_mins(16));
    assert_eq!(
        (error_kind(read(early)), read(iterator())),
        (Some(ErrorKind::ExpiredIterator), Ok(1))
    );
    engine.clock().advance(Duration::from_hours(24));
    assert_eq!(read(iterator()), Ok(0));
}
