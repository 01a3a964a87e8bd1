use dynamo_model::prelude::*;

#[derive(Model)]
struct Thing {
    #[model(hash_key)]
    tags: Vec<String>,
}

fn main() {}
