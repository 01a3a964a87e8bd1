//! Codecs that use serde. Without the `serde` feature they are stubs, whose compiler message names
//! that feature.

use dynamo_protocol::{ValueRef, Writer};

use super::Codec;
use crate::attribute::shape;
use crate::error::mismatch::Mismatch;

/// Stores any serde type as `serde_dynamo` does. `#[model(serde)]` is short for it.
///
/// This codec needs the feature `serde`, which is on by default.
#[derive(Debug)]
pub enum Serde {}

/// Stores a value as the string that its serde impls write and read. Unlike [`Serde`], it can be a
/// key.
///
/// This codec needs the feature `serde`, which is on by default.
#[derive(Debug)]
pub enum SerdeText {}

/// Stores a time in UTC as the text that serde writes, whose fraction has only the digits it needs.
///
/// It is for a primary key that serde has written. Unlike [`SerdeText`], it has ranges and
/// comparisons. Times within one second are read in the order of their text.
///
/// This codec needs the feature `serde`, which is on by default.
#[derive(Debug)]
pub enum SerdeTime {}

#[cfg(feature = "serde")]
mod enabled {
    use std::any::type_name;

    use dynamo_protocol::{Kind, Problem, Value};
    use serde::Serialize;
    use serde::de::DeserializeOwned;

    use super::*;
    use crate::attribute::Attribute;
    use crate::attribute::DecodedTypes;
    use crate::attribute::capability::Trimmable;
    use crate::attribute::codec::{Native, depth, encode_value, parse_error};
    use crate::attribute::shape::Shape;

    impl<T: Serialize + DeserializeOwned> Codec<T> for Serde {
        type Stored = shape::Any;

        fn encode(value: &T, out: Writer<'_>) {
            let tree = match depth::serialize_limited(value) {
                Ok(tree) => tree,
                Err(problem) => return out.fail(problem),
            };
            match tree.as_ref().map(Value::try_from) {
                Some(Ok(value)) if value.as_ref().is_null() => {}
                Some(Ok(value)) => out.value(value.as_ref()),
                Some(Err(invalid)) => out.fail(invalid),
                None => out.fail(Problem::Other(format!(
                    "cannot be serialized from `{}`",
                    type_name::<T>()
                ))),
            }
        }

        fn decode(value: ValueRef<'_>) -> Result<T, Mismatch> {
            serde_dynamo::from_attribute_value(serde_dynamo::AttributeValue::from(value))
                .map_err(|_| parse_error::<T>())
        }

        fn absent() -> Option<T> {
            Self::decode(ValueRef::NULL).ok()
        }
    }

    impl<T: Serialize + DeserializeOwned> Codec<T> for SerdeText {
        type Stored = shape::Label;
        const DECODED_TYPES: DecodedTypes = DecodedTypes::Written;

        fn encode(value: &T, out: Writer<'_>) {
            match depth::serialize_limited(value) {
                Ok(Some(serde_dynamo::AttributeValue::S(text))) => out.string(&text),
                _ => out.fail(Problem::Other("is not serialized as a string".into())),
            }
        }

        fn decode(value: ValueRef<'_>) -> Result<T, Mismatch> {
            value.as_str().ok_or_else(|| Mismatch::expected(Kind::String, value))?;
            Serde::decode(value)
        }
    }

    impl<T: Attribute<Stored: Trimmable<T>> + Serialize> Codec<T> for SerdeTime {
        type Stored = <T::Stored as Trimmable<T>>::Trimmed;
        const DECODED_TYPES: DecodedTypes = T::DECODED_TYPES;

        fn encode(value: &T, out: Writer<'_>) {
            let padded =
                |text: &str| <Self as Codec<T>>::Stored::TYPE_INFO.to_comparable(text.into());
            match (encode_value::<T, Native>(value), serde_dynamo::to_attribute_value(value)) {
                (Err(invalid), _) => out.fail(invalid),
                (Ok(None), _) => {}
                (Ok(Some(full)), Ok(serde_dynamo::AttributeValue::S(text)))
                    if padded(&text) == full =>
                {
                    out.string(&text)
                }
                _ => out.fail(Problem::Other("is not serialized as RFC 3339 text in UTC".into())),
            }
        }

        fn decode(value: ValueRef<'_>) -> Result<T, Mismatch> {
            T::decode(value)
        }

        fn absent() -> Option<T> {
            T::absent()
        }
    }
}

#[cfg(not(feature = "serde"))]
mod disabled {
    use super::*;

    #[diagnostic::on_unimplemented(
        message = "storing `{Self}` through serde needs dynamo-model's feature `serde`",
        label = "the feature is off",
        note = "add `features = [\"serde\"]` to the dependency on dynamo-model in `Cargo.toml`"
    )]
    pub trait NeedsFeature: crate::attribute::sealed::Never {}

    macro_rules! unusable {
    ($($codec:ident as $shape:ident),*) => {$(
        impl<T: NeedsFeature> Codec<T> for $codec {
            type Stored = shape::$shape;

            fn encode(_: &T, _: Writer<'_>) {}

            fn decode(_: ValueRef<'_>) -> Result<T, Mismatch> {
                Err(Mismatch::missing())
            }
        }
    )*};
}
    unusable!(Serde as Any, SerdeText as Label, SerdeTime as Text);
}
