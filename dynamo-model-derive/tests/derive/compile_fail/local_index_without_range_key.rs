use dynamo_model::prelude::*;

#[derive(Model)]
#[model(local_index(by_age, range_key = age))]
struct Thing {
    #[model(hash_key)]
    id: String,
    age: u8,
}

fn main() {}
