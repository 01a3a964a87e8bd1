//! Carries DynamoDB's JSON protocol to an engine: from the SDK in process, or over HTTP.

#[cfg(feature = "aws")]
mod connector;
mod json;
#[cfg(feature = "server")]
pub(crate) mod server;
