//! Tests of the SDK backend alone: network faults, and an application's SDK configuration.

mod faults;
mod network;
mod pagination;
mod retries;
mod settings;

use dynamo_engine::Engine;
use dynamo_model::prelude::*;

use self::network::Network;

const SECRET: &str = "a stored value";

#[derive(Model, Clone, Debug, PartialEq)]
#[model(table = "Counters")]
struct Counter {
    #[model(hash_key)]
    group: String,
    #[model(range_key)]
    id: u32,
    hits: u64,
    note: String,
}

fn build_counter(id: u32) -> Counter {
    Counter { group: "g".into(), id, hits: 0, note: SECRET.into() }
}

/// A network to an engine that holds counter 0, and a `Db` that reaches that engine directly.
async fn create_network() -> (Network, Db) {
    let engine = Engine::new();
    let direct = Db::from(engine.clone());
    direct.create_table::<Counter>().await.unwrap();
    build_counter(0).put().run(&direct).await.unwrap();
    (Network::new(engine), direct)
}

fn build_increment() -> dynamo_model::Update<Counter> {
    Counter::update(("g", 0), |c| c.hits().add(1))
}

async fn get_hit_count(db: &Db) -> u64 {
    Counter::get(("g", 0)).run(db).await.unwrap().unwrap().hits
}
