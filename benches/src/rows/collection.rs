//! A query of two models in a shared table. The baseline is a single-model query of as many items.

use anyhow::{Result, ensure};
use dynamo_model::prelude::*;

use crate::data::{Dataset, Standard};
use crate::implementations::block_on;
use crate::measure::{Benchmark, Measurements, Role, measure_all, time_call};
use crate::report::{Report, Target};

#[derive(Table)]
#[model(hash_key = "PK", range_key = "SK", kind = "Kind")]
struct Shop;

macro_rules! define_models {
    ($($name:ident $kind:literal $range_key:literal,)*) => {$(
        #[derive(Model)]
        #[model(table = Shop, kind = $kind, hash_key = "a#{pk}", range_key = $range_key)]
        struct $name {
            pk: String,
            sk: u64,
            team: String,
            score: u32,
            visits: i64,
            name: String,
            email: String,
            created: u64,
            active: bool,
            tags: Vec<String>,
            note: String,
        }

        impl From<Standard> for $name {
            fn from(record: Standard) -> Self {
                let Standard { pk, sk, team, score, visits, name, email, created, active, tags, note } = record;
                Self { pk, sk, team, score, visits, name, email, created, active, tags, note }
            }
        }
    )*};
}

define_models! {
    Order "Order" "o#{sk:ordered}",
    Payment "Payment" "p#{sk:ordered}",
}

#[derive(Collection)]
#[expect(dead_code, reason = "the items are decoded, and only counted")]
enum Account {
    Order(Order),
    Payment(Payment),
}

pub fn run_row(report: &mut Report) -> Result<()> {
    report.run_timed_row(
        "typed",
        10_000,
        "collection-query",
        Target::default().with_baseline_ratio(1.3),
        measure_collection_query,
    )
}

fn measure_collection_query(data: &Dataset) -> Measurements {
    let db = &Db::memory();
    block_on(async {
        db.create_table::<Shop>().await?;
        db.create_table::<Standard>().await?;
        for item_id in data.item_ids() {
            let record: Standard = data.build_record(item_id);
            record.put().run(db).await?;
            match item_id % 4 {
                0 => Order::from(record).put().run(db).await?,
                _ => Payment::from(record).put().run(db).await?,
            }
        }
        anyhow::Ok(())
    })?;
    let query = |role, name| {
        Benchmark::per_iteration(role, name, move |iteration| {
            let pk = data.common_attributes(data.scatter_id(iteration)).pk;
            time_call(|| {
                let found = match role {
                    Role::Subject => block_on(Account::query(&pk).all(db))?.len(),
                    _ => block_on(Standard::query(&pk).all(db))?.len(),
                };
                ensure!(
                    found as u64 == data.partition,
                    "found {found} items, expected {}",
                    data.partition
                );
                Ok(())
            })
        })
    };
    Ok(measure_all(vec![query(Role::Subject, "ours"), query(Role::Baseline, "plain")], 1000))
}
