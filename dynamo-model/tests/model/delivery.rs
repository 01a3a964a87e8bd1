//! What a write does after an ambiguous attempt, with another writer in between.

use std::time::{Duration, SystemTime};

use dynamo_model::ErrorKind::*;
use dynamo_model::engine::Fault;
use dynamo_model::meter::{Meter, Operation};
use dynamo_model::prelude::*;
use dynamo_model::{Batch, BatchWrite, Result, RetryPolicy};
use jiff::Timestamp;

use crate::harness::{Fixture, expect_error};
use crate::interleave::run_interleaved;
use crate::models::*;

#[derive(Model, Clone, Debug, Default, PartialEq)]
struct Counter {
    #[model(hash_key)]
    id: u8,
    count: u32,
    #[model(version)]
    version: u64,
}

#[derive(Table)]
#[model(hash_key = "PK", kind = "Kind")]
struct Bank;

#[derive(Model, Clone, Debug, PartialEq)]
#[model(table = Bank, kind = "vault", hash_key = "v#{id}")]
struct Vault {
    id: u8,
    balance: u64,
}

async fn create_counter(db: &Db) -> Result<Counter> {
    db.clock().advance(Duration::ZERO);
    db.create_table::<Counter>().await?;
    Counter::default().create().return_new().run(db).await
}

async fn get_balance(db: &Db, id: &str) -> Result<Option<u64>> {
    Ok(Account::get(id).consistent().run(db).await?.map(|account| account.balance))
}

async fn add_to_balance(db: &Db, amount: u64) -> Result<()> {
    Account::update("a", |a| a.balance().add(amount)).return_nothing().run(db).await
}

