use dynamo_model::prelude::*;

#[derive(Model)]
#[model(global_index(by_a, name = "a", hash_key = a))]
struct Thing {
    #[model(hash_key)]
    id: String,
    a: u8,
}

fn main() {}
