//! Document paths, such as `info.genres[0]`, alone and in sets that do not overlap.

use std::fmt;

use dynamo_protocol::{Item, ValueRef};

use super::error::{ExpressionError, Result};

/// The maximum number of segments in a path.
pub(crate) const MAX_SEGMENTS: usize = dynamo_protocol::MAX_DEPTH;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum PathSegment<'r> {
    Key(&'r str),
    Index(usize),
}

/// An attribute name, and any map keys and list indexes that follow it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Path<'r> {
    Attribute(PathSegment<'r>),
    Nested(Vec<PathSegment<'r>>),
}

impl<'r> Path<'r> {
    pub fn from_name(name: &'r str) -> Self {
        Self::Attribute(PathSegment::Key(name))
    }

    /// Collects `segments`, of which there must be at least one.
    pub fn new<E>(
        mut segments: impl ExactSizeIterator<Item = Result<PathSegment<'r>, E>>,
    ) -> Result<Self, E> {
        if segments.len() == 1
            && let Some(segment) = segments.next()
        {
            return segment.map(Self::Attribute);
        }
        segments.collect::<Result<_, _>>().map(Self::Nested)
    }

    #[inline]
    pub fn segments(&self) -> &[PathSegment<'r>] {
        match self {
            Self::Attribute(segment) => std::slice::from_ref(segment),
            Self::Nested(segments) => segments,
        }
    }

    /// The name of the top-level attribute.
    pub fn root_name(&self) -> &'r str {
        match self.segments() {
            [PathSegment::Key(name), ..] => name,
            _ => "",
        }
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Self::Nested(_))
    }

    #[inline]
    pub fn find_value<'a>(&self, item: &'a Item) -> Option<ValueRef<'a>> {
        match self {
            Self::Attribute(PathSegment::Key(name)) => item.get(name),
            _ => find_nested(item.as_map().as_value(), self.segments()),
        }
    }
}

#[inline]
pub(super) fn find_nested<'a>(
    mut value: ValueRef<'a>,
    segments: &[PathSegment<'_>],
) -> Option<ValueRef<'a>> {
    for segment in segments {
        value = match *segment {
            PathSegment::Key(name) => value.as_map()?.get(name)?,
            PathSegment::Index(index) => value.as_list()?.nth(index)?,
        };
    }
    Some(value)
}

/// Formats the path as DynamoDB's messages do: `[info, genres, [0]]`.
impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |segment: &PathSegment<'_>| match segment {
            PathSegment::Key(name) => (*name).to_owned(),
            PathSegment::Index(index) => format!("[{index}]"),
        };
        write!(f, "[{}]", self.segments().iter().map(show).collect::<Vec<_>>().join(", "))
    }
}

/// A path, and the update action for it. In a projection, the payload is `()`.
#[derive(Clone, Debug)]
pub(super) struct PathEntry<'r, T> {
    pub path: Path<'r>,
    pub payload: T,
    /// The path's index in the request, for error messages.
    position: usize,
}

/// Paths of which none is a prefix of another, in the order of an item's attributes and elements.
///
/// Paths with a common prefix are adjacent, so one pass over an item handles them all.
#[derive(Clone, Debug)]
pub(super) struct PathMap<'r, T>(Vec<PathEntry<'r, T>>);

impl<'r, T> PathMap<'r, T> {
    pub fn new(payloads: impl Iterator<Item = (Path<'r>, T)>) -> Result<Self> {
        let to_entry = |(position, (path, payload))| PathEntry { path, payload, position };
        let mut entries: Vec<_> = payloads.enumerate().map(to_entry).collect();
        entries.sort_unstable_by(|a, b| a.path.segments().cmp(b.path.segments()));
        for [a, b] in entries.array_windows() {
            let error = match a.path.segments().iter().zip(b.path.segments()).find(|(a, b)| a != b)
            {
                None => ExpressionError::overlapping_paths,
                Some((PathSegment::Key(_), PathSegment::Index(_))) => {
                    ExpressionError::conflicting_paths
                }
                Some(_) => continue,
            };
            let (first, second) = if a.position < b.position { (a, b) } else { (b, a) };
            return Err(error(&first.path, &second.path));
        }
        Ok(Self(entries))
    }

    pub fn as_slice(&self) -> &[PathEntry<'r, T>] {
        &self.0
    }

    /// The top-level attributes, each once.
    pub fn attribute_names(&self) -> impl Iterator<Item = &'r str> {
        group_by_segment(&self.0, 0).map(|(_, group)| group[0].path.root_name())
    }
}

/// Groups entries that share their first `depth` segments by the next segment.
pub(super) fn group_by_segment<'t, 'r, T>(
    entries: &'t [PathEntry<'r, T>],
    depth: usize,
) -> impl Iterator<Item = (PathSegment<'r>, &'t [PathEntry<'r, T>])> {
    let segment = move |entry: &PathEntry<'r, T>| entry.path.segments()[depth];
    entries
        .chunk_by(move |a, b| segment(a) == segment(b))
        .map(move |group| (segment(&group[0]), group))
}