engine_suite!(
    async fn a_retry_never_undoes_another_writer(db: &Fixture) {
        create_account(db).await?;
        for fault in [Fault::lost_reply(), Fault::server_error_after_write()] {
            db.set_fault(fault.clone().times(1));
            let delete = async |db: &Db| Account::delete("a").run(db).await;
            let create = async || build_account("a", 7).create().run(db).await;
            expect_error(OutcomeUnknown, run_interleaved(db, delete, 1, create)).await?;
            assert_eq!(get_balance(db, "a").await?, Some(7));

            db.set_fault(fault.clone().times(1));
            let put = async |db: &Db| build_account("a", 100).put().run(db).await;
            expect_error(
                OutcomeUnknown,
                run_interleaved(db, put, 1, async || add_to_balance(db, 50).await),
            )
            .await?;
            assert_eq!(get_balance(db, "a").await?, Some(150));

            db.set_fault(fault.times(1));
            let set = async |db: &Db| Account::update("a", |a| a.balance().set(1)).run(db).await;
            expect_error(
                OutcomeUnknown,
                run_interleaved(db, set, 1, async || add_to_balance(db, 50).await),
            )
            .await?;
            assert_eq!(get_balance(db, "a").await?, Some(51));
        }
    }

    async fn a_write_succeeds_if_the_stored_item_is_its_result(db: &Fixture) {
        create_account(db).await?;
        db.set_fault(Fault::lost_reply().times(1));
        build_account("a", 1).put().run(db).await?;
        db.set_fault(Fault::lost_reply().times(1));
        let set = Account::update("a", |a| a.balance().set(2)).when(|a| a.balance().gt(0));
        assert_eq!(set.run(db).await?, build_account("a", 2));
        db.set_fault(Fault::lost_reply().times(1));
        Account::delete("a").run(db).await?;
        assert_eq!(get_balance(db, "a").await?, None);

        // The key would also be absent if the put had been applied and the item then deleted.
        db.set_fault(Fault::server_error().times(1));
        expect_error(OutcomeUnknown, build_account("a", 3).put().run(db)).await?;
        assert_eq!(get_balance(db, "a").await?, None);
    }

    async fn a_write_that_expects_a_version_is_resent(db: &Fixture) {
        let counter = create_counter(db).await?;
        db.set_fault(Fault::server_error().times(1));
        let version = counter.put().run(db).await?;
        db.set_fault(Fault::server_error().times(1));
        let add = Counter::update(0, |c| c.count().add(1)).if_version(version);
        assert_eq!(add.run(db).await?, Counter { id: 0, count: 1, version: version + 1 });

        db.set_fault(Fault::server_error().times(1));
        let delete = || Counter::delete(0).if_version(version + 1);
        expect_error(ConditionFailed, delete().when(|c| c.count().eq(0)).run(db)).await?;
        db.set_fault(Fault::server_error().times(1));
        delete().run(db).await?;
        assert_eq!(db.scan_raw_items::<Counter>().await?, []);
    }

    async fn other_values_at_the_next_version_do_not_disprove_a_put(db: &Fixture) {
        let counter = create_counter(db).await?;
        let put = async |db: &Db| Counter { count: 1, ..counter }.put().run(db).await.map(drop);
        let edit_without_version = async || {
            let item = Counter { count: 2, version: counter.version + 1, id: 0 }.to_item()?;
            db.put_raw_item::<Counter>(item).await;
            Ok(())
        };
        db.set_fault(Fault::lost_reply().times(1));
        expect_error(OutcomeUnknown, run_interleaved(db, put, 1, edit_without_version)).await?;
    }

    async fn a_version_counted_from_one_does_not_make_a_resend_safe(db: &Fixture) {
        create_counter(db).await?;
        let store = async |count| {
            db.put_raw_item::<Counter>(Counter { id: 0, count, version: 1 }.to_item()?).await;
            Ok(())
        };
        store(0).await?;
        db.set_fault(Fault::lost_reply().times(1));
        let put = async |db: &Db| Counter { id: 0, count: 1, version: 1 }.put().run(db).await;
        expect_error(OutcomeUnknown, run_interleaved(db, put, 1, async || store(7).await)).await?;
        assert_eq!(Counter::get(0).run(db).await?.map(|counter| counter.count), Some(7));
    }

    async fn a_later_version_disproves_a_delete(db: &Fixture) {
        let counter = create_counter(db).await?;
        db.set_fault(Fault::server_error().times(1));
        let delete = async |db: &Db| Counter::delete(0).if_version(counter.version).run(db).await;
        let add = async || Counter::update(0, |c| c.count().add(1)).return_nothing().run(db).await;
        expect_error(VersionConflict, run_interleaved(db, delete, 1, add)).await?;
    }

    async fn an_equal_item_from_another_writer_leaves_the_outcome_unknown(db: &Fixture) {
        let counter = create_counter(db).await?;
        let increment =
            async |db: &Db| Counter { count: 1, ..counter }.put().run(db).await.map(drop);
        db.set_fault(Fault::server_error().times(1));
        expect_error(
            OutcomeUnknown,
            run_interleaved(db, increment, 1, async || increment(db).await),
        )
        .await?;
    }

    async fn a_version_that_restarts_does_not_make_a_resend_safe(db: &Fixture) {
        #[derive(Model, Debug, PartialEq)]
        struct Draft {
            #[model(hash_key)]
            id: u8,
            text: String,
            #[model(version(start = 1))]
            version: u32,
        }

        let draft = |text: &str, version| Draft { id: 0, text: text.into(), version };
        db.create_table::<Draft>().await?;
        draft("first", 0).create().run(db).await?;
        db.set_fault(Fault::lost_reply().times(1));
        let recreate = async || {
            Draft::delete(0).run(db).await?;
            draft("second", 0).create().run(db).await.map(drop)
        };
        let put = async |db: &Db| draft("edited", 1).put().run(db).await;
        expect_error(OutcomeUnknown, run_interleaved(db, put, 1, recreate)).await?;
        assert_eq!(Draft::get(0).run(db).await?, Some(draft("second", 1)));
    }

    async fn a_random_version_proves_who_created_an_item(db: &Fixture) {
        create_counter(db).await?;
        let create =
            async |db: &Db, id| Counter { id, ..Counter::default() }.create().run(db).await;
        let add = async || Counter::update(1, |c| c.count().add(1)).return_nothing().run(db).await;
        db.set_fault(Fault::lost_reply().times(1));
        let version = run_interleaved(db, async |db| create(db, 1).await, 1, add).await?;
        assert_eq!(
            Counter::get(1).run(db).await?,
            Some(Counter { id: 1, count: 1, version: version + 1 })
        );

        db.set_fault(Fault::server_error().times(1));
        let other = async || create(db, 2).await.map(drop);
        expect_error(OutcomeUnknown, run_interleaved(db, async |db| create(db, 2).await, 1, other))
            .await?;
    }

    async fn a_timestamp_with_nanoseconds_proves_who_wrote_an_item(db: &Fixture) {
        #[derive(Model, Debug, Default)]
        struct Page {
            #[model(hash_key)]
            id: u8,
            views: u32,
            #[model(updated)]
            updated: Timestamp,
        }

        db.create_table::<Page>().await?;
        Page::default().create().run(db).await?;
        let view = async |fault: Fault| {
            db.set_fault(fault.times(1));
            Page::update(0, |p| p.views().add(1)).run(db).await
        };
        expect_error(OutcomeUnknown, view(Fault::server_error())).await?;
        // A timestamp without nanoseconds identifies no writer, and some clocks produce only those.
        let stored = async || Page::get(0).run(db).await.map(Option::unwrap);
        let outcome =
            view(Fault::lost_reply()).await.map(|page| page.views).map_err(|it| it.kind());
        let has_nanoseconds = stored().await?.updated.as_nanosecond() % 1000 != 0;
        assert_eq!(outcome, if has_nanoseconds { Ok(1) } else { Err(OutcomeUnknown) });

        db.clock().set(SystemTime::UNIX_EPOCH + Duration::new(4_000_000_000, 123));
        expect_error(OutcomeUnknown, view(Fault::lost_reply())).await?;
        assert_eq!(stored().await?.views, 2);
    }

    async fn exactly_once_gives_a_definite_result_and_the_items_of_its_commit(db: &Fixture) {
        create_account(db).await?;
        let add = async |db: &Db| {
            Account::update("a", |a| a.balance().add(1)).exactly_once().run(db).await
        };
        for (fault, expected) in [(Fault::lost_reply(), 1), (Fault::server_error(), 22)] {
            db.set_fault(fault.operation("TransactWriteItems").times(1));
            let new = run_interleaved(db, add, 2, async || add_to_balance(db, 10).await).await?;
            assert_eq!(new.balance, expected);
        }
        assert_eq!(get_balance(db, "a").await?, Some(22));

        let db = &db.map_db(|db| db.with_retry(RetryPolicy::new().exactly_once()));
        db.set_fault(Fault::lost_reply().times(1));
        assert_eq!(Account::delete("a").return_old().run(db).await?, Some(build_account("a", 22)));
        db.set_fault(Fault::lost_reply().times(1));
        build_account("a", 1).create().run(db).await?;
        let error = expect_error(AlreadyExists, build_account("a", 2).create().run(db)).await?;
        assert_eq!((error.current()?, error.steps().len()), (Some(build_account("a", 1)), 0));
        let upsert = build_account("b", 5).upsert(|a| a.balance().add(1));
        assert_eq!(upsert.clone().return_old().run(db).await?, None);
        assert_eq!(upsert.run(db).await?, build_account("b", 6));
    }

    async fn at_least_once_resends_only_what_gives_the_same_values(db: &Fixture) {
        create_account(db).await?;
        let policy = &db.map_db(|db| db.with_retry(RetryPolicy::new().at_least_once()));
        db.set_fault(Fault::server_error().times(1));
        build_account("a", 1).put().at_least_once().run(db).await?;
        db.set_fault(Fault::server_error().times(1));
        Account::update("a", |a| a.balance().set(2)).run(policy).await?;
        db.set_fault(Fault::server_error().times(1));
        Account::put_all([build_account("a", 3)]).at_least_once().run(db).await?;
        db.set_fault(Fault::lost_reply().times(1));
        expect_error(OutcomeUnknown, add_to_balance(policy, 1)).await?;
        assert_eq!(get_balance(db, "a").await?, Some(4));
        db.set_fault(Fault::server_error().times(1));
        Account::delete("a").run(policy).await?;
        assert_eq!(get_balance(db, "a").await?, None);
    }

    async fn a_batch_resends_puts_of_absent_keys_and_reports_the_items_that_differ(db: &Fixture) {
        create_account(db).await?;
        build_account("gone", 0).put().run(db).await?;
        let puts = (0..60).map(|n| BatchWrite::put(&build_account(&n.to_string(), n)));
        let first =
            [BatchWrite::put(&build_account("a", 100)), BatchWrite::delete::<Account>("gone")];
        let batch =
            async |db: &Db| Batch::new(first.into_iter().chain(puts)).concurrency(1).run(db).await;
        let other = async || {
            build_account("gone", 7).create().run(db).await?;
            Account::delete("0").run(db).await?;
            add_to_balance(db, 50).await
        };
        db.set_fault(Fault::lost_reply().times(1));
        let error = expect_error(OutcomeUnknown, run_interleaved(db, batch, 1, other)).await?;

        let unfinished = error.unfinished().unwrap();
        assert_eq!(
            (unfinished.unknown(), unfinished.done(), unfinished.taken()),
            (&[0, 1][..], 60, 62)
        );
        assert_eq!(get_balance(db, "a").await?, Some(150));
        assert_eq!(get_balance(db, "gone").await?, Some(7));
        assert_eq!(Account::scan().count(db).await?, 62);
    }

    async fn a_later_write_of_a_batch_replaces_an_unknown_one(db: &Fixture) {
        create_account(db).await?;
        db.set_fault(Fault::server_error().times(1));
        // A stream that is pending between its writes gives each a window of its own.
        let writes = futures_util::StreamExt::then(futures_util::stream::iter([1, 2]), async |n| {
            tokio::task::yield_now().await;
            build_account("a", n)
        });
        Account::put_stream(writes).run(db).await?;
        assert_eq!(get_balance(db, "a").await?, Some(2));
    }

    async fn a_batch_in_a_shared_table_has_the_same_modes(db: &Fixture) {
        db.clock().advance(Duration::ZERO);
        db.create_table::<Bank>().await?;
        let put = |balance| Vault::put_all([Vault { id: 1, balance }]);
        db.set_fault(Fault::server_error().times(1));
        put(1).run(db).await?;
        db.set_fault(Fault::server_error().times(1));
        let error = expect_error(OutcomeUnknown, put(2).run(db)).await?;
        assert_eq!(error.unfinished().unwrap().unknown(), [0]);
        db.set_fault(Fault::server_error().times(1));
        put(3).exactly_once().run(db).await?;
        assert_eq!(Vault::get(1).run(db).await?, Some(Vault { id: 1, balance: 3 }));
    }

    async fn a_write_without_faults_sends_one_request(db: &Fixture) {
        let mut counter = create_counter(db).await?;
        let meter = Meter::new();
        let db = &db.map_db(|db| db.with_meter(&meter));
        counter.version = counter.put().run(db).await?;
        Counter::delete(0).if_version(counter.version).run(db).await?;
        Counter::default().put().run(db).await?;
        Counter::update(0, |c| c.count().add(1)).exactly_once().return_nothing().run(db).await?;
        let operations = Vec::from_iter(meter.take().calls().iter().map(|call| call.operation));
        use Operation::*;
        assert_eq!(operations, [UpdateItem, DeleteItem, PutItem, TransactWriteItems]);
    }
);
