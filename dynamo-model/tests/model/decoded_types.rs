//! A stored type that a codec decodes and does not write is compared as it is decoded.

use std::collections::{BTreeMap, BTreeSet};

use dynamo_model::ErrorKind::ConditionFailed;
use dynamo_model::codec::{Codec, EpochSeconds, Maybe};
use dynamo_model::prelude::*;
use dynamo_model::{Mismatch, Number, Result, Value, ValueRef, Writer, item, shape};
use jiff::Timestamp;
use rust_decimal::Decimal;
use uuid::Uuid;

use crate::harness::{Fixture, expect_error};

/// Writes `S`, and also decodes `N`.
struct StringOrNumber;

impl Codec<String> for StringOrNumber {
    type Stored = shape::Text;

    fn encode(value: &String, out: Writer<'_>) {
        out.string(value);
    }

    fn decode(value: ValueRef<'_>) -> Result<String, Mismatch> {
        value.as_number().map_or_else(|| String::decode(value), |number| Ok(number.to_string()))
    }
}

/// Writes `L`, and also decodes comma-separated text.
struct ListOrCsv;

impl Codec<Vec<String>> for ListOrCsv {
    type Stored = shape::List<String>;

    fn encode(value: &Vec<String>, out: Writer<'_>) {
        value.encode(out);
    }

    fn decode(value: ValueRef<'_>) -> Result<Vec<String>, Mismatch> {
        let split = |text: &str| Ok(text.split(',').map(String::from).collect());
        value.as_str().map_or_else(|| Vec::decode(value), split)
    }
}

/// Also decodes `BOOL` as `None`.
struct BoolAsNone;

impl Codec<Option<u8>> for BoolAsNone {
    type Stored = shape::Optional<shape::Integer<u8>>;

    fn encode(value: &Option<u8>, out: Writer<'_>) {
        value.encode(out);
    }

    fn decode(value: ValueRef<'_>) -> Result<Option<u8>, Mismatch> {
        value.as_bool().map_or_else(|| Attribute::decode(value), |_| Ok(None))
    }

    fn absent() -> Option<Option<u8>> {
        Some(None)
    }
}

/// Writes `N`, and also decodes `S`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Floor(u8);

impl Attribute for Floor {
    type Stored = shape::Integer<u8>;
    type Fields<P> = P;

    fn encode(&self, out: Writer<'_>) {
        out.number(self.0);
    }

    fn decode(value: ValueRef<'_>) -> Result<Self, Mismatch> {
        let parsed = value.as_str().and_then(|text| text.parse().ok());
        parsed.map_or_else(|| u8::decode(value), Ok).map(Self)
    }
}

#[derive(Attribute, Clone, Debug)]
enum Status {
    Vacant,
    Sold,
}

#[derive(Attribute, Clone, Debug)]
enum Lease {
    Ended,
    Until(u16),
}

#[derive(Model, Debug)]
struct Address {
    #[model(hash_key)]
    id: u8,
    #[model(with = Maybe<StringOrNumber>)]
    zip: Option<String>,
    #[model(with = ListOrCsv, default)]
    lines: Vec<String>,
    #[model(with = BoolAsNone)]
    rooms: Option<u8>,
    floor: Option<Floor>,
    #[model(default)]
    stops: Vec<Floor>,
    exits: BTreeSet<Floor>,
    #[model(default)]
    floors_by_name: BTreeMap<String, Floor>,
    #[model(default)]
    names: Vec<String>,
    tags: BTreeSet<String>,
    #[model(serde)]
    rent: Option<Decimal>,
    status: Option<Status>,
    lease: Option<Lease>,
    owner: Option<Uuid>,
    #[model(with = EpochSeconds)]
    built: Option<Timestamp>,
    city: Option<String>,
    width: Option<f64>,
    depth: Option<f64>,
}

/// Checks that `condition` holds for item 0, the only one, and that its negation does not.
async fn assert_matches_item(db: &Fixture, condition: Condition<Address>) -> Result<()> {
    for (condition, expected) in [(condition.clone(), 1), (!condition, 0)] {
        let scan = Address::scan().filter(|_| condition.clone());
        let request = scan.request(db)?;
        assert_eq!(scan.clone().all(db).await?.len(), expected, "{request:?}");
        assert_eq!(scan.count(db).await?, expected, "{request:?}");
        let update = || Address::update(0, |a| a.city().set("Berlin")).when(|_| condition.clone());
        if expected == 1 {
            update().run(db).await?;
            Transaction::new().with(update()).run(db).await?;
        } else {
            expect_error(ConditionFailed, update().run(db)).await?;
            expect_error(ConditionFailed, Transaction::new().with(update()).run(db)).await?;
        }
    }
    Ok(())
}

