//! Comparisons on attributes in alternate encodings match Rust's on the decoded values.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use dynamo_model::ErrorKind::*;
use dynamo_model::codec::SerdeTime;
use dynamo_model::prelude::*;
use dynamo_model::tables::Models;
use dynamo_model::{Item, Number, Result, Value, item};
use jiff::Timestamp;
use proptest::prelude::*;
use rust_decimal::Decimal;
use ulid::Ulid;
use uuid::Uuid;

use crate::harness::{Fixture, build_proptest_config, expect_error};

#[derive(Model, Debug)]
#[model(global_index(by_time, hash_key = depot, range_key = at))]
struct Parcel {
    #[model(hash_key)]
    id: usize,
    depot: String,
    at: Timestamp,
    note: Option<String>,
}

#[derive(Model, Debug, serde::Serialize)]
struct Invoice {
    #[model(hash_key)]
    id: u8,
    total: Decimal,
    sent: SystemTime,
    grace: Duration,
    digest: Vec<u8>,
    tags: BTreeSet<String>,
    line: Line,
    lines: Vec<Line>,
    reminders: BTreeSet<Timestamp>,
    paid: bool,
}

#[derive(Model, Debug)]
#[model(table = "Scans", global_index(by_gate, hash_key = gate, range_key = [at, depot]))]
struct Scan {
    #[model(hash_key)]
    depot: u8,
    #[model(range_key, with = SerdeTime)]
    at: Timestamp,
    gate: Option<u8>,
}

/// The same table, declared without the codec that its keys need.
#[derive(Model, Debug)]
#[model(table = "Scans")]
struct ScanWithoutCodec {
    #[model(hash_key)]
    depot: u8,
    #[model(range_key)]
    at: Timestamp,
}

#[derive(Attribute, Clone, Debug, serde::Serialize)]
struct Line {
    price: Decimal,
    note: Option<String>,
}

#[derive(Model, Debug, Default)]
#[model(global_index(by_score, hash_key = league, range_key = score))]
struct Player {
    #[model(hash_key)]
    id: u8,
    league: u8,
    score: f64,
    ratio: f32,
    best: Option<f64>,
    wins: BTreeMap<String, u8>,
}

#[derive(Model, Debug)]
struct Article {
    #[model(hash_key)]
    id: u8,
    tags: BTreeSet<String>,
    approved_tags: BTreeSet<String>,
    author: Option<String>,
    editor: Option<String>,
}

/// Zero, the limits, a sum that lies between two floats, and a decimal that lies exactly halfway.
const NUMBERS: [&str; 12] = [
    "0",
    "1e-130",
    "1e-50",
    "1e-45",
    "0.3",
    "0.40000000000000004",
    "1",
    "1.00000000000000011102230246251565",
    "1.0000000000000002",
    "16777217",
    "1e23",
    "9.9e125",
];

const TIMES: [&str; 7] = [
    "2026-05-01T09:59:59.999Z",
    "2026-05-01T10:00:00Z",
    "2026-05-01T10:00:00+00:00",
    "2026-05-01T10:00:00.250000000Z",
    "2026-05-01T10:00:00.25+00:00",
    "2026-05-01T10:00:00.5Z",
    "2026-05-01T10:00:01Z",
];

async fn load_parcels(db: &Fixture, times: &[&str]) -> Result<Vec<Timestamp>> {
    db.create_table::<Parcel>().await?;
    for (id, at) in times.iter().enumerate() {
        db.put_raw_item::<Parcel>(item! { "id" => id, "depot" => "york", "at" => *at }).await;
    }
    Ok(times.iter().map(|time| time.parse().unwrap()).collect())
}

fn collect_ids(parcels: Vec<Parcel>) -> BTreeSet<usize> {
    parcels.iter().map(|parcel| parcel.id).collect()
}

/// Runs `$check` with `$test` as each comparison in turn.
macro_rules! for_each_comparison {
    ([$($operator:ident)*] |$test:ident| $check:block) => {$({
        macro_rules! $test {
            ($left:expr, $right:expr) => { $left.$operator($right) };
        }
        $check
    })*};
}

