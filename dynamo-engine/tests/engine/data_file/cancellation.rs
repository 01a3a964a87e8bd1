//! Writes whose HTTP client has disconnected.

use std::net::Shutdown;

use dynamo_engine::{Engine, Server};
use serde_json::json;

use super::temp_path;
use crate::http::{Connection, put_body, request_head};

#[test]
fn a_write_from_a_closed_connection_is_not_applied_after_a_later_one() {
    let (_directory, path) = temp_path();
    let server = Server::start(Engine::open(path).unwrap()).unwrap();
    let mut client = Connection::with_table(server.address());
    let get = json!({ "TableName": "things", "Key": { "id": { "S": "a" } } });
    for round in 0..100 {
        // A new connection is slower than an open one, so the earlier write tends to be read last.
        let (mut abandoned, body) = (Connection::open(server.address()), put_body(r#"{"N":"-1"}"#));
        abandoned.send_raw(
            request_head("PutItem", &format!("content-length: {}\r\n", body.len())) + &body,
        );
        abandoned.0.get_ref().shutdown(Shutdown::Write).unwrap();
        let expected = json!({ "N": round.to_string() });
        assert_eq!(
            client.post_raw("PutItem", "", put_body(&expected.to_string())).unwrap().status,
            200
        );

        let result = abandoned.read_response().unwrap().status_line();
        assert!(["200 OK", "502 NotSent"].contains(&&*result), "{result}");
        assert_eq!(client.post_ok("GetItem", get.clone())["Item"]["v"], expected, "round {round}");
    }
}
