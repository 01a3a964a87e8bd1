#[path = "../models.rs"]
mod models;
use models::*;

#[derive(Model)]
#[model(table = Shop, hash_key = "t#{id}", range_key = "t#{n:orderd}")]
struct Thing {
    id: String,
    n: u32,
}

fn main() {}
