use dynamo_model::prelude::*;

#[derive(Model)]
struct Thing {
    id: String,
}

fn still_usable() {
    let _ = Thing::get("a");
}

fn main() {}
