//! Table operations, backfills and the meter under faults injected into the engine.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use dynamo_model::engine::{Engine, Fault, Lag};
use dynamo_model::meter::{Meter, Operation};
use dynamo_model::prelude::*;
use dynamo_model::protocol::api;
use dynamo_model::tables::{DifferenceKind, Models};
use dynamo_model::{ErrorKind, item};
use serde_json::json;

use crate::backfill;
use crate::harness::{Fixture, expect_error};
use crate::migrations::{Full, KeysOnly, Unindexed};
use crate::mock_client::{build_error_response, build_mock_db, deny_operation};
use crate::tables::{Member, build_member};

const HOUR: Duration = Duration::from_secs(60 * 60);
const TABLE_CHANGE_OPERATIONS: [&str; 4] =
    ["CreateTable", "UpdateTable", "UpdateTimeToLive", "DeleteTable"];

/// Stops the clock of the fixture's engine, and returns the engine.
fn stop_engine_clock(db: &Fixture) -> &Engine {
    let engine = db.get_engine();
    engine.clock().advance(Duration::ZERO);
    engine
}

fn restrict_to_table_changes(fault: Fault) -> Fault {
    TABLE_CHANGE_OPERATIONS.into_iter().fold(fault, Fault::operation)
}

/// A `Db` on which the table of `Unindexed` backfills a vector index for a minute, and rejects
/// changes meanwhile. If it `starts_late`, the index appears just before the first change.
fn mock_vector_index(db: &Fixture, status: &'static str, starts_late: bool) -> Db {
    let (engine, table_name) = (db.get_engine().clone(), db.table_name::<Unindexed>());
    let end = engine.clock().now() + Duration::from_secs(60);
    let has_started = AtomicBool::new(!starts_late);
    build_mock_db(db, move |operation| match operation {
        _ if engine.clock().now() >= end => None,
        "UpdateTable" | "DeleteTable" => {
            assert!(!has_started.swap(true, Ordering::Relaxed), "{operation} did not wait");
            Some(build_error_response("ResourceInUseException"))
        }
        "DescribeTable" if has_started.load(Ordering::Relaxed) => {
            let mut body =
                json!(engine.call(&api::DescribeTable { table_name: table_name.clone() }).unwrap());
            body["Table"]["VectorIndexes"] = json!([{
                "IndexName": "similar", "IndexStatus": status, "Backfilling": true, "Dimensions": 3,
            }]);
            Some((200, body))
        }
        _ => None,
    })
}

