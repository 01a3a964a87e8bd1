#[path = "../models.rs"]
mod models;
use models::*;

fn main() {
    let _ = |users: Vec<User>| User::put_all(users);
}
