use dynamo_model::prelude::*;

#[derive(Model)]
#[model(global_index(by_a, name = "index", hash_key = a))]
#[model(global_index(by_b, name = "index", hash_key = b))]
struct Thing {
    #[model(hash_key)]
    id: String,
    a: u8,
    b: u8,
}

fn main() {}
