//! Operands and values beyond DynamoDB's limits: out of range, too precise, or nested too deeply.

use std::fmt::Debug;

use dynamo_model::ErrorKind::{ConditionFailed, InvalidValue};
use dynamo_model::codec::Rfc3339;
use dynamo_model::prelude::*;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::harness::{Fixture, expect_error};

#[derive(Model, Clone, Debug)]
#[model(local_index(by_float, range_key = float), local_index(by_signed, range_key = signed))]
#[model(local_index(by_time, range_key = time), local_index(by_millis, range_key = millis))]
#[model(global_index(by_unsigned, hash_key = group, range_key = unsigned))]
struct Sample {
    #[model(hash_key)]
    group: u8,
    #[model(range_key)]
    id: usize,
    float: f64,
    narrow: f32,
    signed: i128,
    unsigned: u128,
    time: Timestamp,
    #[model(with = Rfc3339<3>)]
    millis: Timestamp,
    history: Vec<u128>,
}

/// The least integer of 39 digits, which has one significant digit.
const LARGE: i128 = 10_i128.pow(38);

async fn create_samples(db: &Db) -> dynamo_model::Result<Vec<Sample>> {
    let values =
        [(-9e125, -LARGE - 10), (-1e-130, -LARGE), (0.0, 0), (1e-130, LARGE), (9e125, LARGE + 10)];
    let samples = Vec::from_iter(values.into_iter().enumerate().map(|(id, (float, signed))| {
        let time = format!("{:04}-01-01T00:00:00Z", id * 2499).parse().unwrap();
        let (narrow, unsigned) = (signed as f32, signed.unsigned_abs());
        let history = vec![unsigned];
        Sample { group: 0, id, float, narrow, signed, unsigned, time, millis: time, history }
    }));
    db.create_table::<Sample>().await?;
    Sample::put_all(&samples).run(db).await.map(|()| samples)
}

/// Checks each operator with each bound against Rust's: in a filter, in a write's condition, and in
/// the range of `$index`.
macro_rules! assert_bounds {
    ($db:ident $samples:ident $field:ident $bounds:expr $(, $index:ident)?) => {
        for bound in $bounds {
            let count = |test: &dyn Fn(&Sample) -> bool| $samples.iter().filter(|s| test(s)).count();
            let (s, middle) = (Sample::fields(), &$samples[2]);
            let cases: [(_, &dyn Fn(&Sample) -> bool); _] = [
                (s.$field().eq(bound), &|it| it.$field == bound),
                (s.$field().ne(bound), &|it| it.$field != bound),
                (s.$field().lt(bound), &|it| it.$field < bound),
                (s.$field().le(bound), &|it| it.$field <= bound),
                (s.$field().gt(bound), &|it| it.$field > bound),
                (s.$field().ge(bound), &|it| it.$field >= bound),
                (s.$field().between(bound, middle.$field), &|it| (bound..=middle.$field).contains(&it.$field)),
                (s.$field().between(middle.$field, bound), &|it| (middle.$field..=bound).contains(&it.$field)),
                (s.$field().is_in([bound, middle.$field]), &|it| it.$field == middle.$field),
            ];
            let expected = cases.each_ref().map(|(_, test)| count(test));
            for (index, (condition, test)) in cases.into_iter().enumerate() {
                let found = Sample::scan().filter(|_| condition.clone()).count($db).await?;
                assert_eq!(found, expected[index], "case {index} of {bound:?}");
                let outcome = middle.put().when(|_| condition).run($db).await;
                let error_kind = outcome.err().map(|error| error.kind());
                assert_eq!(error_kind, (!test(middle)).then_some(ConditionFailed), "{bound:?}");
            }
            $(
                let query = || Sample::$index().query(0);
                for (index, query) in [
                    (0, query().range(|key| key.eq(bound))),
                    (2, query().range(|key| key.lt(bound))),
                    (3, query().range(|key| key.le(bound))),
                    (4, query().range(|key| key.gt(bound))),
                    (5, query().range(|key| key.ge(bound))),
                    (6, query().range(|key| key.between(bound, middle.$field))),
                    (7, query().range(|key| key.between(middle.$field, bound))),
                ] {
                    assert_eq!(query.count($db).await?, expected[index], "range {index} of {bound:?}");
                }
            )?
        }
    };
}

#[derive(Attribute, Serialize, Deserialize, Default)]
struct Link {
    next: Option<Box<Link>>,
}

/// The default `drop` would recurse.
impl Drop for Link {
    fn drop(&mut self) {
        while let Some(mut next) = self.next.take() {
            self.next = next.next.take();
        }
    }
}

#[derive(Model, Default)]
struct Nested {
    #[model(hash_key)]
    id: u8,
    #[model(serde)]
    serde_link: Link,
    derived_link: Link,
    #[model(serde)]
    serde_json: Json,
    native_json: Json,
}

