//! Condition expressions, each compared with the equivalent Rust predicate.

use dynamo_model::ErrorKind::*;
use dynamo_model::prelude::*;
use dynamo_model::{Fields, Kind};
use serde_json::json;

use crate::harness::{Fixture, expect_error, parse_item};
use crate::models::*;

const EXPRESSION_SYNTAX: &str = "a.b[0] OR #x = :y)";

type Case = (fn(Fields<Movie>) -> Condition<Movie>, fn(&Movie) -> bool);

const CASES: &[Case] = &[
    (|m| m.views().eq(3), |m| m.views == 3),
    (|m| m.views().ne(3), |m| m.views != 3),
    (|m| m.views().le(3), |m| m.views <= 3),
    (|m| m.views().gt(3), |m| m.views > 3),
    (|m| m.year().between(2, 3), |m| (2..=3).contains(&m.year)),
    (|m| m.year().between(3, 2), |_| false),
    (|m| m.year().is_in([1, 3]), |m| [1, 3].contains(&m.year)),
    (|m| m.year().is_in(3..250), |m| m.year >= 3),
    (|m| m.year().is_in([0; 0]), |_| false),
    (|m| m.title().begins_with("Th"), |m| m.title.starts_with("Th")),
    (|m| m.title().contains("ir"), |m| m.title.contains("ir")),
    (|m| m.title().size().gt(5), |m| m.title.len() > 5),
    // Nested paths, lists, maps and sets.
    (|m| m.info().rating().ge(8.5), |m| m.info.rating.is_some_and(|r| r >= 8.5)),
    (|m| m.info().genres().contains("Drama"), |m| m.info.genres.contains(&"Drama".into())),
    (
        |m| m.info().genres().at(1).eq("Drama"),
        |m| m.info.genres.get(1).is_some_and(|g| g == "Drama"),
    ),
    (
        |m| m.info().awards().key(EXPRESSION_SYNTAX).eq(2),
        |m| m.info.awards.get(EXPRESSION_SYNTAX) == Some(&Some(2)),
    ),
    (|m| m.tags().contains("old"), |m| m.tags.contains("old")),
    (
        |m| m.studio().name().eq(EXPRESSION_SYNTAX),
        |m| m.studio.as_ref().is_some_and(|s| s.name == EXPRESSION_SYNTAX),
    ),
    (|m| m.studio().eq(Studio { name: EXPRESSION_SYNTAX.into(), size: 9 }), |m| m.year == 1),
    // Absent, `NULL` and empty.
    (|m| m.info().rating().is_none(), |m| m.info.rating.is_none()),
    (|m| m.info().rating().eq(None), |m| m.info.rating.is_none()),
    (|m| m.info().rating().ne(8.5), |m| m.info.rating != Some(8.5)),
    (|m| m.info().rating().is_in([None, Some(7.0)]), |m| m.info.rating != Some(8.5)),
    (|m| m.studio().is_some(), |m| m.studio.is_some()),
    (|m| m.tags().is_none(), |m| m.tags.is_empty()),
    (|m| m.tags().size().between(0, 1), |m| m.tags.len() <= 1),
    (|m| m.info().rating().has_type(Kind::Null), |m| m.year == 3),
    (|m| m.views().not_exists(), |m| m.year >= 3),
    // An absent attribute equals its default, but only if its parent exists.
    (|m| m.views().eq(0), |m| m.views == 0),
    (|m| m.views().ne(0), |m| m.views != 0),
    (|m| !m.views().lt(1), |m| m.views >= 1),
    (|m| m.info().minutes().gt(100), |m| m.info.minutes > 100),
    (|m| m.info().genres().size().eq(0), |m| m.info.genres.is_empty()),
    (|m| m.studio().size().eq(0), |m| m.studio.as_ref().is_some_and(|s| s.size == 0)),
    (|m| m.studio().size().ne(0), |m| m.studio.as_ref().is_none_or(|s| s.size != 0)),
    (|m| m.year().lt(m.info().minutes()), |m| m.year < m.info.minutes),
    (|m| m.info().minutes().le(m.year()), |m| m.info.minutes <= m.year),
    (|m| m.year().between(m.info().minutes(), 100), |m| (m.info.minutes..=100).contains(&m.year)),
    // Logical operators.
    (
        |m| m.year().eq(1) | m.year().eq(2) & m.views().eq(0),
        |m| m.year == 1 || m.year == 2 && m.views == 0,
    ),
    (|m| (m.year().eq(1) | m.year().eq(2)) & m.views().eq(7), |m| m.year <= 2 && m.views == 7),
    (
        |m| !(m.year().eq(1) | !(!m.tags().is_some() & m.year().gt(2))),
        |m| m.year > 2 && m.tags.is_empty(),
    ),
    (|_| Condition::all([]), |_| true),
];

