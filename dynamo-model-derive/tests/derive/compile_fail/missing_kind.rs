use dynamo_model::prelude::*;

#[derive(Table)]
#[model(hash_key = "PK", kind = "Type")]
struct Desk;

#[derive(Model)]
#[model(table = Desk, hash_key = "t#{id}")]
struct Ticket {
    id: String,
}

fn main() {}
