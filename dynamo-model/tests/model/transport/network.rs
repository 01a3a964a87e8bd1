//! A simulated network between the SDK and an engine, with one scripted fault per request.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use aws_sdk_dynamodb::config::timeout::TimeoutConfig;
use aws_sdk_dynamodb::{Client, config};
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use bytes::Bytes;
use dynamo_engine::Engine;
use dynamo_model::Db;
use futures_util::{StreamExt, future, stream};
use http_body::Frame;
use http_body_util::StreamBody;

/// What happens to one request.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Delivered,
    /// The connection is refused.
    ConnectionRefused,
    /// The connection is reset before the engine has the request.
    RequestLost,
    /// A proxy responds with this status and body.
    Respond(u16, &'static str),
    /// An empty response with this status and this `x-amz-retry-after` header.
    RetryAfter(u16, &'static str),
    /// The engine executes the request, and the connection is reset.
    ResponseLost,
    /// The engine executes the request, and no response arrives.
    Stall,
    /// The engine executes the request, and the connection is reset halfway through the body.
    BodyReset,
    /// The engine executes the request, and the second half of the body never arrives.
    BodyStalls,
    /// The engine executes the request, and the body ends halfway, with no error.
    BodyTruncated,
    /// The engine executes the request, and its response is replaced by this status and body.
    ReplaceResponse(u16, &'static str),
}

#[derive(Clone, Debug)]
pub struct Network {
    pub engine: Engine,
    faults: Arc<Mutex<VecDeque<Fault>>>,
    requests: Arc<Mutex<Vec<HttpRequest>>>,
}

impl Network {
    pub fn new(engine: Engine) -> Self {
        Self { engine, faults: Arc::default(), requests: Arc::default() }
    }

    /// The configuration of a client on this network, with the SDK's own retries left on.
    pub fn build_config(&self) -> config::Builder {
        let connector = SharedHttpConnector::new(self.clone());
        let timeouts = TimeoutConfig::builder().operation_attempt_timeout(Duration::from_secs(10));
        (self.engine.client_config().timeout_config(timeouts.build()))
            .http_client(http_client_fn(move |_, _| connector.clone()))
    }

    pub fn connect(&self) -> Db {
        build_db(self.build_config())
    }

    /// Sets one fault for each of the next requests, and clears the recorded requests.
    pub fn set_faults(&self, faults: impl IntoIterator<Item = Fault>) {
        *self.faults.lock().unwrap() = faults.into_iter().collect();
        self.requests.lock().unwrap().clear();
    }

    /// How many requests the SDK has sent.
    pub fn count_requests(&self) -> usize {
        self.requests.lock().unwrap().len()
    }

    /// A header of each request that the SDK has sent.
    pub fn get_header_values(&self, name: &str) -> Vec<String> {
        let header = |request: &HttpRequest| request.headers().get(name).unwrap_or_default().into();
        self.requests.lock().unwrap().iter().map(header).collect()
    }
}

pub fn build_db(config: config::Builder) -> Db {
    Client::from_conf(config.build()).into()
}

impl HttpConnector for Network {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        self.requests.lock().unwrap().extend(request.try_clone());
        let fault = self.faults.lock().unwrap().pop_front().unwrap_or(Fault::Delivered);
        let engine = self.engine.connector();
        HttpConnectorFuture::new(async move {
            let engine_response = match fault {
                Fault::ConnectionRefused => {
                    return Err(build_io_error(io::ErrorKind::ConnectionRefused));
                }
                Fault::RequestLost => return Err(build_io_error(io::ErrorKind::ConnectionReset)),
                Fault::Respond(status, body) => return Ok(build_response(status, body)),
                Fault::RetryAfter(status, delay) => {
                    let mut response = build_response(status, "");
                    response.headers_mut().insert("x-amz-retry-after", delay);
                    return Ok(response);
                }
                _ => engine.call(request).await?,
            };
            let body = engine_response.body().bytes().unwrap();
            let half = Bytes::copy_from_slice(&body[..body.len() / 2]);
            let start = stream::iter([Ok::<_, io::Error>(Frame::data(half.clone()))]);
            let body = match fault {
                Fault::ResponseLost => return Err(build_io_error(io::ErrorKind::ConnectionReset)),
                Fault::Stall => future::pending().await,
                Fault::ReplaceResponse(status, body) => return Ok(build_response(status, body)),
                Fault::BodyTruncated => half.into(),
                Fault::BodyReset => {
                    let end = stream::iter([Err(io::ErrorKind::ConnectionReset.into())]);
                    SdkBody::from_body_1_x(StreamBody::new(start.chain(end)))
                }
                Fault::BodyStalls => {
                    SdkBody::from_body_1_x(StreamBody::new(start.chain(stream::pending())))
                }
                _ => return Ok(engine_response),
            };
            Ok(build_response(engine_response.status().as_u16(), body))
        })
    }
}

fn build_io_error(kind: io::ErrorKind) -> ConnectorError {
    ConnectorError::io(io::Error::from(kind).into())
}

fn build_response(status: u16, body: impl Into<SdkBody>) -> HttpResponse {
    let mut response = HttpResponse::new(status.try_into().unwrap(), body.into());
    response.headers_mut().insert("x-amzn-requestid", "request-1");
    response
}
