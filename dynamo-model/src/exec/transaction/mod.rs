//! Transactional reads and writes.

pub(crate) mod read;
pub(crate) mod write;
