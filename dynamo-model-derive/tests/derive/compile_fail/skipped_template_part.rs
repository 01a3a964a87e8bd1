#[path = "../models.rs"]
mod models;
use models::*;

fn main() {
    let _ = Order::query("ada").range(|k| k.number().eq(1));
}
