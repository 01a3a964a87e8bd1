//! The stored encoding of each type. Existing tables depend on these, so none may change.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::fmt::Debug;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use dynamo_model::codec::{
    AsText, Codec, EpochMillis, EpochSeconds, Maybe, Native, Rfc3339, Serde, SerdeText, SerdeTime,
};
use dynamo_model::prelude::*;
use dynamo_model::{Item, Number, Value};
use proptest::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::harness::build_proptest_config;

#[derive(Attribute, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Cents(u8);

#[derive(Attribute, Debug, PartialEq)]
struct Point(i8, Option<i8>);

#[derive(Attribute, Debug, PartialEq)]
#[model(transparent)]
struct Wrapper {
    #[model(with = AsText)]
    inner: u16,
}

#[derive(Attribute, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[model(rename_all = "snake_case")]
#[serde(rename_all = "snake_case")]
enum Shape {
    NotDrawn,
    Circle(Option<u8>),
    Line(u8, u8),
    #[model(rename = "box", rename_all = "UPPERCASE")]
    #[serde(rename = "box", rename_all = "UPPERCASE")]
    Rectangle {
        width: u8,
        height: Option<u8>,
    },
}

#[derive(Attribute, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[model(tag = "type")]
#[serde(tag = "type")]
enum Payment {
    Cash,
    Card { last: String },
    Voucher(Audit),
}

#[derive(Attribute, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[model(tag = "t", content = "c")]
#[serde(tag = "t", content = "c")]
enum Event {
    Start,
    Move(i8, i8),
}

#[derive(Attribute, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Audit {
    by: String,
}

#[derive(Attribute, Debug, PartialEq)]
#[model(rename_all = "kebab-case")]
struct Document<T> {
    r#type: T,
    two_words: Option<T>,
    #[model(flatten)]
    audit: Audit,
    #[model(skip)]
    cache: u8,
}

#[track_caller]
fn assert_stored_with<K: Codec<T>, T: Debug + PartialEq>(value: T, expected: serde_json::Value) {
    let stored = Value::build(|out| K::encode(&value, out)).unwrap();
    assert_eq!(serde_json::to_value(&stored).unwrap(), expected);
    let read =
        stored.map_or_else(|| K::absent().unwrap(), |stored| K::decode(stored.as_ref()).unwrap());
    assert_eq!(read, value);
}

#[track_caller]
fn assert_stored_as<T: Attribute + Debug + PartialEq>(value: T, expected: serde_json::Value) {
    assert_stored_with::<Native, T>(value, expected);
}

fn decode_json<T: Attribute>(stored: serde_json::Value) -> Option<T> {
    T::decode(serde_json::from_value::<Value>(stored).unwrap().as_ref()).ok()
}

