//! Declares structures, enums and operations, so that all of them get the same JSON rules.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use super::Opaque;
use crate::{Item, Names, Value};

/// An enum of the API: a set of names, which a later version of the service may extend.
pub trait Enumeration {
    /// The known names, in the order in which DynamoDB's messages list them.
    const NAMES: &'static [&'static str];

    /// The name, if it is not one of [`NAMES`](Self::NAMES).
    fn get_unknown_name(&self) -> Option<&str>;
}

/// Keeps [`Operation`](super::Operation) to this crate's requests, so that it can gain items.
pub trait Sealed {}

/// serde's two traits, if the feature `serde` is on.
#[cfg(feature = "serde")]
pub trait Json: serde::Serialize + serde::de::DeserializeOwned {}
#[cfg(feature = "serde")]
impl<T: serde::Serialize + serde::de::DeserializeOwned> Json for T {}
#[cfg(not(feature = "serde"))]
pub trait Json {}
#[cfg(not(feature = "serde"))]
impl<T> Json for T {}

/// The type of a structure's member.
pub(crate) trait Member {
    /// Whether the member is omitted from the JSON.
    #[cfg(feature = "serde")]
    fn is_absent(&self) -> bool {
        false
    }

    /// [`Hash::hash`], which `f64` lacks.
    fn hash_member(&self, state: &mut impl Hasher);
}

impl<T: Member> Member for Option<T> {
    #[cfg(feature = "serde")]
    fn is_absent(&self) -> bool {
        self.is_none()
    }

    fn hash_member(&self, state: &mut impl Hasher) {
        self.is_some().hash(state);
        if let Some(member) = self {
            member.hash_member(state);
        }
    }
}

impl<T: Member> Member for Vec<T> {
    fn hash_member(&self, state: &mut impl Hasher) {
        self.len().hash(state);
        for member in self {
            member.hash_member(state);
        }
    }
}

impl<T: Member> Member for BTreeMap<String, T> {
    fn hash_member(&self, state: &mut impl Hasher) {
        self.len().hash(state);
        for (name, member) in self {
            name.hash(state);
            member.hash_member(state);
        }
    }
}

impl Member for f64 {
    fn hash_member(&self, state: &mut impl Hasher) {
        // Adding `0.0` converts `-0.0` to `0.0`, so that equal values have equal hashes.
        (self + 0.0).to_bits().hash(state);
    }
}

macro_rules! impl_member {
    ($($type:ty)*) => {$(
        impl crate::api::shape::Member for $type {
            fn hash_member(&self, state: &mut impl std::hash::Hasher) {
                std::hash::Hash::hash(self, state);
            }
        }
    )*};
}

impl_member!(String Item Names Value Opaque bool i32 i64);

/// Declares structures whose JSON omits each member that is `None`.
macro_rules! structures {
    ($(
        $(#[doc = $doc:literal])*
        $(#[derive $derive:tt])?
        $(#[serde $json:tt])*
        struct $name:ident {$(
            $(#[doc = $field_doc:literal])*
            $(#[serde $field_json:tt])*
            $field:ident: $type:ty,
        )*}
    )*) => {$(
        structure! {
            $(#[doc = $doc])*
            $(#[derive $derive])?
            $(#[serde $json])*
            struct $name {$(
                $(#[doc = $field_doc])*
                $(#[serde $field_json])*
                #[serde(skip_serializing_if = "crate::api::shape::Member::is_absent")]
                $field: $type,
            )*}
        }
    )*};
}

/// Declares a structure whose members have their own `skip_serializing_if` attributes.
macro_rules! structure {
    (
        $(#[doc = $doc:literal])*
        $(#[derive $derive:tt])?
        $(#[serde $json:tt])*
        struct $name:ident {$(
            $(#[doc = $field_doc:literal])*
            $(#[serde $field_json:tt])*
            $field:ident: $type:ty,
        )*}
    ) => {
        $(#[doc = $doc])*
        $(#[derive $derive])?
        #[derive(Clone, Debug, Default, PartialEq)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        #[cfg_attr(feature = "serde", serde(rename_all = "PascalCase") $(, serde $json)*)]
        #[allow(missing_docs, reason = "the members are those of the API reference")]
        pub struct $name {$(
            $(#[doc = $field_doc])*
            $(#[cfg_attr(feature = "serde", serde $field_json)])*
            pub $field: $type,
        )*}

        impl std::hash::Hash for $name {
            fn hash<H: std::hash::Hasher>(&self, _state: &mut H) {
                $(crate::api::shape::Member::hash_member(&self.$field, _state);)*
            }
        }

        impl_member!($name);
    };
}

macro_rules! enumerations {
    ($(
        $(#[$meta:meta])*
        enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)* }
    )*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`")] $(#[$variant_meta])* $variant,)*
            /// A name that this version does not know. A later one may, so match on
            /// [`as_str`](Self::as_str) and not on this.
            Unknown(String),
        }

        impl $name {
            /// The name on the wire.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $text,)*
                    Self::Unknown(name) => name,
                }
            }
        }

        impl From<&str> for $name {
            fn from(name: &str) -> Self {
                match name {
                    $($text => Self::$variant,)*
                    _ => Self::Unknown(name.to_owned()),
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.as_str())
            }
        }

        #[cfg(feature = "serde")]
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        #[cfg(feature = "serde")]
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer).map(|name| name.as_str().into())
            }
        }

        impl crate::api::Enumeration for $name {
            const NAMES: &'static [&'static str] = &[$($text),*];

            fn get_unknown_name(&self) -> Option<&str> {
                match self {
                    Self::Unknown(name) => Some(name),
                    _ => None,
                }
            }
        }

        impl_member!($name);
    )*};
}
