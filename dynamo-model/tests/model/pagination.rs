//! Pagination: pages, cursors, `limit`, `max_scanned` and rate limits.

use std::time::{Duration, SystemTime};

use dynamo_model::ErrorKind::*;
use dynamo_model::meter::Meter;
use dynamo_model::prelude::*;
use dynamo_model::protocol::PaginationToken;
use futures_util::{StreamExt, TryStreamExt};

use crate::harness::{Fixture, expect_error};
use crate::models::*;

#[derive(Projection, Debug)]
#[model(of = Movie)]
struct Views {
    views: u8,
}

#[derive(Model, Debug, PartialEq)]
#[model(local_index(by_rank, range_key = rank))]
struct Score {
    #[model(hash_key)]
    game: u8,
    #[model(range_key)]
    round: u8,
    rank: u8,
}

const OLD_KEY: [u8; 32] = [171; 32];
const NEW_KEY: [u8; 32] = [205; 32];

/// A `Db` on the same tables that shares nothing else with `db`, as one in another process would
/// be.
fn open_second_db(db: &Fixture) -> Db {
    db.get_engine().clone().into()
}

/// Whether `cursor` holds `text` unencrypted.
fn reveals_text(cursor: &Cursor, text: &str) -> bool {
    let encoded = cursor.to_string();
    let whole_groups = &encoded[..encoded.len() / 4 * 4];
    let bytes = base64_simd::URL_SAFE_NO_PAD.decode_to_vec(whole_groups).unwrap();
    String::from_utf8_lossy(&bytes).contains(text)
}

