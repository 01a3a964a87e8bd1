//! The attribute names behind an expression's `#placeholders`.

use std::fmt;

use crate::{Item, MapRef};

/// `ExpressionAttributeNames`: placeholders such as `#y`, and the names that they stand for.
///
/// It is one shared buffer, so it is cheap to clone, compare and hash.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Names(Item);

impl Names {
    /// The names that `write` adds, each as a placeholder and what it stands for.
    pub fn build(write: impl FnOnce(&mut dyn FnMut(&str, &str))) -> Self {
        let strings =
            Item::build(|map| write(&mut |placeholder, name| map.entry(placeholder).string(name)));
        Self(strings.expect("a map of strings is always valid"))
    }

    /// The name behind a placeholder, which includes its `#`.
    pub fn get(&self, placeholder: &str) -> Option<&str> {
        self.0.get(placeholder)?.as_str()
    }

    /// Placeholders and names, in the order of the placeholders.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(placeholder, name)| (placeholder, name.as_str().unwrap_or_default()))
    }

    /// The placeholders as a map whose values are strings.
    pub fn as_map(&self) -> MapRef<'_> {
        self.0.as_map()
    }

    /// Whether there are no placeholders.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<P: AsRef<str>, N: AsRef<str>> FromIterator<(P, N)> for Names {
    fn from_iter<I: IntoIterator<Item = (P, N)>>(pairs: I) -> Self {
        Self::build(|add| pairs.into_iter().for_each(|(p, name)| add(p.as_ref(), name.as_ref())))
    }
}

impl fmt::Debug for Names {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
