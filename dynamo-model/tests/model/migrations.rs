//! Comparing live tables with models, and migrating them. Each model is one release of `Users`.

use std::time::SystemTime;

use dynamo_model::meter::{Meter, Operation};
use dynamo_model::prelude::*;
use dynamo_model::tables::{DifferenceKind, DifferenceKind::*, Migration, Models};
use dynamo_model::{ErrorKind, Result};

use crate::harness::{Fixture, expect_error};

macro_rules! declare_releases {
    ($($name:ident($($option:tt)*) { $($fields:tt)* })*) => {$(
        #[derive(Model, Debug, Default)]
        #[model(table = "Users", $($option)*)]
        pub struct $name {
            #[model(hash_key)]
            org: String,
            #[model(range_key)]
            id: u32,
            name: String,
            $($fields)*
        }
    )*};
}

declare_releases! {
    Unindexed() { team: String }
    Full(stream, global_index(by_team, hash_key = team), global_index(by_name, hash_key = name)) {
        team: String,
        #[model(ttl)]
        expires: Option<SystemTime>,
        #[model(unique)]
        email: Option<String>,
    }
    Indexed(global_index(by_team, hash_key = team)) { team: String }
    KeysOnly(global_index(by_team, hash_key = team, keys_only)) { team: String }
    WithProjection(global_index(by_team, hash_key = team, project = [name])) { team: String }
    Numbered(global_index(by_team, hash_key = team)) { team: u32 }
    Renumbered(global_index(by_number, hash_key = team)) { team: u32 }
    Local(local_index(by_team, range_key = team)) { team: String }
    Expiring() {
        #[model(ttl)]
        until: Option<SystemTime>,
    }
}

#[derive(Model)]
#[model(table = "Users", global_index(by_team, hash_key = team))]
struct Rekeyed {
    #[model(hash_key)]
    org: String,
    team: String,
}

async fn list_differences<M: Model>(db: &Db) -> Result<Vec<DifferenceKind>> {
    Ok(Models::new().with::<M>().compare(db).await?.iter().map(|it| it.kind()).collect())
}

async fn plan_migration<M: Model>(db: &Db) -> Result<Migration<'static>> {
    Models::new().with::<M>().migration(db).await
}

/// Formats `migration` without the table name prefix that a shared server requires.
fn format_plan(db: &Db, migration: &Migration) -> String {
    migration.to_string().replace(&db.table_name::<Unindexed>(), "Users")
}

