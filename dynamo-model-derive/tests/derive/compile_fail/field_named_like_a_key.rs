#[path = "../models.rs"]
mod models;
use models::*;

#[derive(Model)]
#[model(table = Shop, hash_key = "t#{id}", range_key = "t")]
struct Thing {
    id: String,
    #[model(rename = "G1")]
    name: String,
}

fn main() {}
