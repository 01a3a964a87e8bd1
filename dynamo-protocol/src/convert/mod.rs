//! Conversions between packed values and other crates' trees of attribute values.

#[cfg(feature = "aws")]
mod aws;
#[cfg(feature = "serde")]
mod serde_dynamo;

use std::collections::HashMap;

use crate::{InvalidValue, Item, Kind, MapRef, MapWriter, Value, ValueRef, Writer};

/// Another crate's attribute value.
trait ExternalValue: for<'a> From<ValueRef<'a>> {
    fn write_to(&self, out: Writer<'_>);
}

fn write_entries<'a, T: ExternalValue + 'a>(
    entries: impl IntoIterator<Item = (&'a String, &'a T)>,
    map: &mut MapWriter<'_>,
) {
    entries.into_iter().for_each(|(name, value)| value.write_to(map.entry(name)));
}

fn write_set<T>(out: Writer<'_>, kind: Kind, members: &[T], write: impl Fn(Writer<'_>, &T)) {
    out.set(kind, |set| members.iter().for_each(|member| write(set.push(), member)));
}

fn pack_value(external: &impl ExternalValue) -> Result<Value, InvalidValue> {
    Value::build_required(|out| external.write_to(out))
}

fn pack_item<'a, T: ExternalValue + 'a>(
    entries: impl IntoIterator<Item = (&'a String, &'a T)>,
) -> Result<Item, InvalidValue> {
    Item::build(|map| write_entries(entries, map))
}

fn unpack_map<T: ExternalValue>(map: MapRef<'_>) -> HashMap<String, T> {
    let mut unpacked = HashMap::with_capacity(map.entries().count());
    unpacked.extend(map.iter().map(|(name, value)| (name.to_owned(), value.into())));
    unpacked
}

/// Implements [`ExternalValue`] and the public conversions for an enum with DynamoDB's ten
/// variants.
macro_rules! impl_conversions {
    ($external:ty $(, $unknown:pat)?) => {
        impl $crate::convert::ExternalValue for $external {
            fn write_to(&self, out: $crate::Writer<'_>) {
                use $crate::Kind::*;
                use $crate::convert::{write_entries, write_set};
                match self {
                    Self::S(text) => out.string(text),
                    Self::N(text) => out.number_text(text),
                    Self::B(bytes) => out.binary(bytes.as_ref()),
                    Self::Bool(value) => out.bool(*value),
                    Self::Null(true) => out.null(),
                    Self::Null(false) => out.fail($crate::Problem::FalseNull),
                    Self::L(elements) => out.list(|list| elements.iter().for_each(|e| e.write_to(list.push()))),
                    Self::M(entries) => out.map(|map| write_entries(entries, map)),
                    Self::Ss(elements) => write_set(out, StringSet, elements, |out, m| out.string(m)),
                    Self::Ns(elements) => write_set(out, NumberSet, elements, |out, m| out.number_text(m)),
                    Self::Bs(elements) => write_set(out, BinarySet, elements, |out, m| out.binary(m.as_ref())),
                    $($unknown => out.fail($crate::Problem::NoType),)?
                }
            }
        }

        impl From<$crate::ValueRef<'_>> for $external {
            fn from(value: $crate::ValueRef<'_>) -> Self {
                use $crate::{Kind, ValueRef};
                let text = |value: ValueRef<'_>| value.as_str().unwrap_or_default().to_owned();
                let number = |value: ValueRef<'_>| value.as_number().unwrap_or_default().with_text(str::to_owned);
                let bytes = |value: ValueRef<'_>| value.as_bytes().unwrap_or_default().into();
                let members = value.members().or(value.as_list()).unwrap_or_default();
                match value.kind() {
                    Kind::String => Self::S(text(value)),
                    Kind::Number => Self::N(number(value)),
                    Kind::Binary => Self::B(bytes(value)),
                    Kind::Bool => Self::Bool(value.as_bool().unwrap_or_default()),
                    Kind::Null => Self::Null(true),
                    Kind::List => Self::L(members.map(Self::from).collect()),
                    Kind::Map => {
                        Self::M($crate::convert::unpack_map(value.as_map().unwrap_or_default()))
                    }
                    Kind::StringSet => Self::Ss(members.map(text).collect()),
                    Kind::NumberSet => Self::Ns(members.map(number).collect()),
                    Kind::BinarySet => Self::Bs(members.map(bytes).collect()),
                }
            }
        }

        impl From<&$crate::Value> for $external {
            fn from(value: &$crate::Value) -> Self {
                value.as_ref().into()
            }
        }

        impl TryFrom<&$external> for $crate::Value {
            type Error = $crate::InvalidValue;

            fn try_from(external: &$external) -> Result<Self, Self::Error> {
                $crate::convert::pack_value(external)
            }
        }

        impl From<&$crate::Item> for std::collections::HashMap<String, $external> {
            fn from(item: &$crate::Item) -> Self {
                $crate::convert::unpack_map(item.as_map())
            }
        }

        impl TryFrom<&std::collections::HashMap<String, $external>> for $crate::Item {
            type Error = $crate::InvalidValue;

            fn try_from(map: &std::collections::HashMap<String, $external>) -> Result<Self, Self::Error> {
                $crate::convert::pack_item(map)
            }
        }

        $crate::convert::impl_by_value_conversions!($crate::Value, $external);
        $crate::convert::impl_by_value_conversions!($crate::Item, std::collections::HashMap<String, $external>);
    };
}
use impl_conversions;

/// Adds the conversions by value between two types that have them by reference.
macro_rules! impl_by_value_conversions {
    ($packed:ty, $external:ty) => {
        impl From<$packed> for $external {
            fn from(packed: $packed) -> Self {
                Self::from(&packed)
            }
        }

        impl TryFrom<$external> for $packed {
            type Error = $crate::InvalidValue;

            fn try_from(external: $external) -> Result<Self, Self::Error> {
                Self::try_from(&external)
            }
        }
    };
}
use impl_by_value_conversions;
