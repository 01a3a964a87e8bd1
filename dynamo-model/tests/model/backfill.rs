//! Backfills that write the keys of a new index to stored items.

use std::time::SystemTime;

use dynamo_model::meter::{Meter, Operation};
use dynamo_model::prelude::*;
use dynamo_model::tables::Models;
use dynamo_model::{ErrorKind, Item, Result, Value, item};

use crate::harness::{Fixture, expect_error};

#[derive(Table)]
#[model(hash_key = "PK", kind = "Type", global_index(gsi, hash_key = "GPK", range_key = "GSK"))]
pub struct Desk;

#[derive(Model, Debug)]
#[model(table = Desk, kind = "Ticket", hash_key = "t#{id}")]
#[model(index(open, on = gsi, hash_key = "{queue}#open", range_key = "{id:03}", when(closed = false)))]
pub struct Ticket {
    pub id: u32,
    pub queue: String,
    #[model(default)]
    closed: bool,
    #[model(version)]
    version: u32,
    #[model(updated)]
    updated: Option<SystemTime>,
}

#[derive(Model, Debug)]
#[model(global_index(by_level, hash_key = level))]
struct Agent {
    #[model(hash_key)]
    id: u32,
    #[model(default)]
    level: u8,
}

pub fn list_models() -> Models {
    Models::new().with::<Ticket>().with::<Agent>()
}

/// A ticket from before the index, whose id is only in its key.
fn build_old_ticket(id: u32, queue: &str) -> Item {
    item! { "PK" => format!("t#{id}"), "Type" => "Ticket", "queue" => queue, "version" => 4, "note" => "x" }
}

fn add_attributes<const N: usize>(item: Item, attributes: [(&str, Value); N]) -> Item {
    Item::build(|map| {
        item.iter().for_each(|(name, value)| map.entry(name).value(value));
        attributes.iter().for_each(|(name, value)| map.entry(name).value(value.as_ref()));
    })
    .unwrap()
}

pub async fn load_tickets(db: &Fixture, ticket_count: u32) -> Result<()> {
    list_models().migration(db).await?.run().await?;
    for id in 0..ticket_count {
        db.put_raw_item::<Desk>(build_old_ticket(id, "a")).await;
    }
    Ok(())
}

pub async fn query_open_ids(db: &Db, queue: &str) -> Result<Vec<u32>> {
    Ok(Ticket::open().query(queue).all(db).await?.iter().map(|ticket| ticket.id).collect())
}

