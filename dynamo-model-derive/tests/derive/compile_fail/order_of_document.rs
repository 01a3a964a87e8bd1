#[path = "../models.rs"]
mod models;
use models::*;

fn main() {
    let _ = |info: Info| Movie::scan().filter(|m| m.info().lt(info));
}