/// An item in which the field at `field_index` nests `depth` levels. It is leaked, because dropping
/// deep JSON overflows the stack.
fn create_nested(field_index: usize, depth: usize) -> &'static Nested {
    let link = || (1..depth).fold(Link::default(), |next, _| Link { next: Some(next.into()) });
    let json = || (0..depth).fold(Json::Null, |inner, _| Json::Array(vec![inner]));
    let nested = Box::leak(Box::<Nested>::default());
    match field_index {
        0 => nested.serde_link = link(),
        1 => nested.derived_link = link(),
        2 => nested.serde_json = json(),
        _ => nested.native_json = json(),
    }
    nested
}

async fn assert_too_deep<T: Debug>(call: impl IntoFuture<Output = dynamo_model::Result<T>>) {
    let error = expect_error(InvalidValue, call).await.unwrap();
    assert!(error.to_string().contains("nests deeper than DynamoDB's 32 levels"), "{error}");
}

fault_free_suite!(
    async fn a_stored_time_with_more_digits_than_its_codec_compares_exactly(db: &Fixture) {
        #[derive(Model, Debug)]
        struct Event {
            #[model(hash_key)]
            id: usize,
            #[model(with = Rfc3339<3>)]
            time: Timestamp,
        }

        db.create_table::<Event>().await?;
        let texts = ["500", "50005", "5004", "501"].map(|it| format!("2020-01-01T00:00:00.{it}Z"));
        for (id, text) in texts.iter().enumerate() {
            let item = dynamo_model::item! { "id" => id, "time" => text.as_str() };
            db.put_raw_item::<Event>(item).await;
        }
        for (position, text) in texts.iter().enumerate() {
            let time: Timestamp = text.parse().unwrap();
            assert_eq!(Event::scan().filter(|e| e.time().lt(time)).count(db).await?, position);
            assert_eq!(Event::scan().filter(|e| e.time().gt(time)).count(db).await?, 3 - position);
        }
        let first: Timestamp = texts[0].parse().unwrap();
        assert_eq!(Event::scan().filter(|e| e.time().eq(first)).count(db).await?, 1);
        Event::delete(1).when(|e| e.time().gt(first)).run(db).await?;
    }

    async fn a_number_that_cannot_be_stored_compares_as_in_rust(db: &Fixture) {
        let samples = create_samples(db).await?;
        let floats = [f64::MAX, f64::INFINITY, 1e127, f64::MIN_POSITIVE, 1e-131];
        assert_bounds!(db samples float floats.into_iter().flat_map(|it| [it, -it]), by_float);
        assert_bounds!(db samples narrow [f32::INFINITY, f32::NEG_INFINITY]);
        assert_bounds!(db samples signed [i128::MIN, -LARGE - 1, LARGE + 9, i128::MAX], by_signed);
        assert_bounds!(db samples unsigned [LARGE as u128 + 1, u128::MAX], by_unsigned);
        let s = Sample::fields();
        let never = s.history().contains(u128::MAX) | s.history().eq(vec![u128::MAX]);
        assert_eq!(Sample::scan().filter(|_| !never).count(db).await?, samples.len());
    }

    async fn a_time_that_cannot_be_stored_compares_as_in_rust(db: &Fixture) {
        let samples = create_samples(db).await?;
        assert_bounds!(db samples time [Timestamp::MIN, Timestamp::MAX], by_time);
        assert_bounds!(db samples millis [Timestamp::MIN, Timestamp::MAX], by_millis);
    }

    async fn a_date_after_the_year_9999_is_later_than_any_stored(db: &Fixture) {
        #[derive(Model, Debug)]
        struct Day {
            #[model(hash_key)]
            id: u8,
            #[model(range_key)]
            date: chrono::NaiveDate,
        }

        db.create_table::<Day>().await?;
        Day { id: 0, date: "9999-12-31".parse().unwrap() }.put().run(db).await?;
        let (min, max) = (chrono::NaiveDate::MIN, chrono::NaiveDate::MAX);
        assert_eq!(Day::query(0).range(|date| date.between(min, max)).count(db).await?, 1);
        assert_eq!(Day::query(0).range(|date| date.ge(max)).count(db).await?, 0);
        assert_eq!(Day::scan().filter(|d| d.date().lt(max)).count(db).await?, 1);
        assert_eq!(Day::scan().filter(|d| d.date().ge(max)).count(db).await?, 0);
    }

    async fn a_value_that_nests_too_deeply_is_an_error(db: &Fixture) {
        db.create_table::<Nested>().await?;
        let n = Nested::fields();
        for field_index in 0..4 {
            create_nested(field_index, 31).put().run(db).await?;
            for depth in [33, 3_000, 1_000_000] {
                let nested = create_nested(field_index, depth);
                assert_too_deep(nested.put().run(db)).await;
                let condition = n.serde_link().eq(&nested.serde_link)
                    & n.derived_link().eq(&nested.derived_link)
                    & n.serde_json().eq(&nested.serde_json)
                    & n.native_json().eq(&nested.native_json);
                assert_too_deep(Nested::scan().filter(|_| condition).count(db)).await;
                let changes = [
                    n.serde_link().set(&nested.serde_link),
                    n.derived_link().set(&nested.derived_link),
                    n.serde_json().set(&nested.serde_json),
                    n.native_json().set(&nested.native_json),
                ];
                assert_too_deep(async { Nested::update(0, |_| changes).run(db).await.map(drop) })
                    .await;
            }
        }
    }
);
