//! The builder of a check.

use std::marker::PhantomData;

use dynamo_protocol::Number;

use super::returning::{Nothing, Returning};
use super::version::Counter;
use crate::api::condition::Condition;
use crate::api::model::{Fields, Model};
use crate::error::Result;
use crate::exec::write::{Intent, Write};
use crate::schema::items::Key;

/// Makes a [`Transaction`](crate::Transaction) depend on an item that it does not change.
#[must_use = "a write does nothing until it is run, or added to a transaction"]
pub struct Check<M, R = Nothing>(Write, PhantomData<fn() -> (M, R)>);

impl_builder_traits!(Check);

impl<M: Model> Check<M> {
    pub(crate) fn new(key: Result<Key>) -> Self {
        Self::from_intent(key.map(|key| Intent::Check { key, exists: true }))
    }

    /// Needs there to be no such item instead.
    pub fn absent(mut self) -> Self {
        if let Ok(Intent::Check { exists, .. }) = &mut self.0.intent {
            *exists = false;
        }
        self
    }
}

impl<M: Model, R: Returning<M>> Check<M, R> {
    /// Requires the stored item to meet `condition`. Repeated calls are combined with `AND`.
    pub fn when(mut self, condition: impl FnOnce(Fields<M>) -> Condition<M>) -> Self {
        self.0.condition &= condition(M::fields()).predicate;
        self
    }

    /// Requires the stored item to be at `version`.
    pub fn if_version<V: Into<Number>>(mut self, version: V) -> Self
    where
        M::Version: Counter<M, Value = V>,
    {
        self.0.version = Some(version.into());
        self
    }
}
