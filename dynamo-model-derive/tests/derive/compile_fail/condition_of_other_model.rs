#[path = "../models.rs"]
mod models;
use models::*;

fn main() {
    let _ = Movie::scan().filter(|_| User::fields().name().eq("Ada"));
}
