//! Optimistic locking and timestamps.

use dynamo_model::ErrorKind::*;
use dynamo_model::codec::EpochMillis;
use dynamo_model::item;
use dynamo_model::prelude::*;
use jiff::Timestamp;

use crate::harness::{Fixture, expect_error};

#[derive(Model, Clone, Debug, Default, PartialEq)]
struct Note {
    #[model(hash_key)]
    id: u8,
    text: String,
    #[model(version(start = 1))]
    version: u32,
}

#[derive(Model, Clone, Debug, Default, PartialEq)]
struct Post {
    #[model(hash_key)]
    id: u8,
    likes: u32,
    #[model(created)]
    created: Timestamp,
    #[model(updated, with = EpochMillis)]
    updated: Option<Timestamp>,
}

suite!(
    async fn a_put_checks_the_version_and_returns_the_next(db: &Fixture) {
        db.create_table::<Note>().await?;
        let mut note = Note::default();
        note.version = note.create().run(db).await?;
        let stale = note.clone();
        note.version = note.put().run(db).await?;
        assert_eq!((stale.version, note.version), (1, 2));

        assert_eq!(
            expect_error(VersionConflict, stale.put().run(db)).await?.current()?,
            Some(note.clone())
        );
        expect_error(VersionConflict, Note::default().put().run(db)).await?;
        Note::delete(0).run(db).await?;
        assert_eq!(
            expect_error(VersionConflict, note.put().run(db)).await?.current::<Note>()?,
            None
        );
        expect_error(InvalidValue, Note { version: u32::MAX, ..note }.put().run(db)).await?;
    }

    async fn every_update_increments_the_version(db: &Fixture) {
        db.create_table::<Note>().await?;
        db.put_raw_item::<Note>(item! { "id" => 0, "text" => "from before there were versions" })
            .await;
        let edit = || Note::update(0, |n| n.text().set("new"));
        assert_eq!(edit().if_version(0).run(db).await?.version, 1);
        assert_eq!(edit().run(db).await?.version, 2);
        expect_error(VersionConflict, edit().if_version(1).run(db)).await?;
        expect_error(ConditionFailed, edit().if_version(2).when(|n| n.text().eq("old")).run(db))
            .await?;
        assert_eq!(Note::default().upsert(|n| n.text().set("newer")).run(db).await?.version, 3);
    }

    async fn a_stale_delete_fails_alone_and_in_a_transaction(db: &Fixture) {
        db.create_table::<Note>().await?;
        db.put_raw_item::<Note>(item! { "id" => 0, "text" => "", "version" => 2 }).await;
        expect_error(VersionConflict, Note::delete(0).if_version(1).run(db)).await?;
        expect_error(
            VersionConflict,
            Transaction::new().with(Note::delete(0).if_version(1)).run(db),
        )
        .await?;
        expect_error(
            VersionConflict,
            Transaction::new().with(Note::check(0).if_version(1)).run(db),
        )
        .await?;
        expect_error(VersionConflict, Transaction::new().with(Note::default().put()).run(db))
            .await?;
        Note::delete(0).if_version(2).run(db).await?;
        expect_error(NotFound, Note::delete(0).if_version(2).run(db)).await?;
        assert_eq!(db.scan_raw_items::<Note>().await?, []);
    }

    async fn timestamps_come_from_the_clock(db: &Fixture) {
        db.create_table::<Post>().await?;
        let [monday, tuesday, friday] =
            [4, 5, 8].map(|day| format!("2027-01-0{day}T00:00:00Z").parse::<Timestamp>().unwrap());
        // Backoff advances a stopped clock slightly, so compare whole days.
        let day =
            |time: Timestamp| Timestamp::from_second(time.as_second() / 86_400 * 86_400).unwrap();
        let times = |post: Post| (day(post.created), day(post.updated.unwrap()));
        let post = Post::default().create().return_new().run(&db.with_time(monday)).await?;
        assert_eq!(times(post.clone()), (monday, monday));
        assert_eq!(
            times(post.put().return_new().run(&db.with_time(tuesday)).await?),
            (monday, tuesday)
        );
        assert_eq!(
            times(Post::update(0, |p| p.likes().add(1)).run(&db.with_time(friday)).await?),
            (monday, friday)
        );

        let without_timestamps = Post::default().put().return_new();
        assert_eq!(times(without_timestamps.run(&db.with_time(friday)).await?), (monday, friday));
        Post::put_all([Post::default()]).run(&db.with_time(friday)).await?;
        assert_eq!(Post::get(0).run(db).await?.map(times), Some((monday, friday)));

        Post::put_all([Post { id: 1, ..Post::default() }]).run(&db.with_time(friday)).await?;
        assert_eq!(Post::get(1).run(db).await?.map(times), Some((friday, friday)));
    }
);
