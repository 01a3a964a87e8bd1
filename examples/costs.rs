//! Compares the cost of one read as a scan and as a query:
//! `cargo run -p dynamo-model-examples --example costs`.

use dynamo_model::meter::{Load, Meter, Prices};
use dynamo_model::prelude::*;

const ORDER_COUNT: u32 = 10_000;
const CUSTOMER_COUNT: u32 = 500;
const RUNS_PER_SECOND: u32 = 2;
const PEAK_RUNS_PER_SECOND: u32 = 10;

#[derive(Model)]
#[model(global_index(by_customer, hash_key = customer, range_key = id))]
struct Order {
    #[model(hash_key)]
    id: u32,
    customer: u32,
    details: String,
}

#[tokio::main]
async fn main() -> dynamo_model::Result<()> {
    let db = Db::memory();
    db.create_table::<Order>().await?;
    let order = |id| Order { id, customer: id % CUSTOMER_COUNT, details: "x".repeat(500) };
    Order::put_all((0..ORDER_COUNT).map(order)).run(&db).await?;

    let meter = Meter::new();
    let db = db.with_meter(&meter);
    Order::scan().filter(|o| o.customer().eq(42)).all(&db).await?;
    let scan = meter.take();
    Order::by_customer().query(42).all(&db).await?;
    let query = meter.take();

    let (load, prices) =
        (Load::per_second(RUNS_PER_SECOND).peak(PEAK_RUNS_PER_SECOND), Prices::US_EAST_1);
    let mut columns = Vec::new();
    for (name, usage) in [("Scan", scan), ("Query", query)] {
        let cost = usage.cost(load, &prices)?;
        columns.push([
            ("", name.to_owned()),
            ("Calls", usage.calls().len().to_string()),
            ("Items scanned", usage.scanned().to_string()),
            ("Items returned", usage.returned().to_string()),
            ("Read units", usage.units().read.to_string()),
            ("On-demand, a million runs", format!("${:.2}", cost.per_million_runs)),
            ("On-demand, a month", format!("${:.2}", cost.on_demand)),
            ("Provisioned, a month", format!("${:.2}", cost.provisioned)),
            ("Break-even, runs a second", format!("{:.1}", cost.break_even.unwrap_or_default())),
        ]);
    }

    println!("One customer's orders, of {ORDER_COUNT} in the table.");
    println!(
        "Asked {RUNS_PER_SECOND} times a second on average, and provisioned for {PEAK_RUNS_PER_SECOND}.\n"
    );
    for ((label, scan), (_, query)) in columns[0].iter().zip(&columns[1]) {
        println!("{label:<26}{scan:>10}{query:>10}");
    }
    println!("\nOn-demand is cheaper below the break-even rate.");
    println!("The index also costs storage, and a write for each write to the table.");
    println!("Prices: {}, {}.", prices.name, prices.date);
    Ok(())
}