engine_suite!(
    async fn a_cursor_at_a_filtered_out_item_is_encrypted_by_default(db: &Fixture) {
        let secret = Movie { views: 1, ..build_movie(2000, "b: unreleased film") };
        load_movies(db, &[build_movie(2000, "a: released film"), secret, build_movie(2000, "c")])
            .await?;
        let query = Movie::query(2000).filter(|m| m.views().eq(0));
        let scan = Movie::scan().filter(|m| m.views().eq(0)).max_scanned(2);
        assert!(!reveals_text(&scan.page(db, 5).await?.next.unwrap(), "unreleased"));

        let hidden = query.clone().max_scanned(2).page(db, 5).await?.next.unwrap();
        assert!(!reveals_text(&hidden, "unreleased"));
        let rest = query.clone().after(hidden.to_string().parse::<Cursor>()?);
        let clone = db.map_db(|db| db.with_meter(&Meter::new()));
        assert_eq!(get_titles(&rest.clone().all(&clone).await?), ["c"]);
        let error = expect_error(InvalidCursor, rest.all(&open_second_db(db))).await?;
        assert!(error.to_string().contains("`Db::with_cursor_key`"), "{error}");

        let returned = query.clone().max_scanned(1).page(db, 5).await?.next.unwrap();
        assert!(reveals_text(&returned, "released"));
        assert_eq!(get_titles(&query.after(returned).all(&open_second_db(db)).await?), ["c"]);
    }

    async fn cursor_keys_are_shared_and_rotated(db: &Fixture) {
        load_movies(db, &build_numbered_movies(5)).await?;
        let old_db = Db::clone(db).with_cursor_key(OLD_KEY);
        let new_db = open_second_db(db).with_cursor_key(NEW_KEY);
        let rotating_db = new_db.clone().with_previous_cursor_key(OLD_KEY);
        let resume = |cursor: &Cursor| Movie::query(2000).after(cursor.clone());

        let old_cursor = Movie::query(2000).page(&old_db, 2).await?.next.unwrap();
        assert!(!reveals_text(&old_cursor, "title"));
        assert_ne!(Movie::query(2000).page(&old_db, 2).await?.next.unwrap(), old_cursor);
        expect_error(InvalidCursor, resume(&old_cursor).all(&new_db)).await?;
        expect_error(InvalidCursor, resume(&old_cursor).all(db)).await?;

        let page = resume(&old_cursor).page(&rotating_db, 2).await?;
        assert_eq!(get_titles(&page.items), ["002", "003"]);
        let new_cursor = page.next.unwrap();
        assert_eq!(get_titles(&resume(&new_cursor).all(&new_db).await?), ["004"]);
        expect_error(InvalidCursor, resume(&new_cursor).all(&old_db)).await?;
        assert_eq!(format!("{rotating_db:?}"), format!("{:?}", open_second_db(db)));
    }

    async fn a_cursor_key_rejects_every_cursor_that_it_did_not_issue(db: &Fixture) {
        load_movies(db, &build_numbered_movies(5)).await?;
        let plain = Movie::query(2000).page(db, 2).await?.next.unwrap().to_string();
        let db = &db.map_db(|db| db.with_cursor_key(NEW_KEY));
        let cursor = Movie::query(2000).page(db, 2).await?.next.unwrap();
        let text = cursor.to_string();
        assert!(text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)), "{text}");

        let truncated = (0..text.len()).map(|length| text[..length].to_owned());
        let altered = (0..text.len()).map(|index| {
            let replacement = if text[index..].starts_with('A') { "B" } else { "A" };
            [&text[..index], replacement, &text[index + 1..]].concat()
        });
        for forged in truncated.chain(altered).chain([plain, format!("{text}AAAA")]) {
            let read = async { Movie::query(2000).after(forged.parse::<Cursor>()?).all(db).await };
            expect_error(InvalidCursor, read).await?;
        }
        for other in [Movie::query(2001), Movie::query(2000).descending()] {
            expect_error(InvalidCursor, other.after(cursor.clone()).all(db)).await?;
        }
        expect_error(InvalidCursor, Movie::scan().after(cursor.clone()).all(db)).await?;
        assert_eq!(Movie::query(2000).after(text.parse::<Cursor>()?).count(db).await?, 3);
    }

    async fn stored_cursor_text_keeps_working(db: &Fixture) {
        load_movies(db, &build_numbered_movies(5)).await?;
        let keyed_db = Db::clone(db).with_cursor_key(OLD_KEY);
        for (db, text) in [
            (Db::clone(db), "-uiLJH2T5asAAAAAAAV0aXRsZQABUwADMDAxAAR5ZWFyAAFOAAQyMDAw"),
            (
                keyed_db,
                "enc10P1p0yhVQpqtexfDMfNaEEqtDsFs576PP7Adm2hBzhcaoAoeNM5r6ZNPGVraj444Q0UB3X7SwXhPW8gCl1qKlhq-Z3NieD3sJfNCtzol7coB3t8HwRWt29A-4rZL7IiDXH48bVi5RoM",
            ),
        ] {
            let rest = Movie::query(2000).after(text.parse::<Cursor>()?).all(&db).await?;
            assert_eq!(get_titles(&rest), ["002", "003", "004"]);
        }
    }

    async fn no_request_starts_at_the_last_key_of_a_range(db: &Fixture) {
        db.create_table::<Score>().await?;
        Score::put_all((0..9).map(|round| Score { game: 1, round, rank: 4 })).run(db).await?;
        let meter = Meter::new();
        let db = &db.map_db(|db| db.with_meter(&meter));
        let ascending = Score::query(1).after(Score::query(1).page(db, 5).await?.next);
        let descending = Score::query(1).descending();
        let descending = descending.clone().after(descending.page(db, 5).await?.next);
        for (query, expected_count) in [
            (ascending.clone().range(|round| round.le(4)), 0),
            (ascending.clone().range(|round| round.eq(4)), 0),
            (ascending.clone().range(|round| round.between(2, 4)), 0),
            (ascending.clone().range(|round| round.between(4, 6)), 2),
            (ascending.range(|round| round.ge(4)), 4),
            (descending.clone().range(|round| round.ge(4)), 0),
            (descending.clone().range(|round| round.eq(4)), 0),
            (descending.clone().range(|round| round.between(4, 6)), 0),
            (descending.clone().range(|round| round.between(2, 4)), 2),
            (descending.range(|round| round.le(4)), 4),
        ] {
            meter.take();
            let page = query.page(db, 5).await?;
            assert_eq!((page.items.len(), page.next), (expected_count, None));
            meter.take().assert_total_calls(..=expected_count.min(1));
        }

        // The engine's `LastEvaluatedKey` is the last key when `Limit` is reached there.
        let first_two = Score::query(1).range(|round| round.le(1)).page_size(2);
        assert_eq!(first_two.clone().page(db, 2).await?.next, None);
        assert_eq!(first_two.max_scanned(2).count(db).await?, 2);
        meter.take().assert_total_calls(2..=2);

        // In an index, more items can follow with the same sort key.
        let tied = Score::by_rank().query(1).range(|rank| rank.eq(4)).page_size(2);
        assert_eq!(tied.clone().after(tied.page(db, 2).await?.next).count(db).await?, 7);
    }

    async fn a_query_without_a_sort_key_sends_no_start_key(db: &Fixture) {
        db.create_table::<Account>().await?;
        build_account("a", 1).put().run(db).await?;
        let meter = Meter::new();
        let page = Account::query("a")
            .page_size(1)
            .page(&db.map_db(|db| db.with_meter(&meter)), 1)
            .await?;
        assert_eq!((page.items.len(), page.next), (1, None));
        meter.take().assert_total_calls(1..=1);
    }
);

