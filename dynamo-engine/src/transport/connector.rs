//! Connects the AWS SDK to an engine in process: the SDK's whole pipeline runs, but no socket
//! opens.

use std::io;
use std::sync::Arc;

use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpConnector,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;

use super::json;
use crate::engine::Connector;

impl Connector {
    fn handle_request(&self, request: &HttpRequest) -> Result<HttpResponse, ConnectorError> {
        let unreadable = || ConnectorError::user("the engine cannot read a streaming body".into());
        let response = json::JsonRequest {
            target: request.headers().get(json::TARGET).unwrap_or_default(),
            host: None,
            body: request.body().bytes().ok_or_else(unreadable)?,
        }
        .execute_on(&self.0);
        if response.is_lost() {
            let lost = io::Error::new(io::ErrorKind::ConnectionReset, "the response was lost");
            return Err(ConnectorError::io(lost.into()));
        }
        let status = response.status.try_into().expect("the engine's statuses are valid");
        let mut http = HttpResponse::new(status, response.body.into());
        http.headers_mut().insert("content-type", json::CONTENT_TYPE);
        http.headers_mut().insert(json::REQUEST_ID, json::next_request_id());
        Ok(http)
    }
}

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let connector = self.clone();
        HttpConnectorFuture::new(async move {
            // Nothing here waits, so without this a loop of calls would starve other tasks.
            tokio::task::coop::consume_budget().await;
            let target = request.headers().get(json::TARGET).unwrap_or_default();
            if connector.0.may_block(target.rsplit('.').next().unwrap_or(target))
                && let Ok(runtime) = tokio::runtime::Handle::try_current()
            {
                // The blocking task outlives this future, so dropping `caller` cancels its write.
                let caller = Arc::new(());
                let weak = Arc::downgrade(&caller);
                let connector =
                    Self(connector.0.with_cancellation(move || weak.strong_count() == 0));
                let task = runtime.spawn_blocking(move || connector.handle_request(&request));
                return task.await.map_err(|error| ConnectorError::io(error.into()))?;
            }
            connector.handle_request(&request)
        })
    }
}

impl HttpClient for Connector {
    fn http_connector(
        &self,
        _: &HttpConnectorSettings,
        _: &RuntimeComponents,
    ) -> SharedHttpConnector {
        SharedHttpConnector::new(self.clone())
    }
}
