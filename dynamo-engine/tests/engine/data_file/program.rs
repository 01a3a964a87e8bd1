//! `serve --data`, when it is killed and when its disk is full.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::Command;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::temp_path;
use crate::cli::ServerProcess;
use crate::http::{Connection, request_head};

const PROGRAM: &str = env!("CARGO_BIN_EXE_dynamo-engine");
const WRITERS: usize = 8;

/// Counts up in both of the writer's items at once until the server dies, and returns the last
/// count that it acknowledged. The items are large, so that some kills interrupt a compaction.
fn count_up(address: SocketAddr, writer: usize, mut count: u64, written: Sender<()>) -> u64 {
    let transact = |stream: &mut BufReader<TcpStream>, count: u64| {
        let put = |half: &str| {
            let item = json!({
                "id": { "S": format!("{writer}-{half}") },
                "count": { "N": count.to_string() },
                "padding": { "S": "x".repeat(20_000) },
            });
            json!({ "Put": { "TableName": "things", "Item": item } })
        };
        let body = json!({ "TransactItems": [put("left"), put("right")] }).to_string();
        let head =
            request_head("TransactWriteItems", &format!("content-length: {}\r\n", body.len()));
        stream.get_mut().write_all((head + &body).as_bytes()).ok()?;
        let mut response = Vec::new();
        stream.read_until(b'}', &mut response).ok()?;
        let response = String::from_utf8(response).unwrap();
        assert!(response.len() < 12 || response.starts_with("HTTP/1.1 200"), "{response}");
        response.ends_with('}').then_some(())
    };
    if let Ok(mut stream) = TcpStream::connect(address).map(BufReader::new) {
        while transact(&mut stream, count + 1).is_some() {
            count += 1;
            written.send(()).unwrap();
        }
    }
    count
}

fn stored_count(connection: &mut Connection, writer: usize) -> u64 {
    let [left, right] = ["left", "right"].map(|half| {
        let key = json!({ "id": { "S": format!("{writer}-{half}") } });
        let found = connection.post_ok("GetItem", json!({ "TableName": "things", "Key": key }));
        found["Item"]["count"]["N"].as_str().map_or(0, |count| count.parse().unwrap())
    });
    assert_eq!(left, right, "a transaction of writer {writer} is torn");
    left
}

/// `KILL_ROUNDS=100` makes this test longer.
#[test]
fn a_kill_loses_no_acknowledged_write_and_tears_no_transaction() {
    let rounds = std::env::var("KILL_ROUNDS").map_or(4, |rounds| rounds.parse().unwrap());
    let (_directory, path) = temp_path();
    let start = || ServerProcess::start(&["--data", path.to_str().unwrap()]);
    let mut server = start();
    assert_eq!(server.notice, format!("Data is kept in {}.", path.display()));
    Connection::with_table(server.address);
    let mut counts = [0; WRITERS];
    for round in 0..rounds {
        let (address, (written, writes)) = (server.address, mpsc::channel());
        let writers: [_; WRITERS] = std::array::from_fn(|n| {
            let written = written.clone();
            thread::spawn(move || count_up(address, n, counts[n], written))
        });
        drop(written);
        // However slow the machine, most kills must happen during writes.
        let before_kill = if round % 4 == 3 { 0 } else { fastrand::usize(8..120) };
        assert_eq!(writes.iter().take(before_kill).count(), before_kill);
        thread::sleep(Duration::from_micros(fastrand::u64(..50_000)));
        drop(server);
        let acknowledged = writers.map(|writer| writer.join().unwrap());

        server = start();
        let mut connection = Connection::open(server.address);
        counts = std::array::from_fn(|writer| stored_count(&mut connection, writer));
        for (stored, acknowledged) in counts.iter().zip(acknowledged) {
            assert!((acknowledged..=acknowledged + 1).contains(stored), "{stored} {acknowledged}");
        }
    }
    println!("{rounds} rounds, {} transactions", counts.iter().sum::<u64>());
}

#[test]
fn a_second_server_is_told_that_the_file_is_in_use() {
    let (_directory, path) = temp_path();
    let flags = ["--data", path.to_str().unwrap()];
    let _first = ServerProcess::start(&flags);
    let second = Command::new(PROGRAM).args(["serve", "--port", "0"]).args(flags).output().unwrap();
    let errors = String::from_utf8(second.stderr).unwrap();
    assert!(!second.status.success() && errors.contains("another engine has it open"), "{errors}");
}

/// A limit on the size of files simulates the full disk.
#[cfg(unix)]
#[test]
fn a_full_disk_fails_writes_but_not_reads() {
    let (_directory, path) = temp_path();
    let mut limited = Command::new("sh");
    let script = r#"trap '' XFSZ; ulimit -f 4096; exec "$0" serve --data "$@""#;
    limited.args(["-c", script, PROGRAM, path.to_str().unwrap()]);
    let server = ServerProcess::from_command(limited);
    let mut connection = Connection::with_table(server.address);
    let put = |n: u64| -> Json {
        let item = json!({ "id": { "S": n.to_string() }, "v": { "S": "x".repeat(200_000) } });
        json!({ "TableName": "things", "Item": item })
    };
    let written_count =
        (0..50).find(|&n| connection.post_json("PutItem", put(n)).status != 200).unwrap();
    let failed = connection.post_json("PutItem", put(written_count));
    assert_eq!(failed.status_line(), "500 InternalServerError");
    let message = failed.to_json()["message"].to_string();
    assert!(message.contains("Cannot write to the data file") && message.contains("too large"));

    let count = |connection: &mut Connection| {
        connection.post_ok("DescribeTable", json!({ "TableName": "things" }))["Table"]["ItemCount"]
            .take()
    };
    assert!(written_count > 0 && count(&mut connection) == written_count);
    drop(server);
    let server = ServerProcess::start(&["--data", path.to_str().unwrap()]);
    let mut connection = Connection::open(server.address);
    assert_eq!(count(&mut connection), written_count);
    connection.post_ok("PutItem", put(written_count));
}

#[test]
fn a_seed_does_not_remove_the_items_whose_expiry_is_delayed() {
    let (directory, path) = temp_path();
    let server = ServerProcess::start(&["--data", path.to_str().unwrap(), "--delay-expiry", "1h"]);
    let mut connection = Connection::with_table(server.address);
    let expiry = json!({ "Enabled": true, "AttributeName": "until" });
    connection.post_ok(
        "UpdateTimeToLive",
        json!({ "TableName": "things", "TimeToLiveSpecification": expiry }),
    );
    let past = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() - 60;
    let item = json!({ "id": { "S": "a" }, "until": { "N": past.to_string() } });
    connection.post_ok("PutItem", json!({ "TableName": "things", "Item": item }));
    drop(server);

    let seed = directory.path().join("seed.json");
    std::fs::write(&seed, crate::http::table_json().to_string()).unwrap();
    let (path, seed) = (path.to_str().unwrap(), seed.to_str().unwrap());
    let server = ServerProcess::start(&["--data", path, "--delay-expiry", "1h", "--seed", seed]);
    assert_eq!(Connection::open(server.address).count_items(), 1);
}
