//! Places an order in one transaction.

use anyhow::{Context, Result, ensure};
use dynamo_model::prelude::*;
use jiff::civil::DateTime;

use crate::models::{Customer, Invoice, OrderItem, Product, Stock};

pub struct Basket<'a> {
    pub customer: &'a str,
    pub warehouse: &'a str,
    /// Each product's id, and how many of it.
    pub lines: &'a [(&'a str, u32)],
}

/// The transaction that places `order`. It fails, and changes nothing, if the order exists, the
/// customer does not, or a price or a stock has changed since it was read here.
pub async fn build_transaction(
    db: &Db,
    order: &str,
    basket: &Basket<'_>,
    date: DateTime,
) -> Result<Transaction> {
    let mut transaction = Transaction::new().with(Customer::check(basket.customer));
    let mut amount = 0_u32;
    for &(id, quantity) in basket.lines {
        let reads = (Product::get(id), Stock::get((id, basket.warehouse)));
        let (product, stock) = Transaction::read(reads, db).await?;
        let price = product.with_context(|| format!("there is no product {id}"))?.price;
        let in_stock = stock.map_or(0, |stock| stock.quantity);
        ensure!(in_stock >= quantity, "only {in_stock} of {id} in stock, but {quantity} ordered");
        let total = price.checked_mul(quantity).and_then(|cost| cost.checked_add(amount));
        amount = total.with_context(|| format!("the order's total exceeds {}", u32::MAX))?;

        // DynamoDB cannot subtract from text. If `quantity` were stored as a number, this would be
        // `s.quantity().subtract(quantity)`, which needs no read and never goes below zero.
        let decrement_stock =
            Stock::update((id, basket.warehouse), |s| s.quantity().set(in_stock - quantity))
                .when(|s| s.quantity().eq(in_stock));
        let same_price = Product::check(id).when(|p| p.price().eq(price));
        let (order, product, customer) = (order.into(), id.into(), basket.customer.into());
        let item = OrderItem { order, product, customer, date, quantity, price };
        transaction = transaction.with(decrement_stock).with(same_price).with(item.create());
    }
    let (id, customer) = (order.into(), basket.customer.into());
    Ok(transaction.with(Invoice { order: order.into(), id, customer, date, amount }.create()))
}
