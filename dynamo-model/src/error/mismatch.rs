//! A stored value that does not fit its Rust type.

use std::borrow::Cow;
use std::fmt;

use dynamo_protocol::{Kind, ValueRef};

/// Why a stored value does not fit its Rust type, and where it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch(Box<MismatchInner>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct MismatchInner {
    path: String,
    cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Cause {
    Missing,
    Type { expected: Kind, found: Kind },
    Other(Cow<'static, str>),
}

impl Mismatch {
    /// A mismatch with a reason that completes a sentence about the value, such as
    /// `is not a colour`.
    pub fn new(reason: impl Into<Cow<'static, str>>) -> Self {
        Self::from_cause(Cause::Other(reason.into()))
    }

    /// The value is of the wrong DynamoDB type.
    pub fn expected(expected: Kind, found: ValueRef<'_>) -> Self {
        Self::from_cause(Cause::Type { expected, found: found.kind() })
    }

    /// A required attribute is not there.
    pub fn missing() -> Self {
        Self::from_cause(Cause::Missing)
    }

    /// The path to the value, such as `info.genres[2]`.
    pub fn path(&self) -> &str {
        self.0.path.strip_prefix('.').unwrap_or(&self.0.path)
    }

    /// Places the value inside the attribute `name`.
    #[cold]
    #[must_use]
    pub fn under(mut self, name: &str) -> Self {
        self.0.path.insert_str(0, &format!(".{name}"));
        self
    }

    /// Places the value at `index` of a list.
    #[cold]
    #[must_use]
    pub fn at(mut self, index: usize) -> Self {
        self.0.path.insert_str(0, &format!("[{index}]"));
        self
    }

    #[cold]
    fn from_cause(cause: Cause) -> Self {
        Self(Box::new(MismatchInner { path: String::new(), cause }))
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path() {
            "" => f.write_str("the value ")?,
            path => write!(f, "`{path}` ")?,
        }
        match &self.0.cause {
            Cause::Missing => f.write_str("is missing"),
            Cause::Type { expected, found } => write!(f, "is {found}, expected {expected}"),
            Cause::Other(reason) => f.write_str(reason),
        }
    }
}

impl std::error::Error for Mismatch {}
