//! Transactional reads and writes: atomicity, cancellation reasons and idempotency tokens.

use dynamo_model::ErrorKind::*;
use dynamo_model::Result;
use dynamo_model::prelude::*;
use futures_util::future::try_join_all;

use crate::harness::{Fixture, expect_error};
use crate::models::*;

async fn load_accounts(db: &Db, accounts: &[Account]) -> Result<()> {
    db.create_table::<Account>().await?;
    Account::put_all(accounts).run(db).await
}

fn build_transfer(from: &str, to: &str, amount: u64) -> Transaction {
    Transaction::new()
        .with(Account::update(from, |a| a.balance().subtract(amount)))
        .with(Account::update(to, |a| a.balance().add(amount)))
}

suite!(
    async fn every_kind_of_write_can_be_a_step(db: &Fixture) {
        load_accounts(db, &[build_account("a", 1), build_account("b", 2), build_account("c", 3)])
            .await?;
        load_movies(db, &[build_movie(1, "old")]).await?;
        Transaction::new()
            .with(build_movie(1, "new").create())
            .with(Movie::delete((1, "old")))
            .with(build_account("a", 10).put())
            .with(Account::update("b", |a| a.balance().add(1)))
            .with(Account::check("c").when(|a| a.balance().eq(3)))
            .with(build_account("d", 4).upsert(|a| a.balance().add(4)))
            .with(Account::check("e").absent())
            .run(db)
            .await?;
        let accounts = Vec::from_iter(["a", "b", "d", "e", "a"].map(Account::get));
        let (accounts, old, new) =
            Transaction::read((accounts, Movie::get((1, "old")), Movie::get((1, "new"))), db)
                .await?;
        let balances =
            Vec::from_iter(accounts.iter().map(|account| Some(account.as_ref()?.balance)));
        assert_eq!(balances, [Some(10), Some(3), Some(4), None, Some(10)]);
        assert_eq!((old, new), (None, Some(build_movie(1, "new"))));
        Transaction::new().run(db).await?;
    }

    async fn a_cancellation_names_each_step_its_reason_and_its_item(db: &Fixture) {
        load_accounts(db, &[build_account("a", 5), build_account("b", 0)]).await?;
        load_movies(db, &[]).await?;
        let transaction = Transaction::new()
            .with(build_movie(1, "a").put())
            .with(Account::update("a", |a| a.balance().subtract(6)))
            .with(build_account("b", 9).create())
            .with(Account::check("c"));
        let error = expect_error(OutOfRange, transaction.run(db)).await?;
        assert_eq!(
            error.to_string(),
            "the transaction was cancelled at the step with index 1: `Account`: `balance` would go outside the range of its type, 0 to 18446744073709551615"
        );
        let steps = error
            .steps()
            .iter()
            .map(|(index, step)| (*index, step.kind(), step.current().unwrap()));
        let expected = [
            (1, OutOfRange, Some(build_account("a", 5))),
            (2, AlreadyExists, Some(build_account("b", 0))),
            (3, NotFound, None),
        ];
        assert_eq!(Vec::from_iter(steps), expected);
        assert_eq!(db.scan_raw_items::<Movie>().await?, []);
    }

    async fn a_token_makes_a_transaction_idempotent(db: &Fixture) {
        load_accounts(db, &[build_account("a", 10), build_account("b", 0)]).await?;
        let token = format!("{:x}", fastrand::u64(..));
        build_transfer("a", "b", 3).token(&token).run(db).await?;
        build_transfer("a", "b", 3).token(&token).run(db).await?;
        expect_error(TokenReused, build_transfer("a", "b", 4).token(&token).run(db)).await?;
        assert_eq!(Account::get("b").run(db).await?, Some(build_account("b", 3)));

        let upsert = Transaction::new().with(build_account("c", 1).upsert(|a| a.balance().add(1)));
        upsert.clone().token(format!("{token}c")).run(db).await?;
        expect_error(TokenReused, upsert.token(format!("{token}c")).run(db)).await?;
        assert_eq!(Account::get("c").run(db).await?, Some(build_account("c", 1)));
    }

    async fn a_delete_can_require_its_item_to_exist(db: &Fixture) {
        load_accounts(db, &[build_account("a", 1), build_account("b", 2)]).await?;
        let delete_existing = |id: &str| Account::delete(id).must_exist();
        delete_existing("a").run(db).await?;
        expect_error(NotFound, delete_existing("a").run(db)).await?;
        expect_error(
            NotFound,
            Transaction::new().with(delete_existing("b")).with(delete_existing("a")).run(db),
        )
        .await?;
        assert_eq!(Account::scan().all(db).await?, [build_account("b", 2)]);
    }

    async fn concurrent_transfers_preserve_the_total_balance(db: &Fixture) {
        let ids = ["a", "b", "c"];
        load_accounts(db, &ids.map(|id| build_account(id, 100))).await?;
        let transfers = (0..12).map(|n| async move {
            build_transfer(ids[n % 3], ids[(n + 1) % 3], n as u64).run(db).await?;
            Transaction::read(Vec::from_iter(ids.map(Account::get)), db).await
        });
        for accounts in try_join_all(transfers).await? {
            assert_eq!(accounts.iter().flatten().map(|account| account.balance).sum::<u64>(), 300);
        }
        assert_eq!(Account::get("a").run(db).await?, Some(build_account("a", 108)));
    }

    async fn an_invalid_transaction_is_rejected(db: &Fixture) {
        load_accounts(db, &[build_account("a", 10)]).await?;
        expect_error(InvalidRequest, build_transfer("a", "a", 1).run(db)).await?;
        let oversized: Transaction =
            (0..101).map(|n| build_account(&n.to_string(), 0).put()).collect();
        expect_error(InvalidRequest, oversized.run(db)).await?;
        let error = expect_error(InvalidKey, build_transfer("a", "", 1).run(db)).await?;
        assert_eq!(error.steps()[0].0, 1);
        assert_eq!(Account::scan().all(db).await?, [build_account("a", 10)]);
    }
);
