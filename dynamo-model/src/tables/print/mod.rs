//! Writes tables out for other tools. Each format escapes every name in its own way.

#[cfg(feature = "serde")]
mod cloudformation;
mod markdown;
mod terraform;

#[cfg(feature = "serde")]
pub(super) use self::cloudformation::render_cloudformation;
pub(super) use self::markdown::render_access_patterns;
pub(super) use self::terraform::render_terraform;
use super::spec::TableSpec;

/// Each table with a distinct identifier, which `join` makes from the words of its declared name.
/// Neither a prefix nor the order of the models changes it, as both tools replace a resource whose
/// identifier changes.
fn assign_identifiers(
    tables: &[TableSpec],
    join: fn(Vec<&str>) -> String,
) -> Vec<(String, &TableSpec)> {
    let mut tables = Vec::from_iter(tables);
    tables.sort_by_key(|table| &table.declared);
    let mut identified = Vec::<(String, _)>::new();
    for table in tables {
        let words = table.declared.split(|c: char| !c.is_ascii_alphanumeric());
        let stem = join(words.filter(|word| !word.is_empty()).collect());
        let mut identifier = stem.clone();
        for number in 2.. {
            if identified.iter().all(|(taken, _)| *taken != identifier) {
                break;
            }
            identifier = format!("{stem}{number}");
        }
        identified.push((identifier, table));
    }
    identified
}
