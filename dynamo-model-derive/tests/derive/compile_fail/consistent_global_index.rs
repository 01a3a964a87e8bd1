#[path = "../models.rs"]
mod models;
use models::*;

fn main() {
    let _ = User::by_org().query("acme").consistent();
}
