//! The table of AWS's online shop sample, as it is: nine kinds of item and two overloaded indexes.
//!
//! Its ids live only inside its keys, from where they are parsed. Its numbers are text, and its
//! times have whole seconds.

use dynamo_model::codec::{AsText, Rfc3339};
use dynamo_model::prelude::*;
use jiff::civil::DateTime;

#[derive(Table)]
#[model(table = "OnlineShop", hash_key = "PK", range_key = "SK", kind = "EntityType")]
#[model(global_index(gsi1, name = "GSI1", hash_key = "GSI1-PK", range_key = "GSI1-SK"))]
#[model(global_index(gsi2, name = "GSI2", hash_key = "GSI2-PK", range_key = "GSI2-SK"))]
pub struct Shop;

#[derive(Model)]
#[model(table = Shop, kind = "customer", rename_all = "PascalCase")]
#[model(hash_key = "c#{id}", range_key = "c#{id}")]
pub struct Customer {
    pub id: String,
    pub name: String,
    pub email: String,
}

#[derive(Model)]
#[model(table = Shop, kind = "product", rename_all = "PascalCase")]
#[model(hash_key = "p#{id}", range_key = "p#{id}")]
pub struct Product {
    pub id: String,
    pub detail: Detail,
    #[model(with = AsText)]
    pub price: u32,
}

#[derive(Model)]
#[model(table = Shop, kind = "warehouse", rename_all = "PascalCase")]
#[model(hash_key = "w#{id}", range_key = "w#{id}")]
pub struct Warehouse {
    pub id: String,
    pub address: Address,
}

#[derive(Model)]
#[model(table = Shop, kind = "warehouseItem", rename_all = "PascalCase")]
#[model(hash_key = "p#{product}", range_key = "w#{warehouse}")]
#[model(index(by_warehouse, on = gsi2, hash_key = "w#{warehouse}", range_key = "p#{product}"))]
pub struct Stock {
    pub product: String,
    pub warehouse: String,
    #[model(with = AsText)]
    pub quantity: u32,
}

#[derive(Model)]
#[model(table = Shop, kind = "orderItem", rename_all = "PascalCase")]
#[model(hash_key = "o#{order}", range_key = "p#{product}")]
#[model(index(by_product, on = gsi1, hash_key = "p#{product}", range_key = "{date}"))]
#[model(index(by_customer, on = gsi2, hash_key = "c#{customer}", range_key = "p#{date}"))]
pub struct OrderItem {
    pub order: String,
    pub product: String,
    pub customer: String,
    #[model(with = Rfc3339<0>)]
    pub date: DateTime,
    #[model(with = AsText)]
    pub quantity: u32,
    #[model(with = AsText)]
    pub price: u32,
}

#[derive(Model)]
#[model(table = Shop, kind = "invoice", rename_all = "PascalCase")]
#[model(hash_key = "o#{order}", range_key = "i#{id}")]
#[model(index(by_id, on = gsi1, hash_key = "i#{id}", range_key = "i#{id}"))]
#[model(index(by_customer, on = gsi2, hash_key = "c#{customer}", range_key = "i#{date}"))]
pub struct Invoice {
    pub order: String,
    pub id: String,
    pub customer: String,
    #[model(with = Rfc3339<0>)]
    pub date: DateTime,
    #[model(with = AsText)]
    pub amount: u32,
}

#[derive(Model)]
#[model(table = Shop, kind = "payment", rename_all = "PascalCase")]
#[model(hash_key = "o#{order}", range_key = "pmn#{id}")]
#[model(index(by_invoice, on = gsi1, hash_key = "i#{invoice}", range_key = "pmn#{id}"))]
pub struct Payment {
    pub order: String,
    pub id: String,
    pub invoice: String,
    #[model(rename = "Type")]
    pub method: String,
    #[model(with = AsText)]
    pub amount: u32,
    #[model(with = Rfc3339<0>)]
    pub date: DateTime,
}

#[derive(Model)]
#[model(table = Shop, kind = "shipment", rename_all = "PascalCase")]
#[model(hash_key = "o#{order}", range_key = "sh#{id}")]
#[model(index(by_id, on = gsi1, hash_key = "sh#{id}", range_key = "sh#{id}"))]
#[model(index(by_warehouse, on = gsi2, hash_key = "w#{warehouse}", range_key = "sh#{id}"))]
pub struct Shipment {
    pub order: String,
    pub id: String,
    pub warehouse: String,
    pub address: Address,
    #[model(rename = "Type")]
    pub service: String,
    #[model(with = Rfc3339<0>)]
    pub date: DateTime,
}

#[derive(Model)]
#[model(table = Shop, kind = "shipmentItem", rename_all = "PascalCase")]
#[model(hash_key = "o#{order}", range_key = "shp#{id}")]
#[model(index(by_shipment, on = gsi1, hash_key = "sh#{shipment}", range_key = "p#{product}"))]
pub struct ShipmentItem {
    pub order: String,
    pub id: String,
    pub shipment: String,
    pub product: String,
    #[model(with = AsText)]
    pub quantity: u32,
}

/// Any item in an order's partition.
#[derive(Collection)]
pub enum OrderPart {
    Item(OrderItem),
    Invoice(Invoice),
    Payment(Payment),
    Shipment(Shipment),
    ShipmentItem(ShipmentItem),
}

/// An invoice and its payments, by the invoice's id.
#[derive(Collection)]
#[model(on = gsi1)]
pub enum Billing {
    Invoice(Invoice),
    Payment(Payment),
}

#[derive(Attribute)]
#[model(rename_all = "PascalCase")]
pub struct Detail {
    pub name: String,
    pub description: String,
}

#[derive(Attribute)]
#[model(rename_all = "PascalCase")]
pub struct Address {
    pub street: String,
    pub number: String,
    pub zip_code: String,
    pub city: String,
    pub county: String,
    pub country: String,
}
