//! `Meter`: recorded calls, capacity units, assertions and cost estimates. Also `Db::fork`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, UNIX_EPOCH};

use dynamo_model::meter::{Load, Meter, Operation, Prices, Units, Usage};
use dynamo_model::prelude::*;
use dynamo_model::{ErrorKind, Result};

use crate::harness::{Fixture, expect_error};

#[derive(Model, Clone, Debug, PartialEq)]
#[model(global_index(by_author, hash_key = author))]
#[model(local_index(by_size, range_key = size, keys_only))]
struct Doc {
    #[model(hash_key)]
    folder: String,
    #[model(range_key)]
    id: u8,
    author: String,
    size: u8,
    text: String,
}

/// Builds a document of just under 2 KB.
fn build_doc(id: u8) -> Doc {
    Doc { folder: "secret".into(), id, author: "secret".into(), size: id, text: "x".repeat(1980) }
}

/// Stores ten documents, then returns a metered `Db` and its empty meter.
async fn load_metered_docs(db: &Db) -> Result<(Db, Meter)> {
    db.create_table::<Doc>().await?;
    Doc::put_all((0..10).map(build_doc)).run(db).await?;
    let meter = Meter::new();
    Ok((db.clone().with_meter(&meter), meter))
}

fn build_units(read: f64, write: f64) -> Units {
    Units { read, write }
}

fn catch_panic_message(usage: &Usage, assertion: impl Fn(&Usage) -> &Usage) -> String {
    let panic = catch_unwind(AssertUnwindSafe(|| _ = assertion(usage))).unwrap_err();
    *panic.downcast().unwrap()
}

