//! The typed builders of batches.

pub(crate) mod read;
pub(crate) mod write;
