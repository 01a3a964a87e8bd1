//! Nine kinds of item in one table.
//!
//! ```text
//! cargo run -p dynamo-model-examples --example shop                      # a checkout transaction, on invented data
//! cargo run -p dynamo-model-examples --example shop -- online-shop.json  # adopts the table of AWS's sample
//! ```
//!
//! The sample is `AnOnlineShop_facets.json`, from `aws-samples/amazon-dynamodb-design-patterns`.

mod checkout;
mod models;

use anyhow::{Context, Result, bail};
use dynamo_model::ErrorKind;
use dynamo_model::engine::Engine;
use dynamo_model::engine::transfer::Import;
use dynamo_model::prelude::*;
use jiff::civil::date;

use crate::checkout::Basket;
use crate::models::*;

#[tokio::main]
async fn main() -> Result<()> {
    match &Vec::from_iter(std::env::args_os().skip(1))[..] {
        [] => run_competing_checkouts(&Db::memory()).await,
        [file] => {
            // The table and its items arrive as other code wrote them, with no help from the
            // models.
            let engine = Engine::new();
            Import::new().path(file).run(&engine).context("expected a NoSQL Workbench model")?;
            query_sample(&Db::from(engine)).await
        }
        _ => bail!("usage: shop [FILE.json]"),
    }
}

async fn query_sample(db: &Db) -> Result<()> {
    // A model's scan or query returns only items of its own kind.
    for customer in Customer::scan().all(db).await? {
        println!("Customer {}: {} <{}>", customer.id, customer.name, customer.email);
    }
    for product in Product::scan().all(db).await? {
        println!("Product {}: {}, at {}", product.id, product.detail.name, product.price);
    }
    for warehouse in Warehouse::scan().all(db).await? {
        println!("Warehouse {}: {}", warehouse.id, warehouse.address.city);
    }

    print_order(db, "12345").await?;

    println!("\nGSI1, invoice 55443 and its payments:");
    for part in Billing::query("55443").all(db).await? {
        match part {
            Billing::Invoice(invoice) => println!("  {} due", invoice.amount),
            Billing::Payment(payment) => {
                println!("  {} paid by {}", payment.amount, payment.method)
            }
        }
    }

    println!("GSI1, orders for product 99887 on 21 June 2020:");
    let day = date(2020, 6, 21);
    let (from, to) = (day.at(0, 0, 0, 0), day.at(23, 59, 59, 0));
    let sales = OrderItem::by_product().query("99887").range(|k| k.date().between(from, to));
    for item in sales.all(db).await? {
        println!("  {} in order {}, by customer {}", item.quantity, item.order, item.customer);
    }

    println!("GSI2, invoices of customer 12345:");
    for invoice in Invoice::by_customer().query("12345").all(db).await? {
        println!("  {} of {}", invoice.id, invoice.date);
    }

    println!("GSI2, stock of warehouse 12345:");
    print_stock(db, "12345").await
}

async fn run_competing_checkouts(db: &Db) -> Result<()> {
    db.create_table::<Shop>().await?;
    for name in ["alice", "bob"] {
        let email = format!("{name}@example.com");
        Customer { id: name.into(), name: name.into(), email }.create().run(db).await?;
    }
    for (id, description, price, quantity) in [("mug", "Blue", 8, 10), ("teapot", "Stout", 30, 1)] {
        let detail = Detail { name: id.into(), description: description.into() };
        Product { id: id.into(), detail, price }.create().run(db).await?;
        Stock { product: id.into(), warehouse: "north".into(), quantity }.create().run(db).await?;
    }

    // Both customers see the last teapot in stock.
    let now = date(2026, 5, 4).at(12, 0, 0, 0);
    let mut checkouts = Vec::new();
    for (order, customer) in [("1001", "alice"), ("1002", "bob")] {
        let basket = Basket { customer, warehouse: "north", lines: &[("teapot", 1), ("mug", 2)] };
        checkouts.push((order, checkout::build_transaction(db, order, &basket, now).await?));
    }
    for (order, transaction) in checkouts {
        match transaction.run(db).await {
            Ok(()) => println!("Order {order} is placed."),
            Err(error) if error.kind() == ErrorKind::ConditionFailed => {
                println!("Order {order} is not: {error}");
            }
            Err(error) => return Err(error.into()),
        }
    }

    print_order(db, "1001").await?;
    print_order(db, "1002").await?;
    println!("\nLeft in stock:");
    print_stock(db, "north").await
}

/// Five kinds of item, from one Query.
async fn print_order(db: &Db, order: &str) -> Result<()> {
    let parts = OrderPart::query(order).all(db).await?;
    println!("\nOrder {order} has {} parts", parts.len());
    for part in parts {
        let line = match part {
            OrderPart::Item(i) => format!("{} of product {} at {}", i.quantity, i.product, i.price),
            OrderPart::Invoice(i) => format!("invoice {} for {}", i.id, i.amount),
            OrderPart::Payment(p) => format!("payment {} of {} by {}", p.id, p.amount, p.method),
            OrderPart::Shipment(s) => {
                format!("shipment {} from warehouse {} to {}", s.id, s.warehouse, s.address.city)
            }
            OrderPart::ShipmentItem(i) => {
                format!("{} of product {} in shipment {}", i.quantity, i.product, i.shipment)
            }
        };
        println!("  {line}");
    }
    Ok(())
}

async fn print_stock(db: &Db, warehouse: &str) -> Result<()> {
    for stock in Stock::by_warehouse().query(warehouse).all(db).await? {
        println!("  {} of product {}", stock.quantity, stock.product);
    }
    Ok(())
}
