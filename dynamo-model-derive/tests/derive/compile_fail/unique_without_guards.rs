#[path = "../models.rs"]
mod models;
use models::*;

#[derive(Model)]
#[model(table = Shop, kind = "thing", hash_key = "t#{id}", range_key = "t")]
struct Thing {
    id: String,
    #[model(unique)]
    name: String,
}

fn main() {}
