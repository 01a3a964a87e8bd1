//! When an item counts as expired.
//!
//! Other code writes zero, or the zero of its time type, for an item that never expires, and
//! DynamoDB never deletes it. So only a time after 1970 expires, and a model writes no other.

use std::time::SystemTime;

use dynamo_protocol::{Item, Number, ValueRef};

use super::Schema;
use crate::attribute::types::time::Time;
use crate::error::{Error, ErrorKind, Result};

/// The earliest time, in seconds, at which an item can expire.
pub(crate) const MIN_EXPIRY_SECONDS: u8 = 1;

/// A time as DynamoDB's time to live counts it.
pub(crate) fn to_epoch_seconds(time: SystemTime) -> Number {
    Number::from(time.to_nanos().unwrap_or_default().div_euclid(1_000_000_000) as i64)
}

impl Schema {
    pub(crate) fn has_expired(&self, item: &Item, now: Number) -> bool {
        let expiry = self.ttl.and_then(|ttl| item.get(ttl.name)?.as_number());
        expiry.is_some_and(|expiry| (MIN_EXPIRY_SECONDS.into()..=now).contains(&expiry))
    }

    /// Rejects a write whose `ttl` could be meant as "now" or as "never".
    pub(crate) fn check_expiry<'a>(
        &self,
        written: impl FnOnce(&str) -> Option<ValueRef<'a>>,
    ) -> Result<()> {
        let Some(ttl) = self.ttl else { return Ok(()) };
        let expiry = written(ttl.name).and_then(ValueRef::as_number);
        if expiry.is_none_or(|expiry| expiry >= MIN_EXPIRY_SECONDS.into()) {
            return Ok(());
        }
        let problem = "is not after the Unix epoch, so DynamoDB would never delete the item; store \
                       the current time to expire it, or `None` to keep it";
        Err(Error::for_attribute(ErrorKind::InvalidValue, ttl.name, problem))
    }
}
