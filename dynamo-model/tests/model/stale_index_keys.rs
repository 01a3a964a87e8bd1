//! Stale index keys, which remain after a write by a release that lacks the index.

use dynamo_model::ErrorKind::*;
use dynamo_model::item;
use dynamo_model::prelude::*;
use dynamo_model::tables::Models;

use crate::harness::{Fixture, expect_error};

#[derive(Table)]
#[model(table = "App", hash_key = "PK")]
struct OldApp;

#[derive(Model, Debug)]
#[model(table = OldApp, hash_key = "u#{id}")]
struct OldUser {
    id: u8,
    email: Option<String>,
}

#[derive(Table)]
#[model(table = "App", hash_key = "PK", global_index(gsi, name = "GSI", hash_key = "GPK"))]
struct App;

#[derive(Model, Debug, PartialEq)]
#[model(table = App, hash_key = "u#{id}", index(by_email, on = gsi, hash_key = "e#{email}"))]
struct User {
    id: u8,
    email: Option<String>,
    #[model(default)]
    visits: u32,
}

#[derive(Projection, Debug, PartialEq)]
#[model(of = User)]
struct Email {
    email: Option<String>,
}

#[derive(Table)]
#[model(table = "Board", hash_key = "PK")]
struct OldBoard;

#[derive(Model, Debug)]
#[model(table = OldBoard, hash_key = "t#{id}")]
struct OldTask {
    id: u8,
    team: String,
    rank: u8,
    is_open: bool,
}

#[derive(Table)]
#[model(hash_key = "PK", global_index(gsi, hash_key = "GPK", range_key = "GSK"))]
struct Board;

#[derive(Model, Debug)]
#[model(table = Board, hash_key = "t#{id}")]
#[model(index(open, on = gsi, hash_key = "{team}", range_key = "{rank:ordered}", when(is_open = true)))]
struct Task {
    id: u8,
    team: String,
    rank: u8,
    is_open: bool,
}

#[derive(Projection, Debug, PartialEq)]
#[model(of = Task)]
struct TaskId {
    id: u8,
}

suite!(
    async fn a_removed_field_is_not_restored_from_an_index_key(db: &Fixture) {
        db.create_table::<App>().await?;
        User { id: 1, email: Some("a".into()), visits: 0 }.put().run(db).await?;
        OldUser::update(1, |u| u.email().remove()).run(db).await?;

        assert_eq!(User::get(1).select().run(db).await?, Some(Email { email: None }));
        assert_eq!(User::scan().filter(|u| u.email().is_some()).count(db).await?, 0);
        let visit = || User::update(1, |u| u.visits().add(1));
        expect_error(ConditionFailed, visit().when(|u| u.email().eq("a")).run(db)).await?;
        assert_eq!(visit().when(|u| u.email().is_none()).run(db).await?.email, None);

        assert_eq!(User::by_email().query("a").all(db).await?, []);
        assert_eq!(User::by_email().scan().count(db).await?, 0);

        Models::new().with::<User>().backfill(db).trust_attributes().run().await?;
        assert_eq!(
            db.scan_raw_items::<App>().await?,
            [item! { "PK" => "u#1", "id" => 1, "visits" => 1 }]
        );
    }

    async fn a_backfill_keeps_the_only_copy_of_a_field(db: &Fixture) {
        db.create_table::<App>().await?;
        let stored = item! { "PK" => "u#1", "id" => 1, "GPK" => "e#a" };
        db.put_raw_item::<App>(stored.clone()).await;
        let models = Models::new().with::<User>();
        expect_error(Schema, models.verify(db)).await?;
        let error = expect_error(Schema, models.backfill(db).run()).await?;
        assert_eq!(error.attribute(), Some("email"));
        assert_eq!(db.scan_raw_items::<App>().await?, [stored]);

        models.backfill(db).trust_index_keys().run().await?;
        models.verify(db).await?;
        let user = User { id: 1, email: Some("a".into()), visits: 0 };
        assert_eq!(User::by_email().query("a").all(db).await?, [user]);
    }

    async fn a_query_omits_an_item_whose_fields_have_left_its_key_condition(db: &Fixture) {
        db.create_table::<Board>().await?;
        for id in 0..5 {
            Task { id, team: "red".into(), rank: 10 + id, is_open: true }.put().run(db).await?;
        }
        OldTask::update(0, |t| t.team().set("blue")).run(db).await?;
        OldTask::update(1, |t| t.is_open().set(false)).run(db).await?;
        OldTask::update(2, |t| t.rank().set(99)).run(db).await?;
        OldTask::update(3, |t| t.rank().set(11)).run(db).await?;

        let query = || Task::open().query("red").range(|t| t.rank().lt(20));
        let ids = Vec::from_iter(query().all(db).await?.iter().map(|task| task.id));
        assert_eq!(ids, [3, 4]);
        assert_eq!(query().select::<TaskId>().all(db).await?, [TaskId { id: 3 }, TaskId { id: 4 }]);
        assert_eq!(query().count(db).await?, 2);
        assert_eq!(Task::open().scan().count(db).await?, 4);
    }

    async fn a_field_that_an_index_does_not_project_is_parsed_from_its_key(db: &Fixture) {
        #[derive(Table)]
        #[model(hash_key = "PK", global_index(gsi, hash_key = "GPK", project = ["id"]))]
        struct Directory;

        #[derive(Model)]
        #[model(table = Directory, hash_key = "m#{id}")]
        #[model(index(by_email, on = gsi, hash_key = "e#{email}", project = [id]))]
        struct Member {
            id: u8,
            email: Option<String>,
        }

        db.create_table::<Directory>().await?;
        Member { id: 1, email: Some("a".into()) }.put().run(db).await?;
        let rows = Member::by_email().query("a").all(db).await?;
        assert_eq!(Vec::from_iter(rows.into_iter().map(|row| row.email)), [Some("a".into())]);
    }

    async fn an_item_that_holds_its_fields_only_in_keys_keeps_them(db: &Fixture) {
        db.create_table::<App>().await?;
        db.put_raw_item::<App>(item! { "PK" => "u#1", "GPK" => "e#a" }).await;
        let visit = User::update(1, |u| u.visits().add(1)).when(|u| u.id().eq(1));
        assert_eq!(visit.run(db).await?, User { id: 1, email: Some("a".into()), visits: 1 });
    }
);
