//! The stored forms of timestamps, which the time types of all crates share.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use dynamo_protocol::{Number, ValueRef};

use super::{attributes, decode_number, duration};
use crate::attribute::shape;
use crate::attribute::shape::Shape;
use crate::error::mismatch::Mismatch;

const NANOS_PER_SECOND: u32 = 1_000_000_000;

/// A point in time, or an `Option` of one: what `ttl`, `created`, `updated` and the epoch codecs
/// take.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a point in time",
    label = "this field must be a time",
    note = "use `SystemTime`, `jiff::Timestamp`, `chrono::DateTime<Utc>` or `time::OffsetDateTime`, or an `Option` of one",
    note = "a `ttl` is stored as whole seconds since 1970, so a number that other code stored reads as a time",
    note = "each crate's type needs dynamo-model's feature of that name"
)]
pub trait Time: Sized {
    /// [`shape::Epoch`], made optional for an `Option`.
    type Epoch: Shape;

    /// Nanoseconds since 1970, or `None` for no time.
    fn to_nanos(&self) -> Option<i128>;

    /// The time `nanos` after 1970, if the type can hold it.
    fn from_nanos(nanos: i128) -> Option<Self>;

    /// The value for no time, if the type has one.
    fn never() -> Option<Self> {
        None
    }
}

#[diagnostic::do_not_recommend]
impl<T: Time> Time for Option<T> {
    type Epoch = shape::Optional<T::Epoch>;

    fn to_nanos(&self) -> Option<i128> {
        self.as_ref()?.to_nanos()
    }

    fn from_nanos(nanos: i128) -> Option<Self> {
        T::from_nanos(nanos).map(Some)
    }

    fn never() -> Option<Self> {
        Some(None)
    }
}

#[diagnostic::do_not_recommend]
impl Time for SystemTime {
    type Epoch = shape::Epoch;

    fn to_nanos(&self) -> Option<i128> {
        Some(match self.duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_nanos().cast_signed(),
            Err(before) => -before.duration().as_nanos().cast_signed(),
        })
    }

    fn from_nanos(nanos: i128) -> Option<Self> {
        let (magnitude, second) = (nanos.unsigned_abs(), u128::from(NANOS_PER_SECOND));
        let span =
            Duration::new((magnitude / second).try_into().ok()?, (magnitude % second) as u32);
        if nanos < 0 { UNIX_EPOCH.checked_sub(span) } else { UNIX_EPOCH.checked_add(span) }
    }
}

/// Reads a number of units since 1970, each `unit` nanoseconds long. It may have a fraction.
pub(crate) fn from_units<T: Time>(value: ValueRef<'_>, unit: u32) -> Result<T, Mismatch> {
    let units = decode_number(value)?;
    let nanos = units.to_integer::<i128>().map_or_else(
        || {
            let billionths: i128 = format!("{units}e9").parse::<Number>().ok()?.to_integer()?;
            let scaled = billionths.checked_mul(unit.into())?;
            (scaled % i128::from(NANOS_PER_SECOND) == 0)
                .then(|| scaled / i128::from(NANOS_PER_SECOND))
        },
        |whole| whole.checked_mul(unit.into()),
    );
    nanos.and_then(T::from_nanos).ok_or_else(|| {
        Mismatch::new(format!("is not a time that `{}` can hold", std::any::type_name::<T>()))
    })
}

attributes! {
    /// Seconds since 1970, with an exact fraction. What serde writes for one reads back too.
    SystemTime as shape::Epoch => Builtin {
        |this, out| out.number_text(&format!("{}e-9", this.to_nanos().unwrap_or_default())),
        |value| match value.as_map() {
            Some(_) => duration::from_serde(value, ["secs_since_epoch", "nanos_since_epoch"])
                .and_then(|since| UNIX_EPOCH.checked_add(since))
                .ok_or_else(|| Mismatch::new("is not a `SystemTime`")),
            None => from_units(value, NANOS_PER_SECOND),
        },
    }
}
