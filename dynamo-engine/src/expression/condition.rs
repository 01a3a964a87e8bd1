//! Condition and filter expressions. Evaluating one allocates nothing and cannot fail.
//!
//! A missing attribute, or one of another type, makes every comparison false except `<>`.

use std::cmp::Ordering;

use dynamo_protocol::limits::IN_OPTIONS;
use dynamo_protocol::{Item, Kind, Number, ValueRef};

use super::Path;
use super::error::{ExpressionError, Result};

#[derive(Clone, Debug)]
pub(crate) enum Condition<'r> {
    All(Vec<Self>),
    Any(Vec<Self>),
    Not(Box<Self>),
    Compare(Operand<'r>, Comparator, Operand<'r>),
    Between(Operand<'r>, Box<[Operand<'r>; 2]>),
    In(Operand<'r>, Vec<Operand<'r>>),
    Exists(Path<'r>),
    HasType(Operand<'r>, Kind),
    BeginsWith(Operand<'r>, Operand<'r>),
    Contains(Operand<'r>, Operand<'r>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Operand<'r> {
    Path(Path<'r>),
    Value(ValueRef<'r>),
    Size(Box<Self>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comparator {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// Constructors that reject operands which are invalid for every item.
impl<'r> Condition<'r> {
    pub fn negate(self) -> Self {
        Self::Not(Box::new(self))
    }

    pub fn try_compare(
        left: Operand<'r>,
        comparator: Comparator,
        right: Operand<'r>,
    ) -> Result<Self> {
        let is_equality = matches!(comparator, Comparator::Eq | Comparator::Ne);
        check_operands(comparator.as_str(), [&left, &right], |kind| {
            is_equality || kind.is_ordered()
        })?;
        Ok(Self::Compare(left, comparator, right))
    }

    pub fn try_between(subject: Operand<'r>, low: Operand<'r>, high: Operand<'r>) -> Result<Self> {
        check_operands("BETWEEN", [&subject, &low, &high], Kind::is_ordered)?;
        if let (Operand::Value(low), Operand::Value(high)) = (&low, &high) {
            match low.compare(*high) {
                None => return Err(ExpressionError::bounds_of_two_types(*low, *high)),
                Some(Ordering::Greater) => {
                    return Err(ExpressionError::bounds_reversed(*low, *high));
                }
                Some(_) => {}
            }
        }
        Ok(Self::Between(subject, Box::new([low, high])))
    }

    pub fn try_in(subject: Operand<'r>, options: Vec<Operand<'r>>) -> Result<Self> {
        if options.len() > IN_OPTIONS {
            return Err(ExpressionError::too_many_options(options.len()));
        }
        Ok(Self::In(subject, options))
    }

    pub fn try_has_type(subject: Operand<'r>, code: Operand<'r>) -> Result<Self> {
        check_operands("attribute_type", [&code], |kind| kind == Kind::String)?;
        let Operand::Value(code) = code else { return Err(ExpressionError::type_is_not_a_value()) };
        let code = code.as_str().unwrap_or_default();
        Ok(Self::HasType(
            subject,
            Kind::from_code(code).ok_or_else(|| ExpressionError::unknown_type(code))?,
        ))
    }

    pub fn try_begins_with(subject: Operand<'r>, prefix: Operand<'r>) -> Result<Self> {
        check_operands("begins_with", [&subject, &prefix], is_string_or_binary)?;
        Ok(Self::BeginsWith(subject, prefix))
    }

    pub fn try_contains(subject: Operand<'r>, part: Operand<'r>) -> Result<Self> {
        check_operands("contains", [&subject, &part], |_| true)?;
        Ok(Self::Contains(subject, part))
    }
}

/// Rejects an operand whose static type `operator` does not allow, and a path that is compared with
/// itself.
fn check_operands<const N: usize>(
    operator: &str,
    operands: [&Operand<'_>; N],
    is_allowed: impl Fn(Kind) -> bool,
) -> Result<()> {
    if let Operand::Path(path) = operands[0]
        && operands[1..].contains(&operands[0])
    {
        return Err(ExpressionError::repeated_operand(operator, path));
    }
    match operands.into_iter().filter_map(Operand::static_kind).find(|kind| !is_allowed(*kind)) {
        Some(kind) => Err(ExpressionError::operand_type(operator, kind)),
        None => Ok(()),
    }
}

impl<'r> Condition<'r> {
    /// Evaluates the condition on `item`. An empty item represents a missing one.
    pub fn is_met_by(&self, item: &Item) -> bool {
        match self {
            Self::All(parts) => parts.iter().all(|part| part.is_met_by(item)),
            Self::Any(parts) => parts.iter().any(|part| part.is_met_by(item)),
            Self::Not(inner) => !inner.is_met_by(item),
            Self::Exists(path) => path.find_value(item).is_some(),
            Self::Compare(left, comparator, right) => {
                let [left_size, right_size] = &mut [None, None];
                match (left.resolve_value(item, left_size), right.resolve_value(item, right_size)) {
                    (Some(left), Some(right)) => comparator.compare_values(left, right),
                    _ => *comparator == Comparator::Ne,
                }
            }
            Self::Between(subject, bounds) => subject.test_value(item, |value| {
                bounds[0].test_value(item, |low| Comparator::Ge.compare_values(value, low))
                    && bounds[1].test_value(item, |high| Comparator::Le.compare_values(value, high))
            }),
            Self::In(subject, options) => subject.test_value(item, |value| {
                options.iter().any(|option| option.test_value(item, |o| o == value))
            }),
            Self::HasType(subject, kind) => subject.test_value(item, |value| value.kind() == *kind),
            Self::BeginsWith(subject, prefix) => {
                subject.test_value(item, |a| prefix.test_value(item, |b| a.begins_with(b)))
            }
            Self::Contains(subject, part) => {
                subject.test_value(item, |a| part.test_value(item, |b| a.contains(b)))
            }
        }
    }

    /// The top-level attributes that the condition reads.
    pub fn attribute_names(&self) -> Vec<&'r str> {
        let (mut names, mut pending) = (Vec::new(), vec![self]);
        while let Some(condition) = pending.pop() {
            let (subject, others) = match condition {
                Self::All(parts) | Self::Any(parts) => {
                    pending.extend(parts.iter().rev());
                    continue;
                }
                Self::Not(inner) => {
                    pending.push(inner);
                    continue;
                }
                Self::Exists(path) => {
                    names.push(path.root_name());
                    continue;
                }
                Self::HasType(subject, _) => (subject, &[][..]),
                Self::Between(subject, bounds) => (subject, &bounds[..]),
                Self::In(subject, options) => (subject, &options[..]),
                Self::Compare(a, _, b) | Self::BeginsWith(a, b) | Self::Contains(a, b) => {
                    (a, std::slice::from_ref(b))
                }
            };
            names.extend([subject].into_iter().chain(others).filter_map(Operand::attribute_name));
        }
        names
    }
}

impl<'r> Operand<'r> {
    /// `size(self)`
    pub fn try_size(self) -> Result<Self> {
        check_operands("size", [&self], |kind| {
            !matches!(kind, Kind::Number | Kind::Bool | Kind::Null)
        })?;
        Ok(Self::Size(Box::new(self)))
    }

    /// The operand's type, if that does not depend on the item.
    fn static_kind(&self) -> Option<Kind> {
        match self {
            Self::Path(_) => None,
            Self::Value(value) => Some(value.kind()),
            Self::Size(_) => Some(Kind::Number),
        }
    }

    fn attribute_name(&self) -> Option<&'r str> {
        match self {
            Self::Path(path) => Some(path.root_name()),
            Self::Value(_) => None,
            Self::Size(inner) => inner.attribute_name(),
        }
    }

    /// Whether the operand has a value in `item`, and that value passes `test`.
    fn test_value(&self, item: &Item, test: impl FnOnce(ValueRef<'_>) -> bool) -> bool {
        self.resolve_value(item, &mut None).is_some_and(test)
    }

    /// The operand's value in `item`. A computed size is stored in `scratch`.
    #[inline(always)]
    fn resolve_value<'a>(
        &'a self,
        item: &'a Item,
        scratch: &'a mut Option<Number>,
    ) -> Option<ValueRef<'a>> {
        let Self::Size(inner) = self else { return self.resolve_without_size(item) };
        *scratch =
            inner.resolve_without_size(item).and_then(ValueRef::compute_length).map(Number::from);
        scratch.as_ref().map(ValueRef::number)
    }

    #[inline(always)]
    fn resolve_without_size<'a>(&'a self, item: &'a Item) -> Option<ValueRef<'a>> {
        match self {
            Self::Path(path) => path.find_value(item),
            Self::Value(value) => Some(*value),
            Self::Size(_) => None,
        }
    }
}

impl Comparator {
    pub fn as_str(self) -> &'static str {
        ["=", "<>", "<", "<=", ">", ">="][self as usize]
    }

    /// The equivalent comparator for swapped operands.
    pub fn swap_operands(self) -> Self {
        match self {
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
            Self::Eq | Self::Ne => self,
        }
    }

    #[inline]
    fn compare_values(self, left: ValueRef<'_>, right: ValueRef<'_>) -> bool {
        match self {
            Self::Eq => left == right,
            Self::Ne => left != right,
            Self::Lt => left.compare(right).is_some_and(Ordering::is_lt),
            Self::Le => left.compare(right).is_some_and(Ordering::is_le),
            Self::Gt => left.compare(right).is_some_and(Ordering::is_gt),
            Self::Ge => left.compare(right).is_some_and(Ordering::is_ge),
        }
    }
}

pub(super) fn is_string_or_binary(kind: Kind) -> bool {
    matches!(kind, Kind::String | Kind::Binary)
}
