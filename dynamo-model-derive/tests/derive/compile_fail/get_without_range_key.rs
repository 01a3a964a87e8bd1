#[path = "../models.rs"]
mod models;
use models::*;

fn main() {
    let _ = Movie::get(2013);
}
