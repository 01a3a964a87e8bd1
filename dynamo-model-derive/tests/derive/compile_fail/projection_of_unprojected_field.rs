#[path = "../models.rs"]
mod models;
use models::*;

#[derive(Projection)]
#[model(of = User)]
struct Thing {
    badge: u32,
}

fn read() {
    let _ = User::by_org().scan().select::<Thing>();
}

fn main() {}
