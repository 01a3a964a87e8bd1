//! Reads a bounded number of a table's items.

use dynamo_protocol::limits::READ_UNIT_BYTES;
use dynamo_protocol::{Item, api};

use crate::client::db::Db;
use crate::client::retry::Idempotency;
use crate::error::Result;

/// The default limit on the items that one check reads from one table.
pub(super) const MAX_SCANNED: usize = 1000;

/// The first items of a table, from a strongly consistent scan.
pub(super) struct Sample {
    request: api::Scan,
    pub(super) items: Vec<Item>,
    /// Whether `items` are all that the table holds.
    pub(super) is_complete: bool,
}

impl Sample {
    pub(super) fn new(table_name: &str) -> Self {
        let (table_name, consistent_read) = (table_name.into(), Some(true));
        let request = api::Scan { table_name, consistent_read, ..Default::default() };
        Self { request, items: Vec::new(), is_complete: false }
    }

    /// Scans until it has more than `max_items` items, or has read more than that many read units.
    pub(super) async fn extend_to(&mut self, db: &Db, max_items: usize) -> Result<()> {
        let max_bytes = max_items.saturating_mul(READ_UNIT_BYTES);
        let mut byte_count: usize = self.items.iter().map(Item::size).sum();
        while !self.is_complete && self.items.len() <= max_items && byte_count <= max_bytes {
            // The extra item shows whether a table of `max_items` items ends there.
            self.request.limit = (max_items - self.items.len()).saturating_add(1).try_into().ok();
            let page = db.send(&self.request, Idempotency::ReadOnly).await;
            let page = page.map_err(|error| error.in_table(&self.request.table_name))?;
            byte_count += page.items.iter().flatten().map(Item::size).sum::<usize>();
            self.items.extend(page.items.into_iter().flatten());
            let next_key = page.last_evaluated_key.filter(|key| *key != Item::default());
            self.is_complete = next_key.is_none();
            self.request.exclusive_start_key = next_key;
        }
        Ok(())
    }
}
