//! The sources of a restore: backups, and the undo log of point-in-time recovery.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use dynamo_protocol::Item;
use dynamo_protocol::api::BackupDetails;

use super::{Bounds, Definition, Root, Rows, Time, Tree};

const DAY: Duration = Duration::from_hours(24);

/// A table at the time of a backup. It shares unchanged items with the live table.
pub(crate) struct Backup {
    pub metadata: BackupMetadata,
    pub items: Tree<Item>,
}

/// The details of a backup, and the definition of its table.
#[derive(Clone)]
pub(crate) struct BackupMetadata {
    pub details: BackupDetails,
    pub definition: Arc<Definition>,
}

impl BackupMetadata {
    pub(super) fn expiry_time(&self) -> Option<Time> {
        Time::try_from_secs_f64(self.details.backup_expiry_date_time?).ok()
    }
}

impl Root {
    pub(super) fn create_backup(&mut self, metadata: &BackupMetadata) {
        let Some(table) = self.tables.get(metadata.definition.name().as_bytes()) else { return };
        let backup = Backup { metadata: metadata.clone(), items: table.items.tree.clone() };
        self.backups.insert(metadata.details.backup_arn.as_bytes(), Arc::new(backup));
        if let Some(expiry) = metadata.expiry_time() {
            self.schedule_release(&metadata.details.backup_arn, expiry);
        }
    }
}

/// One entry for each write to a table within its recovery period.
#[derive(Clone)]
pub(crate) struct UndoLog {
    period: Duration,
    /// The log has an entry for every write after this time.
    pub start_time: Time,
    /// Keyed by big-endian consecutive numbers, so the oldest entry is first.
    pub entries: Tree<UndoEntry>,
    next_number: u64,
}

#[derive(Clone)]
pub(crate) struct UndoEntry {
    pub time: Time,
    /// The item before the write if it `existed`, or else only its key.
    pub item: Item,
    pub existed: bool,
}

impl UndoLog {
    /// A log with a recovery period of `days`, which continues `previous`.
    pub fn with_period(days: u8, previous: Option<&Self>, now: Time) -> Self {
        let period = DAY * days.into();
        let Some(mut undo_log) = previous.cloned() else {
            return Self { period, start_time: now, entries: Tree::default(), next_number: 0 };
        };
        // A longer period does not restore entries that expired under the shorter one.
        undo_log.period = undo_log.period.min(period);
        undo_log.trim_expired(now);
        Self { period, ..undo_log }
    }

    pub fn earliest_time(&self, now: Time) -> Time {
        self.start_time.max(now.saturating_sub(self.period))
    }

    /// When the oldest entry leaves the recovery period.
    pub fn next_expiry(&self) -> Option<Time> {
        Some(self.entries.first()?.time + self.period)
    }

    pub fn push(&mut self, undo: UndoEntry) {
        self.entries.insert(&self.next_number.to_be_bytes(), undo);
        self.next_number += 1;
    }

    pub(super) fn record_write(
        &mut self,
        rows: &Rows,
        old: Option<&Item>,
        new: Option<&Item>,
        now: Time,
    ) {
        self.trim_expired(now);
        let (item, existed) = match (old, new) {
            (Some(old), new) if Some(old) != new => (old.clone(), true),
            (None, Some(new)) => (rows.layout.extract_key(new), false),
            _ => return,
        };
        self.push(UndoEntry { time: now, item, existed });
    }

    pub(super) fn trim_expired(&mut self, now: Time) {
        self.start_time = self.earliest_time(now);
        while self.next_expiry().is_some_and(|expiry| expiry <= now) {
            let oldest = self.next_number - self.entries.len() as u64;
            self.entries.remove(&oldest.to_be_bytes());
        }
    }

    /// The items that `rows` had at `time`.
    pub fn rewind_items(&self, rows: &Rows, time: Time) -> Tree<Item> {
        let mut items = rows.tree.clone();
        self.entries.visit_leaves(Bounds::default(), true, |run| {
            run.iter().rev().try_for_each(|undo| {
                if undo.time <= time {
                    return ControlFlow::Break(());
                }
                match rows.layout.encode_key(&undo.item) {
                    Ok(key) if undo.existed => items.insert(&key, undo.item.clone()),
                    Ok(key) => items.remove(&key),
                    Err(_) => None,
                };
                ControlFlow::Continue(())
            })
        });
        items
    }
}
