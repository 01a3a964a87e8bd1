//! Unique constraints with concurrent writers, and with writers that maintain no guard items.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use dynamo_model::ErrorKind::*;
use dynamo_model::prelude::*;
use dynamo_model::tables::Models;
use dynamo_model::{Result, item};

use crate::harness::{Fixture, expect_error, get_future_time};
use crate::interleave::run_interleaved;

#[derive(Model, Clone, Debug, Default, PartialEq)]
#[model(table = "Users")]
struct User {
    #[model(hash_key)]
    id: u8,
    #[model(unique, default)]
    email: String,
    #[model(default)]
    visits: u32,
    #[model(ttl)]
    expires: Option<SystemTime>,
}

/// The release before `email` was unique.
#[derive(Model, Debug)]
#[model(table = "Users")]
struct OldUser {
    #[model(hash_key)]
    id: u8,
    email: String,
    #[model(ttl)]
    expires: Option<SystemTime>,
}

fn build_user(id: u8, email: &str) -> User {
    User { id, email: email.into(), ..User::default() }
}

async fn set_email(db: &Db, id: u8, email: &str) -> Result<()> {
    User::update(id, |u| u.email().set(email)).return_nothing().run(db).await
}

/// Each guard as `email=id`.
async fn list_guards(db: &Fixture) -> Result<Vec<String>> {
    let guards = db.scan_raw_table(&(db.table_name::<User>() + ".unique")).await?;
    let mut guards = Vec::from_iter(guards.iter().map(|guard| {
        let id = guard.get("owner").unwrap().as_map().unwrap().get("id").unwrap();
        format!(
            "{}={}",
            &guard.get("value").unwrap().as_str().unwrap()[2..],
            id.as_number().unwrap()
        )
    }));
    guards.sort();
    Ok(guards)
}

suite!(
    async fn a_write_acquires_a_value_that_its_owner_no_longer_has(db: &Fixture) {
        db.create_table::<User>().await?;
        for (id, email) in [(1, "a"), (2, "b"), (3, "c"), (4, "d")] {
            build_user(id, email).create().run(db).await?;
        }
        OldUser::delete(1).exactly_once().run(db).await?;
        OldUser::update(2, |u| u.email().set("z")).exactly_once().run(db).await?;
        OldUser::update(3, |u| u.expires().set(get_future_time(1))).exactly_once().run(db).await?;

        let later = &db.with_time(get_future_time(2));
        build_user(5, "a").create().run(later).await?;
        set_email(later, 5, "b").await?;
        Transaction::new().with(build_user(6, "c").put()).run(later).await?;
        expect_error(NotUnique, build_user(7, "d").create().run(later)).await?;
        assert_eq!(list_guards(db).await?, ["b=5", "c=6", "d=4"]);

        // The former owner of `c` releases nothing.
        User::delete(3).run(later).await?;
        assert_eq!(list_guards(db).await?, ["b=5", "c=6", "d=4"]);
    }

    async fn a_default_is_a_unique_value_like_any_other(db: &Fixture) {
        db.create_table::<User>().await?;
        db.put_raw_item::<User>(item! { "id" => 1 }).await;
        db.put_raw_item::<User>(item! { "id" => 2 }).await;
        let backfill = || Models::new().with::<User>().backfill(db).run();
        expect_error(NotUnique, backfill()).await?;
        expect_error(NotUnique, build_user(3, "").create().run(db)).await?;

        set_email(db, 1, "a").await?;
        backfill().await?;
        assert_eq!(list_guards(db).await?, ["=2", "a=1"]);
        User::delete(2).run(db).await?;
        assert_eq!(list_guards(db).await?, ["a=1"]);
    }

    async fn a_backfill_renews_a_guard_whose_owner_now_expires_later(db: &Fixture) {
        db.create_table::<User>().await?;
        User { expires: Some(get_future_time(1)), ..build_user(1, "a") }.create().run(db).await?;
        OldUser::update(1, |u| u.expires().set(get_future_time(9))).exactly_once().run(db).await?;
        Models::new().with::<User>().backfill(db).run().await?;
        expect_error(NotUnique, build_user(2, "a").create().run(&db.with_time(get_future_time(2))))
            .await?;
    }

    async fn an_update_that_expires_its_item_returns_it(db: &Fixture) {
        db.create_table::<User>().await?;
        build_user(1, "a").create().run(db).await?;
        let now = UNIX_EPOCH
            + Duration::from_secs(db.clock().now().duration_since(UNIX_EPOCH).unwrap().as_secs());
        let expired = User::update(1, |u| u.expires().set(now)).run(db).await?;
        assert_eq!(expired, User { expires: Some(now), ..build_user(1, "a") });
        build_user(2, "a").create().run(db).await?;
    }
);

