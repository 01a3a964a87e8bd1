#[path = "../models.rs"]
mod models;
use models::*;

fn main() {
    let _ = |movies: Vec<Movie>| Movie::put_all(movies).when(|m| m.views().eq(0));
}
