#[path = "../models.rs"]
mod models;
use models::*;

#[derive(Model)]
#[model(table = Shop, hash_key = "t#{id}", range_key = "t#{id")]
struct Thing {
    id: String,
}

fn main() {}
