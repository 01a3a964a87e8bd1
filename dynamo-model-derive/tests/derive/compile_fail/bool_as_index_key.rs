use dynamo_model::prelude::*;

#[derive(Model)]
#[model(global_index(by_flag, hash_key = flag))]
struct Thing {
    #[model(hash_key)]
    id: String,
    flag: bool,
}

fn main() {}
