//! Batch reads and writes: chunking, ordering, streaming input and partial failure.

use std::sync::atomic::{AtomicUsize, Ordering};

use dynamo_model::ErrorKind::*;
use dynamo_model::prelude::*;
use dynamo_model::{Batch, BatchWrite};
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::harness::{Fixture, expect_error};
use crate::models::*;

#[derive(Model, Clone, Debug, PartialEq)]
struct Blob {
    #[model(hash_key)]
    name: Vec<u8>,
    bytes: Vec<u8>,
}

suite!(
    async fn any_number_of_items_is_written_read_and_deleted(db: &Fixture) {
        let movies = build_numbered_movies(230);
        load_movies(db, &[]).await?;
        let mut progress = Vec::new();
        Movie::put_all(&movies)
            .concurrency(3)
            .on_progress(|done| progress.push(done))
            .run(db)
            .await?;
        assert!(
            progress.len() >= 10 && progress.is_sorted() && progress.ends_with(&[230]),
            "{progress:?}"
        );

        let mut read = 0;
        let found = Movie::get_all(movies.iter().rev().map(Movie::key))
            .on_progress(|n| read = n)
            .run(db)
            .await?;
        assert_eq!((read, found), (230, Vec::from_iter(movies.iter().rev().cloned().map(Some))));
        Movie::delete_all(movies[1..].iter().map(Movie::key)).run(db).await?;
        assert_eq!(Movie::scan().all(db).await?, movies[..1]);

        Movie::put_all(&[] as &[Movie]).run(db).await?;
        assert_eq!(Movie::get_all([(0, ""); 0]).run(db).await?, []);
    }

    async fn results_follow_key_order_with_missing_and_duplicate_keys(db: &Fixture) {
        let (a, c) = (build_movie(1, "a"), build_movie(1, "c"));
        load_movies(db, &[a.clone(), c.clone()]).await?;
        let found =
            Movie::get_all([(1, "c"), (1, "gap"), (1, "a"), (1, "c")]).consistent().run(db).await?;
        assert_eq!(found, [Some(c.clone()), None, Some(a), Some(c)]);
    }

    async fn the_last_write_to_a_key_is_applied(db: &Fixture) {
        db.create_table::<Account>().await?;
        let puts = (0..200).map(|n| BatchWrite::put(&build_account(["a", "b"][n % 2], n as u64)));
        Batch::new(puts.chain([BatchWrite::delete::<Account>("b")])).run(db).await?;
        assert_eq!(Account::scan().all(db).await?, [build_account("a", 198)]);
    }

    async fn a_batch_may_mix_tables(db: &Fixture) {
        load_movies(db, &[build_movie(1, "old")]).await?;
        db.create_table::<Account>().await?;
        let writes = [
            BatchWrite::put(&build_movie(1, "new")),
            BatchWrite::put(&build_account("a", 1)),
            BatchWrite::delete::<Movie>((1, "old")),
        ];
        Batch::new(writes).run(db).await?;
        let reads = (vec![Movie::get((1, "old")), Movie::get((1, "new"))], Account::get("a"));
        assert_eq!(
            Batch::read(reads, db).await?,
            (vec![None, Some(build_movie(1, "new"))], Some(build_account("a", 1)))
        );
    }

    async fn a_stream_is_written_incrementally(db: &Fixture) {
        db.create_table::<Account>().await?;
        let yield_then_return = |n: u64| async move {
            tokio::task::yield_now().await;
            n
        };
        let ids = || stream::iter(0..30).then(yield_then_return).map(|n| n.to_string());
        Account::put_stream(ids().map(|id| build_account(&id, 1))).run(db).await?;
        let found: Vec<_> = Account::get_stream(ids()).stream(db).try_collect().await?;
        assert_eq!(found.iter().flatten().count(), 30);
        Account::delete_stream(ids()).run(db).await?;
        assert_eq!(Account::scan().count(db).await?, 0);
    }

    async fn binary_values_round_trip_in_large_batches(db: &Fixture) {
        db.create_table::<Blob>().await?;
        let blobs =
            Vec::from_iter((0..8).map(|n| Blob { name: vec![0, 255, n], bytes: vec![n; 390_000] }));
        Blob::put_all(&blobs).run(db).await?;
        let found = Blob::get_all(blobs.iter().map(|blob| &blob.name)).run(db).await?;
        assert!(found.into_iter().flatten().eq(blobs));
    }

    async fn a_failed_batch_reports_exactly_its_unfinished_writes(db: &Fixture) {
        load_movies(db, &[]).await?;
        let movies = build_numbered_movies(60);
        let writes =
            movies.iter().map(BatchWrite::put).chain([BatchWrite::put(&build_account("a", 1))]);
        let error = expect_error(TableNotFound, Batch::new(writes).at_least_once().run(db)).await?;
        let unfinished = error.unfinished().unwrap();
        let stored = Movie::get_all(movies.iter().map(Movie::key)).run(db).await?;
        assert!(
            stored
                .iter()
                .enumerate()
                .all(|(index, movie)| unfinished.is_done(index) == movie.is_some())
        );
        assert_eq!((unfinished.done(), unfinished.taken()), (50, 61));

        db.create_table::<Account>().await?;
        Batch::new(unfinished.writes()).run(db).await?;
        assert_eq!((Movie::scan().count(db).await?, Account::scan().count(db).await?), (60, 1));
    }
);

#[tokio::test]
async fn input_is_consumed_lazily() {
    let db = &Fixture::on_engine();
    db.create_table::<Account>().await.unwrap();
    let consumed_count = AtomicUsize::new(0);
    let ids = || {
        (0..35_000)
            .inspect(|n| consumed_count.store(n + 1, Ordering::Relaxed))
            .map(|n| n.to_string())
    };
    let mut max_lookahead = 0;
    let on_progress =
        |done| max_lookahead = max_lookahead.max(consumed_count.load(Ordering::Relaxed) - done);
    Account::put_all(ids().map(|id| build_account(&id, 0)))
        .on_progress(on_progress)
        .run(db)
        .await
        .unwrap();
    assert!(max_lookahead <= 10_000, "{max_lookahead}");

    Account::get_all(ids()).stream(db).next().await.unwrap().unwrap();
    assert!(consumed_count.load(Ordering::Relaxed) <= 500);
}
