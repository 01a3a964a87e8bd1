//! Runs a concurrent write between two requests of one call.

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll};

use dynamo_model::meter::Meter;
use dynamo_model::{Db, Result};
use tokio::task::coop::consume_budget;

/// Runs `call` until it has had `request_count` responses, then all of `other`, then the rest of
/// `call`.
pub async fn run_interleaved<T>(
    db: &Db,
    call: impl AsyncFnOnce(&Db) -> Result<T>,
    request_count: usize,
    other: impl AsyncFnOnce() -> Result<()>,
) -> Result<T> {
    let meter = Meter::new();
    let metered = db.clone().with_meter(&meter);
    let (mut call, mut completed) = (pin!(call(&metered)), 0);
    let mut state = Poll::Pending;
    while completed < request_count && state.is_pending() {
        tokio::task::yield_now().await;
        let poll_once = poll_fn(|cx| {
            limit_budget_to_one_request(cx);
            Poll::Ready(call.as_mut().poll(cx))
        });
        state = poll_once.await;
        completed += meter.take().calls().len();
    }
    assert_eq!(completed, request_count, "the requests before the other writer");
    other().await.expect("the other writer failed");
    if let Poll::Ready(outcome) = state { outcome } else { call.await }
}

/// Consumes all but one unit of the task's cooperative budget of 128. Each request takes one unit,
/// so the task yields after one request.
pub fn limit_budget_to_one_request(cx: &mut Context<'_>) {
    (1..128).for_each(|_| _ = pin!(consume_budget()).poll(cx));
}