fault_free_suite!(
    async fn a_user_codec_compares_what_it_decodes(db: &Fixture) {
        db.create_table::<Address>().await?;
        let floors = Value::list(["12"])?;
        let item = item! {
            "id" => 0, "zip" => 10115, "lines" => "a,b", "rooms" => false, "floor" => "12",
            "stops" => floors.clone(), "exits" => floors, "rent" => 950,
            "floors_by_name" => Value::map(&item! { "top" => "12" })?,
        };
        db.put_raw_item::<Address>(item).await;
        let a = Address::fields();
        for condition in [
            a.zip().eq("10115"),
            a.zip().ne("10116") & !a.zip().ne("10115"),
            a.zip().gt("1") & a.zip().lt("2"),
            a.zip().between("10115", "9"),
            a.zip().is_in(["1", "10115"]),
            a.zip().begins_with("101"),
            a.zip().contains("011"),
            a.zip().size().eq(5),
            a.zip().is_some() & a.zip().has_type(dynamo_model::Kind::Number),
            a.lines().eq(vec!["a".to_owned(), "b".to_owned()]),
            a.lines().contains("a") & !a.lines().contains("a,b"),
            a.lines().size().eq(2),
            a.lines().at(1).eq("b"),
            a.rooms().is_none(),
            a.rooms().is_in([None, Some(1)]),
            a.floor().gt(Floor(9)),
            a.floor().eq(a.floors_by_name().key("top")),
            a.stops().contains(Floor(12)),
            a.stops().at(0).le(Floor(12)),
            a.exits().contains(Floor(12)),
            a.rent().eq(Decimal::from(950)),
        ] {
            assert_matches_item(db, condition).await?;
        }
    }

    async fn a_built_in_type_compares_what_it_decodes(db: &Fixture) {
        db.create_table::<Address>().await?;
        let item = item! {
            "id" => 0, "names" => Value::set(["a"])?, "tags" => Value::null(),
            "exits" => Value::list([1, 1])?, "built" => "10.5".parse::<Number>().unwrap(),
            "status" => Value::map(&item! { "Sold" => 2020 })?,
            "lease" => Value::map(&item! { "Ended" => 2020 })?,
        };
        db.put_raw_item::<Address>(item).await;
        let (a, time) = (Address::fields(), |millis| Timestamp::from_millisecond(millis).unwrap());
        for condition in [
            a.names().eq(vec!["a".to_owned()]),
            a.names().at(0).eq("a"),
            a.tags().size().eq(0),
            a.exits().size().eq(1),
            a.status().eq(Status::Sold) & a.status().ne(Status::Vacant),
            a.lease().eq(Lease::Ended) & a.lease().ne(Lease::Until(2020)),
            a.built().eq(time(10_500)),
            a.built().between(time(10_200), time(10_900)),
            a.built().lt(time(10_600)) & !a.built().gt(time(10_600)),
        ] {
            assert_matches_item(db, condition).await?;
        }
    }

    async fn a_uuid_is_compared_by_value_in_every_form(db: &Fixture) {
        db.create_table::<Address>().await?;
        let (a, id) = (Address::fields(), Uuid::from_u128(0xBC << 120));
        let mixed_case = id.to_string().replace('b', "B");
        for text in
            [mixed_case, id.simple().to_string(), id.braced().to_string(), id.urn().to_string()]
        {
            db.put_raw_item::<Address>(item! { "id" => 0, "owner" => text }).await;
            assert_matches_item(db, a.owner().eq(id)).await?;
            let bounds = [0xAA << 120, 0xCC << 120].map(Uuid::from_u128);
            assert_matches_item(db, a.owner().between(bounds[0], bounds[1])).await?;
        }
    }

    async fn a_filter_compares_two_floats_by_decoded_value(db: &Fixture) {
        db.create_table::<Address>().await?;
        let near_one: Number = "1.00000000000000000001".parse().unwrap();
        db.put_raw_item::<Address>(item! { "id" => 0, "width" => 1, "depth" => near_one }).await;
        let a = Address::fields();
        for (condition, expected) in [
            (a.width().eq(a.depth()), 1),
            (a.width().ne(a.depth()), 0),
            (a.width().lt(a.depth()), 0),
            (a.width().ge(a.depth()), 1),
            (a.depth().gt(a.width()), 0),
            (a.depth().le(a.width()), 1),
        ] {
            assert_eq!(Address::scan().filter(|_| condition).count(db).await?, expected);
        }
    }
);

fn render_filter(condition: Condition<Address>) -> String {
    let scan = Address::scan().filter(|_| condition).request(&Db::memory()).unwrap();
    scan.unwrap().filter_expression.unwrap()
}

#[test]
fn strings_and_integers_need_no_type_test() {
    let a = Address::fields();
    assert_eq!(render_filter(a.city().eq("Berlin")), "#0 = :0");
    assert_eq!(render_filter(a.id().lt(1)), "#0 < :0");
    assert_eq!(render_filter(a.tags().contains("a")), "contains(#0, :0)");
    assert_eq!(render_filter(a.names().contains("a")), "contains(#0, :0)");
}

#[derive(Attribute, Clone, Debug)]
struct Name(String);

#[derive(Attribute, Clone, Debug)]
struct Zip(#[model(with = StringOrNumber)] String);

#[derive(Model, Debug)]
struct Owner {
    #[model(hash_key)]
    name: Name,
    zip: Zip,
    aliases: Vec<Name>,
    statuses: Vec<Status>,
    lease: Lease,
}

#[test]
fn a_derived_type_has_a_type_test_only_if_it_decodes_another_type() {
    let (o, name) = (Owner::fields(), Name("a".into()));
    for (condition, expected) in [
        (o.name().eq(&name), "#0 = :0"),
        (o.aliases().contains(&name), "contains(#0, :0)"),
        (o.statuses().contains(Status::Sold), "contains(#0, :0)"),
        (o.lease().ne(Lease::Ended), "attribute_exists(#0.#1) OR #0 <> :0"),
        (
            o.zip().eq(Zip("1".into())),
            "(attribute_exists(#0) AND NOT attribute_type(#0, :0)) OR #0 = :1",
        ),
    ] {
        let scan = Owner::scan().filter(|_| condition).request(&Db::memory()).unwrap().unwrap();
        assert_eq!(scan.filter_expression.unwrap(), expected);
    }
}