suite!(
    async fn each_difference_is_listed(db: &Fixture) {
        assert_eq!(list_differences::<Full>(db).await?, [MissingTable, MissingTable]);
        db.create_table::<WithProjection>().await?;
        assert_eq!(list_differences::<WithProjection>(db).await?, []);
        assert_eq!(list_differences::<Unindexed>(db).await?, [UndeclaredIndex]);
        assert_eq!(list_differences::<KeysOnly>(db).await?, [WiderIndex]);
        assert_eq!(list_differences::<Indexed>(db).await?, [NarrowerIndex]);
        assert_eq!(list_differences::<Numbered>(db).await?, [IndexKey]);
        assert_eq!(list_differences::<Local>(db).await?, [IndexKey]);
        assert_eq!(list_differences::<Rekeyed>(db).await?, [PrimaryKey, NarrowerIndex]);
        assert_eq!(
            list_differences::<Full>(db).await?,
            [NarrowerIndex, MissingIndex, MissingStream, MissingTtl, MissingTable]
        );
    }

    async fn verify_allows_only_compatible_differences(db: &Fixture) {
        db.create_table::<Full>().await?;
        assert_eq!(
            list_differences::<Indexed>(db).await?,
            [UndeclaredIndex, UndeclaredStream, UndeclaredTtl]
        );
        Models::new().with::<Indexed>().verify(db).await?;

        let error =
            expect_error(ErrorKind::Schema, Models::new().with::<Numbered>().verify(db)).await?;
        assert_eq!(
            error.to_string().replace(&db.table_name::<Unindexed>(), "Users"),
            "the tables do not fit the models:\n- the index `by_team` of `Users` has hash key \
             `team` (S), and is declared with hash key `team` (N)"
        );
    }

    async fn a_migration_adds_what_is_missing_and_keeps_the_items(db: &Fixture) {
        db.create_table::<Unindexed>().await?;
        Unindexed { org: "o".into(), id: 7, name: "Ada".into(), team: "red".into() }
            .put()
            .run(db)
            .await?;

        let migration = plan_migration::<Full>(db).await?;
        assert_eq!(
            format_plan(db, &migration),
            "1. turn on the stream of `Users`\n\
             2. turn on time to live in `Users`, so that DynamoDB deletes items whose `expires` has \
             passed\n\
             3. add the index `by_team` to `Users` with hash key `team` (S)\n\
             4. add the index `by_name` to `Users` with hash key `name` (S)\n\
             5. create the table `Users.unique` with hash key `value` (S) and range key `field` (S)\n"
        );
        assert_eq!(list_differences::<Unindexed>(db).await?, [], "planning changes nothing");
        let mut progress_count = 0;
        migration.on_progress(|_| progress_count += 1).run().await?;

        assert_eq!(progress_count, 5);
        assert_eq!(
            format_plan(db, &plan_migration::<Full>(db).await?),
            "The tables fit the models.\n"
        );
        assert_eq!(Full::by_team().query("red").all(db).await?[0].id, 7);
    }

    async fn a_step_that_another_process_has_applied_is_not_repeated(db: &Fixture) {
        db.create_table::<KeysOnly>().await?;
        let meter = Meter::new();
        let stale_migration = plan_migration::<Full>(&Db::clone(db).with_meter(&meter)).await?;
        plan_migration::<Full>(db).await?.rebuild_index::<Full>("by_team").run().await?;
        stale_migration.rebuild_index::<Full>("by_team").run().await?;

        meter.take().assert_no(Operation::UpdateTable).assert_no(Operation::CreateTable);
        assert_eq!(list_differences::<Full>(db).await?, []);
    }

    async fn a_new_index_of_a_provisioned_table_gets_its_capacity(db: &Fixture) {
        Models::new().with::<Unindexed>().provisioned(30, 20).migration(db).await?.run().await?;
        let migration = plan_migration::<Indexed>(db).await?;
        assert!(
            migration.to_string().ends_with(", at 30 read and 20 write units\n"),
            "{migration}"
        );
        migration.run().await?;
        assert_eq!(list_differences::<Indexed>(db).await?, []);
    }

    async fn an_index_is_deleted_or_rebuilt_only_when_named(db: &Fixture) {
        db.create_table::<Indexed>().await?;
        let error =
            expect_error(ErrorKind::Schema, plan_migration::<Numbered>(db).await?.run()).await?;
        assert!(error.to_string().contains(r#"allow `rebuild_index("by_team")`"#), "{error}");
        plan_migration::<Unindexed>(db).await?.run().await?;
        plan_migration::<KeysOnly>(db).await?.run().await?;
        assert_eq!(list_differences::<Indexed>(db).await?, []);

        plan_migration::<Numbered>(db).await?.rebuild_index::<Numbered>("by_team").run().await?;
        assert_eq!(list_differences::<Numbered>(db).await?, []);

        let declared = plan_migration::<Numbered>(db).await?.delete_index::<Numbered>("by_team");
        expect_error(ErrorKind::Schema, declared.run()).await?;
        let unknown_index =
            plan_migration::<Numbered>(db).await?.rebuild_index::<Numbered>("by_teem");
        expect_error(ErrorKind::Schema, unknown_index.run()).await?;
        for _ in 0..2 {
            plan_migration::<Unindexed>(db)
                .await?
                .delete_index::<Unindexed>("by_team")
                .run()
                .await?;
            assert_eq!(list_differences::<Unindexed>(db).await?, []);
        }
    }

    async fn changes_that_dynamodb_does_not_support_are_reported(db: &Fixture) {
        db.create_table::<Full>().await?;
        for (migration, reason) in [
            (plan_migration::<Rekeyed>(db).await?, "cannot change a primary key"),
            (plan_migration::<Local>(db).await?.rebuild_index::<Local>("by_team"), "a local index"),
            (plan_migration::<Expiring>(db).await?, "expires items by `expires`, not by `until`"),
            (
                plan_migration::<Renumbered>(db).await?,
                "needs `team` as N, and the index `by_team` has",
            ),
        ] {
            assert!(matches!(&*migration.obstacles(), [it] if it.contains(reason)), "{migration}");
            expect_error(ErrorKind::Schema, migration.run()).await?;
        }
        assert_eq!(list_differences::<Full>(db).await?, []);
    }
);
