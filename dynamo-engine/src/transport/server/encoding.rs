//! `Content-Encoding`: decompresses request bodies, and compresses response bodies.

use std::io::{self, Read};

use dynamo_protocol::{Error, ErrorKind};
use flate2::Compression;
use flate2::bufread::{GzEncoder, MultiGzDecoder, ZlibDecoder, ZlibEncoder};
use hyper::header::{self, HeaderMap};

use crate::transport::json::{JsonResponse, MAX_BODY};

/// Smaller responses are not worth compressing.
const MIN_COMPRESSED: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub enum ContentEncoding {
    Gzip,
    Deflate,
}

impl ContentEncoding {
    const ALL: [Self; 2] = [Self::Gzip, Self::Deflate];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Deflate => "deflate",
        }
    }

    /// How the request's body is compressed, if it is.
    pub fn from_request(headers: &HeaderMap) -> Result<Option<Self>, JsonResponse> {
        let Some(name) = headers.get(header::CONTENT_ENCODING) else { return Ok(None) };
        let is = |known: &str| name.as_bytes().eq_ignore_ascii_case(known.as_bytes());
        match Self::ALL.into_iter().find(|encoding| is(encoding.as_str())) {
            None if !is("identity") && !is("") => Err(serialization_error(
                415,
                format!("Content-Encoding must be gzip or deflate, not {name:?}"),
            )),
            encoding => Ok(encoding),
        }
    }

    /// The encoding with the highest weight in `Accept-Encoding`, for a response of `size` bytes.
    pub fn negotiate_for_response(headers: &HeaderMap, size: usize) -> Option<Self> {
        if size < MIN_COMPRESSED {
            return None;
        }
        let accepted = headers.get(header::ACCEPT_ENCODING)?.to_str().ok()?.to_ascii_lowercase();
        let weight = |name: &str| {
            let mut offers =
                accepted.split(',').map(|offer| offer.split_once(';').unwrap_or((offer, "q=1")));
            let (_, weight) = offers.find(|(offered, _)| offered.trim() == name)?;
            weight.trim().strip_prefix("q=")?.parse::<f32>().ok()
        };
        let weighed = Self::ALL
            .into_iter()
            .rev()
            .filter_map(|encoding| Some((encoding, weight(encoding.as_str()).or(weight("*"))?)));
        let (best, best_weight) = weighed.max_by(|(_, a), (_, b)| a.total_cmp(b))?;
        (best_weight > 0.0 && best_weight >= weight("identity").unwrap_or(0.0)).then_some(best)
    }

    /// Inflates at most one byte past the limit, which is enough for the request to be rejected.
    pub fn decompress_body(self, mut body: &[u8]) -> Result<Vec<u8>, JsonResponse> {
        let limit = MAX_BODY as u64 + 1;
        let inflated = match self {
            Self::Gzip => read_all(MultiGzDecoder::new(&mut body).take(limit)),
            Self::Deflate => read_all(ZlibDecoder::new(&mut body).take(limit)),
        };
        match inflated {
            Ok(inflated) if body.is_empty() || inflated.len() > MAX_BODY => Ok(inflated),
            _ => Err(serialization_error(400, format!("The body is not valid {}", self.as_str()))),
        }
    }

    pub fn compress_body(self, body: &[u8]) -> Vec<u8> {
        match self {
            Self::Gzip => read_all(GzEncoder::new(body, Compression::fast())),
            Self::Deflate => read_all(ZlibEncoder::new(body, Compression::fast())),
        }
        .expect("compressing bytes in memory cannot fail")
    }
}

fn read_all(mut reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map(|_| bytes)
}

pub fn serialization_error(status: u16, message: String) -> JsonResponse {
    JsonResponse::from_error(status, &Error::new(ErrorKind::Serialization, message))
}
