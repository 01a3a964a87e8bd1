#[path = "../models.rs"]
mod models;
use models::*;

fn main() {
    let _ = Movie::scan().filter(|m| m.info().ratng().gt(8.5));
}
