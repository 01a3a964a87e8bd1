//! A span for each call to DynamoDB, named as OpenTelemetry's database conventions have it.
//!
//! It covers the call's retries. It holds names and counts, and never an attribute value, a key, an
//! error's message or the text of a statement.

use std::collections::BTreeSet;

use tracing::Span;
use tracing::field::Empty;

use super::meter::metered::Metered;
use crate::error::Result;

#[inline]
pub(super) fn create_span<R: Metered>(request: &R) -> Span {
    let tables = || BTreeSet::from_iter(request.table_names());
    tracing::info_span!(
        target: "dynamo_model",
        "dynamodb",
        otel.name = format_args!("DynamoDB.{}", R::NAME),
        otel.kind = "client",
        db.system.name = "aws.dynamodb",
        db.operation.name = R::NAME,
        db.collection.name = Some(tables()).filter(|all| all.len() == 1).and_then(|mut one| one.pop_first()),
        aws.dynamodb.table_names = format_json_array(tables()),
        aws.dynamodb.index_name = request.index_name(),
        aws.dynamodb.scanned_count = Empty,
        db.response.returned_rows = Empty,
        db.response.status_code = Empty,
        aws.request_id = Empty,
        "error.type" = Empty,
        otel.status_code = Empty,
    )
}

/// `tracing` has no arrays, and JSON is OpenTelemetry's text form of one.
fn format_json_array(names: BTreeSet<&str>) -> String {
    // Names that DynamoDB accepts are ASCII, for which `Debug` quotes as JSON does.
    let quoted = Vec::from_iter(names.iter().map(|name| format!("{name:?}")));
    format!("[{}]", quoted.join(","))
}

#[cold]
pub(super) fn record_outcome<R: Metered>(span: &Span, request: &R, outcome: &Result<R::Output>) {
    match outcome {
        Ok(response) => {
            if let Some((scanned, returned)) = request.count_items(response) {
                // tracing-opentelemetry exports unsigned integers as strings.
                span.record("aws.dynamodb.scanned_count", i64::try_from(scanned).ok());
                span.record("db.response.returned_rows", i64::try_from(returned).ok());
            }
        }
        Err(error) => {
            span.record("otel.status_code", "error");
            span.record("error.type", tracing::field::debug(error.kind()));
            span.record("db.response.status_code", error.service().map(|error| error.code()));
            span.record("aws.request_id", error.request_id());
        }
    }
}
