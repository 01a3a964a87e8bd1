//! Projection expressions: copies only the requested document paths of an item.

use dynamo_protocol::{Item, MapRef, MapWriter, ValueRef, Writer};

use super::error::ExpressionError;
use super::path::{Path, PathEntry, PathMap, PathSegment, find_nested, group_by_segment};

#[derive(Clone, Debug)]
pub(crate) struct Projection<'r>(PathMap<'r, ()>);

impl<'r> Projection<'r> {
    pub fn new(paths: Vec<Path<'r>>) -> Result<Self, ExpressionError> {
        PathMap::new(paths.into_iter().map(|path| (path, ()))).map(Self)
    }

    /// The top-level attributes that the projection reads.
    pub fn attribute_names(&self) -> Vec<&'r str> {
        self.0.attribute_names().collect()
    }

    pub fn project_item(&self, item: &Item) -> Item {
        project_paths(item, &self.0)
    }
}

/// The values of `item` at these paths, with only the maps and lists that enclose them.
pub(super) fn project_paths<T>(item: &Item, entries: &PathMap<'_, T>) -> Item {
    Item::build(|out| copy_entries(out, item.as_map(), entries.as_slice(), 0))
        .expect("parts of a valid item are valid")
}

fn copy_entries<T>(
    out: &mut MapWriter<'_>,
    map: MapRef<'_>,
    entries: &[PathEntry<'_, T>],
    depth: usize,
) {
    let mut attributes = map.entries();
    for (segment, group) in group_by_segment(entries, depth) {
        if let PathSegment::Key(name) = segment
            && let Some(value) = attributes.seek(name)
        {
            copy_value(out.entry(name), value, group, depth + 1);
        }
    }
}

fn copy_value<T>(out: Writer<'_>, value: ValueRef<'_>, entries: &[PathEntry<'_, T>], depth: usize) {
    if entries[0].path.segments().len() == depth {
        return out.value(value);
    }
    if entries.iter().all(|entry| find_nested(value, &entry.path.segments()[depth..]).is_none()) {
        return;
    }
    if let Some(map) = value.as_map() {
        return out.map(|out| copy_entries(out, map, entries, depth));
    }
    let mut elements = value.as_list().unwrap_or_default().enumerate();
    out.list(|out| {
        for (segment, group) in group_by_segment(entries, depth) {
            if let Some((_, element)) =
                elements.find(|(index, _)| segment == PathSegment::Index(*index))
            {
                copy_value(out.push(), element, group, depth + 1);
            }
        }
    });
}