engine_suite!(
    async fn tables_are_created_migrated_and_deleted_under_random_faults(db: &Fixture) {
        let engine = stop_engine_clock(db);
        let models = Models::new().with::<Full>();
        for seed in 0..12 {
            engine.calm();
            engine.set_random_seed(seed);
            engine.delay_activation(Duration::from_secs(20));
            for fault in [Fault::throttle(), Fault::server_error(), Fault::lost_reply()] {
                let fault =
                    restrict_to_table_changes(fault).operation("DescribeTable").chance(0.15);
                engine.inject(fault.operation("DescribeTimeToLive")).unwrap();
            }
            db.create_table::<KeysOnly>().await?;
            models.migration(db).await?.rebuild_index::<Full>("by_team").run().await?;
            assert_eq!(models.compare(db).await?, [], "seed {seed}");
            db.delete_table::<Full>().await?;
            assert_eq!(models.migration(db).await?.steps().len(), 2, "seed {seed}");
        }
        assert!(engine.faults_struck() > 50);
    }

    async fn a_change_succeeds_when_every_response_is_lost(db: &Fixture) {
        let engine = stop_engine_clock(db);
        engine.inject(restrict_to_table_changes(Fault::lost_reply())).unwrap();
        let models = Models::new().with::<Full>();
        db.create_table::<Unindexed>().await?;
        models.migration(db).await?.run().await?;
        models.verify(db).await?;
        expect_error(ErrorKind::TableInUse, db.create_table::<Full>()).await?;
        db.delete_table::<Full>().await?;
        expect_error(ErrorKind::TableNotFound, db.delete_table::<Full>()).await?;
    }

    async fn a_change_that_is_never_applied_has_an_unknown_outcome(db: &Fixture) {
        let engine = stop_engine_clock(db);
        db.create_table::<Unindexed>().await?;
        engine.inject(restrict_to_table_changes(Fault::server_error())).unwrap();
        let migration = Models::new().with::<Full>().migration(db).await?;
        expect_error(ErrorKind::OutcomeUnknown, migration.run()).await?;
        expect_error(ErrorKind::OutcomeUnknown, db.create_table::<Member>()).await?;
        expect_error(ErrorKind::OutcomeUnknown, db.delete_table::<Unindexed>()).await?;
    }

    async fn indexes_are_added_one_at_a_time_and_a_new_migration_resumes(db: &Fixture) {
        let engine = stop_engine_clock(db);
        db.create_table::<Unindexed>().await?;
        engine.delay_activation(Duration::from_secs(30 * 60));
        let (models, meter) = (Models::new().with::<Full>(), Meter::new());
        let migration = models.migration(&Db::clone(db).with_meter(&meter)).await?;
        expect_error(ErrorKind::TableInUse, migration.wait_at_most(Duration::from_secs(60)).run())
            .await?;
        meter.take().assert_calls(Operation::UpdateTable, 2); // the stream, and one index

        let error = expect_error(ErrorKind::Schema, models.verify(db)).await?;
        assert!(error.to_string().contains("`by_team` of `Users` is CREATING"), "{error}");
        let migration = models.migration(db).await?;
        assert!(migration.to_string().starts_with("1. wait for the change"), "{migration}");
        migration.run().await?;
        models.verify(db).await?;
    }

    async fn an_interrupted_creation_is_finished(db: &Fixture) {
        let engine = stop_engine_clock(db);
        engine.delay_activation(Duration::from_secs(20));
        let models = Models::new().with::<Member>();
        for uses_migration in [false, true] {
            // What a creation leaves if it is cancelled while the table is `CREATING`.
            let migration = models.migration(db).await?;
            engine.call(&db.create_table::<Member>().request()).unwrap();
            match uses_migration {
                true => migration.run().await?,
                false => db.create_table::<Member>().if_absent().await?,
            }
            assert_eq!(models.compare(db).await?, [], "uses_migration = {uses_migration}");
            db.delete_table::<Member>().await?;
        }

        // The same for the `.unique` table, which is created second.
        engine.inject(Fault::throttle().operation("UpdateTimeToLive").after(1)).unwrap();
        expect_error(ErrorKind::Throttled, db.create_table::<Member>()).await?;
        engine.clear_faults();
        Member { expires: Some(db.clock().now() + HOUR), ..build_member(1) }
            .create()
            .run(db)
            .await?;
        db.create_table::<Member>().if_absent().await?;
        assert_eq!(models.compare(db).await?, []);
    }

    async fn without_scan_permission_only_a_new_table_is_finished(db: &Fixture) {
        let (engine, denied) = (stop_engine_clock(db), deny_operation(db, "Scan"));
        engine.call(&db.create_table::<Member>().request()).unwrap();
        let error =
            expect_error(ErrorKind::Schema, denied.create_table::<Member>().if_absent()).await?;
        assert!(error.to_string().contains("`dynamodb:Scan` is denied"), "{error}");
        db.delete_table::<Member>().await?;

        engine.delay_activation(Duration::from_secs(20));
        engine.call(&db.create_table::<Member>().request()).unwrap();
        denied.create_table::<Member>().if_absent().await?;
        assert_eq!(Models::new().with::<Member>().compare(db).await?, []);
    }

    async fn time_to_live_is_not_enabled_over_items_that_it_could_delete(db: &Fixture) {
        let (engine, models) = (stop_engine_clock(db), Models::new().with::<Member>());
        for (item_count, attribute, obstacle) in [
            (1000, "other", None),
            (1001, "other", Some("only the first 1001 were examined")),
            (1, "expires", Some("an item has the attribute `expires`")),
        ] {
            engine.call(&db.create_table::<Member>().request()).unwrap();
            for id in 0..item_count {
                db.put_raw_item::<Member>(item! { "id" => id, attribute => 1_700_000_000 }).await;
            }
            let creation = db.create_table::<Member>().if_absent();
            if let Some(obstacle) = obstacle {
                let error = expect_error(ErrorKind::Schema, creation).await?;
                assert!(error.to_string().contains(obstacle), "{error}");
                assert_eq!(models.compare(db).await?[0].kind(), DifferenceKind::MissingTtl);
                models.migration(db).await?.run().await?;
            } else {
                creation.await?;
            }
            assert_eq!(models.compare(db).await?, []);
            db.delete_table::<Member>().await?;
        }
    }

    async fn a_deletion_waits_for_a_global_index(db: &Fixture) {
        let engine = stop_engine_clock(db);
        db.create_table::<Unindexed>().await?;
        engine.delay_activation(Duration::from_secs(300));
        let start = db.clock().now();
        let migration = Models::new().with::<KeysOnly>().migration(db).await?;
        expect_error(ErrorKind::TableInUse, migration.wait_at_most(Duration::ZERO).run()).await?;
        db.delete_table::<Unindexed>().await?;
        assert!(db.clock().now() >= start + Duration::from_secs(300));
    }

    async fn a_migration_and_a_deletion_wait_for_a_vector_index(db: &Fixture) {
        stop_engine_clock(db);
        for status in ["CREATING", "ACTIVE"] {
            for starts_late in [false, true] {
                db.create_table::<Unindexed>().await?;
                let models = Models::new().with::<KeysOnly>();
                let building = mock_vector_index(db, status, starts_late);
                models.migration(&building).await?.run().await?;
                assert_eq!(models.compare(db).await?, []);
                mock_vector_index(db, status, starts_late).delete_table::<Unindexed>().await?;
            }
        }
    }

    async fn a_backfill_misses_nothing_under_chaos(db: &Fixture) {
        let engine = stop_engine_clock(db);
        for seed in 0..5 {
            backfill::load_tickets(db, 0).await?;
            engine.lag_reads(Lag::UntilSettled);
            backfill::load_tickets(db, 40).await?;
            engine.chaos(seed);
            let progress = backfill::list_models().backfill(db).run().await?;
            engine.calm();
            assert_eq!((progress.scanned, progress.updated), (40, 40), "seed {seed}");
            assert_eq!(
                backfill::query_open_ids(db, "a").await?,
                Vec::from_iter(0..40),
                "seed {seed}"
            );
        }
        assert!(engine.faults_struck() > 0);
    }

    async fn a_backfill_resumes_after_a_failed_page(db: &Fixture) {
        let engine = stop_engine_clock(db);
        backfill::load_tickets(db, 10).await?;
        engine.inject(Fault::throttle().operation("UpdateItem").after(6)).unwrap();
        let mut run = backfill::list_models().backfill(db).page_size(4);
        let error = loop {
            if let Err(error) = run.next_page().await.map(Option::unwrap) {
                break error;
            }
        };
        assert_eq!(error.kind(), ErrorKind::Throttled);
        engine.clear_faults();
        let progress = run.run().await?;
        assert_eq!((progress.scanned, progress.updated), (10, 10));
    }

    async fn the_meter_records_each_attempt(db: &Fixture) {
        let engine = stop_engine_clock(db);
        db.create_table::<Unindexed>().await?;
        engine.inject(Fault::throttle().times(2)).unwrap();
        let meter = Meter::new();
        Unindexed::query("acme").all(&Db::clone(db).with_meter(&meter)).await?;
        let usage = meter.take();
        assert!(usage.calls().iter().map(|call| call.failure.is_some()).eq([true, true, false]));
        usage.assert_read_units(0.5..=0.5);
    }
);
