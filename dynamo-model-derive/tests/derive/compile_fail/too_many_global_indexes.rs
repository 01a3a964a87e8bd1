use dynamo_model::prelude::*;

#[derive(Model)]
#[model(global_index(by_1, hash_key = a))]
#[model(global_index(by_2, hash_key = a))]
#[model(global_index(by_3, hash_key = a))]
#[model(global_index(by_4, hash_key = a))]
#[model(global_index(by_5, hash_key = a))]
#[model(global_index(by_6, hash_key = a))]
#[model(global_index(by_7, hash_key = a))]
#[model(global_index(by_8, hash_key = a))]
#[model(global_index(by_9, hash_key = a))]
#[model(global_index(by_10, hash_key = a))]
#[model(global_index(by_11, hash_key = a))]
#[model(global_index(by_12, hash_key = a))]
#[model(global_index(by_13, hash_key = a))]
#[model(global_index(by_14, hash_key = a))]
#[model(global_index(by_15, hash_key = a))]
#[model(global_index(by_16, hash_key = a))]
#[model(global_index(by_17, hash_key = a))]
#[model(global_index(by_18, hash_key = a))]
#[model(global_index(by_19, hash_key = a))]
#[model(global_index(by_20, hash_key = a))]
#[model(global_index(by_21, hash_key = a))]
struct Thing {
    #[model(hash_key)]
    id: String,
    a: u8,
}

fn main() {}