#[derive(Model, Debug)]
struct Badge {
    #[model(hash_key)]
    id: usize,
    holder: Uuid,
    issue: Ulid,
    doors: BTreeSet<Uuid>,
}

fault_free_suite!(
    async fn an_id_is_equal_in_either_case(db: &Fixture) {
        db.create_table::<Badge>().await?;
        let (ada, issue) = (Uuid::from_u128(0xADA), Ulid::from(0xADA));
        let cases = [str::to_lowercase, str::to_uppercase, |text: &str| text.replace('0', "1")];
        for (id, case) in cases.into_iter().enumerate() {
            let [holder, issue] = [case(&ada.to_string()), case(&issue.to_string())];
            let doors = Value::set([&holder])?;
            let badge =
                item! { "id" => id, "holder" => holder, "issue" => issue, "doors" => doors };
            db.put_raw_item::<Badge>(badge).await;
        }
        let badge = Badge::fields();
        for (condition, expected) in [
            (badge.holder().eq(ada), vec![0, 1]),
            (badge.holder().ne(ada), vec![2]),
            (badge.holder().is_in([Uuid::nil(), ada]), vec![0, 1]),
            (badge.issue().eq(issue), vec![0, 1]),
            (badge.doors().contains(ada), vec![0, 1]),
        ] {
            let found = Badge::scan().filter(|_| condition).all(db).await?;
            assert_eq!(
                BTreeSet::from_iter(found.iter().map(|it| it.id)),
                BTreeSet::from_iter(expected)
            );
        }
        Badge::delete(1).when(|it| it.holder().eq(ada)).run(db).await?;
        expect_error(ConditionFailed, Badge::delete(2).when(|it| it.holder().eq(ada)).run(db))
            .await?;
    }

    async fn a_time_matches_in_any_encoding(db: &Fixture) {
        let times = load_parcels(db, &TIMES).await?;
        for bound in [times[1], times[3], times[5]] {
            for_each_comparison!([eq lt le gt ge] |test| {
                let expected = BTreeSet::from_iter((0..7).filter(|id| test!(times[*id], &bound)));
                let ranged = Parcel::by_time().query("york").range(|at| test!(at, bound));
                assert_eq!(collect_ids(ranged.clone().all(db).await?), expected);
                assert_eq!(ranged.count(db).await?, expected.len());
                let filtered = Parcel::scan().filter(|p| test!(p.at(), bound));
                assert_eq!(collect_ids(filtered.clone().all(db).await?), expected);
                assert_eq!(filtered.count(db).await?, expected.len());
            });
        }
    }

    async fn a_key_written_by_serde_supports_gets_ranges_and_filters(db: &Fixture) {
        db.create_table::<Scan>().await?;
        let texts = [TIMES[0], TIMES[1], "2026-05-01T10:00:00.123456789Z", TIMES[5], TIMES[6]];
        for at in texts {
            db.put_raw_item::<Scan>(item! { "depot" => 1, "at" => at }).await;
        }
        let times = texts.map(|text| text.parse::<Timestamp>().unwrap());
        let collect_times =
            |scans: Vec<Scan>| BTreeSet::from_iter(scans.iter().map(|scan| scan.at));
        for bound in times {
            let update = Scan::update((1, bound), |s| s.gate().set(2));
            update.when(|s| s.at().eq(bound)).run(db).await?;
            for_each_comparison!([eq lt le gt ge] |test| {
                let expected = BTreeSet::from_iter(times.into_iter().filter(|at| test!(*at, &bound)));
                assert_eq!(collect_times(Scan::query(1).range(|at| test!(at, bound)).all(db).await?), expected);
                assert_eq!(collect_times(Scan::scan().filter(|s| test!(s.at(), bound)).all(db).await?), expected);
            });
        }
        assert_eq!(Scan::query(1).range(|at| at.between(times[1], times[3])).count(db).await?, 3);
        let after_time_key = Scan::by_gate().query(2).range(|k| k.at().eq(times[1]).depot().eq(1));
        expect_error(InvalidRequest, after_time_key.all(db)).await?;
    }

    async fn a_key_in_an_alternate_encoding_is_reported(db: &Fixture) {
        db.create_table::<ScanWithoutCodec>().await?;
        let (models, at) = (Models::new().with::<ScanWithoutCodec>(), TIMES[1].parse().unwrap());
        db.put_raw_item::<ScanWithoutCodec>(item! { "depot" => 1, "at" => TIMES[1] }).await;
        expect_error(Decode, ScanWithoutCodec::query(1).range(|key| key.le(at)).all(db)).await?;
        let error = expect_error(Schema, models.verify(db)).await?;
        assert!(error.to_string().contains("`SerdeTime`"), "{error}");

        ScanWithoutCodec { depot: 2, at }.create().run(db).await?;
        expect_error(Schema, models.verify(db)).await?;
    }

    async fn a_float_is_compared_by_decoded_value(db: &Fixture) {
        db.create_table::<Player>().await?;
        Player { score: 0.1 + 0.2, ratio: 16_777_216.0, ..Player::default() }.put().run(db).await?;
        let Player { score, ratio, .. } =
            Player::update(0, |p| [p.score().add(0.1), p.ratio().add(1.0)]).run(db).await?;
        let stored = db.scan_raw_items::<Player>().await?[0].get("score").unwrap().as_number();
        assert_ne!(stored, Number::try_from(score).ok());

        for bound in [score.next_down(), score, score.next_up()] {
            for_each_comparison!([eq lt le gt ge] |test| {
                let expected = usize::from(test!(score, &bound));
                let ranged = Player::by_score().query(0).range(|score| test!(score, bound));
                assert_eq!(ranged.count(db).await?, expected);
                let filtered = Player::scan().filter(|p| test!(p.score(), bound));
                assert_eq!(filtered.count(db).await?, expected);
            });
        }
        let unchanged = Player::delete(0).when(|p| p.score().is_in([1.0, score]));
        unchanged.when(|p| p.ratio().eq(ratio) & p.ratio().ne(ratio.next_up())).run(db).await?;
    }

    async fn floats_at_the_limits_compare_as_in_rust(db: &Fixture) {
        db.create_table::<Player>().await?;
        let numbers = NUMBERS.iter().map(|text| text.parse::<Number>().unwrap());
        for (id, score) in numbers.flat_map(|number| [number, -number]).enumerate() {
            let ratio = if score.to_f64().abs() < 1e38 { score } else { Number::ZERO };
            let wins = Value::map(&item! {})?;
            let player = item! { "id" => id, "league" => 0, "score" => score, "ratio" => ratio, "wins" => wins };
            db.put_raw_item::<Player>(player).await;
        }
        let (p, all) = (Player::fields(), Player::scan().all(db).await?);
        let count = |condition| Player::scan().filter(|_| condition).count(db);
        for_each_comparison!([eq lt le gt ge] |test| {
            for Player { id, score, ratio, .. } in &all {
                let expected = all.iter().filter(|it| test!(it.score, score)).count();
                let ranged = Player::by_score().query(0).range(|it| test!(it, score));
                assert_eq!(ranged.count(db).await?, expected, "{score}");
                assert_eq!(count(test!(p.score(), score)).await?, expected, "{score}");
                let expected = all.iter().filter(|it| test!(it.ratio, ratio)).count();
                assert_eq!(count(test!(p.ratio(), ratio)).await?, expected, "{ratio}");

                let near = [score.next_down(), *score, score.next_up()];
                for bound in near.into_iter().filter(|bound| Number::try_from(*bound).is_ok()) {
                    let write = Player::update(id, |p| p.league().set(0));
                    let outcome = write.when(|p| test!(p.score(), bound)).run(db).await;
                    let expected = (!test!(*score, &bound)).then_some(ConditionFailed);
                    assert_eq!(outcome.err().map(|error| error.kind()), expected, "{score} {bound}");
                }
            }
        });
        let expected = all.iter().filter(|it| [0.0, 1.0].contains(&it.score)).count();
        assert_eq!(count(p.score().is_in((0..140).map(f64::from))).await?, expected);
        expect_error(InvalidRequest, count(p.score().is_in((0..400).map(f64::from)))).await?;
    }
);

