#[path = "../models.rs"]
mod models;
use models::*;

fn main() {
    let _ = Movie::query(2013).filter(|m| m.title().eq("Rush"));
}
