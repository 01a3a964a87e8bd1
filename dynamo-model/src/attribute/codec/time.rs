//! Codecs that store a time with less precision than its type has.

use dynamo_protocol::{Number, Value, ValueRef, Writer};

use super::{Codec, Native, encode_value};
use crate::attribute::Attribute;
use crate::attribute::capability::Fractional;
use crate::attribute::type_info::DecodedTypes;
use crate::attribute::types::time::{Time, from_units};
use crate::error::mismatch::Mismatch;

/// Stores a time as text with `DIGITS` digits of fraction instead of nine, rounded down.
///
/// `Rfc3339<3>` is what JavaScript's `toISOString` writes, and `Rfc3339<0>` has whole seconds.
#[derive(Debug)]
pub enum Rfc3339<const DIGITS: usize> {}

impl<T, const DIGITS: usize> Codec<T> for Rfc3339<DIGITS>
where
    T: Attribute<Stored: Fractional<T, DIGITS>>,
{
    type Stored = <T::Stored as Fractional<T, DIGITS>>::Cut;
    const DECODED_TYPES: DecodedTypes = T::DECODED_TYPES;

    fn encode(value: &T, out: Writer<'_>) {
        let full = match encode_value::<T, Native>(value) {
            Ok(full) => full,
            Err(invalid) => return out.fail(invalid),
        };
        if let Some((time, fraction)) =
            full.as_ref().and_then(|full| full.as_ref().as_str()?.split_once('.'))
        {
            let point = if DIGITS > 0 { "." } else { "" };
            let (digits, zone) = (fraction.get(..DIGITS), fraction.get(9..));
            out.string(
                &[time, point, digits.unwrap_or_default(), zone.unwrap_or_default()].concat(),
            );
        }
    }

    fn decode(value: ValueRef<'_>) -> Result<T, Mismatch> {
        T::decode(value)
    }

    fn absent() -> Option<T> {
        T::absent()
    }

    fn rounds_down(value: &T) -> bool {
        get_dropped_digits(value, DIGITS).is_some()
    }

    /// The dropped digits follow the stored text, so that the result sorts between that and the
    /// next.
    fn encode_unrounded(value: &T) -> Option<Value> {
        let rounded = encode_value::<T, Self>(value).ok()??;
        Some([rounded.as_ref().as_str()?, &get_dropped_digits(value, DIGITS)?].concat().into())
    }
}

/// The digits of the fraction of `time` after the first `kept_count`, unless they are all zero.
fn get_dropped_digits<T: Attribute>(time: &T, kept_count: usize) -> Option<String> {
    let full = encode_value::<T, Native>(time).ok()??;
    let digits = full.as_ref().as_str()?.split_once('.')?.1.get(kept_count..9)?;
    digits.contains(|digit| digit != '0').then(|| digits.to_owned())
}

/// Stores a time as a whole number of units since 1970, rounded down. One unit is `NANOS` long.
#[derive(Debug)]
pub enum Epoch<const NANOS: u32> {}

/// Stores a time as whole seconds since 1970, as DynamoDB's time to live does.
pub type EpochSeconds = Epoch<1_000_000_000>;

/// Stores a time as whole milliseconds since 1970.
pub type EpochMillis = Epoch<1_000_000>;

impl<T: Time, const NANOS: u32> Codec<T> for Epoch<NANOS> {
    type Stored = T::Epoch;
    const DECODED_TYPES: DecodedTypes = DecodedTypes::Written;

    fn encode(value: &T, out: Writer<'_>) {
        if let Some(nanos) = value.to_nanos() {
            nanos.div_euclid(NANOS.into()).encode(out);
        }
    }

    fn decode(value: ValueRef<'_>) -> Result<T, Mismatch> {
        match T::never() {
            Some(never) if value.is_null() => Ok(never),
            _ => from_units(value, NANOS),
        }
    }

    fn absent() -> Option<T> {
        T::never()
    }

    fn rounds_down(value: &T) -> bool {
        value.to_nanos().is_some_and(|nanos| nanos % i128::from(NANOS) != 0)
    }

    fn encode_unrounded(value: &T) -> Option<Value> {
        let scaled = value.to_nanos()?.checked_mul(1_000_000_000)?;
        let billionths = (scaled % i128::from(NANOS) == 0).then(|| scaled / i128::from(NANOS))?;
        format!("{billionths}e-9").parse::<Number>().ok().map(Value::from)
    }
}
