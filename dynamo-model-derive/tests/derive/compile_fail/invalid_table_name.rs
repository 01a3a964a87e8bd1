use dynamo_model::prelude::*;

#[derive(Model)]
#[model(table = "my table")]
struct Thing {
    #[model(hash_key)]
    id: String,
}

fn main() {}