suite!(
    async fn a_condition_decodes_a_time_in_any_zone_without_rewriting_it(db: &Fixture) {
        let text = "2026-05-01T13:00:00.1234+03:00";
        let time = load_parcels(db, &[text]).await?[0];
        let note = || Parcel::update(0, |p| p.note().set("seen"));
        expect_error(ConditionFailed, note().when(|p| p.at().gt(time)).run(db)).await?;
        note().when(|p| p.at().eq(time)).run(db).await?;
        Transaction::new()
            .with(note().when(|p| p.at().le(time) & p.note().is_some()))
            .run(db)
            .await?;
        assert_eq!(Parcel::scan().filter(|p| p.at().eq(time)).count(db).await?, 1);
        assert_eq!(db.scan_raw_items::<Parcel>().await?[0].get("at").unwrap().as_str(), Some(text));
    }

    async fn an_index_rejects_times_in_other_zones_until_they_are_backfilled(db: &Fixture) {
        load_parcels(db, &["2026-05-01T13:00:00+03:00", TIMES[5], TIMES[6]]).await?;
        let error = expect_error(Decode, Parcel::by_time().query("york").all(db)).await?;
        assert_eq!((error.key(), error.attribute()), (Some(&item! { "id" => 0 }), Some("at")));

        Models::new().with::<Parcel>().backfill(db).run().await?;
        let parcels = Parcel::by_time().query("york").all(db).await?;
        assert!(parcels.iter().map(|parcel| parcel.id).eq(0..3));
    }

    async fn an_item_written_by_serde_dynamo_is_compared_by_value(db: &Fixture) {
        db.create_table::<Invoice>().await?;
        let (total, grace) = (Decimal::new(950, 2), Duration::from_millis(1500));
        let (sent, tags) = (UNIX_EPOCH + grace, BTreeSet::from(["a".to_owned()]));
        let (digest, line) = (vec![1, 2], Line { price: total, note: None });
        let (lines, reminders) = (vec![line.clone()], [Timestamp::UNIX_EPOCH].into());
        let invoice = Invoice {
            id: 1,
            total,
            sent,
            grace,
            digest,
            tags,
            line,
            lines,
            reminders,
            paid: false,
        };
        let written: serde_dynamo::Item = serde_dynamo::to_item(&invoice).unwrap();
        db.put_raw_item::<Invoice>(Item::try_from(&written)?).await;

        let i = Invoice::fields();
        for true_condition in [
            i.total().lt(Decimal::TEN),
            i.sent().between(UNIX_EPOCH, sent),
            i.grace().eq(grace),
            i.digest().begins_with([1]),
            i.tags().eq(&invoice.tags),
            i.line().eq(&invoice.line) & i.line().ne(Line { price: Decimal::ONE, note: None }),
            i.lines().is_in([&invoice.lines, &Vec::new()]),
            i.lines().contains(&invoice.line),
            i.reminders().contains(Timestamp::UNIX_EPOCH),
        ] {
            let count = |condition| Invoice::scan().filter(|_| condition).count(db);
            assert_eq!(
                (count(true_condition.clone()).await?, count(!true_condition.clone()).await?),
                (1, 0)
            );
            let pay = |condition| Invoice::update(1, |i| i.paid().set(true)).when(|_| condition);
            expect_error(ConditionFailed, pay(!true_condition.clone()).run(db)).await?;
            Transaction::new().with(pay(true_condition)).run(db).await?;
        }
    }

    async fn absent_null_and_empty_values_compare_equal(db: &Fixture) {
        db.create_table::<Article>().await?;
        let (empty, null) = (Value::list::<Value>([])?, Value::null());
        db.put_raw_item::<Article>(item! { "id" => 0 }).await;
        db.put_raw_item::<Article>(item! { "id" => 1, "tags" => empty, "author" => null }).await;
        let a = Article::fields();
        for true_condition in [
            a.tags().is_none(),
            a.tags().eq(BTreeSet::new()),
            a.tags().is_in([BTreeSet::new(), ["a".to_owned()].into()]),
            a.tags().eq(a.approved_tags()),
            a.author().eq(a.editor()),
            !a.author().ne(a.editor()),
            a.author().eq(a.author()),
        ] {
            let count = |condition| Article::scan().filter(|_| condition).count(db);
            assert_eq!(
                (count(true_condition.clone()).await?, count(!true_condition.clone()).await?),
                (2, 0)
            );
            Transaction::new().with(Article::check(1).when(|_| true_condition)).run(db).await?;
        }
    }

    async fn a_time_with_a_space_separator_is_compared_by_value(db: &Fixture) {
        let time = load_parcels(db, &["2026-05-01 10:00:00.250000000Z"]).await?[0];
        assert_eq!(Parcel::scan().filter(|p| p.at().eq(time)).count(db).await?, 1);
    }

    async fn an_attribute_can_be_compared_with_itself(db: &Fixture) {
        db.create_table::<Player>().await?;
        Player::default().put().run(db).await?;
        let p = Player::fields();
        for (condition, expected) in [
            (p.score().eq(p.score()), 1),
            (p.score().ne(p.score()), 0),
            (p.score().lt(p.score()), 0),
            (p.score().between(p.score(), 1.0), 1),
            (p.best().ge(p.best()), 0),
        ] {
            assert_eq!(Player::scan().filter(|_| condition).count(db).await?, expected);
        }
        let error =
            expect_error(InvalidValue, Player::update(0, |p| p.wins().key("").add(1)).run(db));
        assert_eq!(error.await?.attribute(), Some("wins"));
    }
);

