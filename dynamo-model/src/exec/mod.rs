//! Plans and runs calls, without their Rust types: from a builder's settings to the requests
//! that it needs, with pagination, batching and optimistic retries.

pub(crate) mod batch;
pub(crate) mod read;
pub(crate) mod transaction;
pub(crate) mod write;
