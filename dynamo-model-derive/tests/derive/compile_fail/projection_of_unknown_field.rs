#[path = "../models.rs"]
mod models;
use models::*;

#[derive(Projection)]
#[model(of = Movie)]
struct Thing {
    veiws: u64,
}

fn main() {}
