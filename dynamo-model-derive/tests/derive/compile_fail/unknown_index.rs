#[path = "../models.rs"]
mod models;
use models::*;

fn main() {
    let _ = User::by_orgs().query("acme");
}
