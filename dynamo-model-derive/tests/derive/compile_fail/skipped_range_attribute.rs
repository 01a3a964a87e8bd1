#[path = "../models.rs"]
mod models;
use models::*;

fn main() {
    let _ = User::by_team().query("acme").range(|k| k.joined().ge(1));
}
