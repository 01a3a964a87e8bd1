//! Retries and backoff under faults injected into the engine.

use std::time::Duration;

use dynamo_model::ErrorKind::*;
use dynamo_model::engine::{Fault, Lag};
use dynamo_model::prelude::*;
use dynamo_model::{Result, RetryPolicy};

use crate::harness::{Fixture, expect_error};
use crate::models::*;

async fn clear_faults_and_get_balance(db: &Fixture) -> Result<Option<u64>> {
    db.get_engine().clear_faults();
    Ok(Account::get("a").run(db).await?.map(|account| account.balance))
}

fn build_deposit() -> dynamo_model::Update<Account> {
    Account::update("a", |a| a.balance().add(1))
}

engine_suite!(
    async fn throttling_is_retried_with_backoff_and_then_reported(db: &Fixture) {
        create_account(db).await?;
        let (start, ms) = (db.clock().now(), Duration::from_millis);
        let db =
            &db.map_db(|db| db.with_retry(RetryPolicy::new().attempts(4).waits(ms(10), ms(30))));
        db.set_fault(Fault::throttle().times(3));
        build_deposit().run(db).await?;
        assert_eq!(db.clock().now(), start + ms(10 + 20 + 30));

        db.set_fault(Fault::throttle().times(4));
        expect_error(Throttled, build_deposit().run(db)).await?;
        assert_eq!(clear_faults_and_get_balance(db).await?, Some(1));
    }

    async fn a_non_idempotent_write_is_not_retried(db: &Fixture) {
        create_account(db).await?;
        for fault in [Fault::lost_reply(), Fault::server_error_after_write()] {
            let inject_once = || db.set_fault(fault.clone().times(1));
            inject_once();
            expect_error(OutcomeUnknown, Account::delete("a").return_old().run(db)).await?;
            inject_once();
            expect_error(OutcomeUnknown, build_account("a", 5).create().run(db)).await?;
            inject_once();
            expect_error(
                OutcomeUnknown,
                build_account("a", 6).put().when(|a| a.balance().eq(5)).run(db),
            )
            .await?;
            inject_once();
            expect_error(OutcomeUnknown, build_deposit().run(db)).await?;
            assert_eq!(clear_faults_and_get_balance(db).await?, Some(7));
        }
    }

    async fn an_idempotent_write_is_retried(db: &Fixture) {
        create_account(db).await?;
        let db = &db.map_db(|db| db.with_retry(RetryPolicy::new().at_least_once()));
        let inject_twice = || db.set_fault(Fault::lost_reply().times(2));
        inject_twice();
        Account::delete("a").run(db).await?;
        inject_twice();
        build_account("a", 1).put().run(db).await?;
        inject_twice();
        Account::update("a", |a| a.balance().set(2)).run(db).await?;
        inject_twice();
        Transaction::new().with(build_deposit().when(|a| a.balance().eq(2))).run(db).await?;
        assert_eq!(clear_faults_and_get_balance(db).await?, Some(3));

        db.set_fault(Fault::lost_reply().operation("TransactWriteItems"));
        expect_error(OutcomeUnknown, Transaction::new().with(build_deposit()).run(db)).await?;
        assert_eq!(clear_faults_and_get_balance(db).await?, Some(4));
    }

    async fn conflicts_are_retried_and_then_reported(db: &Fixture) {
        create_account(db).await?;
        let inject_three_times = || db.set_fault(Fault::transaction_conflict().times(3));
        inject_three_times();
        Transaction::new().with(build_deposit()).run(db).await?;
        inject_three_times();
        build_deposit().run(db).await?;
        inject_three_times();
        assert_eq!(Transaction::read(Account::get("a"), db).await?, Some(build_account("a", 2)));

        db.set_fault(Fault::transaction_conflict());
        let error =
            expect_error(Contention, Transaction::new().with(build_deposit()).run(db)).await?;
        assert_eq!(error.steps()[0].0, 0);
    }

    async fn a_batch_retries_its_unprocessed_items(db: &Fixture) {
        #[derive(Model, Clone, Debug, PartialEq)]
        struct Blob {
            #[model(hash_key)]
            bytes: Vec<u8>,
        }

        create_account(db).await?;
        db.create_table::<Blob>().await?;
        db.set_fault(Fault::unprocessed_items());
        db.get_engine().inject(Fault::shuffled_items()).unwrap();
        let blobs = Vec::from_iter((0..120).map(|n| Blob { bytes: vec![0, 255, n] }));
        Blob::put_all(&blobs).run(db).await?;
        let found = Blob::get_all(blobs.iter().map(Blob::key)).run(db).await?;
        assert_eq!(found, Vec::from_iter(blobs.into_iter().map(Some)));
    }

    async fn a_batch_that_exhausts_its_retries_reports_exactly_its_unprocessed_items(db: &Fixture) {
        create_account(db).await?;
        db.set_fault(Fault::throttle().after(2));
        db.get_engine().inject(Fault::unprocessed_items()).unwrap();
        let accounts = Vec::from_iter((0..90).map(|n| build_account(&n.to_string(), n)));
        let error = expect_error(Throttled, Account::put_all(&accounts).run(db)).await?;
        let unfinished = error.unfinished().unwrap();

        db.get_engine().clear_faults();
        let stored = Account::get_all(accounts.iter().map(Account::key)).run(db).await?;
        assert!((1..50).contains(&unfinished.done()), "{unfinished:?}");
        assert!((0..90).all(|index| unfinished.is_done(index) == stored[index].is_some()));
        assert_eq!(unfinished.writes().len(), 90 - unfinished.done());
    }

    async fn creating_a_table_waits_until_it_is_active(db: &Fixture) {
        create_account(db).await?;
        let start = db.clock().now();
        db.get_engine().delay_activation(Duration::from_secs(20));
        db.create_table::<Movie>().await?;
        assert!(db.clock().now() >= start + Duration::from_secs(20));
        build_movie(1, "a").put().run(db).await?;
    }

    async fn only_a_strongly_consistent_read_is_unaffected_by_replication_lag(db: &Fixture) {
        create_account(db).await?;
        db.get_engine().lag_reads(Lag::UntilSettled);
        let [old, new] = [Some(build_account("a", 0)), Some(build_deposit().run(db).await?)];
        assert_eq!(Account::get("a").run(db).await?, old);
        assert_eq!(Account::get("a").consistent().run(db).await?, new);
        assert_eq!(Account::query("a").consistent().first(db).await?, new);
        assert_eq!(Account::scan().consistent().first(db).await?, new);
        assert_eq!(Account::get_all(["a"]).consistent().run(db).await?, [new]);
    }
);
