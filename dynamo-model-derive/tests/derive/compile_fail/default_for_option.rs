use dynamo_model::prelude::*;

fn one() -> Option<u8> {
    Some(1)
}

#[derive(Model)]
struct Thing {
    #[model(hash_key)]
    id: String,
    #[model(default = one)]
    size: Option<u8>,
}

fn main() {}
