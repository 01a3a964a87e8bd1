//! Limits the recursion of a `Serialize` impl, which `serde_dynamo` would follow until the stack
//! overflows. Every call is forwarded unchanged, with each nested value wrapped in turn.

use std::cell::Cell;

use dynamo_protocol::Problem;
use serde::ser::{self, Error, Serialize, Serializer};
use serde_dynamo::AttributeValue;

/// `Some` and newtypes recurse without adding a level, so this allows eight calls for each level.
/// The exact limit is checked when the result is packed.
const MAX_RECURSION: usize = 8 * dynamo_protocol::MAX_DEPTH;

/// `value` as `serde_dynamo` serializes it, or `None` if its `Serialize` impl fails.
pub(super) fn serialize_limited<T: Serialize>(
    value: &T,
) -> Result<Option<AttributeValue>, Problem> {
    let is_exceeded = Cell::new(false);
    let depth = Depth { remaining: MAX_RECURSION, is_exceeded: &is_exceeded };
    let tree = serde_dynamo::to_attribute_value(Limited(value, depth)).ok();
    if is_exceeded.get() { Err(Problem::TooDeep) } else { Ok(tree) }
}

#[derive(Clone, Copy)]
struct Depth<'a> {
    remaining: usize,
    is_exceeded: &'a Cell<bool>,
}

/// A value or a serializer, with the depth that is left for it.
struct Limited<'a, T>(T, Depth<'a>);

impl<T: Serialize + ?Sized> Serialize for Limited<'_, &T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(value, depth) = *self;
        let Some(remaining) = depth.remaining.checked_sub(1) else {
            depth.is_exceeded.set(true);
            return Err(S::Error::custom(Problem::TooDeep));
        };
        value.serialize(Limited(serializer, Depth { remaining, ..depth }))
    }
}

macro_rules! forward_scalars {
    ($($method:ident($($name:ident: $type:ty),*))*) => {$(
        fn $method(self, $($name: $type),*) -> Result<S::Ok, S::Error> {
            self.0.$method($($name),*)
        }
    )*};
}

macro_rules! forward_wrappers {
    ($($method:ident($($name:ident: $type:ty),*))*) => {$(
        fn $method<T>(self, $($name: $type,)* value: &T) -> Result<S::Ok, S::Error>
        where
            T: Serialize + ?Sized,
        {
            self.0.$method($($name,)* &Limited(value, self.1))
        }
    )*};
}

macro_rules! forward_compounds {
    ($($method:ident($($name:ident: $type:ty),*) -> $compound:ident)*) => {$(
        type $compound = Limited<'a, S::$compound>;

        fn $method(self, $($name: $type),*) -> Result<Self::$compound, S::Error> {
            Ok(Limited(self.0.$method($($name),*)?, self.1))
        }
    )*};
}

type Name = &'static str;

impl<'a, S: Serializer> Serializer for Limited<'a, S> {
    type Ok = S::Ok;
    type Error = S::Error;

    forward_scalars! {
        serialize_i8(value: i8) serialize_i16(value: i16) serialize_i32(value: i32)
        serialize_i64(value: i64) serialize_i128(value: i128)
        serialize_u8(value: u8) serialize_u16(value: u16) serialize_u32(value: u32)
        serialize_u64(value: u64) serialize_u128(value: u128)
        serialize_f32(value: f32) serialize_f64(value: f64) serialize_bool(value: bool)
        serialize_char(value: char) serialize_str(value: &str) serialize_bytes(value: &[u8])
        serialize_none() serialize_unit() serialize_unit_struct(name: Name)
        serialize_unit_variant(name: Name, index: u32, variant: Name)
    }

    forward_wrappers! {
        serialize_some()
        serialize_newtype_struct(name: Name)
        serialize_newtype_variant(name: Name, index: u32, variant: Name)
    }

    forward_compounds! {
        serialize_seq(len: Option<usize>) -> SerializeSeq
        serialize_tuple(len: usize) -> SerializeTuple
        serialize_tuple_struct(name: Name, len: usize) -> SerializeTupleStruct
        serialize_tuple_variant(name: Name, index: u32, variant: Name, len: usize)
            -> SerializeTupleVariant
        serialize_map(len: Option<usize>) -> SerializeMap
        serialize_struct(name: Name, len: usize) -> SerializeStruct
        serialize_struct_variant(name: Name, index: u32, variant: Name, len: usize)
            -> SerializeStructVariant
    }

    fn is_human_readable(&self) -> bool {
        self.0.is_human_readable()
    }
}

macro_rules! forward_members {
    ($($compound:ident: $($method:ident($($name:ident)?))*;)*) => {$(
        impl<S: ser::$compound> ser::$compound for Limited<'_, S> {
            type Ok = S::Ok;
            type Error = S::Error;

            $(fn $method<T>(&mut self, $($name: Name,)? value: &T) -> Result<(), S::Error>
            where
                T: Serialize + ?Sized,
            {
                self.0.$method($($name,)? &Limited(value, self.1))
            })*

            fn end(self) -> Result<S::Ok, S::Error> {
                self.0.end()
            }
        }
    )*};
}

forward_members! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key() serialize_value();
    SerializeStruct: serialize_field(name);
    SerializeStructVariant: serialize_field(name);
}
