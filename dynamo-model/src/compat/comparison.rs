//! Builds one comparison so that it means what it would in Rust, however the value is stored.

use dynamo_protocol::limits::IN_OPTIONS;
use dynamo_protocol::{InvalidValue, Kind, Value};

use super::alternate_encodings::EncodingTests;
use super::predicate::Predicate;
use super::{case, float};
use crate::attribute::normalizer::{Normalizer, empty_list};
use crate::attribute::type_info::{AlternateEncoding, DecodedTypes, TypeInfo};
use crate::error::ErrorKind;
use crate::expression::condition_expr::{ConditionExpr, ExprOperand, Operator};
use crate::expression::document_path::DocumentPath;

/// Each term takes at least four of an expression's 4,096 bytes.
const MAX_TERMS: usize = 1024;

impl Predicate {
    /// Tests `subject` against operands. `None` and the empty set are equal to an absent attribute.
    pub(crate) fn new_test(
        normalizer: &'static Normalizer,
        subject: ExprOperand,
        operator: Operator,
        operands: impl IntoIterator<Item = Result<ExprOperand, InvalidValue>>,
    ) -> Self {
        let mut terms = Vec::with_capacity(3);
        terms.push(subject);
        let encoded = operands.into_iter().try_for_each(|term| term.map(|term| terms.push(term)));
        let type_info = normalizer.type_info;
        let alternates = EncodingTests::for_terms(normalizer, operator, &terms);
        let node = match (encoded, operator, &terms[1..]) {
            (Err(invalid), ..) => invalid.under(&get_subject(&terms).to_string()).into(),
            (_, Operator::Eq, [ExprOperand::Absent]) => test_none(get_subject(&terms), type_info),
            (_, Operator::Ne, [ExprOperand::Absent]) => !test_none(get_subject(&terms), type_info),
            (_, Operator::In, _) => test_membership(terms, type_info),
            (_, Operator::Eq, [ExprOperand::Path(other)]) => {
                test_equality(get_subject(&terms), other.clone(), type_info)
            }
            (_, Operator::Ne, [ExprOperand::Path(other)]) => {
                !test_equality(get_subject(&terms), other.clone(), type_info)
            }
            // DynamoDB rejects a comparison of an attribute with itself.
            (_, Operator::Le | Operator::Ge, [other]) if *other == terms[0] => {
                !test_none(get_subject(&terms), type_info)
            }
            (.., [other]) if *other == terms[0] => ConditionExpr::Constant(false),
            (.., operands) if operands.iter().any(|term| matches!(term, ExprOperand::Absent)) => {
                ConditionExpr::Invalid(
                    ErrorKind::InvalidRequest,
                    format!(
                        "`{}` cannot be ordered against `None`; use `is_some`",
                        get_subject(&terms)
                    ),
                )
            }
            _ => build_comparison(operator, terms, type_info),
        };
        Self::new(node, alternates)
    }
}

/// The path of a test's subject, which is the first of its `terms`.
fn get_subject(terms: &[ExprOperand]) -> DocumentPath {
    terms[0].as_path().cloned().unwrap_or_else(|| DocumentPath::top_level(""))
}

fn build_comparison(
    operator: Operator,
    terms: Vec<ExprOperand>,
    type_info: TypeInfo,
) -> ConditionExpr {
    match type_info.encoding {
        AlternateEncoding::Float { bits } => float::build_test(bits, operator, terms),
        AlternateEncoding::AnyCase if case::get_alternate_letters(type_info).is_none() => {
            case::build_test(operator, terms)
        }
        _ => ConditionExpr::new_test(operator, terms),
    }
}

/// `serde_dynamo` writes `NULL` for `None`, and an empty list for an empty set.
fn test_none(path: DocumentPath, type_info: TypeInfo) -> ConditionExpr {
    let is_empty_list = match type_info.is_set() {
        true => ConditionExpr::compare_to(path.without_defaults(), Operator::Eq, empty_list()),
        false => ConditionExpr::Constant(false),
    };
    // Unlike a test of its type, a comparison also applies to a value that decodes as `None`.
    let is_null = match type_info.decoded_types {
        DecodedTypes::Any if type_info.kind.is_some() => {
            ConditionExpr::compare_to(path.clone(), Operator::Eq, Value::null())
        }
        _ => ConditionExpr::has_type(path.clone(), Kind::Null),
    };
    !ConditionExpr::exists(path) | is_null | is_empty_list
}

/// Two attributes that are both `None`, or both the empty set, are equal too.
fn test_equality(one: DocumentPath, other: DocumentPath, type_info: TypeInfo) -> ConditionExpr {
    if one == other {
        return ConditionExpr::Constant(type_info.optional) | ConditionExpr::exists(one);
    }
    let are_none = match type_info.optional {
        true => test_none(one.clone(), type_info) & test_none(other.clone(), type_info),
        false => ConditionExpr::Constant(false),
    };
    ConditionExpr::new_test(Operator::Eq, vec![ExprOperand::Path(one), ExprOperand::Path(other)])
        | are_none
}

fn test_membership(mut terms: Vec<ExprOperand>, type_info: TypeInfo) -> ConditionExpr {
    if terms.len() > MAX_TERMS {
        let (count, max) = (terms.len() - 1, MAX_TERMS - 1);
        let reason = format!(
            "`is_in` has more values than fit in a DynamoDB expression: {count}, over {max}"
        );
        return ConditionExpr::Invalid(ErrorKind::InvalidRequest, reason);
    }
    if let Some(invalid) = terms[0].as_path().and_then(DocumentPath::encode_error) {
        return invalid.clone().into();
    }
    let or_none = if terms.contains(&ExprOperand::Absent) {
        test_none(get_subject(&terms), type_info)
    } else {
        ConditionExpr::Constant(false)
    };
    terms.retain(|term| *term != ExprOperand::Absent);
    terms[1..].chunks(IN_OPTIONS).fold(or_none, |node, values| {
        node | build_comparison(Operator::In, [&terms[..1], values].concat(), type_info)
    })
}
