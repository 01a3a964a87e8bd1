//! The types that callers may pass as a field's value in a key, a condition or an update.

use dynamo_protocol::{InvalidValue, Value};

use super::path::Path;
use crate::attribute::codec::{Codec, encode_comparable};
use crate::expression::condition_expr::ExprOperand;

/// A value for a field of type `T`: a `T`, a `&T`, or a `&str` for a string. For an `Option<T>`,
/// also any of those for `T`.
#[diagnostic::on_unimplemented(
    message = "this attribute holds `{T}`, but the value is `{Self}`",
    label = "expected `{T}`, or a reference to one",
    note = "DynamoDB would store or compare a value of another type without complaint"
)]
pub trait Operand<T> {
    /// Lends the value to `borrow`.
    fn lend<R>(self, borrow: impl FnOnce(&T) -> R) -> R;
}

macro_rules! operands {
    ($([$($generics:tt)*] $source:ty => $field:ty: |$this:ident| $lent:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Operand<$field> for $source {
            #[inline]
            fn lend<R>(self, borrow: impl FnOnce(&$field) -> R) -> R {
                let $this = self;
                borrow($lent)
            }
        }
    )*};
}

operands! {
    [T] T => T: |this| &this;
    [T] &T => T: |this| this;
    [T] T => Option<T>: |this| &Some(this);
    [T: Clone] &T => Option<T>: |this| &Some(this.clone());
    [] &str => String: |this| &this.to_owned();
    [] &&str => String: |this| &(*this).to_owned();
    [] &str => Option<String>: |this| &Some(this.to_owned());
    [] &&str => Option<String>: |this| &Some((*this).to_owned());
    [] &str => Box<str>: |this| &this.into();
    [] &str => std::sync::Arc<str>: |this| &this.into();
    [] &str => std::borrow::Cow<'static, str>: |this| &this.to_owned().into();
    [] &str => dynamo_protocol::Value: |this| &this.into();
    [] bool => dynamo_protocol::Value: |this| &this.into();
    [] i64 => dynamo_protocol::Value: |this| &this.into();
    [] &[u8] => Vec<u8>: |this| &this.to_vec();
    [const N: usize] &[u8; N] => Vec<u8>: |this| &this.to_vec();
}

/// What a field of type `T` can be compared with: an [`Operand`], or another field of the same
/// type.
///
/// `Which` only tells the two cases apart, and is always inferred.
#[diagnostic::on_unimplemented(
    message = "this attribute holds `{T}`, and cannot be compared with `{Self}`",
    label = "expected `{T}`, a reference to one, or another attribute that holds one",
    note = "DynamoDB finds values of different types unequal and unordered, without complaint"
)]
pub trait Comparand<M, T, K, Which> {
    #[doc(hidden)]
    fn into_term(self) -> Encoded;
}

/// A comparand, ready to be sent.
#[derive(Debug)]
pub struct Encoded {
    pub(super) term: Result<ExprOperand, InvalidValue>,
    /// Whether the term is less than the value that it stands for.
    pub(super) is_rounded: bool,
    /// The value before it was rounded, for items that other code stored with more precision.
    pub(super) unrounded: Option<Value>,
}

#[diagnostic::do_not_recommend]
impl<M, T, K: Codec<T>, O: Operand<T>> Comparand<M, T, K, ()> for O {
    fn into_term(self) -> Encoded {
        self.lend(|value| {
            let term = encode_comparable::<T, K>(value)
                .map(|value| value.map_or(ExprOperand::Absent, ExprOperand::Value));
            let is_rounded = K::rounds_down(value);
            let unrounded = if is_rounded { K::encode_unrounded(value) } else { None };
            Encoded { term, is_rounded, unrounded }
        })
    }
}

macro_rules! paths {
    ($($which:literal: $other:ty => $field:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<M, T, K, W> Comparand<M, $field, K, [(); $which]> for Path<M, $other, K, W> {
            fn into_term(self) -> Encoded {
                let term = Ok(ExprOperand::Path(self.location().clone()));
                Encoded { term, is_rounded: false, unrounded: None }
            }
        }
    )*};
}

paths! {
    0: T => T;
    1: T => Option<T>;
    2: Option<T> => T;
}