suite!(
    async fn reads_continue_after_empty_pages(db: &Fixture) {
        load_movies(db, &build_numbered_movies(50)).await?;
        let last = Movie::query(2000).filter(|m| m.views().eq(49)).page_size(10);
        assert_eq!(get_titles(&last.clone().first(db).await?), ["049"]);
        assert_eq!(get_titles(&last.clone().all(db).await?), ["049"]);
        assert_eq!(get_titles(&last.clone().page(db, 5).await?.items), ["049"]);
        assert_eq!(last.clone().count(db).await?, 1);
        assert_eq!(get_titles(&last.stream(db).try_collect::<Vec<_>>().await?), ["049"]);
    }

    async fn reads_continue_after_the_one_megabyte_page_limit(db: &Fixture) {
        let enlarge = |movie| Movie { tags: ["x".repeat(300_000)].into(), ..movie };
        load_movies(db, &Vec::from_iter(build_numbered_movies(9).into_iter().map(enlarge))).await?;
        assert_eq!(Movie::query(2000).count(db).await?, 9);
        assert_eq!(Movie::scan().all(db).await?.len(), 9);
        assert_eq!(Movie::query(2000).page(db, 8).await?.items.len(), 8);
    }

    async fn a_limit_counts_the_items_returned(db: &Fixture) {
        load_movies(db, &build_numbered_movies(50)).await?;
        let last_ten = Movie::query(2000).filter(|m| m.views().ge(40));
        assert_eq!(get_titles(&last_ten.clone().limit(2).all(db).await?), ["040", "041"]);
        assert_eq!(last_ten.clone().limit(7).count(db).await?, 7);
        assert_eq!(last_ten.limit(0).first(db).await?, None);
        assert_eq!(Movie::query(2000).limit(3).request(db)?.unwrap().limit, Some(3));
    }

    async fn a_cursor_contains_no_key_of_a_filtered_out_item(db: &Fixture) {
        load_movies(db, &build_numbered_movies(50)).await?;
        let filtered = Movie::query(2000).filter(|m| m.views().lt(2)).page(db, 2).await?;
        assert_eq!(filtered.next, Movie::query(2000).page(db, 2).await?.next);
    }

    async fn cursors_skip_no_item_with_serialization_filters_and_projections(db: &Fixture) {
        load_movies(db, &build_numbered_movies(40)).await?;
        let expected = Vec::from_iter((0..40).filter(|views| views % 7 < 4));
        let query = Movie::query(2000)
            .filter(|m| m.views().is_in(&expected))
            .select::<Views>()
            .page_size(5);
        let (mut seen, mut cursor) = (Vec::new(), None);
        loop {
            let page = query.clone().after(cursor).page(db, 3).await?;
            assert!(page.items.len() == 3 || page.next.is_none());
            seen.extend(page.items.iter().map(|item| item.views));
            let Some(next) = page.next else { break };
            let text = next.to_string();
            assert!(text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)), "{text}");
            assert_eq!(serde_json::from_value::<Cursor>(serde_json::json!(text)).unwrap(), next);
            cursor = Some(text.parse()?);
        }
        assert_eq!(seen, expected);
    }

    async fn a_cursor_from_another_read_is_rejected(db: &Fixture) {
        load_movies(db, &build_numbered_movies(5)).await?;
        let cursor = Movie::query(2000).page(db, 2).await?.next.unwrap();
        assert_eq!(Movie::query(2000).after(cursor.clone()).count(db).await?, 3);
        for other in [
            Movie::query(2001),
            Movie::query(2000).descending(),
            Movie::query(2000).range(|title| title.gt("003")),
        ] {
            expect_error(InvalidCursor, other.after(cursor.clone()).all(db)).await?;
        }
        expect_error(InvalidCursor, Movie::scan().after(cursor.clone()).all(db)).await?;
        expect_error(InvalidCursor, Account::query("a").after(cursor.clone()).all(db)).await?;

        let text = cursor.to_string();
        for malformed in ["", "é", "AAAAAAAAAAAA", &text[..text.len() - 4], &"A".repeat(1 << 20)] {
            assert_eq!(malformed.parse::<Cursor>().unwrap_err().kind(), InvalidCursor);
        }
        let mut token = PaginationToken::parse(&text).unwrap();
        token.key = dynamo_model::item! { "year" => 2000, "title" => 1 };
        let forged: Cursor = token.encode().parse()?;
        expect_error(InvalidCursor, Movie::query(2000).after(forged).all(db)).await?;
    }

    async fn max_scanned_never_returns_a_partial_result(db: &Fixture) {
        load_movies(db, &build_numbered_movies(50)).await?;
        let selective = Movie::query(2000).filter(|m| m.views().eq(45)).max_scanned(20);
        expect_error(ScannedTooMany, selective.clone().all(db)).await?;
        expect_error(ScannedTooMany, selective.clone().first(db)).await?;
        expect_error(ScannedTooMany, selective.clone().count(db)).await?;

        let first = selective.clone().page(db, 10).await?;
        let second = selective.clone().after(first.next).page(db, 10).await?;
        let third = selective.after(second.next).page(db, 10).await?;
        assert_eq!((first.items.len(), second.items.len()), (0, 0));
        assert_eq!((get_titles(&third.items), third.next.is_none()), (vec!["045"], true));
    }

    async fn a_rate_limit_delays_a_scan(db: &Fixture) {
        let pad_to_four_kb = |movie| Movie { tags: ["x".repeat(4000)].into(), ..movie };
        load_movies(
            db,
            &Vec::from_iter(build_numbered_movies(100).into_iter().map(pad_to_four_kb)),
        )
        .await?;
        let start = SystemTime::now();
        let db = &db.with_time(start);
        assert_eq!(Movie::scan().consistent().rate_limit(10).count(db).await?, 100);
        // A hundred units at ten a second, less the last page, which is not waited for.
        assert!(db.clock().now() >= start + Duration::from_secs(8));
    }

    async fn a_stream_continues_after_an_undecodable_item(db: &Fixture) {
        load_movies(db, &build_numbered_movies(3)).await?;
        db.put_raw_item::<Movie>(dynamo_model::item! { "year" => 2000, "title" => "001" }).await;
        let results: Vec<_> =
            Movie::query(2000).stream(db).map(|item| item.map_err(|e| e.kind())).collect().await;
        assert_eq!(
            Vec::from_iter(results.iter().map(|item| item.as_ref().err())),
            [None, Some(&Decode), None]
        );
    }
);
