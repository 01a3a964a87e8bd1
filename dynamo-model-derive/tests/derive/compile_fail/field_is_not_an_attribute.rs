use dynamo_model::prelude::*;

struct Colour;

#[derive(Model)]
struct Thing {
    #[model(hash_key)]
    id: String,
    colour: Colour,
}

fn main() {}
