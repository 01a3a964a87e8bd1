//! Unique constraints, and the guard items that enforce them.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use dynamo_model::ErrorKind::*;
use dynamo_model::prelude::*;
use dynamo_model::tables::Models;
use dynamo_model::{Result, Value, item};
use uuid::Uuid;

use crate::harness::{Fixture, expect_error, get_future_time};

#[derive(Model, Clone, Debug, Default, PartialEq)]
struct Member {
    #[model(hash_key)]
    id: u8,
    #[model(unique)]
    email: String,
    #[model(unique)]
    badge: Option<u32>,
    visits: u32,
    #[model(ttl)]
    expires: Option<SystemTime>,
}

#[derive(Table)]
#[model(hash_key = "PK", kind = "Kind", unique)]
struct Directory;

#[derive(Model, Debug)]
#[model(table = Directory, kind = "team", hash_key = "t#{id}")]
struct Team {
    id: u8,
    #[model(unique)]
    name: String,
}

#[derive(Model, Debug)]
#[model(table = Directory, kind = "Room", hash_key = "r#{id}")]
struct Room {
    id: u8,
    #[model(unique)]
    name: String,
}

#[derive(Model, Debug)]
#[model(table = Directory, kind = "Seat", hash_key = "s#{tenant:escaped}#{id}")]
struct Seat {
    tenant: String,
    id: u8,
    #[model(unique(within = tenant))]
    email: String,
}

#[derive(Model, Debug)]
struct Device {
    #[model(hash_key)]
    id: u8,
    #[model(unique)]
    serial: Option<Uuid>,
    #[model(unique)]
    secret: Option<Vec<u8>>,
}

#[derive(Model, Debug)]
struct Locker {
    #[model(hash_key)]
    site: String,
    #[model(range_key)]
    floor: u8,
    #[model(unique(within = [site, floor]))]
    code: Vec<u8>,
    #[model(ttl)]
    expires: SystemTime,
}

fn build_member(id: u8, email: &str) -> Member {
    Member { id, email: email.into(), ..Member::default() }
}

/// Returns the values that have guard items, sorted.
async fn list_guarded_values(db: &Fixture) -> Result<Vec<String>> {
    let guards = db.scan_raw_table(&(db.table_name::<Member>() + ".unique")).await?;
    let mut values = Vec::from_iter(
        guards.iter().map(|guard| guard.get("value").unwrap().as_str().unwrap().to_owned()),
    );
    values.sort();
    Ok(values)
}

