#[path = "../models.rs"]
mod models;
use models::*;

fn main() {
    let _ = Movie::delete((2013, "Rush")).if_version(1);
}
