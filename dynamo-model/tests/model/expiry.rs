//! Items that have expired, and that DynamoDB has not yet deleted.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use dynamo_model::ErrorKind::*;
use dynamo_model::prelude::*;
use dynamo_model::{Result, item};

use crate::harness::{Fixture, expect_error, get_future_time};

#[derive(Model, Clone, Debug, PartialEq)]
#[model(global_index(by_owner, hash_key = owner, keys_only))]
#[model(global_index(by_expiry, hash_key = owner, range_key = expires))]
struct Session {
    #[model(hash_key)]
    id: u8,
    owner: String,
    uses: u8,
    #[model(ttl)]
    expires: Option<SystemTime>,
}

fn get_expiry_time(seconds: u64) -> SystemTime {
    get_future_time(0) + Duration::from_secs(seconds)
}

fn build_session(id: u8, expires: Option<u64>) -> Session {
    Session { id, owner: "ada".into(), uses: 5, expires: expires.map(get_expiry_time) }
}

/// Stores session 0, which has just expired, 1, which expires soon, and 2, which never does.
async fn load_sessions(db: &Fixture) -> Result<Fixture> {
    db.create_table::<Session>().await?;
    Session::put_all([
        build_session(0, Some(0)),
        build_session(1, Some(1000)),
        build_session(2, None),
    ])
    .run(db)
    .await?;
    Ok(db.with_time(get_expiry_time(0)))
}

suite!(
    async fn a_time_to_live_is_whole_seconds(db: &Fixture) {
        db.create_table::<Session>().await?;
        Session {
            expires: Some(get_expiry_time(1) + Duration::from_millis(999)),
            ..build_session(0, None)
        }
        .put()
        .run(db)
        .await?;
        let expected =
            item! { "id" => 0, "owner" => "ada", "uses" => 5, "expires" => 4_000_000_001_u64 };
        assert_eq!(db.scan_raw_items::<Session>().await?, [expected]);
    }

    async fn reads_skip_an_expired_item_unless_it_is_included(db: &Fixture) {
        let db = &load_sessions(db).await?;
        assert_eq!(Session::get(0).run(db).await?, None);
        assert_eq!(
            Session::get(0).include_expired().run(db).await?,
            Some(build_session(0, Some(0)))
        );
        assert_eq!(
            Session::get_all([0, 1]).run(db).await?,
            [None, Some(build_session(1, Some(1000)))]
        );
        assert_eq!(Transaction::read(Session::get(0), db).await?, None);
        assert_eq!(Session::query(0).first(db).await?, None);
        assert_eq!(Session::scan().count(db).await?, 2);
        assert_eq!(Session::scan().include_expired().count(db).await?, 3);
        assert_eq!(Session::by_owner().query("ada").all(db).await?.len(), 2);
        assert_eq!(Session::by_expiry().query("ada").count(db).await?, 1);
        let select = format!(r#"SELECT * FROM "{}""#, db.table_name::<Session>());
        assert_eq!(db.statement(select).all::<Session>().await?.len(), 2);
    }

    async fn a_stored_zero_means_never_and_is_not_written(db: &Fixture) {
        db.create_table::<Session>().await?;
        for (id, never) in [(0_u8, 0_i64), (1, -62_135_596_800)] {
            let item = item! { "id" => id, "owner" => "ada", "uses" => 5, "expires" => never };
            db.put_raw_item::<Session>(item).await;
            expect_error(AlreadyExists, build_session(id, None).create().run(db)).await?;
            let kept = Session::update(id, |s| s.uses().set(6)).run(db).await?;
            expect_error(InvalidValue, kept.put().run(db)).await?;
        }
        assert_eq!(Session::scan().count(db).await?, 2);
        expect_error(InvalidValue, Session::update(0, |s| s.expires().set(UNIX_EPOCH)).run(db))
            .await?;
    }

    async fn writes_treat_an_expired_item_as_absent(db: &Fixture) {
        let db = &load_sessions(db).await?;
        let put_expired_item =
            || db.put_raw_item::<Session>(build_session(0, Some(0)).to_item().unwrap());
        let replacement = Session { uses: 0, ..build_session(0, None) };
        let error = expect_error(NotFound, Session::update(0, |s| s.uses().add(1)).run(db)).await?;
        assert_eq!(error.current::<Session>()?, None);
        expect_error(NotFound, Transaction::new().with(Session::check(0)).run(db)).await?;
        expect_error(ConditionFailed, replacement.put().when(|s| s.uses().eq(5)).run(db)).await?;
        expect_error(AlreadyExists, build_session(1, None).create().run(db)).await?;
        Transaction::new().with(Session::check(0).absent()).run(db).await?;

        replacement.create().run(db).await?;
        put_expired_item().await;
        assert_eq!(replacement.upsert(|s| s.uses().add(1)).run(db).await?, replacement);
        put_expired_item().await;
        assert_eq!(
            replacement.put().when(|s| s.uses().not_exists()).return_old().run(db).await?,
            None
        );
        put_expired_item().await;
        assert_eq!(Session::delete(0).return_old().run(db).await?, None);
    }
);
