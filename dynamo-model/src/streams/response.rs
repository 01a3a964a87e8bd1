//! A function's response to Lambda, which names the record that failed.

use std::fmt;

use super::record::StreamRecord;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// The record at which a handler stopped, and why. Returned from a function, it fails the whole
/// batch, which Lambda then delivers again.
#[derive(Debug)]
pub struct RecordFailure {
    sequence_number: String,
    cause: Cause,
}

impl RecordFailure {
    /// A failure at `record`, for a loop of your own over an event's records.
    pub fn new(record: &StreamRecord, cause: impl Into<Cause>) -> Self {
        Self { sequence_number: record.sequence_number().to_owned(), cause: cause.into() }
    }

    /// The sequence number of the record.
    pub fn sequence_number(&self) -> &str {
        &self.sequence_number
    }

    /// The handler's error, or the reason that the record could not be decoded.
    pub fn cause(&self) -> &(dyn std::error::Error + Send + Sync + 'static) {
        &*self.cause
    }
}

impl fmt::Display for RecordFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the stream record {} failed: {}", self.sequence_number, self.cause)
    }
}

impl std::error::Error for RecordFailure {}

/// Lambda's `batchItemFailures`, which asks again for only the record that failed and the later
/// ones.
///
/// Return it only if the event source mapping has `ReportBatchItemFailures`. Without that, Lambda
/// takes any response for a success: return the `Result` that this is made from instead.
#[derive(Debug)]
#[must_use = "Lambda drops the records that failed unless it is told of them"]
pub struct BatchResponse(Option<RecordFailure>);

impl BatchResponse {
    /// The record that failed, if one did. Lambda is not told why: log it.
    pub fn failure(&self) -> Option<&RecordFailure> {
        self.0.as_ref()
    }
}

impl From<Result<(), RecordFailure>> for BatchResponse {
    fn from(outcome: Result<(), RecordFailure>) -> Self {
        Self(outcome.err())
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for BatchResponse {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde_json::json;

        let failure =
            self.failure().map(|failure| json!({ "itemIdentifier": failure.sequence_number }));
        json!({ "batchItemFailures": failure.as_slice() }).serialize(serializer)
    }
}
