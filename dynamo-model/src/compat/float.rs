//! Compares floats as Rust does.
//!
//! DynamoDB adds in decimal, so a sum can lie between two floats, and reads as the nearer. A float
//! in a comparison therefore stands for the whole interval of numbers that read as it.

use dynamo_protocol::{Number, Value};

use crate::expression::condition_expr::{ConditionExpr, ExprOperand, Operator};

/// The most digits that a number has.
pub(super) const DIGITS: usize = 38;

/// An end of the interval of numbers that read as one float.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Least,
    Greatest,
}

/// The least or the greatest number that reads as the same float of `bits` bits as `value` does.
pub(crate) fn get_bound(value: &Value, bits: u8, end: End) -> Value {
    let furthest = value.as_ref().as_number().and_then(|number| compute_bound(number, bits, end));
    furthest.map_or_else(|| value.clone(), Value::from)
}

/// `None` if DynamoDB has no numbers that far out.
fn compute_bound(number: Number, bits: u8, end: End) -> Option<Number> {
    let (float, fraction_bits, bias) = match bits {
        32 => (number.with_text(str::parse::<f32>).ok()?.abs().to_bits().into(), 23, 127),
        _ if number == Number::ZERO => return None,
        _ => (number.to_f64().abs().to_bits(), 52, 1023),
    };
    let is_negative = if float == 0 { end == End::Least } else { number.is_negative() };
    let is_outward = is_negative == (end == End::Least);

    // Of this float and its neighbour, the one nearer zero is `mantissa × 2^power`.
    let inner: u64 = float - u64::from(!is_outward);
    let biased = (inner >> fraction_bits).max(1);
    let mantissa = inner - ((biased - 1) << fraction_bits);
    let power = biased as i32 - bias - fraction_bits;
    let (halfway, exponent) = to_decimal(2 * mantissa + 1, power - 1);

    let (kept, dropped) = halfway.split_at(DIGITS);
    // A number that is exactly halfway reads as the even float.
    let (is_exact, is_even) = (dropped.bytes().all(|digit| digit == b'0'), float % 2 == 0);
    let digits = match kept.parse::<u128>().ok()? {
        digits if is_outward => digits - u128::from(is_exact && !is_even),
        digits => digits + u128::from(!(is_exact && is_even)),
    };
    let sign = if is_negative { "-" } else { "" };
    format!("{sign}{digits}e{}", exponent + dropped.len() as i32).parse().ok()
}

/// `integer × 2^power` exactly, as at least [`DIGITS`] digits and the power of ten of the last.
fn to_decimal(integer: u64, power: i32) -> (String, i32) {
    const LIMB: u64 = 10_u64.pow(18);
    // Halving is multiplying by five, and moving the point.
    let factor = if power < 0 { 5 } else { 2 };
    let mut limbs = vec![integer];
    for _ in 0..power.unsigned_abs() {
        let mut carry = 0;
        for limb in &mut limbs {
            let product = *limb * factor + carry;
            (carry, *limb) = (product / LIMB, product % LIMB);
        }
        limbs.extend((carry > 0).then_some(carry));
    }
    let text: String = limbs.iter().rev().map(|limb| format!("{limb:018}")).collect();
    let text = text.trim_start_matches('0');
    let padding = DIGITS.saturating_sub(text.len());
    (format!("{text:0<DIGITS$}"), power.min(0) - padding as i32)
}

/// Like [`ConditionExpr::new_test`], for a subject that is a float of `bits` bits.
pub(super) fn build_test(bits: u8, operator: Operator, terms: Vec<ExprOperand>) -> ConditionExpr {
    let to_operand = |value, which| ExprOperand::Value(get_bound(value, bits, which));
    let compare = |value, which| {
        ConditionExpr::new_test(operator, vec![terms[0].clone(), to_operand(value, which)])
    };
    let between = |low, high| {
        let terms =
            vec![terms[0].clone(), to_operand(low, End::Least), to_operand(high, End::Greatest)];
        ConditionExpr::new_test(Operator::Between, terms)
    };
    let values = terms[1..].iter().map(|term| match term {
        ExprOperand::Value(value) => Some(value),
        _ => None,
    });
    match (operator, values.collect::<Option<Vec<_>>>().as_deref()) {
        (Operator::Eq | Operator::In, Some(values)) => values
            .iter()
            .fold(ConditionExpr::Constant(false), |any, value| any | between(value, value)),
        (Operator::Ne, Some([value])) => !between(value, value),
        (Operator::Lt | Operator::Ge, Some([value])) => compare(value, End::Least),
        (Operator::Le | Operator::Gt, Some([value])) => compare(value, End::Greatest),
        (Operator::Between, Some([low, high])) => between(low, high),
        _ => ConditionExpr::new_test(operator, terms.clone()),
    }
}
