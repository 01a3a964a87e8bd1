//! The select list. Unlike a projection, it returns a nested value as a top-level attribute.

use std::collections::BTreeSet;

use dynamo_protocol::{Error, Item};

use super::syntax::ParsedPath;
use super::{error, lower};
use crate::expression::{Path, PathSegment, Projection};

/// Labels and their paths, in the order of the labels. Empty for `*`.
pub struct Columns<'r>(Vec<(String, Path<'r>)>);

impl<'r> Columns<'r> {
    pub fn new(columns: &'r [ParsedPath<'_>]) -> Result<Self, Error> {
        let labelled = columns
            .iter()
            .map(|segments| lower::lower_path(segments).map(|path| (format_label(&path), path)));
        let mut columns = labelled.collect::<Result<Vec<_>, _>>()?;
        columns.sort_by(|(a, _), (b, _)| a.cmp(b));
        match columns.array_windows().find(|[(a, _), (b, _)]| a == b) {
            Some([(label, _), _]) => Err(error::repeated_column(label)),
            None => Ok(Self(columns)),
        }
    }

    /// The projection of the top-level attributes that contain the columns.
    pub fn to_projection(&self) -> Result<Option<Projection<'r>>, Error> {
        let names: BTreeSet<_> = self.0.iter().map(|(_, path)| path.root_name()).collect();
        let roots: Vec<_> = names.into_iter().map(Path::from_name).collect();
        Ok((!roots.is_empty()).then(|| Projection::new(roots)).transpose()?)
    }

    /// The row for an `item` that [`Self::to_projection`] has been applied to.
    pub fn build_row(&self, item: Item) -> Result<Item, Error> {
        if !self.0.iter().any(|(_, path)| path.is_nested()) {
            return Ok(item);
        }
        let found =
            self.0.iter().filter_map(|(label, path)| Some((label, path.find_value(&item)?)));
        Ok(Item::build(|row| found.for_each(|(label, value)| row.entry(label).value(value)))?)
    }
}

/// The last name of a path and the indexes after it: `genres[0]` for `info.genres[0]`.
fn format_label(path: &Path<'_>) -> String {
    path.segments().iter().fold(String::new(), |label, segment| match segment {
        PathSegment::Key(name) => (*name).to_owned(),
        PathSegment::Index(index) => format!("{label}[{index}]"),
    })
}
