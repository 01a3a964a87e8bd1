//! Writes packed values as DynamoDB JSON.

use serde::ser::{Error as _, Serialize, SerializeMap, Serializer};

use crate::api::Opaque;
use crate::{Item, Kind, MapRef, Names, Value, ValueRef};

/// A value without the object that names its type.
struct Payload<'a>(ValueRef<'a>);

impl Serialize for ValueRef<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut typed = serializer.serialize_map(Some(1))?;
        typed.serialize_entry(self.kind().code(), &Payload(*self))?;
        typed.end()
    }
}

impl Serialize for Payload<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let value = self.0;
        match value.kind() {
            Kind::String => serializer.serialize_str(value.as_str().unwrap_or_default()),
            Kind::Number => {
                value.as_number().unwrap_or_default().with_text(|text| text.serialize(serializer))
            }
            Kind::Binary => base64_simd::STANDARD
                .encode_to_string(value.as_bytes().unwrap_or_default())
                .serialize(serializer),
            Kind::Bool | Kind::Null => serializer.serialize_bool(value.as_bool().unwrap_or(true)),
            Kind::List => serializer.collect_seq(value.as_list().unwrap_or_default()),
            Kind::Map => value.as_map().unwrap_or_default().serialize(serializer),
            Kind::StringSet | Kind::NumberSet | Kind::BinarySet => {
                serializer.collect_seq(value.members().unwrap_or_default().map(Payload))
            }
        }
    }
}

impl Serialize for MapRef<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_ref().serialize(serializer)
    }
}

impl Serialize for Names {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl Serialize for Opaque {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.parse::<serde_json::Value>().map_err(S::Error::custom)?.serialize(serializer)
    }
}

impl Serialize for Item {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_map().serialize(serializer)
    }
}
