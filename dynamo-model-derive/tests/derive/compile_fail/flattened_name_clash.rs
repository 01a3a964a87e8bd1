use dynamo_model::prelude::*;

#[derive(Attribute)]
struct Audit {
    id: u8,
}

#[derive(Model)]
struct Thing {
    #[model(hash_key)]
    id: String,
    #[model(flatten)]
    audit: Audit,
}

fn main() {}
