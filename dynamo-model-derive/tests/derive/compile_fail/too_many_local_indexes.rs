use dynamo_model::prelude::*;

#[derive(Model)]
#[model(local_index(by_1, range_key = a))]
#[model(local_index(by_2, range_key = a))]
#[model(local_index(by_3, range_key = a))]
#[model(local_index(by_4, range_key = a))]
#[model(local_index(by_5, range_key = a))]
#[model(local_index(by_6, range_key = a))]
struct Thing {
    #[model(hash_key)]
    id: String,
    #[model(range_key)]
    b: u8,
    a: u8,
}

fn main() {}
