#[path = "../models.rs"]
mod models;
use models::*;

fn main() {
    let _ = Movie::query(2013).range(|title| title.eq("A") | title.eq("L"));
}
