//! A pagination token: the position in a paginated read, as text that a client stores.
//!
//! The text is URL-safe base64 of `request_hash`, `part_index` and then, for each attribute of the
//! key, its name, its type code and its value, each prefixed with its length. Applications store
//! the text, so the format must not change.

use base64_simd::URL_SAFE_NO_PAD;

use crate::{Item, Kind, MapWriter};

/// The longest text that is parsed. It exceeds that of eight key attributes of the maximum size.
const MAX_TEXT_LEN: usize = 64 * 1024;

/// The contents of a typed read's cursor, or of a PartiQL statement's `NextToken`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PaginationToken {
    /// A hash of the request that the token belongs to.
    pub request_hash: u64,
    /// The number of parts of that request that are complete.
    pub part_index: u32,
    /// The last evaluated key. It is empty at the start of a part.
    pub key: Item,
}

impl PaginationToken {
    /// Encodes the token.
    pub fn encode(&self) -> String {
        let mut bytes =
            [&self.request_hash.to_be_bytes()[..], &self.part_index.to_be_bytes()].concat();
        for (name, value) in self.key.iter() {
            let number = value.as_number().map(|number| number.to_string());
            let text = value.as_str().or(number.as_deref()).map(str::as_bytes);
            let content = text.or(value.as_bytes()).unwrap_or_default();
            for component in [name.as_bytes(), value.kind().code().as_bytes(), content] {
                bytes.extend_from_slice(&(component.len() as u16).to_be_bytes());
                bytes.extend_from_slice(component);
            }
        }
        URL_SAFE_NO_PAD.encode_to_string(bytes)
    }

    /// Decodes the result of [`encode`](Self::encode). Returns `None` if `text` is malformed.
    pub fn parse(text: &str) -> Option<Self> {
        let text = Some(text).filter(|text| text.len() <= MAX_TEXT_LEN)?;
        let bytes = URL_SAFE_NO_PAD.decode_to_vec(text).ok()?;
        let (request_hash, rest) = bytes.split_first_chunk()?;
        let (part_index, rest) = rest.split_first_chunk()?;
        let mut parsed = None;
        let key = Item::build(|key| parsed = read_key(rest, key)).ok()?;
        parsed.map(|()| Self {
            request_hash: u64::from_be_bytes(*request_hash),
            part_index: u32::from_be_bytes(*part_index),
            key,
        })
    }
}

fn read_key(mut rest: &[u8], key: &mut MapWriter<'_>) -> Option<()> {
    while !rest.is_empty() {
        let mut component = || {
            let (length, after) = rest.split_first_chunk()?;
            rest = after;
            rest.split_off(..usize::from(u16::from_be_bytes(*length)))
        };
        let (name, code, content) = (component()?, component()?, component()?);
        let text = |bytes| str::from_utf8(bytes).ok();
        let out = key.entry(text(name)?);
        match Kind::from_code(text(code)?)? {
            Kind::String => out.string(text(content)?),
            Kind::Number => out.number_text(text(content)?),
            Kind::Binary => out.binary(content),
            _ => return None,
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Value, item};

    #[test]
    fn a_token_round_trips_and_truncated_text_does_not() {
        let binary = Value::build_required(|out| out.binary(&[0, 255])).unwrap();
        let key = item! { "b" => binary, "n" => -15, "s" => "é" };
        let token = PaginationToken { request_hash: 1, part_index: 2, key };
        let text = token.encode();
        assert_eq!(text, "AAAAAAAAAAEAAAACAAFiAAFCAAIA_wABbgABTgADLTE1AAFzAAFTAALDqQ");
        assert_eq!(PaginationToken::parse(&text).as_ref(), Some(&token));
        for end in 0..text.len() {
            assert_ne!(PaginationToken::parse(&text[..end]).as_ref(), Some(&token));
        }
    }
}
