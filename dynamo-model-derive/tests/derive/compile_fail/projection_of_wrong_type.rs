#[path = "../models.rs"]
mod models;
use models::*;

#[derive(Projection)]
#[model(of = Movie)]
struct Thing {
    views: u32,
}

fn main() {}
