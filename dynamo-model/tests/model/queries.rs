//! Sort key conditions, result order, scans and projections.

use dynamo_model::ErrorKind::*;
use dynamo_model::prelude::*;
use dynamo_model::{Query, RangeCondition, RangeKey};

use crate::harness::{Fixture, expect_error};
use crate::models::*;

const TITLES: [&str; 7] = ["A", "B", "Ba", "Bb", "B\u{10ffff}", "C", "é"];

#[derive(Model, Debug, PartialEq)]
struct Reading {
    #[model(hash_key)]
    sensor: u8,
    #[model(range_key)]
    level: f64,
}

#[derive(Model, Debug, PartialEq)]
struct Blob {
    #[model(hash_key)]
    bucket: u8,
    #[model(range_key)]
    name: Vec<u8>,
}

#[derive(Projection, Debug, PartialEq)]
#[model(of = Movie)]
struct Summary {
    views: u8,
    #[model(from = info.minutes)]
    length: u16,
    studio: Option<Studio>,
}

type Case = (fn(&RangeKey<String>) -> RangeCondition, fn(&str) -> bool);

/// Each sort key condition, with the equivalent Rust predicate.
const RANGES: [Case; 14] = [
    (|t| t.eq("B"), |t| t == "B"),
    (|t| t.lt("Ba"), |t| t < "Ba"),
    (|t| t.le("Ba"), |t| t <= "Ba"),
    (|t| t.gt("B"), |t| t > "B"),
    (|t| t.ge("B"), |t| t >= "B"),
    (|t| t.lt("C"), |t| t < "C"),
    (|t| t.between("Ba", "C"), |t| ("Ba"..="C").contains(&t)),
    (|t| t.between("C", "A"), |_| false),
    (|t| t.begins_with("B"), |t| t.starts_with('B')),
    (|t| t.begins_with("Bb"), |t| t.starts_with("Bb")),
    (|t| t.begins_with("B\u{10ffff}"), |t| t.starts_with("B\u{10ffff}")),
    (|t| t.begins_with(""), |_| true),
    (|t| t.gt(""), |_| true),
    (|t| t.le(""), |_| false),
];

suite!(
    async fn range_conditions_match_rust_predicates_and_intersect(db: &Fixture) {
        let movies: Vec<_> =
            [1, 2].iter().flat_map(|year| TITLES.map(|title| build_movie(*year, title))).collect();
        load_movies(db, &movies).await?;
        for (index, (first, is_first)) in RANGES.into_iter().enumerate() {
            for (second, is_second) in &RANGES[index..] {
                let query: Query<Movie> =
                    Movie::query(1).range(|t| first(&t)).range(|t| second(&t));
                let mut expected =
                    Vec::from_iter(TITLES.into_iter().filter(|t| is_first(t) && is_second(t)));
                let request = query.request(db)?;
                assert_eq!(get_titles(&query.clone().all(db).await?), expected, "{request:?}");
                assert_eq!(query.clone().count(db).await?, expected.len(), "{request:?}");
                expected.reverse();
                assert_eq!(get_titles(&query.descending().all(db).await?), expected, "{request:?}");
            }
        }
    }

    async fn numbers_and_binary_sort_by_value(db: &Fixture) {
        db.create_table::<Reading>().await?;
        let levels = [-10.0, -9.5, 0.0, 0.25, 9.0, 10.0];
        Reading::put_all(levels.map(|level| Reading { sensor: 1, level })).run(db).await?;
        let read = Reading::query(1).range(|l| l.gt(-10.0)).range(|l| l.lt(10.0)).all(db).await?;
        assert_eq!(Vec::from_iter(read.iter().map(|reading| reading.level)), levels[1..5]);

        db.create_table::<Blob>().await?;
        let names = [vec![1], vec![1, 255], vec![1, 255, 0], vec![2], vec![200]];
        Blob::put_all(names.clone().map(|name| Blob { bucket: 1, name })).run(db).await?;
        let read = Blob::query(1)
            .range(|n| n.begins_with([1, 255]))
            .range(|n| n.lt(&[200]))
            .all(db)
            .await?;
        assert_eq!(Vec::from_iter(read.into_iter().map(|blob| blob.name)), names[1..3]);
    }

    async fn a_scan_returns_each_item_once_with_any_segment_count(db: &Fixture) {
        let movies: Vec<_> = (0..60).map(|year| build_movie(year, "a")).collect();
        load_movies(db, &movies).await?;
        let sorted = |mut found: Vec<Movie>| {
            found.sort_by_key(|movie| movie.year);
            found
        };
        assert_eq!(sorted(Movie::scan().consistent().all(db).await?), movies);
        assert_eq!(sorted(Movie::scan().parallel(70).page_size(4).all(db).await?), movies);
        assert_eq!(Movie::scan().parallel(3).filter(|m| m.year().lt(10)).count(db).await?, 10);
        assert_eq!(Movie::scan().parallel(4).limit(7).all(db).await?.len(), 7);
        let mut segment_items = Movie::scan().segment(0, 2).all(db).await?;
        segment_items.extend(Movie::scan().segment(1, 2).all(db).await?);
        assert_eq!(sorted(segment_items), movies);

        for invalid in
            [Movie::scan().parallel(0), Movie::scan().segment(2, 2), Movie::scan().rate_limit(0)]
        {
            expect_error(InvalidRequest, invalid.all(db)).await?;
        }
    }

    async fn a_projection_decodes_like_its_model(db: &Fixture) {
        load_movies(db, &[]).await?;
        let minimal_item = serde_json::json!({"year": {"N": "1"}, "title": {"S": "a"}, "info": {"M": {}}, "tags": {"N": "0"}});
        db.put_raw_item::<Movie>(crate::harness::parse_item(minimal_item)).await;
        let expected = || Summary { views: 0, length: 120, studio: None };
        assert_eq!(Movie::get((1, "a")).select::<Summary>().run(db).await?, Some(expected()));
        assert_eq!(Movie::query(1).select::<Summary>().all(db).await?, [expected()]);
        assert_eq!(Movie::scan().select::<Summary>().first(db).await?, Some(expected()));
        assert_eq!(
            Movie::get_all([(1, "a")]).select::<Summary>().run(db).await?,
            [Some(expected())]
        );
        let names = Movie::scan()
            .select::<Summary>()
            .request(db)?
            .unwrap()
            .expression_attribute_names
            .unwrap();
        assert_eq!(
            Vec::from_iter(names.iter().map(|(_, name)| name)),
            ["info", "studio", "title", "views", "year"]
        );
    }
);
