use dynamo_model::prelude::*;

#[derive(Model)]
#[model(global_index(by_email, hash_key = emial))]
struct Thing {
    #[model(hash_key)]
    id: String,
    email: String,
}

fn main() {}
