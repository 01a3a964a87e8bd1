// Valid models, for the compile-fail cases that misuse them.

pub use dynamo_model::prelude::*;

#[derive(Model)]
#[model(table = "Movies")]
pub struct Movie {
    #[model(hash_key)]
    pub year: u16,
    #[model(range_key)]
    pub title: String,
    pub plot: String,
    pub views: u64,
    pub info: Info,
}

#[derive(Attribute)]
pub struct Info {
    pub rating: Option<f64>,
}

#[derive(Model)]
#[model(global_index(by_org, hash_key = org, range_key = joined, project = [name]))]
#[model(global_index(by_team, hash_key = org, range_key = [name, joined]))]
pub struct User {
    #[model(hash_key)]
    pub id: String,
    pub org: String,
    pub joined: u64,
    pub name: String,
    #[model(unique)]
    pub badge: u32,
    #[model(version)]
    pub version: u64,
}

#[derive(Table)]
#[model(hash_key = "PK", range_key = "SK", global_index(gsi1, hash_key = "G1", range_key = "G2"))]
pub struct Shop;

#[derive(Model)]
#[model(table = Shop, hash_key = "c#{customer}", range_key = "o#{city}#{number:plain}")]
#[model(index(by_state, on = gsi1, hash_key = "{state}#{due}", range_key = "{total:ordered}"))]
pub struct Order {
    pub customer: String,
    pub city: String,
    pub number: u32,
    pub state: String,
    pub due: u64,
    pub total: u32,
}
