#[path = "../models.rs"]
mod models;
use models::*;

fn main() {
    let _ = User::update("ada", |u| u.version().set(1));
}
