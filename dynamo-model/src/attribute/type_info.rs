//! The type-erased description of a stored value: its DynamoDB type, range and encodings.

use dynamo_protocol::{Kind, Number, Value};

use super::rfc3339::{TimeParts, split_time};

/// What is known of a shape at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeInfo {
    /// `None` where values differ in DynamoDB type.
    pub(crate) kind: Option<Kind>,
    /// Whether some values are stored by leaving the attribute out.
    pub(crate) optional: bool,
    /// Whether each value has only one stored encoding, as text and integers do but times do not.
    pub(crate) literal: bool,
    /// The length of fixed-width text.
    pub(crate) width: Option<usize>,
    /// Whether the value is a time that has `width` only once its fraction is padded.
    pub(crate) trimmed: bool,
    /// The least and greatest numbers that arithmetic may give, so that they read back.
    pub(crate) bounds: Option<[i128; 2]>,
    /// How many bits a number's digits must fit, the point aside.
    pub(crate) mantissa_bits: Option<u8>,
    /// What else may be stored that reads as the same value.
    pub(crate) encoding: AlternateEncoding,
    /// The types that the codec decodes. Only `codec::get_type_info` sets this, as the shape does
    /// not determine it.
    pub(crate) decoded_types: DecodedTypes,
}

/// The DynamoDB types that a codec decodes, which comparisons must allow for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodedTypes {
    /// Only the type that the codec writes, and `NULL` for `None`.
    Written,
    /// Also a map from the name of a unit variant to data, which the variant may once have had.
    Variant,
    /// Also what `serde_dynamo` writes, and a set for a list. Of these, only `NULL` and an empty
    /// list decode as a value that is not stored.
    Builtin,
    /// Any type, as far as is known.
    Any,
}

/// The stored values that read as one Rust value, which comparisons must allow for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AlternateEncoding {
    /// Only the one that is written.
    None,
    /// The same text in upper or in lower case.
    AnyCase,
    /// Any number that is nearest to the float.
    Float { bits: u8 },
    /// Any RFC 3339 text of the time. The written one ends in `Z` if `is_utc`.
    Time { is_utc: bool },
    /// A list or a map, anything in which may have an encoding of its own, be `NULL` or have a
    /// default.
    Nested,
}

impl TypeInfo {
    pub(crate) const ANY: Self = Self {
        kind: None,
        optional: false,
        literal: false,
        width: None,
        trimmed: false,
        bounds: None,
        mantissa_bits: None,
        encoding: AlternateEncoding::None,
        decoded_types: DecodedTypes::Written,
    };

    pub(super) const fn from_kind(kind: Kind) -> Self {
        Self { kind: Some(kind), ..Self::ANY }
    }

    pub(super) const fn from_range(least: i128, greatest: i128) -> Self {
        Self { bounds: Some([least, greatest]), literal: true, ..Self::from_kind(Kind::Number) }
    }

    pub(super) const fn with_encoding(self, encoding: AlternateEncoding) -> Self {
        Self { encoding, ..self }
    }

    /// A stored value as it is compared, so that its bytes sort as it does.
    pub(crate) fn to_comparable(self, stored: Value) -> Value {
        let text = stored.as_ref().as_str().filter(|_| self.trimmed);
        match text.and_then(split_time) {
            Some(TimeParts { seconds, fraction, rest }) => {
                format!("{seconds}.{fraction:0<9}{rest}").into()
            }
            None => stored,
        }
    }

    /// The least or the greatest number that reads back, if there is one.
    fn get_bound(self, greatest: bool) -> Option<Number> {
        self.bounds?[usize::from(greatest)].try_into().ok()
    }

    /// The extreme value to which `amount` can be added without leaving `bounds`.
    pub(crate) fn get_addition_limit(self, amount: Number) -> Option<Number> {
        let bound = self.bounds?[usize::from(!amount.is_negative())];
        match amount.to_integer() {
            Some(amount) => bound.checked_sub(amount)?.try_into().ok(),
            None => Number::try_from(bound).ok()?.checked_sub(amount).ok(),
        }
    }

    pub(crate) fn is_in_range(self, number: Number) -> bool {
        let mantissa = |text: &str| text.replace(['-', '.'], "").parse::<u128>().ok();
        let fits = |bits| number.with_text(mantissa).is_some_and(|digits| digits >> bits == 0);
        self.mantissa_bits.is_none_or(fits)
            && self.get_bound(false).is_none_or(|least| least <= number)
            && self.get_bound(true).is_none_or(|greatest| number <= greatest)
    }

    pub(crate) fn is_set(self) -> bool {
        self.kind.and_then(Kind::member).is_some()
    }
}
