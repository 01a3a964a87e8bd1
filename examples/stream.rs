//! Prints the changes in a Lambda stream event:
//! `cargo run -p dynamo-model-examples --example stream -- event.json`.
//!
//! With no file, it makes some writes on the engine, and prints the event that they cause.

use anyhow::Context;
use dynamo_model::prelude::*;
use dynamo_model::streams::{ItemChange, StreamEvent};

#[derive(Model)]
#[model(stream, rename_all = "PascalCase")]
struct Post {
    #[model(hash_key)]
    id: u32,
    message: String,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let event = match std::env::args().nth(1) {
        Some(path) => {
            let json = std::fs::read(&path).with_context(|| format!("cannot read {path}"))?;
            StreamEvent::from_json(json)?
        }
        None => generate_event().await?,
    };
    for change in event.changes::<Post>()? {
        match change {
            ItemChange::Inserted(post) => println!("{} inserted: {}", post.id, post.message),
            ItemChange::Modified { old, new } => {
                println!("{} modified: {} -> {}", new.id, old.message, new.message);
            }
            ItemChange::Removed(post) => println!("{} removed: {}", post.id, post.message),
            ItemChange::Expired(post) => println!("{} expired: {}", post.id, post.message),
        }
    }
    Ok(())
}

async fn generate_event() -> anyhow::Result<StreamEvent> {
    let db = Db::memory();
    db.create_table::<Post>().await?;
    Post { id: 1, message: "Hello".into() }.create().run(&db).await?;
    Post::update(1, |p| p.message().set("Goodbye")).run(&db).await?;
    Post::delete(1).run(&db).await?;
    db.stream_reader::<Post>().await?.next_event()?.context("the stream has no records")
}
