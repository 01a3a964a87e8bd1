//! Replaces an operand that DynamoDB cannot store by the nearest value that it can.
//!
//! No stored value lies between the two, so a comparison only has to change its strictness.

use dynamo_protocol::{InvalidValue, Number, NumberError, Problem, Value};

use super::float::DIGITS;
use crate::expression::condition_expr::Operator;

const MAX_NUMBER: &str = "9.9999999999999999999999999999999999999e125";

pub(crate) struct Nearest {
    pub(crate) value: Value,
    /// Whether `value` is less than the operand. Otherwise it is greater.
    pub(crate) is_less: bool,
    /// Whether the operand is beyond every stored value.
    pub(crate) is_limit: bool,
}

impl Nearest {
    /// `None` unless `invalid` is a number or a time that is out of range or too precise.
    pub(crate) fn find(invalid: &InvalidValue) -> Option<Self> {
        // These sort before and after the text of any time.
        let limit = |text: &str, is_less| Self { value: text.into(), is_less, is_limit: true };
        match invalid.problem() {
            Problem::Number(error, text) => Self::round_toward_zero(*error, text),
            Problem::TimeTooEarly => Some(limit("!", false)),
            Problem::TimeTooLate => Some(limit("~", true)),
            _ => None,
        }
    }

    fn round_toward_zero(error: NumberError, text: &str) -> Option<Self> {
        let (is_negative, digits) = (text.starts_with('-'), text.trim_start_matches(['-', '+']));
        let is_limit = error == NumberError::TooLarge || digits == "inf";
        let magnitude: Number = match error {
            _ if is_limit => MAX_NUMBER.parse().ok()?,
            NumberError::TooSmall => Number::ZERO,
            NumberError::TooPrecise => truncate_digits(digits).parse().ok()?,
            _ => return None,
        };
        let value = if is_negative { -magnitude } else { magnitude }.into();
        Some(Self { value, is_less: !is_negative, is_limit })
    }
}

/// The decimal `text`, with zeros in place of the significant digits that DynamoDB cannot store.
fn truncate_digits(text: &str) -> String {
    let (mantissa, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
    let mut digit_count = 0;
    let truncated = mantissa.chars().map(|character| {
        digit_count += usize::from(character != '.' && (character != '0' || digit_count > 0));
        if digit_count > DIGITS && character != '.' { '0' } else { character }
    });
    truncated.chain(exponent.chars()).collect()
}

impl Operator {
    /// The equivalent comparison with an adjacent value, which `is_less` than the operand or else
    /// greater.
    pub(crate) fn adjust_for_rounding(self, is_less: bool) -> Self {
        match (self, is_less) {
            (Self::Lt, true) => Self::Le,
            (Self::Ge, true) => Self::Gt,
            (Self::Le, false) => Self::Lt,
            (Self::Gt, false) => Self::Ge,
            _ => self,
        }
    }
}
