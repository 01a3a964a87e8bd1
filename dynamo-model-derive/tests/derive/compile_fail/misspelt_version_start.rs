use dynamo_model::prelude::*;

#[derive(Model)]
struct Thing {
    #[model(hash_key)]
    id: String,
    #[model(version(strat = 1))]
    version: u64,
}

fn main() {}
