//! Conversions with the types of `aws_lambda_events`, by way of the JSON that both stand for.

use aws_lambda_events::dynamodb::Event;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::event::{StreamEvent, malformed_error};
use crate::error::{Error, Result};

fn convert_event<T: DeserializeOwned>(event: &impl Serialize) -> Result<T> {
    serde_json::to_vec(event)
        .and_then(|json| serde_json::from_slice(&json))
        .map_err(malformed_error)
}

impl TryFrom<&Event> for StreamEvent {
    type Error = Error;

    fn try_from(event: &Event) -> Result<Self> {
        convert_event(event)
    }
}

impl TryFrom<&StreamEvent> for Event {
    type Error = Error;

    fn try_from(event: &StreamEvent) -> Result<Self> {
        convert_event(event)
    }
}
