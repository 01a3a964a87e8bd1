use dynamo_model::prelude::*;

#[derive(Model)]
struct Member {
    #[model(hash_key)]
    id: String,
    tenant: String,
    #[model(unique(within = tenant))]
    email: String,
}

fn main() {}
