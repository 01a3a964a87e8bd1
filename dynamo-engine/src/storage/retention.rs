//! Releases stream records, backups and point-in-time history when their retention ends.
//!
//! Streams and backups outlive their tables and are unlimited in number, so each is found through a
//! queue of deadlines rather than by a scan. A stream that has events or is closed is in the queue.

use std::sync::Arc;

use super::{Root, Time, UndoLog, lower_deadline};

impl Root {
    /// Queues the stream `arn` for the time when it next has data to release, if it has any.
    pub fn schedule_stream_trim(&mut self, arn: &str) {
        if let Some(deadline) = self.streams.get(arn.as_bytes()).and_then(|s| s.next_trim_time()) {
            self.schedule_release(arn, deadline);
        }
    }

    pub(super) fn schedule_release(&mut self, arn: &str, deadline: Time) {
        self.retention_deadlines.insert(&encode_deadline(deadline, arn), (deadline, arn.into()));
        lower_deadline(&mut self.next_release, Some(deadline));
    }

    pub(super) fn enforce_retention(&mut self, now: Time) {
        while let Some((deadline, arn)) = self.retention_deadlines.first().cloned() {
            if deadline > now {
                lower_deadline(&mut self.next_release, Some(deadline));
                break;
            }
            self.retention_deadlines.remove(&encode_deadline(deadline, &arn));
            self.release_expired(&arn, now);
        }
        self.tables.clone().for_each(|table| {
            if table
                .undo_log
                .as_ref()
                .and_then(UndoLog::next_expiry)
                .is_some_and(|next| next <= now)
                && let Some(table) = self.tables.get_mut(table.name.as_bytes())
                && let Some(undo_log) = &mut Arc::make_mut(table).undo_log
            {
                undo_log.trim_expired(now);
            }
        });
    }

    /// Releases what the backup or stream `arn` holds past its retention.
    fn release_expired(&mut self, arn: &str, now: Time) {
        let key = arn.as_bytes();
        let backup_expiry = self.backups.get(key).and_then(|backup| backup.metadata.expiry_time());
        if backup_expiry.is_some_and(|expiry| expiry <= now) {
            self.backups.remove(key);
        } else if self.streams.get(key).is_some_and(|stream| stream.is_expired(now)) {
            self.streams.remove(key);
        } else if let Some(stream) = self.streams.get_mut(key) {
            Arc::make_mut(stream).trim_expired(now);
            self.schedule_stream_trim(arn);
        }
    }
}

fn encode_deadline(deadline: Time, arn: &str) -> Vec<u8> {
    [&deadline.as_nanos().to_be_bytes(), arn.as_bytes()].concat()
}
