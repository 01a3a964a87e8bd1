use dynamo_model::prelude::*;

#[derive(Model, serde::Serialize)]
struct Thing {
    #[model(hash_key)]
    id: String,
    #[serde(rename = "Name")]
    name: String,
    #[serde(default = "one")]
    count: u8,
    #[serde(with = "as_text")]
    size: Size,
}

#[derive(Attribute, serde::Serialize)]
struct Size(u8, #[serde(skip)] u8);

mod as_text {
    pub use serde::Serialize;

    pub fn serialize<S: serde::Serializer>(size: &super::Size, out: S) -> Result<S::Ok, S::Error> {
        size.0.to_string().serialize(out)
    }
}

fn main() {}
