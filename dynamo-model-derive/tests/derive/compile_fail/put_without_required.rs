#[path = "../models.rs"]
mod models;
use models::*;

fn main() {
    let _ = |info| Movie { year: 2013, title: "Rush".into(), views: 0, info }.put();
}
