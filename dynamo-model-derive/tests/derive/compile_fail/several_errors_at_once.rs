use dynamo_model::prelude::*;

#[derive(Model)]
#[model(table = "x", rename_all = "camelcase")]
struct Thing {
    #[model(hash_key)]
    id: String,
    #[model(range_key, version)]
    n: u64,
}

fn main() {}
