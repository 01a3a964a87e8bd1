use dynamo_model::prelude::*;

#[derive(Model)]
struct Thing {
    #[model(hash_key)]
    id: String,
    #[model(version(start = 0))]
    version: u64,
}

fn main() {}
