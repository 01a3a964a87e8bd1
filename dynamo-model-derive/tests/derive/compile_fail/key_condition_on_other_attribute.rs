#[path = "../models.rs"]
mod models;
use models::*;

fn main() {
    let _ = Movie::query(2013).range(|_| Movie::fields().views().gt(1));
}
