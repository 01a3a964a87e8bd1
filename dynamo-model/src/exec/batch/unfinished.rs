//! The writes that a failed batch did not complete.

use std::fmt;

use super::write::BatchWrite;
use crate::error::{BatchProgress, Error};

/// The part of a [`Batch`](crate::Batch) that was not done, from
/// [`Error::unfinished`](crate::Error::unfinished).
///
/// Positions count the batch's input from zero. A write whose outcome is [unknown](Self::unknown)
/// is listed as not done. One that a later write to its key replaced counts as done.
#[derive(Clone)]
pub struct Unfinished {
    /// In the order of their positions.
    writes: Vec<(usize, BatchWrite)>,
    unknown: Vec<usize>,
    taken: usize,
    invalid: Option<usize>,
}

impl Unfinished {
    pub(super) fn new(
        mut writes: Vec<(usize, BatchWrite)>,
        mut unknown: Vec<usize>,
        taken: usize,
        invalid: Option<usize>,
    ) -> Self {
        writes.sort_by_key(|(position, _)| *position);
        unknown.sort_unstable();
        Self { writes, unknown, taken, invalid }
    }

    /// The positions of the writes that may or may not have happened, in order. Sending one again
    /// can overwrite or delete what another writer has stored since.
    pub fn unknown(&self) -> &[usize] {
        &self.unknown
    }

    /// The position of the write that could not be sent, if that is why the batch stopped.
    pub fn invalid(&self) -> Option<usize> {
        self.invalid
    }

    /// Whether the write at this position of the input is done.
    pub fn is_done(&self, position: usize) -> bool {
        position < self.taken
            && self.writes.binary_search_by_key(&position, |(other, _)| *other).is_err()
    }

    /// How many writes are done.
    pub fn done(&self) -> usize {
        self.taken - self.writes.len()
    }

    /// How many writes were taken from the input. Any from this position on were never read.
    pub fn taken(&self) -> usize {
        self.taken
    }

    /// The writes that were taken and are not done, ready for another [`Batch`](crate::Batch).
    /// They include the [`unknown`](Self::unknown) ones.
    pub fn writes(&self) -> Vec<BatchWrite> {
        self.writes.iter().map(|(_, write)| write.clone()).collect()
    }
}

impl fmt::Debug for Unfinished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Unfinished");
        fields.field("taken", &self.taken).field("done", &self.done());
        fields.field("unknown", &self.unknown.len()).finish_non_exhaustive()
    }
}

impl BatchProgress for Unfinished {
    fn describe_progress(&self) -> String {
        let invalid = self.invalid.map(|index| format!(", at the one with index {index}"));
        format!("the batch stopped with {} writes done{}", self.done(), invalid.unwrap_or_default())
    }
}

impl Error {
    /// For a batch of writes: what was not done.
    pub fn unfinished(&self) -> Option<&Unfinished> {
        self.get_batch_progress()
    }
}
