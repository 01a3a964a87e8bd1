//! Compares UUIDs and ULIDs case-insensitively, since libraries differ in the case that they write.

use dynamo_protocol::Value;

use crate::attribute::type_info::{DecodedTypes, TypeInfo};
use crate::expression::condition_expr::{ConditionExpr, ExprOperand, Operator};

/// The letters that a UUID or a ULID has only in the case that the model does not write. They are
/// unknown for a shape that another codec declares.
pub(super) fn get_alternate_letters(type_info: TypeInfo) -> Option<&'static str> {
    match (type_info.decoded_types, type_info.width?) {
        (DecodedTypes::Written, 36) => Some("ABCDEF"),
        (DecodedTypes::Written, 26) => Some("abcdefghjkmnpqrstvwxyz"),
        _ => None,
    }
}

/// The text of `value` in the case that the model does not write, if that differs.
pub(crate) fn to_other_case(value: &Value) -> Option<Value> {
    let text = value.as_ref().as_str()?;
    let mut cases = [text.to_ascii_uppercase(), text.to_ascii_lowercase()].into_iter();
    cases.find(|case| case != text).map(Value::from)
}

/// Like [`ConditionExpr::new_test`], where a given value is equal to itself in the other case too.
pub(super) fn build_test(operator: Operator, terms: Vec<ExprOperand>) -> ConditionExpr {
    let others = terms[1..].iter().filter_map(|term| match term {
        ExprOperand::Value(value) => to_other_case(value).map(ExprOperand::Value),
        _ => None,
    });
    let others = Vec::from_iter([terms[0].clone()].into_iter().chain(others));
    match operator {
        _ if others.len() == 1 => ConditionExpr::new_test(operator, terms),
        Operator::Eq | Operator::In => {
            ConditionExpr::new_test(operator, terms) | ConditionExpr::new_test(operator, others)
        }
        Operator::Ne => {
            ConditionExpr::new_test(operator, terms) & ConditionExpr::new_test(operator, others)
        }
        _ => ConditionExpr::new_test(operator, terms),
    }
}
