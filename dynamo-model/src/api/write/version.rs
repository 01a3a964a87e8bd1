//! The types that a `version` field can have.

use dynamo_protocol::Number;

use crate::attribute::Attribute;

/// The type of a model's version, or `()` if it has none.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a version",
    label = "expected `u32`, `u64`, `i32` or `i64`"
)]
pub trait Versioning: Attribute {}

/// The integer type of the `version` field of `M`. `if_version` requires this bound, which `()`
/// does not meet.
#[diagnostic::on_unimplemented(
    message = "`{M}` has no version to check",
    label = "`{M}` has no `version` field",
    note = "give it a field marked `#[model(version)]`, or use `.when(..)`"
)]
pub trait Counter<M> {
    /// `Self`, which is the type of the argument of `if_version`.
    type Value: Into<Number>;
}

#[diagnostic::do_not_recommend]
impl Versioning for () {}

macro_rules! counters {
    ($($integer:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Versioning for $integer {}

        #[diagnostic::do_not_recommend]
        impl<M> Counter<M> for $integer {
            type Value = Self;
        }
    )*};
}
counters!(u32 u64 i32 i64);
