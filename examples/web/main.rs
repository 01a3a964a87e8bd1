//! A web service for tasks, with cursor paging, PATCH and optimistic locking.
//!
//! ```text
//! cargo run -p dynamo-model-examples --example web --features web -- 3000
//!
//! tasks=http://127.0.0.1:3000/projects/home/tasks
//! curl $tasks --json '{"id": "paint", "title": "Paint the fence"}'
//! curl $tasks/paint -X PATCH -H "If-Match: $etag" --json '{"done": true}'    # the response's ETag
//! curl "$tasks?limit=10&done=true"    # then add &after= and the response's `next`
//! ```

mod error;
mod tasks;

use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use dynamo_model::Db;
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> Result<()> {
    let port = std::env::args().nth(1).map_or(Ok(3000), |port| port.parse::<u16>());
    let port = port.context("usage: web [PORT]")?;

    // In production: `Db::from(aws_sdk_dynamodb::Client::new(&config)).with_cursor_key(secret)`,
    // so that every process accepts the cursors of the others.
    let db = Db::memory();
    db.create_table::<tasks::Task>().await?;

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    let listener = listener.with_context(|| format!("cannot listen on port {port}"))?;
    println!("Listening on http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, tasks::build_router(db)).await?)
}
