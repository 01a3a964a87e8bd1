#[path = "../models.rs"]
mod models;
use models::*;

#[derive(Model)]
#[model(table = Shop, hash_key = "t#{id}", range_key = "t")]
#[model(index(by_id, on = gsi2, hash_key = "{id}", range_key = "t"))]
struct Thing {
    id: String,
}

fn main() {}
