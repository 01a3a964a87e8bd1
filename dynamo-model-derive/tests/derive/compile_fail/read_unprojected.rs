#[path = "../models.rs"]
mod models;
use models::*;

fn main() {
    let _ = |user: UserByOrg| user.badge;
}