suite!(
    async fn a_backfill_writes_only_keys_and_their_fields(db: &Fixture) {
        load_tickets(db, 1).await?;
        assert!(query_open_ids(db, "a").await?.is_empty());

        let progress = list_models().backfill(db).run().await?;
        assert_eq!((progress.scanned, progress.updated, progress.next), (1, 1, None));
        let added = [("id", 0.into()), ("GPK", "a#open".into()), ("GSK", "000".into())];
        assert_eq!(
            db.scan_raw_items::<Desk>().await?,
            [add_attributes(build_old_ticket(0, "a"), added)]
        );
        assert_eq!(query_open_ids(db, "a").await?, [0]);

        let meter = Meter::new();
        list_models().backfill(&Db::clone(db).with_meter(&meter)).run().await?;
        meter.take().assert_no(Operation::UpdateItem);
    }

    async fn a_backfill_corrects_stale_keys_and_skips_other_kinds(db: &Fixture) {
        load_tickets(db, 0).await?;
        let stale = || [("GPK", "a#open".into()), ("GSK", "old".into())];
        let foreign = add_attributes(item! { "PK" => "t#3", "Type" => "Other" }, stale());
        db.put_raw_item::<Desk>(add_attributes(build_old_ticket(1, "b"), stale())).await;
        db.put_raw_item::<Desk>(add_attributes(
            add_attributes(build_old_ticket(2, "a"), stale()),
            [("closed", true.into())],
        ))
        .await;
        db.put_raw_item::<Desk>(foreign.clone()).await;

        let progress = list_models().backfill(db).run().await?;
        assert_eq!((progress.updated, progress.foreign), (2, 1));
        assert_eq!(
            (query_open_ids(db, "a").await?, query_open_ids(db, "b").await?),
            (vec![], vec![1])
        );
        assert!(db.scan_raw_items::<Desk>().await?.contains(&foreign));
    }

    async fn a_backfill_stores_the_default_of_a_new_key_field(db: &Fixture) {
        load_tickets(db, 0).await?;
        db.put_raw_item::<Agent>(item! { "id" => 1 }).await;
        db.put_raw_item::<Agent>(item! { "id" => 2, "level" => 3 }).await;
        assert_eq!(list_models().backfill(db).run().await?.updated, 1);
        assert_eq!(Agent::by_level().query(0).all(db).await?[0].id, 1);
    }

    async fn a_backfill_resumes_from_any_page(db: &Fixture) {
        load_tickets(db, 7).await?;
        db.put_raw_item::<Agent>(item! { "id" => 1 }).await;
        let (mut saved_cursor, mut scanned_count) = (None::<String>, 0);
        loop {
            let cursor = saved_cursor.map(|text| text.parse::<Cursor>()).transpose()?;
            let mut backfill = list_models().backfill(db).page_size(3).after(cursor);
            let progress = backfill.next_page().await?.unwrap();
            scanned_count += progress.scanned;
            saved_cursor = progress.next.as_ref().map(Cursor::to_string);
            if saved_cursor.is_none() {
                break;
            }
        }
        assert_eq!((scanned_count, query_open_ids(db, "a").await?), (8, Vec::from_iter(0..7)));

        let other_cursor = Ticket::scan().consistent().page(db, 1).await?.next;
        expect_error(
            ErrorKind::InvalidCursor,
            list_models().backfill(db).after(other_cursor).run(),
        )
        .await?;
    }

    async fn an_unfit_item_is_named_and_may_be_skipped(db: &Fixture) {
        load_tickets(db, 2).await?;
        db.put_raw_item::<Desk>(build_old_ticket(5, "a#b")).await;
        let error = expect_error(ErrorKind::InvalidKey, list_models().backfill(db).run()).await?;
        assert_eq!(
            (error.key(), error.attribute()),
            (Some(&item! { "PK" => "t#5" }), Some("queue"))
        );

        db.put_raw_item::<Desk>(item! { "PK" => "t#6", "Type" => "Ticket" }).await;
        let progress = list_models().backfill(db).skip_unfit().run().await?;
        assert_eq!((progress.unfit.len(), query_open_ids(db, "a").await?), (2, vec![0, 1]));
    }

    async fn a_backfill_respects_its_rate_limit(db: &Fixture) {
        load_tickets(db, 10).await?;
        let (db, start) = (db.with_time(SystemTime::UNIX_EPOCH), SystemTime::UNIX_EPOCH);
        list_models().backfill(&db).items_per_second(2).run().await?;
        assert!(db.clock().now().duration_since(start).unwrap().as_secs() >= 4);

        expect_error(
            ErrorKind::InvalidRequest,
            list_models().backfill(&db).items_per_second(0).run(),
        )
        .await?;
        expect_error(ErrorKind::InvalidRequest, list_models().backfill(&db).page_size(0).run())
            .await?;
    }

    async fn a_backfill_never_overwrites_a_concurrent_write(db: &Fixture) {
        const TICKETS: u32 = 300;
        load_tickets(db, TICKETS).await?;
        let meter = Meter::new();
        let metered = Db::clone(db).with_meter(&meter);
        let mut backfill = list_models().backfill(&metered).page_size(TICKETS as usize);
        backfill.next_page().await?;
        meter.take();

        // Pause the backfill after it has read the tickets, and before it has written them all.
        let mut run = Box::pin(backfill.run());
        let has_read = || meter.usage().calls().iter().any(|call| call.returned > 0);
        while !has_read() {
            assert!(futures_util::FutureExt::now_or_never(&mut run).is_none());
            tokio::task::yield_now().await;
        }
        for id in 0..TICKETS {
            match id % 2 {
                0 => db.put_raw_item::<Desk>(build_old_ticket(id, "b")).await,
                _ => Ticket::delete(id).run(db).await?,
            }
        }
        run.await?;

        let failed = |call: &dynamo_model::meter::Call| call.failure.is_some();
        assert!(meter.take().calls().iter().any(failed), "no write was concurrent");
        assert_eq!(db.scan_raw_items::<Desk>().await?.len(), TICKETS as usize / 2);
        assert_eq!(query_open_ids(db, "a").await?, [0_u32; 0]);
        assert!(!query_open_ids(db, "b").await?.is_empty());
    }
);
