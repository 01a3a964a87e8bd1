#[path = "../models.rs"]
mod models;
use models::*;

fn main() {
    let _ = User::query("ada").range(|key| key.ge("a"));
}
