//! A minimal HTTP client, which can also send invalid requests.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use serde_json::{Value, json};

pub struct Connection(pub BufReader<TcpStream>);

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    /// Keyed by lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Connection {
    pub fn open(address: SocketAddr) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }

    /// A connection to a server that now has the table `things`, keyed by the string `id`.
    pub fn with_table(address: SocketAddr) -> Self {
        let mut connection = Self::open(address);
        connection.post_ok("CreateTable", table_json());
        connection
    }

    pub fn send_raw(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
        self
    }

    /// The next response, or `None` if the server closes the connection instead.
    pub fn read_response(&mut self) -> Option<Response> {
        let mut lines = self.0.by_ref().lines().map_while(|line| match line {
            Err(error) if error.kind() == std::io::ErrorKind::ConnectionReset => None,
            line => Some(line.expect("the server neither answered nor hung up")),
        });
        let status = lines.next()?.split(' ').nth(1).unwrap().parse().unwrap();
        let headers: HashMap<_, _> = lines
            .map_while(|line| line.split_once(": ").map(|(n, v)| (n.to_lowercase(), v.to_owned())))
            .collect();
        let mut body = vec![0; headers["content-length"].parse().unwrap()];
        self.0.read_exact(&mut body).unwrap();
        Some(Response { status, headers, body })
    }

    /// Sends an operation. Each of `headers` ends in CRLF.
    pub fn post_raw(
        &mut self,
        operation: &str,
        headers: &str,
        body: impl AsRef<[u8]>,
    ) -> Option<Response> {
        let headers = format!("{headers}content-length: {}\r\n", body.as_ref().len());
        self.send_raw([request_head(operation, &headers).as_bytes(), body.as_ref()].concat())
            .read_response()
    }

    pub fn post_json(&mut self, operation: &str, request: Value) -> Response {
        self.post_raw(operation, "", request.to_string()).unwrap()
    }

    #[track_caller]
    pub fn post_ok(&mut self, operation: &str, request: Value) -> Value {
        let response = self.post_json(operation, request);
        assert_eq!(response.status, 200, "{}", response.to_json());
        response.to_json()
    }

    pub fn count_items(&mut self) -> u64 {
        self.post_ok("Scan", json!({ "TableName": "things", "Select": "COUNT" }))["Count"]
            .as_u64()
            .unwrap()
    }
}

impl Response {
    pub fn to_json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    /// The status, and the error's name if there is one.
    pub fn status_line(&self) -> String {
        let json = self.to_json();
        let name = json["__type"].as_str().and_then(|name| name.rsplit('#').next());
        format!("{} {}", self.status, name.unwrap_or("OK"))
    }
}

pub fn request_head(operation: &str, headers: &str) -> String {
    format!("POST / HTTP/1.1\r\nx-amz-target: DynamoDB_20120810.{operation}\r\n{headers}\r\n")
}

pub fn table_json() -> Value {
    json!({
        "TableName": "things",
        "BillingMode": "PAY_PER_REQUEST",
        "KeySchema": [{ "AttributeName": "id", "KeyType": "HASH" }],
        "AttributeDefinitions": [{ "AttributeName": "id", "AttributeType": "S" }],
    })
}

/// A `PutItem` body whose attribute `v` is this JSON.
pub fn put_body(value: &str) -> String {
    format!(r#"{{"TableName":"things","Item":{{"id":{{"S":"a"}},"v":{value}}}}}"#)
}
