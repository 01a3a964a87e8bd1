//! Reads the input as an item in DynamoDB JSON.
//!
//! An accepted item has the values that a generic JSON parser finds, and survives a round trip.

#![no_main]

use dynamo_engine::protocol::json;
use dynamo_engine::{Item, Kind, ValueRef};
use serde_json::Value as Json;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(item) = json::from_slice::<Item>(input) else { return };
    let serialized = serde_json::to_vec(&item).unwrap();
    let reparsed = json::from_slice::<Item>(&serialized).unwrap();
    assert_eq!((&reparsed, reparsed.size()), (&item, item.size()));
    assert_eq!(serde_json::to_vec(&reparsed).unwrap(), serialized);

    // The generic parser is stricter about members that an item ignores, such as `"x": 1e999`.
    if let Ok(Json::Object(members)) = serde_json::from_slice(input) {
        assert_eq!(item.len(), members.len());
        item.iter().for_each(|(name, value)| assert_same_value(value, &members[name]));
    }
});

fn assert_same_value(value: ValueRef<'_>, typed_json: &Json) {
    let expected = &typed_json[value.kind().code()];
    match value.kind() {
        Kind::String => assert_eq!(value.as_str(), expected.as_str()),
        Kind::Bool => assert_eq!(value.as_bool(), expected.as_bool()),
        Kind::Null => assert_eq!(expected, true),
        Kind::Number => {
            let actual = value.as_number().unwrap().to_string();
            assert_eq!(actual.parse::<f64>(), expected.as_str().unwrap().parse());
        }
        Kind::Binary => {
            let decoded = base64_simd::forgiving_decode_to_vec(expected.as_str().unwrap().as_ref());
            assert_eq!(value.as_bytes(), decoded.ok().as_deref());
        }
        Kind::List => {
            let (elements, expected) = (value.as_list().unwrap(), expected.as_array().unwrap());
            assert_eq!(elements.clone().count(), expected.len());
            elements.zip(expected).for_each(|(element, json)| assert_same_value(element, json));
        }
        Kind::Map => {
            let (map, expected) = (value.as_map().unwrap(), expected.as_object().unwrap());
            assert_eq!(map.iter().count(), expected.len());
            map.iter().for_each(|(name, value)| assert_same_value(value, &expected[name]));
        }
        _ => assert_eq!(value.members().map(Iterator::count), expected.as_array().map(Vec::len)),
    }
}