engine_suite!(
    async fn a_write_releases_the_value_that_its_item_has_at_the_commit(db: &Fixture) {
        db.create_table::<User>().await?;
        let move_value = async || {
            set_email(db, 1, "b").await?;
            build_user(2, "a").create().run(db).await
        };
        for write in [User::delete(1).into(), dynamo_model::Write::from(build_user(1, "c").put())] {
            build_user(1, "a").create().run(db).await?;
            let call = async |db: &Db| Transaction::new().with(write).run(db).await;
            run_interleaved(db, call, 1, move_value).await?;
            User::delete(1).run(db).await?;
            assert_eq!(list_guards(db).await?, ["a=2"]);
            User::delete(2).run(db).await?;
        }
    }

    async fn a_value_that_becomes_the_items_own_during_a_delete_is_released(db: &Fixture) {
        db.create_table::<User>().await?;
        build_user(1, "a").create().run(db).await?;
        db.put_raw_item::<User>(build_user(2, "a").to_item()?).await;
        let transfer = async || {
            User::delete(1).run(db).await?;
            build_user(2, "a").put().run(db).await
        };
        run_interleaved(db, async |db| User::delete(2).run(db).await, 2, transfer).await?;
        assert_eq!(list_guards(db).await?, [""; 0]);
    }

    async fn an_owner_that_reacquires_its_value_keeps_it(db: &Fixture) {
        db.create_table::<User>().await?;
        build_user(1, "a").create().run(db).await?;
        OldUser::delete(1).run(db).await?;
        let claim = async |db: &Db| build_user(2, "a").create().run(db).await;
        let restore = async || build_user(1, "a").create().run(db).await;
        expect_error(NotUnique, run_interleaved(db, claim, 2, restore)).await?;
        assert_eq!(list_guards(db).await?, ["a=1"]);
    }

    async fn renewing_a_value_that_changed_owner_is_not_a_conflict(db: &Fixture) {
        db.create_table::<User>().await?;
        build_user(1, "a").create().run(db).await?;
        let renew =
            async |db: &Db| User::update(1, |u| u.expires().set(get_future_time(1))).run(db).await;
        let move_value = async || {
            set_email(db, 1, "b").await?;
            build_user(2, "a").create().run(db).await
        };
        assert_eq!(run_interleaved(db, renew, 1, move_value).await?.email, "b");
    }

    async fn a_unique_write_returns_the_item_of_its_commit(db: &Fixture) {
        db.create_table::<User>().await?;
        build_user(1, "a").create().run(db).await?;
        let visit = async || User::update(1, |u| u.visits().add(1)).return_nothing().run(db).await;
        let update = async |db: &Db| {
            User::update(1, |u| [u.email().set("b"), u.visits().add(10)]).run(db).await
        };
        assert_eq!(
            run_interleaved(db, update, 1, visit).await?,
            User { visits: 11, ..build_user(1, "b") }
        );
        let delete = async |db: &Db| User::delete(1).return_old().run(db).await;
        assert_eq!(run_interleaved(db, delete, 1, visit).await?.map(|user| user.visits), Some(12));
    }
);
