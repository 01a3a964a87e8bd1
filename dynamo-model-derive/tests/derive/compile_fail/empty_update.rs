#[path = "../models.rs"]
mod models;
use models::*;

fn main() {
    let _ = Movie::update((2013, "Rush"), |_| []);
}
