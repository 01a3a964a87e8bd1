//! Decodes UTF-8 or UTF-16 input to UTF-8. Invalid input is an error, and is never replaced.

use std::io::{self, BufRead, Read};

use encoding_rs::{Decoder, DecoderResult, UTF_8};

use super::{Error, ErrorKind};

pub(super) const NOT_UTF8: &str = "the text is not UTF-8; save the file as UTF-8";
const DECODED_BYTES: usize = 16 << 10;

/// Reads UTF-8, or UTF-16 with a byte-order mark, as UTF-8 without a mark.
///
/// After the last valid character of malformed text, it fails with [`io::ErrorKind::InvalidData`].
#[derive(Debug)]
pub struct Decoded<R> {
    bytes: R,
    decoder: Decoder,
    state: DecoderResult,
    is_last: bool,
    decoded: io::Cursor<Vec<u8>>,
}

impl<R: BufRead> Read for Decoded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.decoded.fill_buf()?.is_empty() {
            match self.state {
                DecoderResult::Malformed(..) => return Err(self.malformed_error()),
                DecoderResult::InputEmpty if self.is_last => break,
                _ => self.decode_chunk()?,
            }
        }
        self.decoded.read(buffer)
    }
}

impl<R: BufRead> Decoded<R> {
    /// The text of `bytes`.
    pub fn new(bytes: R) -> Self {
        let (decoder, state) = (UTF_8.new_decoder(), DecoderResult::InputEmpty);
        Self { bytes, decoder, state, is_last: false, decoded: io::Cursor::default() }
    }

    fn decode_chunk(&mut self) -> io::Result<()> {
        let (bytes, text) = (self.bytes.fill_buf()?, self.decoded.get_mut());
        self.is_last = bytes.is_empty();
        text.resize(DECODED_BYTES, 0);
        let (state, read, written) =
            self.decoder.decode_to_utf8_without_replacement(bytes, text, self.is_last);
        text.truncate(written);
        self.decoded.set_position(0);
        self.bytes.consume(read);
        self.state = state;
        Ok(())
    }

    fn malformed_error(&self) -> io::Error {
        let message = if self.decoder.encoding() == UTF_8 {
            NOT_UTF8
        } else {
            "the UTF-16 text is damaged: half of a character is missing; save the file again"
        };
        io::Error::new(io::ErrorKind::InvalidData, Error::new(ErrorKind::Malformed, message))
    }
}