/// Returns the bounds of the range that a float equality filter sends.
fn get_filter_bounds(condition: Condition<Player>) -> [Number; 2] {
    let scan = Player::scan().filter(|_| condition).request(&Db::memory()).unwrap().unwrap();
    let values = scan.expression_attribute_values.unwrap();
    [":0", ":1"].map(|name| values.get(name).unwrap().as_number().unwrap())
}

/// Asserts that `bounds` decode to `float`, and that the adjacent DynamoDB numbers outside do not.
fn assert_exact<F: FromStr + PartialEq + Debug>(float: F, bounds: [Number; 2]) {
    let round_trips =
        |number: Number| number.with_text(str::parse::<F>).is_ok_and(|it| it == float);
    for (bound, sign) in bounds.into_iter().zip(["-", "+"]) {
        let text = bound.to_string().replace('-', "");
        let (integer_part, fraction) = text.split_once('.').unwrap_or((&text, ""));
        let zeros = fraction.len() - fraction.trim_start_matches('0').len();
        let point = if integer_part == "0" { -(zeros as i32) } else { integer_part.len() as i32 };
        // Scaled, since the last digit of a tiny number is too small to be a number itself.
        let scaled: Number = format!("{bound}e{}", 38 - point).parse().unwrap();
        let outside = scaled.checked_add(format!("{sign}1").parse().unwrap()).unwrap();
        let outside = format!("{outside}e{}", point - 38).parse().unwrap();
        assert!(
            round_trips(bound) && !round_trips(outside),
            "{float:?} has the inexact bound {bound}"
        );
    }
}

proptest! {
    #![proptest_config(build_proptest_config(500))]

    #[test]
    fn a_float_matches_exactly_the_numbers_that_decode_to_it(
        digits in prop_oneof![-1e3..1e3_f64, (-9..9).prop_map(|power| 2_f64.powi(power))],
        exponent in prop_oneof![Just(0), -50..36, -120..122],
    ) {
        let (p, wide) = (Player::fields(), format!("{digits}e{exponent}").parse::<f64>().unwrap());
        assert_exact(wide, get_filter_bounds(p.score().eq(wide)));
        let narrow = (wide as f32).clamp(f32::MIN, f32::MAX);
        assert_exact(narrow, get_filter_bounds(p.ratio().eq(narrow)));
    }
}
