//! Writes values as text that is safe to show on a terminal.

use std::fmt::{self, Display, Formatter};

use dynamo_protocol::{Kind, ValueRef};

/// Displays text with its control characters as JSON escapes, such as `\n` and `\u001b`.
///
/// That covers the marks that reorder or break a line, too.
#[derive(Clone, Copy, Debug)]
pub struct Printable<'a>(pub &'a str);

/// Displays a value as plain JSON on one line, [printable](Printable), with exact numbers.
///
/// Plain JSON has no sets and no binary: they become arrays and base64 strings.
#[derive(Clone, Copy, Debug)]
pub struct PlainJson<'a>(pub ValueRef<'a>);

impl Display for Printable<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_escaped(self.0, f, is_control)
    }
}

impl Display for PlainJson<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let value = self.0;
        match value.kind() {
            Kind::String => write_quoted(value.as_str().unwrap_or_default(), f),
            Kind::Number => value.as_number().unwrap_or_default().with_text(|n| f.write_str(n)),
            Kind::Binary => {
                let bytes = value.as_bytes().unwrap_or_default();
                write_quoted(&base64_simd::STANDARD.encode_to_string(bytes), f)
            }
            Kind::Bool => write!(f, "{}", value.as_bool().unwrap_or_default()),
            Kind::Null => f.write_str("null"),
            Kind::Map => {
                let entries = value.as_map().unwrap_or_default().iter();
                write_joined(["{", "}"], entries, f, |(name, value), f| {
                    write_quoted(name, f)?;
                    f.write_str(":")?;
                    Self(value).fmt(f)
                })
            }
            Kind::List | Kind::StringSet | Kind::NumberSet | Kind::BinarySet => {
                let elements = value.as_list().or(value.members()).unwrap_or_default();
                write_joined(["[", "]"], elements, f, |element, f| Self(element).fmt(f))
            }
        }
    }
}

impl PlainJson<'_> {
    /// Whether the JSON reads back as the same value: it holds no set and no binary.
    pub(super) fn is_lossless(self) -> bool {
        let is_lossless = |value| PlainJson(value).is_lossless();
        match self.0.kind() {
            Kind::String | Kind::Number | Kind::Bool | Kind::Null => true,
            Kind::List => self.0.as_list().unwrap_or_default().all(is_lossless),
            Kind::Map => {
                self.0.as_map().unwrap_or_default().entries().all(|e| is_lossless(e.value()))
            }
            Kind::Binary | Kind::StringSet | Kind::NumberSet | Kind::BinarySet => false,
        }
    }
}

fn write_joined<T>(
    [open, close]: [&str; 2],
    parts: impl Iterator<Item = T>,
    f: &mut Formatter<'_>,
    write: impl Fn(T, &mut Formatter<'_>) -> fmt::Result,
) -> fmt::Result {
    f.write_str(open)?;
    for (index, part) in parts.enumerate() {
        if index > 0 {
            f.write_str(",")?;
        }
        write(part, f)?;
    }
    f.write_str(close)
}

fn write_quoted(text: &str, f: &mut Formatter<'_>) -> fmt::Result {
    f.write_str("\"")?;
    write_escaped(text, f, |c| c == '"' || c == '\\' || is_control(c))?;
    f.write_str("\"")
}

fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn write_escaped(
    text: &str,
    f: &mut Formatter<'_>,
    needs_escape: impl Fn(char) -> bool,
) -> fmt::Result {
    let mut written = 0;
    for (offset, c) in text.char_indices().filter(|&(_, c)| needs_escape(c)) {
        f.write_str(&text[written..offset])?;
        match c {
            '\n' | '\r' | '\t' | '"' | '\\' => c.escape_default().fmt(f)?,
            _ => write!(f, "\\u{:04x}", u32::from(c))?,
        }
        written = offset + c.len_utf8();
    }
    f.write_str(&text[written..])
}