#[track_caller]
fn assert_encode_error<K: Codec<T>, T>(value: T, expected: &str) {
    let message = Value::build(|out| K::encode(&value, out)).unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

const ABSENT: serde_json::Value = serde_json::Value::Null;

#[test]
fn scalars_have_stable_encodings() {
    assert_stored_as("é".to_owned(), json!({"S": "é"}));
    assert_stored_as(Box::<str>::from("é"), json!({"S": "é"}));
    assert_stored_as(std::sync::Arc::<str>::from(""), json!({"S": ""}));
    assert_stored_as(std::borrow::Cow::Borrowed("é"), json!({"S": "é"}));
    assert_stored_as('x', json!({"S": "x"}));
    assert_stored_as(Value::from("é"), json!({"S": "é"}));
    assert_stored_as(true, json!({"BOOL": true}));
    assert_stored_as((), json!({"NULL": true}));
    assert_stored_as(u64::MAX, json!({"N": "18446744073709551615"}));
    assert_stored_as(-(10_i128.pow(38) - 1), json!({"N": format!("-{}", "9".repeat(38))}));
    assert_stored_as(0.1_f32, json!({"N": "0.1"}));
    assert_stored_as(-2.5e-7, json!({"N": "-0.00000025"}));
    assert_stored_as("1.50".parse::<Number>().unwrap(), json!({"N": "1.5"}));
    assert_stored_as("19.990".parse::<rust_decimal::Decimal>().unwrap(), json!({"N": "19.99"}));
    assert_stored_as(vec![0_u8, 255], json!({"B": "AP8="}));
    assert_stored_as([0_u8, 255], json!({"B": "AP8="}));
    assert_stored_as(bytes::Bytes::from_static(&[0, 255]), json!({"B": "AP8="}));
    assert_stored_as(
        uuid::Uuid::from_u128(0xAB),
        json!({"S": "00000000-0000-0000-0000-0000000000ab"}),
    );
    assert_stored_as(ulid::Ulid(31), json!({"S": "0000000000000000000000000Z"}));
}

#[test]
fn nothing_is_rounded() {
    assert_encode_error::<Native, _>(u128::MAX, "38 significant digits");
    assert_encode_error::<Native, _>(f64::NAN, "not a finite decimal number");
    assert_encode_error::<Native, _>(1e-200, "1E-130");
    let long = json!({"N": "0.12345678901234567890123456789012345678"});
    assert_eq!(decode_json::<rust_decimal::Decimal>(long.clone()), None);
    assert_eq!(decode_json::<serde_json::Value>(long.clone()), None);
    assert_eq!(decode_json::<SystemTime>(long), None);
    assert_eq!(decode_json::<f32>(json!({"N": "1e100"})), None);
}

#[test]
fn collections_have_stable_encodings() {
    assert_stored_as(None::<u8>, ABSENT);
    assert_stored_as(Some(Box::new(1_u8)), json!({"N": "1"}));
    assert_stored_as(Vec::<String>::new(), json!({"L": []}));
    assert_stored_as(vec![Some(1_u8), None], json!({"L": [{"N": "1"}, {"NULL": true}]}));
    assert_stored_as(vec![Cents(1)], json!({"L": [{"N": "1"}]}));
    assert_stored_as(VecDeque::from([1_u8]), json!({"L": [{"N": "1"}]}));
    assert_stored_as((1_u8, false), json!({"L": [{"N": "1"}, {"BOOL": false}]}));
    assert_stored_as(BTreeSet::<String>::new(), ABSENT);
    assert_stored_as(vec![BTreeSet::<u8>::new()], json!({"L": [{"NULL": true}]}));
    assert_stored_as(HashSet::from([10_u8, 9]), json!({"NS": ["9", "10"]}));
    assert_stored_as(BTreeSet::from(["b".to_owned(), "a".to_owned()]), json!({"SS": ["a", "b"]}));
    assert_stored_as(std::sync::Arc::new([true]), json!({"L": [{"BOOL": true}]}));
    assert_stored_as(dynamo_model::item! { "a" => 1 }, json!({"M": {"a": {"N": "1"}}}));
    assert_stored_as(BTreeSet::from([vec![1_u8]]), json!({"BS": ["AQ=="]}));
    assert_stored_as(HashMap::<String, u8>::new(), json!({"M": {}}));
    assert_stored_as(BTreeMap::from([(-1_i8, None::<u8>)]), json!({"M": {"-1": {"NULL": true}}}));
    assert_stored_as(
        json!({"a": [1.5, null, "x"]}),
        json!({"M": {"a": {"L": [{"N": "1.5"}, {"NULL": true}, {"S": "x"}]}}}),
    );
}

#[test]
fn derived_types_have_stable_encodings() {
    let audit = || Audit { by: "me".into() };
    assert_stored_as(Point(1, None), json!({"L": [{"N": "1"}, {"NULL": true}]}));
    assert_stored_as(Wrapper { inner: 7 }, json!({"S": "7"}));
    assert_stored_as(
        Document { r#type: 1_u8, two_words: Some(2), audit: audit(), cache: 0 },
        json!({"M": {"type": {"N": "1"}, "two-words": {"N": "2"}, "by": {"S": "me"}}}),
    );
    assert_stored_as(Shape::NotDrawn, json!({"S": "not_drawn"}));
    assert_stored_as(Shape::Circle(None), json!({"M": {"circle": {"NULL": true}}}));
    assert_stored_as(Shape::Line(1, 2), json!({"M": {"line": {"L": [{"N": "1"}, {"N": "2"}]}}}));
    assert_stored_as(
        Shape::Rectangle { width: 1, height: None },
        json!({"M": {"box": {"M": {"WIDTH": {"N": "1"}}}}}),
    );
    assert_stored_as(Payment::Cash, json!({"M": {"type": {"S": "Cash"}}}));
    assert_stored_as(
        Payment::Card { last: "4".into() },
        json!({"M": {"type": {"S": "Card"}, "last": {"S": "4"}}}),
    );
    assert_stored_as(Event::Start, json!({"M": {"t": {"S": "Start"}}}));
    assert_stored_as(
        Payment::Voucher(audit()),
        json!({"M": {"type": {"S": "Voucher"}, "by": {"S": "me"}}}),
    );
    assert_stored_as(
        Event::Move(1, 2),
        json!({"M": {"t": {"S": "Move"}, "c": {"L": [{"N": "1"}, {"N": "2"}]}}}),
    );
    assert_eq!(decode_json::<Shape>(json!({"S": "hexagon"})), None);
}

#[test]
fn renamed_fields_and_variants_have_stable_names() {
    macro_rules! assert_renamed {
        ($($case:tt => $field:literal, $variant:literal;)*) => {$({
            #[derive(Attribute, Debug, PartialEq)]
            #[model(rename_all = $case)]
            struct Outer { top_10_list: Inner }

            #[derive(Attribute, Debug, PartialEq)]
            #[model(rename_all = $case)]
            enum Inner { NewHTTP2Link }

            assert_stored_as(Outer { top_10_list: Inner::NewHTTP2Link }, json!({"M": {$field: {"S": $variant}}}));
        })*};
    }
    assert_renamed! {
        "lowercase" => "top_10_list", "newhttp2link";
        "UPPERCASE" => "TOP_10_LIST", "NEWHTTP2LINK";
        "PascalCase" => "Top10List", "NewHTTP2Link";
        "camelCase" => "top10List", "newHTTP2Link";
        "snake_case" => "top_10_list", "new_h_t_t_p2_link";
        "SCREAMING_SNAKE_CASE" => "TOP_10_LIST", "NEW_H_T_T_P2_LINK";
        "kebab-case" => "top-10-list", "new-h-t-t-p2-link";
        "SCREAMING-KEBAB-CASE" => "TOP-10-LIST", "NEW-H-T-T-P2-LINK";
    }
}

#[test]
fn times_are_stored_in_utc_with_a_fixed_width() {
    let (text, local) = ("2020-06-21T19:18:05.250000000Z", "2020-06-21T22:18:05.25+03:00");
    let rfc3339 = &time::format_description::well_known::Rfc3339;
    assert_stored_as(local.parse::<jiff::Timestamp>().unwrap(), json!({"S": text}));
    assert_stored_as(local.parse::<chrono::DateTime<chrono::Utc>>().unwrap(), json!({"S": text}));
    assert_stored_as(
        local.parse::<chrono::DateTime<chrono::FixedOffset>>().unwrap(),
        json!({"S": text}),
    );
    assert_stored_as(time::OffsetDateTime::parse(local, rfc3339).unwrap(), json!({"S": text}));
    assert_stored_as(jiff::Timestamp::UNIX_EPOCH, json!({"S": "1970-01-01T00:00:00.000000000Z"}));
    assert_stored_as(
        jiff::civil::date(987, 6, 5).at(4, 3, 2, 0),
        json!({"S": "0987-06-05T04:03:02.000000000"}),
    );
    assert_stored_as(
        chrono::NaiveDateTime::default(),
        json!({"S": "1970-01-01T00:00:00.000000000"}),
    );
    assert_stored_as(jiff::civil::date(987, 6, 5), json!({"S": "0987-06-05"}));
    assert_stored_as(chrono::NaiveDate::default(), json!({"S": "1970-01-01"}));
    assert_stored_as(time::Date::from_ordinal_date(987, 1).unwrap(), json!({"S": "0987-01-01"}));
    assert_stored_as(UNIX_EPOCH - Duration::from_millis(1500), json!({"N": "-1.5"}));
    assert_stored_as(Duration::from_millis(1500), json!({"N": "1.5"}));
    assert_stored_as(Duration::MAX, json!({"N": "18446744073709551615.999999999"}));
    assert_eq!(decode_json::<Duration>(json!({"N": "-1"})), None);
    assert_encode_error::<Native, _>(jiff::Timestamp::MIN, "before the storable years");
    assert_encode_error::<Native, _>(chrono::NaiveDate::MAX, "after the storable years");
}

#[test]
fn codecs_have_stable_encodings() {
    assert_stored_with::<EpochSeconds, _>(
        jiff::Timestamp::from_second(-5).unwrap(),
        json!({"N": "-5"}),
    );
    assert_stored_with::<EpochMillis, _>(
        chrono::DateTime::from_timestamp_millis(-1500),
        json!({"N": "-1500"}),
    );
    assert_stored_with::<EpochMillis, _>(time::OffsetDateTime::UNIX_EPOCH, json!({"N": "0"}));
    assert_stored_with::<EpochSeconds, _>(None::<SystemTime>, ABSENT);
    assert_stored_with::<Maybe<AsText>, _>(
        Some(std::net::Ipv4Addr::LOCALHOST),
        json!({"S": "127.0.0.1"}),
    );
    assert_stored_with::<Serde, _>(
        Duration::from_secs(1),
        json!({"M": {"secs": {"N": "1"}, "nanos": {"N": "0"}}}),
    );
    assert_stored_with::<Rfc3339<0>, _>(
        jiff::civil::date(2020, 6, 21).at(1, 2, 3, 0),
        json!({"S": "2020-06-21T01:02:03"}),
    );
    assert_stored_with::<Rfc3339<6>, _>(
        Some(jiff::Timestamp::UNIX_EPOCH),
        json!({"S": "1970-01-01T00:00:00.000000Z"}),
    );
    let time = chrono::DateTime::from_timestamp_millis(1500).unwrap();
    assert_stored_with::<Rfc3339<3>, _>(time, json!({"S": "1970-01-01T00:00:01.500Z"}));
    assert_stored_with::<SerdeText, _>(
        chrono::DateTime::UNIX_EPOCH,
        json!({"S": "1970-01-01T00:00:00Z"}),
    );
    assert_stored_with::<Serde, _>(None::<Duration>, ABSENT);
    assert_stored_with::<SerdeTime, _>(time, json!({"S": "1970-01-01T00:00:01.500Z"}));
    assert_stored_with::<SerdeTime, _>(time.naive_utc(), json!({"S": "1970-01-01T00:00:01.500"}));
    let trimmed = jiff::Timestamp::from_millisecond(1500).ok();
    assert_stored_with::<SerdeTime, _>(trimmed, json!({"S": "1970-01-01T00:00:01.5Z"}));
    let zoned = time.with_timezone(&chrono::FixedOffset::east_opt(3600).unwrap());
    assert_encode_error::<SerdeTime, _>(zoned, "RFC 3339 text in UTC");
}

#[tokio::test]
async fn a_write_adds_keys_kind_version_and_timestamps() -> dynamo_model::Result<()> {
    #[derive(Table)]
    #[model(hash_key = "PK", kind = "Type", ttl = "expires")]
    #[model(global_index(gsi, hash_key = "GPK", range_key = "GSK"))]
    struct Desk;

    #[derive(Model)]
    #[model(table = Desk, kind = "Ticket", hash_key = "t#{id}")]
    #[model(index(by_age, on = gsi, hash_key = "all", range_key = "{created}"))]
    struct Ticket {
        id: u8,
        #[model(version(start = 1))]
        version: u32,
        #[model(created)]
        created: jiff::Timestamp,
        #[model(updated)]
        updated: Option<SystemTime>,
        #[model(ttl)]
        expires: SystemTime,
    }

    let db = crate::harness::Fixture::on_engine();
    db.clock().set(UNIX_EPOCH + Duration::from_millis(1500));
    let (created, expires) = (Default::default(), UNIX_EPOCH + Duration::from_millis(9900));
    let ticket = Ticket { id: 7, version: 0, created, updated: None, expires };
    let time = "1970-01-01T00:00:01.500000000Z";
    let expected = json!({
        "PK": {"S": "t#7"}, "Type": {"S": "Ticket"}, "GPK": {"S": "all"}, "GSK": {"S": time},
        "id": {"N": "7"}, "version": {"N": "1"}, "created": {"S": time}, "updated": {"N": "1.5"},
        "expires": {"N": "9"},
    });
    assert_eq!(json!(ticket.create().request(&db)?.item), expected);
    Ok(())
}

#[test]
fn a_serde_shape_is_stored_or_rejected_but_never_panics() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Flat {
        #[serde(flatten)]
        shape: Shape,
    }

    fn round_trips<T: Debug + PartialEq>(value: T) -> bool
    where
        Serde: Codec<T>,
    {
        let Ok(Some(stored)) = Value::build(|out| Serde::encode(&value, out)) else { return false };
        Serde::decode(stored.as_ref()).is_ok_and(|read| read == value)
    }

    assert!(round_trips(Flat { shape: Shape::Circle(Some(1)) }));
    assert!(round_trips(Flat { shape: Shape::Line(1, 2) }));
    assert!(round_trips(Flat { shape: Shape::Rectangle { width: 1, height: None } }));
    assert!(!round_trips(BTreeMap::from([((1, 2), 3)])));
    assert!(!round_trips(f64::NAN));
}

#[derive(Model, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[model(rename_all = "camelCase")]
#[serde(rename_all = "camelCase")]
struct Legacy {
    #[model(hash_key)]
    user_id: uuid::Uuid,
    nick_name: Option<String>,
    numbers: (i64, u64, f64, Cents),
    bytes: Vec<u8>,
    tags: BTreeSet<String>,
    scores: BTreeMap<u16, Option<bool>>,
    shapes: Vec<Shape>,
    payment: Payment,
    event: Event,
    price: rust_decimal::Decimal,
    times: (jiff::Timestamp, chrono::DateTime<chrono::Utc>, SystemTime),
    #[model(flatten)]
    #[serde(flatten)]
    audit: Audit,
}

fn generate_legacy() -> impl Strategy<Value = Legacy> {
    let shape = prop_oneof![
        Just(Shape::NotDrawn),
        any::<Option<u8>>().prop_map(Shape::Circle),
        any::<(u8, u8)>().prop_map(|(a, b)| Shape::Line(a, b)),
        any::<(u8, Option<u8>)>().prop_map(|(width, height)| Shape::Rectangle { width, height }),
    ];
    let payment = prop_oneof![
        Just(Payment::Cash),
        any::<String>().prop_map(|last| Payment::Card { last }),
        any::<String>().prop_map(|by| Payment::Voucher(Audit { by })),
    ];
    let plain = any::<(
        u128,
        Option<String>,
        i64,
        u64,
        u8,
        Vec<u8>,
        BTreeSet<String>,
        BTreeMap<u16, Option<bool>>,
    )>();
    (plain, -1e9..1e9, proptest::collection::vec(shape, 0..3), payment, 0..28_u32).prop_map(
        |(
            (id, nick_name, signed, nanos, cents, bytes, tags, scores),
            float,
            shapes,
            payment,
            scale,
        )| {
            let time = UNIX_EPOCH + Duration::from_nanos(nanos);
            Legacy {
                user_id: uuid::Uuid::from_u128(id),
                audit: Audit { by: nick_name.clone().unwrap_or_default() },
                nick_name,
                numbers: (signed, nanos, float, Cents(cents)),
                bytes,
                tags,
                scores,
                shapes,
                payment,
                event: if scale % 2 == 0 { Event::Start } else { Event::Move(1, -1) },
                price: rust_decimal::Decimal::new(signed, scale),
                times: (time.try_into().unwrap(), time.into(), time),
            }
        },
    )
}

proptest! {
    #![proptest_config(build_proptest_config(100))]

    #[test]
    fn an_item_written_by_serde_dynamo_decodes(legacy in generate_legacy()) {
        let written: serde_dynamo::Item = serde_dynamo::to_item(&legacy)?;
        prop_assert_eq!(Legacy::from_item(&Item::try_from(&written)?)?, Some(legacy.clone()));
        prop_assert_eq!(Legacy::from_item(&legacy.to_item()?)?, Some(legacy));
    }

    #[test]
    fn times_sort_in_time_order(a in any::<i64>(), b in any::<i64>(), coarse in 0..10_u32) {
        let stored = |nanos: i64| {
            let time = jiff::Timestamp::from_nanosecond(nanos.into()).unwrap();
            Value::build(|out| time.encode(out)).unwrap().unwrap()
        };
        for b in [b, a - a % 10_i64.pow(coarse)] {
            prop_assert_eq!(stored(a).as_ref().compare(stored(b).as_ref()), Some(a.cmp(&b)));
        }
    }
}
