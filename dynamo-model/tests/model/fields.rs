//! Field options, in stored items, keys, conditions and changes alike.

use std::time::Duration;

use chrono::{DateTime, FixedOffset};
use dynamo_model::codec::EpochMillis;
use dynamo_model::prelude::*;
use dynamo_model::{Result, Value};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::harness::Fixture;

#[derive(Attribute, Clone, Copy, Debug, PartialEq)]
struct Cents(u32);

#[derive(Attribute, Clone, Debug, PartialEq)]
struct Audit {
    by: String,
    #[model(default)]
    edits: u8,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Settings {
    pause: Duration,
    #[serde(flatten)]
    mode: Mode,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Mode {
    Named(String),
}

#[derive(Model, Clone, Debug, PartialEq)]
#[model(local_index(by_seen, range_key = seen))]
struct Event {
    #[model(hash_key)]
    device: ulid::Ulid,
    #[model(range_key)]
    at: DateTime<FixedOffset>,
    #[model(with = EpochMillis)]
    seen: Timestamp,
    price: Cents,
    #[model(flatten)]
    audit: Audit,
    #[model(serde)]
    settings: Option<Settings>,
    #[model(skip)]
    cached: bool,
}

const DEVICE: ulid::Ulid = ulid::Ulid(7);

fn parse_time(text: &str) -> DateTime<FixedOffset> {
    format!("2027-01-02T{text}").parse().unwrap()
}

fn build_event(at: &str, seen_millis: i64) -> Event {
    Event {
        device: DEVICE,
        at: parse_time(at),
        seen: Timestamp::from_millisecond(seen_millis).unwrap(),
        price: Cents(100),
        audit: Audit { by: at.into(), edits: 0 },
        settings: Some(Settings { pause: Duration::from_secs(3), mode: Mode::Named(at.into()) }),
        cached: false,
    }
}

async fn load_events(db: &Db) -> Result<[Event; 3]> {
    let events = [
        build_event("12:00:05Z", 9),
        build_event("15:00:05.250+03:00", 10),
        build_event("13:00:00Z", -1),
    ];
    db.create_table::<Event>().await?;
    Event::put_all(&events).run(db).await.map(|()| events)
}

suite!(
    async fn times_sort_and_compare_as_instants_in_any_zone(db: &Fixture) {
        let events = load_events(db).await?;
        let around_noon = Event::query(DEVICE)
            .range(|at| at.between(parse_time("14:30:00+03:00"), parse_time("15:30:00+03:00")));
        assert_eq!(around_noon.all(db).await?, events[..2]);
    }

    async fn a_codec_also_encodes_keys_and_operands(db: &Fixture) {
        let events = load_events(db).await?;
        let since_1970 =
            Event::by_seen().query(DEVICE).range(|seen| seen.ge(Timestamp::UNIX_EPOCH));
        assert_eq!(since_1970.all(db).await?, events[..2]);
        let latest = Event::query(DEVICE).filter(|e| e.seen().gt(events[0].seen));
        assert_eq!(latest.all(db).await?, events[1..2]);

        // An operand may be finer than what the codec stores.
        let (between, end) = (Timestamp::from_microsecond(9_500).unwrap(), events[1].seen);
        let (by_seen, all) = (|| Event::by_seen().query(DEVICE), || Event::query(DEVICE));
        assert_eq!(by_seen().range(|seen| seen.lt(between)).count(db).await?, 2);
        assert_eq!(by_seen().range(|seen| seen.ge(between)).count(db).await?, 1);
        assert_eq!(all().filter(|e| e.seen().lt(between)).count(db).await?, 2);
        assert_eq!(all().filter(|e| e.seen().between(between, end)).count(db).await?, 1);
    }

    async fn newtypes_flattened_structs_and_serde_fields_have_paths(db: &Fixture) {
        let [first, ..] = load_events(db).await?;
        let update = Event::update(first.key(), |e| {
            [e.price().subtract(Cents(1)), e.audit().edits().add(1), e.settings().set(None)]
        })
        .when(|e| e.audit().by().eq("12:00:05Z") & e.settings().key("Named").eq("12:00:05Z"))
        .when(|e| e.settings().key("pause").key("secs").gt(2));
        let audit = Audit { edits: 1, ..first.audit.clone() };
        let expected = Event { price: Cents(99), audit, settings: None, ..first };
        assert_eq!(update.run(db).await?, expected);

        Event { cached: true, ..expected }.put().run(db).await?;
        let stored = db.scan_raw_items::<Event>().await?.remove(0);
        let names = Vec::from_iter(stored.iter().map(|(name, _)| name));
        assert_eq!(names, ["at", "by", "device", "edits", "price", "seen"]);
        assert_eq!(stored.get("seen").map(Value::from), Some(9.into()));
    }
);
