//! Converts errors to HTTP responses.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use dynamo_model::{Error, ErrorKind};

/// An HTTP status, and the message for the client.
pub struct ApiError(pub StatusCode, pub String);

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::InvalidKey | ErrorKind::InvalidCursor => StatusCode::BAD_REQUEST,
            ErrorKind::InvalidValue | ErrorKind::NoChanges => StatusCode::UNPROCESSABLE_ENTITY,
            ErrorKind::ItemTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::AlreadyExists => StatusCode::CONFLICT,
            ErrorKind::VersionConflict => StatusCode::PRECONDITION_FAILED,
            ErrorKind::Throttled | ErrorKind::Contention | ErrorKind::Unavailable => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            // The write may have happened, so the client must read before it tries again.
            ErrorKind::OutcomeUnknown => StatusCode::GATEWAY_TIMEOUT,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        if status.is_client_error() {
            return Self(status, error.to_string());
        }
        // Server errors can name tables and accounts, so they are logged and not sent to the
        // client.
        eprintln!("{error:?}");
        Self(status, status.to_string())
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.0, Json(serde_json::json!({ "error": self.1 }))).into_response()
    }
}