suite!(
    async fn a_value_stays_unique_through_create_put_update_and_delete(db: &Fixture) {
        db.create_table::<Member>().await?;
        Member { badge: Some(7), ..build_member(1, "a") }.create().run(db).await?;
        build_member(2, "b").put().run(db).await?;
        for (error, field) in [
            (expect_error(NotUnique, build_member(3, "a").create().run(db)).await?, "email"),
            (expect_error(NotUnique, build_member(2, "a").put().run(db)).await?, "email"),
            (
                expect_error(NotUnique, Member::update(2, |m| m.badge().set(7)).run(db)).await?,
                "badge",
            ),
            (
                expect_error(NotUnique, build_member(3, "b").upsert(|m| m.visits().add(1)).run(db))
                    .await?,
                "email",
            ),
        ] {
            assert_eq!((error.attribute(), error.steps().len()), (Some(field), 0));
        }
        expect_error(AlreadyExists, build_member(1, "z").create().run(db)).await?;
        expect_error(NotFound, Member::update(9, |m| m.email().set("z")).run(db)).await?;
        assert_eq!(list_guarded_values(db).await?, ["N:7", "S:a", "S:b"]);

        let moved =
            Member::update(1, |m| [m.email().set("c"), m.badge().remove(), m.visits().add(1)]);
        assert_eq!(moved.run(db).await?, Member { visits: 1, ..build_member(1, "c") });
        assert_eq!(
            build_member(2, "a").put().return_old().run(db).await?,
            Some(build_member(2, "b"))
        );
        build_member(2, "a").put().run(db).await?;
        assert_eq!(list_guarded_values(db).await?, ["S:a", "S:c"]);
        Member::delete(1).run(db).await?;
        Member::delete(1).run(db).await?;
        assert_eq!(list_guarded_values(db).await?, ["S:a"]);

        let error =
            expect_error(InvalidKey, build_member(4, &"x".repeat(3000)).create().run(db)).await?;
        assert_eq!(error.attribute(), Some("email"));
    }

    async fn a_batch_of_deletes_releases_their_values(db: &Fixture) {
        db.create_table::<Member>().await?;
        for (id, email) in [(1, "a"), (2, "b"), (3, "c")] {
            build_member(id, email).create().run(db).await?;
        }
        Member::delete_all([1, 3, 4]).run(db).await?;
        assert_eq!(list_guarded_values(db).await?, ["S:b"]);
        assert_eq!(Member::scan().count(db).await?, 1);
    }

    async fn a_transaction_can_swap_values_but_not_share_one(db: &Fixture) {
        db.create_table::<Member>().await?;
        let both = |first, second| {
            Transaction::new()
                .with(build_member(1, first).put())
                .with(build_member(2, second).put())
        };
        let error = expect_error(NotUnique, both("a", "a").run(db)).await?;
        assert_eq!(error.steps()[0].0, 1);
        both("a", "b").run(db).await?;
        both("b", "a").run(db).await?;
        Member::delete(1).run(db).await?;
        assert_eq!(list_guarded_values(db).await?, ["S:a"]);
    }

    async fn concurrent_writers_keep_one_guard_for_each_value(db: &Fixture) {
        db.create_table::<Member>().await?;
        let put_concurrently = |write: fn(u8) -> Member| {
            db.run_concurrently(move |db, n| async move { write(n).put().run(&db).await })
        };
        let (successes, failures): (Vec<_>, Vec<_>) = put_concurrently(|n| build_member(n, "same"))
            .await
            .into_iter()
            .partition(Result::is_ok);
        for outcome in failures {
            expect_error(NotUnique, async { outcome }).await?;
        }
        assert_eq!(successes.len(), 1);

        put_concurrently(|n| build_member(100, &n.to_string()))
            .await
            .into_iter()
            .collect::<Result<()>>()?;
        let last = Member::get(100).run(db).await?.unwrap();
        assert_eq!(list_guarded_values(db).await?, [format!("S:{}", last.email), "S:same".into()]);
    }

    async fn a_value_is_released_when_its_item_expires(db: &Fixture) {
        db.create_table::<Member>().await?;
        Member { expires: Some(get_future_time(1)), ..build_member(1, "a") }
            .create()
            .run(db)
            .await?;
        Member::update(1, |m| m.expires().set(get_future_time(3))).run(db).await?;
        expect_error(
            NotUnique,
            build_member(2, "a").create().run(&db.with_time(get_future_time(2))),
        )
        .await?;
        let later = &db.with_time(get_future_time(3));
        build_member(2, "a").create().run(later).await?;
        Member::delete(1).run(later).await?;
        expect_error(NotUnique, build_member(3, "a").create().run(later)).await?;
    }

    async fn a_value_can_be_unique_within_a_part_of_the_key(db: &Fixture) {
        db.create_table::<Directory>().await?;
        let seat = |tenant: &str, id| Seat { tenant: tenant.into(), id, email: "a".into() };
        seat("x", 1).create().run(db).await?;
        seat("y", 1).create().run(db).await?;
        expect_error(NotUnique, seat("x", 2).create().run(db)).await?;
        Seat::update(("x", 1), |s| s.email().set("b")).run(db).await?;
        seat("x", 2).create().run(db).await?;
        expect_error(NotUnique, seat("y", 2).create().run(db)).await?;
        Seat::delete(("y", 1)).run(db).await?;
        seat("y", 2).create().run(db).await?;
    }

    async fn the_bytes_of_guards_never_change(db: &Fixture) {
        db.create_table::<Locker>().await?;
        let expires = UNIX_EPOCH + Duration::from_secs(4_000_000_000);
        Locker { site: "a#$".into(), floor: 2, code: vec![0, 255], expires }.put().run(db).await?;
        let guard = item! {
            "value" => "B:AP8=",
            "field" => "#code#S:a$23$24#N:2",
            "owner" => Value::map(&item! { "site" => "a#$", "floor" => 2 })?,
            "expires" => 4_000_000_000_u64,
        };
        assert_eq!(db.scan_raw_table(&(db.table_name::<Locker>() + ".unique")).await?, [guard]);
    }

    async fn a_backfill_guards_stored_values_and_reports_duplicates(db: &Fixture) {
        db.create_table::<Member>().await?;
        let expired = Member { expires: Some(SystemTime::now()), ..build_member(3, "c") };
        for member in
            [Member { badge: Some(7), ..build_member(1, "a") }, build_member(2, "b"), expired]
        {
            db.put_raw_item::<Member>(member.to_item()?).await;
        }
        let backfill = || Models::new().with::<Member>().backfill(db);
        assert_eq!(backfill().run().await?.updated, 2);
        assert_eq!(list_guarded_values(db).await?, ["N:7", "S:a", "S:b"]);
        assert_eq!(backfill().run().await?.updated, 0);
        expect_error(NotUnique, build_member(4, "a").create().run(db)).await?;

        db.put_raw_item::<Member>(build_member(5, "b").to_item()?).await;
        let error = expect_error(NotUnique, backfill().run()).await?;
        assert_eq!((error.key(), error.attribute()), (Some(&item! { "id" => 5 }), Some("email")));
        assert_eq!(backfill().skip_unfit().run().await?.unfit.len(), 1);
    }

    async fn a_value_in_an_alternate_encoding_is_guarded_by_its_decoded_value(db: &Fixture) {
        db.create_table::<Device>().await?;
        let (upper, list) = (Uuid::max().to_string().to_uppercase(), Value::list([1, 2])?);
        db.put_raw_item::<Device>(item! { "id" => 1, "serial" => upper, "secret" => list }).await;
        Models::new().with::<Device>().backfill(db).run().await?;
        let by_serial = Device { id: 2, serial: Some(Uuid::max()), secret: None };
        let by_secret = Device { id: 3, serial: None, secret: Some(vec![1, 2]) };
        expect_error(NotUnique, by_serial.create().run(db)).await?;
        expect_error(NotUnique, by_secret.create().run(db)).await?;
        Device::delete(1).run(db).await?;
        by_serial.create().run(db).await?;
        by_secret.create().run(db).await?;
    }

    async fn each_model_of_a_shared_table_has_values_of_its_own(db: &Fixture) {
        db.create_table::<Directory>().await?;
        Team { id: 1, name: "red".into() }.create().run(db).await?;
        let guard = item! { "value" => "S:red", "field" => "team#name", "owner" => Value::map(&item! { "PK" => "t#1" })? };
        assert_eq!(db.scan_raw_table(&(db.table_name::<Directory>() + ".unique")).await?, [guard]);
        Room { id: 1, name: "red".into() }.create().run(db).await?;
        expect_error(NotUnique, Room { id: 2, name: "red".into() }.create().run(db)).await?;
    }
);
