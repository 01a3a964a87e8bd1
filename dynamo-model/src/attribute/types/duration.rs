//! The stored form of durations.

use std::time::Duration;

use dynamo_protocol::ValueRef;

use super::attributes;
use crate::attribute::shape;
use crate::error::mismatch::Mismatch;

attributes! {
    /// Seconds, with an exact fraction. What serde writes for one reads back too.
    Duration as shape::Epoch => Builtin {
        |this, out| out.number_text(&format!("{}e-9", this.as_nanos())),
        |value| match value.as_map() {
            Some(_) => from_serde(value, ["secs", "nanos"])
                .ok_or_else(|| Mismatch::new("is not a `Duration`")),
            None => super::decode_number(value).and_then(|seconds| {
                let nanos = format!("{seconds}e9").parse::<dynamo_protocol::Number>().ok();
                (nanos.and_then(|nanos| nanos.to_integer::<u128>()))
                    .filter(|nanos| *nanos <= Self::MAX.as_nanos())
                    .map(Self::from_nanos_u128)
                    .ok_or_else(|| Mismatch::new("is a number that `Duration` cannot hold: 0 to 2^64 seconds, in whole nanoseconds"))
            }),
        },
    }
}

/// Reads the map that serde writes, given the names of its seconds and of its nanoseconds.
pub(super) fn from_serde(value: ValueRef<'_>, names: [&str; 2]) -> Option<Duration> {
    let [seconds, nanos] = names.map(|name| value.as_map()?.get(name)?.as_number()?.to_integer());
    Duration::from_secs(seconds?).checked_add(Duration::from_nanos(nanos?))
}
