//! Chaos mode: a program that retries always succeeds, and a seed is reproducible.

use std::collections::BTreeSet;

use dynamo_engine::api::TableStatus;

use super::*;

/// A client that handles every fault, and logs each one that it sees.
struct RetryingClient {
    engine: Engine,
    log: Vec<String>,
}

impl RetryingClient {
    fn call_with_retries<T>(&mut self, call: impl Fn(&Engine) -> Result<T, Error>) -> T {
        for _ in 0..3 {
            match call(&self.engine) {
                Ok(output) => return output,
                Err(error) => self.log.push(error.code().to_owned()),
            }
        }
        panic!("three failures in a row: {:?}", self.log);
    }

    fn run_workload(engine: Engine) -> Vec<String> {
        let mut this = Self { engine, log: Vec::new() };
        let mut batch = batch_put(&["things"], 25);
        while !batch.request_items.is_empty() {
            batch.request_items =
                this.call_with_retries(|engine| engine.call(&batch)).unprocessed_items;
            this.log_if(!batch.request_items.is_empty(), "unprocessed");
        }
        let stale = this.call_with_retries(|engine| try_get(engine, 24, false));
        this.log_if(stale.is_none(), "stale");

        for token in ["a", "b", "c"] {
            this.call_with_retries(|engine| transact_hits(engine, Some(token)));
        }
        this.call_with_retries(|engine| try_put(engine, new_thing(2)));
        assert_eq!(
            get_number(&this.call_with_retries(|engine| try_get(engine, 1, true)).unwrap(), "hits"),
            3
        );

        let (mut request, mut seen) =
            (Query { consistent_read: Some(true), ..new_query() }, Vec::new());
        loop {
            let page = this.call_with_retries(|engine| engine.call(&request));
            this.log_if(page.count == 0, "empty page");
            seen.extend(page.items.unwrap().iter().map(|item| get_number(item, "sk")));
            let Some(cursor) = page.last_evaluated_key else { break };
            this.log_if(seen.len() < 25, "short page");
            request.exclusive_start_key = Some(cursor);
        }
        assert!(seen.into_iter().eq(0..25));
        this.log
    }

    fn log_if(&mut self, happened: bool, event: &str) {
        self.log.extend(happened.then(|| event.to_owned()));
    }
}

/// An engine under chaos, with a running clock.
fn chaos_engine(seed: u64) -> Engine {
    let engine = Engine::new();
    create_table(&engine, table_json("things"));
    engine.chaos(seed);
    engine
}

#[test]
fn a_retrying_client_sees_every_fault_and_succeeds() {
    let met: BTreeSet<_> =
        (0..200).flat_map(|seed| RetryingClient::run_workload(chaos_engine(seed))).collect();
    let expected = [
        "InternalServerError",
        "ReplyLost",
        "ThrottlingException",
        "TransactionCanceledException",
        "TransactionConflictException",
        "empty page",
        "short page",
        "stale",
        "unprocessed",
    ];
    assert_eq!(Vec::from_iter(met), expected);
}

#[test]
fn a_seed_replays_also_in_a_fork() {
    let runs = (0..20).map(|seed| {
        let log = RetryingClient::run_workload(chaos_engine(seed));
        assert_eq!(RetryingClient::run_workload(chaos_engine(seed).fork()), log, "seed {seed}");
        log
    });
    assert!(runs.collect::<BTreeSet<_>>().len() > 10);
}

#[test]
fn lag_and_activation_end_by_themselves() {
    let (mut was_creating, mut has_lagged) = (false, false);
    for seed in 0..20 {
        let engine = empty_engine();
        engine.chaos(seed);
        engine.clear_faults();
        create_table(&engine, table_json("things"));
        let statuses = [(); 4].map(|()| describe_table(&engine).table_status);
        was_creating |= statuses[0] == TableStatus::Creating;
        assert_eq!(statuses[3], TableStatus::Active);

        put_things(&engine, 1);
        let waited = engine.fork();
        waited.clock().advance(5 * SECOND);
        assert_eq!(scan_count(&waited, Some("by-team")), 1);
        let counts = [(); 12].map(|()| scan_count(&engine, Some("by-team")));
        has_lagged |= counts[0] == 0;
        assert_eq!(counts[8..], [1; 4]);
    }
    assert!(was_creating && has_lagged);
}

#[test]
fn threads_under_chaos_count_each_transaction_once() {
    let engine = chaos_engine(3);
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let mut client = RetryingClient { engine: engine.clone(), log: Vec::new() };
            scope.spawn(move || {
                for n in 0..100 {
                    client.call_with_retries(|engine| {
                        transact_hits(engine, Some(&format!("{thread}-{n}")))
                    });
                    client.call_with_retries(|engine| try_get(engine, thread, false));
                }
            });
        }
    });
    engine.calm();
    assert_eq!((get_hits(&engine, 0), get_hits(&engine, 1)), (400, 400));
}