fault_free_suite!(
    async fn reads_count_items_scanned_against_returned(db: &Fixture) {
        let (db, meter) = load_metered_docs(db).await?;
        let take_call = || {
            let usage = meter.take();
            let [call] = usage.calls() else { panic!("{usage}") };
            (call.operation, usage.scanned(), usage.returned(), usage.units())
        };
        Doc::scan().filter(|d| d.size().lt(3)).all(&db).await?;
        assert_eq!(take_call(), (Operation::Scan, 10, 3, build_units(2.5, 0.0)));
        Doc::query("secret").range(|id| id.lt(3)).consistent().count(&db).await?;
        assert_eq!(take_call(), (Operation::Query, 3, 3, build_units(2.0, 0.0)));
        Doc::get(("secret", 99)).run(&db).await?;
        assert_eq!(take_call(), (Operation::GetItem, 1, 0, build_units(0.5, 0.0)));
        Doc::get_all([("secret", 1), ("secret", 2)]).run(&db).await?;
        assert_eq!(take_call(), (Operation::BatchGetItem, 2, 2, build_units(1.0, 0.0)));
    }

    async fn units_are_split_between_the_table_and_its_indexes(db: &Fixture) {
        let (db, meter) = load_metered_docs(db).await?;
        let table = db.table_name::<Doc>();
        let take_units = || {
            let usage = meter.take();
            let index = |name| usage.index_units(&table, name);
            [usage.table_units(&table), index("by_author"), index("by_size")]
        };
        let (none, to_write_units) =
            (Units::default(), |all: [f64; 3]| all.map(|it| build_units(0.0, it)));
        Doc::by_author().query("secret").all(&db).await?;
        assert_eq!(take_units(), [none, build_units(2.5, 0.0), none]);
        build_doc(10).put().run(&db).await?;
        assert_eq!(take_units(), to_write_units([2.0, 2.0, 1.0]));
        Doc::put_all([build_doc(11), build_doc(12)]).run(&db).await?;
        assert_eq!(take_units(), to_write_units([4.0, 4.0, 2.0]));
        Transaction::new().with(build_doc(13).create()).run(&db).await?;
        assert_eq!(take_units(), to_write_units([4.0, 2.0, 1.0]));
    }

    async fn a_failed_condition_is_charged(db: &Fixture) {
        let (db, meter) = load_metered_docs(db).await?;
        expect_error(ErrorKind::AlreadyExists, build_doc(1).create().run(&db)).await?;
        let usage = meter.take();
        assert_eq!(usage.calls()[0].failure.as_deref(), Some("ConditionalCheckFailedException"));
        assert_eq!(usage.units(), build_units(0.0, 2.0));
        expect_error(
            ErrorKind::AlreadyExists,
            Transaction::new().with(build_doc(1).create()).run(&db),
        )
        .await?;
        assert_eq!(meter.take().units(), build_units(0.0, 4.0));
    }

    async fn statements_are_reads_or_writes_and_no_value_is_recorded(db: &Fixture) {
        let (db, meter) = load_metered_docs(db).await?;
        let (table, key) = (db.table_name::<Doc>(), "folder = 'secret' AND id = 1");
        db.statement(format!(r#"SELECT * FROM "{table}" WHERE {key}"#)).run().await?;
        db.statement(format!(r#"DELETE FROM "{table}" WHERE {key}"#)).raw().run().await?;
        expect_error(ErrorKind::AlreadyExists, build_doc(2).create().run(&db)).await?;
        let usage = meter.take();
        assert_eq!(usage.table_units(&table), build_units(0.5, 4.0));
        assert!(!format!("{usage} {usage:?}").contains("secret"));
    }

    async fn a_failed_assertion_prints_the_calls(db: &Fixture) {
        let (db, meter) = load_metered_docs(db).await?;
        Doc::by_author().query("secret").all(&db).await?;
        Doc::scan().filter(|d| d.size().eq(1)).all(&db).await?;
        let usage = meter.usage();
        usage.assert_calls(Operation::Query, 1).assert_no(Operation::GetItem);
        usage.assert_total_calls(2..=2).assert_scanned(..=20);
        usage.assert_read_units(..=5.0).assert_write_units(..=0.0);

        let panic = catch_panic_message(&usage, |usage| usage.assert_no(Operation::Scan));
        assert_eq!(
            panic.replace(&db.table_name::<Doc>(), "Doc"),
            "Scan calls: expected 0, found 1\n  \
               1. Query Doc/by_author: 10 scanned, 10 returned, 2.5 read units\n  \
               2. Scan Doc: 10 scanned, 1 returned, 2.5 read units\n\
             calls: 2, items scanned: 20, returned: 11\n\
             Doc: 2.5 read units\n\
             Doc/by_author: 2.5 read units\n"
        );
        for (panic, start) in [
            (
                catch_panic_message(&usage, |it| it.assert_read_units(..=2.0)),
                "read units: expected ..=2.0, found 5",
            ),
            (
                catch_panic_message(&usage, |it| it.assert_write_units(1.0..)),
                "write units: expected 1.0.., found 0",
            ),
            (
                catch_panic_message(&usage, |it| it.assert_scanned(..20)),
                "items scanned: expected ..20, found 20",
            ),
            (
                catch_panic_message(&usage, |it| it.assert_total_calls(..2)),
                "calls: expected ..2, found 2",
            ),
        ] {
            assert!(panic.starts_with(start), "{panic}");
        }
    }

    async fn nested_meters_record_only_their_own_db(db: &Fixture) {
        let (outer_db, outer) = load_metered_docs(db).await?;
        let inner = Meter::new();
        let inner_db = outer_db.clone().with_meter(&inner).with_meter(&inner);
        for db in [db, &outer_db, &inner_db] {
            Doc::get(("secret", 1)).run(db).await?;
        }
        outer.take().assert_calls(Operation::GetItem, 2);
        inner.take().assert_calls(Operation::GetItem, 1);
    }

    async fn a_workload_is_priced_on_demand_and_provisioned(db: &Fixture) {
        let (db, meter) = load_metered_docs(db).await?;
        Doc::query("secret").all(&db).await?;
        build_doc(10).put().run(&db).await?;
        let usage = meter.take();

        // 2.5 reads and 3 writes on the table and its local index, and 2 writes on the global one.
        let cost = usage.cost(Load::per_second(2).peak(10), &Prices::US_EAST_1)?;
        assert!(cost.capacity.values().eq(&[build_units(25.0, 30.0), build_units(1.0, 20.0)]));
        assert_eq!(
            cost.to_string().replace(&db.table_name::<Doc>(), "Doc"),
            "runs a second: 2 on average, 10 at the peak\n\
             on-demand:     $18.07 a month, $3.44 a million runs\n\
             provisioned:   $26.19 a month\n               \
                            Doc: 25 read and 30 write units\n               \
                            Doc/by_author: 1 read and 20 write units\n\
             break-even:    2.90 runs a second, 29% of the peak; on-demand is cheaper below that\n\
             prices:        us-east-1, Standard, 2026-11-11\n"
        );
        let break_even_load = Load::per_second(cost.break_even.unwrap()).peak(10);
        assert!(
            (usage.cost(break_even_load, &Prices::US_EAST_1)?.on_demand - cost.provisioned).abs()
                < 1e-9
        );

        let higher_prices = Prices { million_reads: 1.0, million_writes: 2.0, ..Prices::US_EAST_1 };
        assert!(
            (usage.cost(break_even_load, &higher_prices)?.per_million_runs - 12.5).abs() < 1e-9
        );
        for load in [Load::per_second(0), Load::per_second(f64::NAN), Load::per_second(2).peak(1)] {
            assert_eq!(
                usage.cost(load, &higher_prices).unwrap_err().kind(),
                ErrorKind::InvalidRequest
            );
        }
    }

    async fn a_fork_is_isolated_and_needs_an_engine(db: &Fixture) {
        let (db, meter) =
            load_metered_docs(&Db::clone(db).with_table_name::<Doc>(db.table_name::<Doc>() + "2"))
                .await?;
        if db.engine().is_none() {
            assert_eq!(db.fork().unwrap_err().kind(), ErrorKind::InvalidRequest);
            return Ok(());
        }
        let now = UNIX_EPOCH + Duration::from_secs(2_000_000_000);
        db.clock().set(now);
        let fork = db.fork()?;
        assert_eq!(fork.clock().now(), now);
        fork.clock().advance(Duration::from_secs(60));
        Doc::delete(("secret", 1)).run(&fork).await?;
        meter.take().assert_total_calls(..=0);
        assert_eq!(
            (db.clock().now(), fork.engine().unwrap().clock().now()),
            (now, fork.clock().now())
        );

        build_doc(10).put().run(&db).await?;
        let count = async |db| Doc::scan().consistent().count(db).await;
        assert_eq!((count(&db).await?, count(&fork).await?), (11, 9));
    }
);
