//! `Db::open`: persistence, file locking and the order of writes to a data file.

use std::sync::mpsc;

use dynamo_model::engine::{Engine, OpenErrorKind};
use dynamo_model::prelude::*;
use futures_util::future::{poll_immediate, try_join_all};
use tokio::runtime::Builder;

#[derive(Model, Debug, PartialEq)]
#[model(table = "Counters")]
struct Counter {
    #[model(hash_key)]
    name: String,
    count: u32,
}

#[tokio::test]
async fn concurrent_writes_persist_after_reopening() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("test.dynamo");
    let db = Db::open(&path).unwrap();
    db.create_table::<Counter>().await.unwrap();
    Counter { name: "visits".into(), count: 0 }.create().run(&db).await.unwrap();
    let visit = |_| Counter::update("visits", |c| c.count().add(1)).run(&db);
    try_join_all((0..20).map(visit)).await.unwrap();
    assert_eq!(Db::open(&path).unwrap_err().kind(), OpenErrorKind::InUse);
    drop(db);

    let stored = Counter::get("visits").run(&Db::open(&path).unwrap()).await.unwrap();
    assert_eq!(stored, Some(Counter { name: "visits".into(), count: 20 }));
}

/// Queues a put of 1 behind a busy blocking thread, lets it run after a put of 2, and returns the
/// stored count. Unless the first future `is_dropped`, that is 1.
fn reorder_two_puts(connect: fn(Engine) -> Db, is_dropped: bool) -> u32 {
    let directory = tempfile::tempdir().unwrap();
    let db = connect(Engine::open(directory.path().join("test.dynamo")).unwrap());
    let [stalled, running] = [(); 2].map(|()| {
        Builder::new_current_thread().enable_all().max_blocking_threads(1).build().unwrap()
    });
    let put = async |count| Counter { name: "visits".into(), count }.put().run(&db).await.unwrap();
    running.block_on(async { db.create_table::<Counter>().await.unwrap() });

    let (release, released) = mpsc::channel::<()>();
    stalled.spawn_blocking(move || released.recv());
    let mut first_put = Box::pin(put(1));
    stalled.block_on(async {
        for _ in 0..10 {
            assert!(poll_immediate(&mut first_put).await.is_none());
            tokio::task::yield_now().await;
        }
    });
    if is_dropped {
        drop(first_put);
    }
    running.block_on(put(2));
    drop(release);
    stalled.block_on(stalled.spawn_blocking(|| ())).unwrap();

    let stored = running.block_on(async { Counter::get("visits").run(&db).await.unwrap() });
    stored.unwrap().count
}

#[test]
fn a_dropped_write_is_not_applied_after_a_later_one_on_the_engine() {
    assert_eq!([false, true].map(|is_dropped| reorder_two_puts(Db::from, is_dropped)), [1, 2]);
}

#[test]
fn a_dropped_write_is_not_applied_after_a_later_one_through_the_sdk() {
    let connect = |engine: Engine| Db::from(engine.client());
    assert_eq!([false, true].map(|is_dropped| reorder_two_puts(connect, is_dropped)), [1, 2]);
}