suite!(
    async fn conditions_match_rust_predicates_on_the_decoded_model(db: &Fixture) {
        let genres = vec!["Action".into(), "Drama".into()];
        let first = Movie {
            info: Info {
                rating: Some(8.5),
                genres,
                awards: [(EXPRESSION_SYNTAX.into(), Some(2))].into(),
                minutes: 90,
            },
            views: 3,
            tags: ["old".into(), "long".into()].into(),
            studio: Some(Studio { name: EXPRESSION_SYNTAX.into(), size: 9 }),
            ..build_movie(1, "First")
        };
        let second = Movie {
            views: 7,
            info: Info { rating: Some(7.0), ..Info::default() },
            ..build_movie(2, "Second")
        };
        load_movies(db, &[first, second]).await?;
        for raw_item in [
            json!({"year": {"N": "3"}, "title": {"S": "Third"}, "info": {"M": {"rating": {"NULL": true}}},
                   "studio": {"M": {"name": {"S": "x"}}}}),
            json!({"year": {"N": "4"}, "title": {"S": "Fourth"}, "info": {"M": {}}, "studio": {"NULL": true}}),
        ] {
            db.put_raw_item::<Movie>(parse_item(raw_item)).await;
        }

        let all = Movie::scan().all(db).await?;
        assert_eq!(all.len(), 4);
        for (condition, reference) in CASES {
            let scan = Movie::scan().filter(condition);
            let expected = get_titles(all.iter().filter(|movie| reference(movie)));
            let request = scan.request(db)?;
            assert_eq!(get_titles(&scan.all(db).await?), expected, "{request:?}");
        }
    }

    async fn repeated_filters_all_apply(db: &Fixture) {
        load_movies(db, &build_numbered_movies(10)).await?;
        let mut query = Movie::query(2000);
        for views in 0..8 {
            query = query.filter(|m| m.views().ne(views));
        }
        assert_eq!(get_titles(&query.all(db).await?), ["008", "009"]);
    }

    async fn invalid_conditions_that_compile_are_rejected_before_sending(db: &Fixture) {
        let m = Movie::fields();
        let oversized =
            (0..100_000).fold(m.views().eq(1), |condition, _| !(condition | m.year().eq(1)));
        for (condition, kind, expected_fragment) in [
            (m.title().eq("a"), InvalidRequest, "cannot filter on its key `title`"),
            (
                m.info().rating().lt(None),
                InvalidRequest,
                "`info.rating` cannot be ordered against `None`",
            ),
            (m.info().rating().lt(f64::NAN), InvalidValue, "`info.rating` is not a finite"),
            (m.info().minutes().is_in(0..5000), InvalidRequest, "more values than fit"),
            (oversized, InvalidRequest, "300 operators"),
        ] {
            let error = expect_error(kind, Movie::query(1).filter(|_| condition).all(db)).await?;
            assert!(error.to_string().contains(expected_fragment), "{error}");
        }
    }
);
