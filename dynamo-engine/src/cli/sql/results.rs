//! Prints the items that a statement returned.

use std::collections::BTreeMap;
use std::io::{self, Write};

use dynamo_engine::Item;
use dynamo_engine::api::KeySchemaElement;
use dynamo_engine::transfer::__private::PlainJson;
use dynamo_protocol::{Kind, ValueRef};

use crate::grid::{self, Column};
use crate::output;

/// A column for each attribute, those of `key` first. With `truncates`, long values are truncated.
pub fn print_table(
    out: &mut impl Write,
    items: &[Item],
    key: &[KeySchemaElement],
    truncates: bool,
) -> io::Result<()> {
    let mut is_numeric = BTreeMap::new();
    for (name, value) in items.iter().flat_map(Item::iter) {
        *is_numeric.entry(name).or_insert(true) &= value.kind() == Kind::Number;
    }
    let column = |(name, is_numeric): (&str, bool)| Column { heading: name.into(), is_numeric };
    let mut columns: Vec<_> = is_numeric.into_iter().map(column).collect();
    columns.sort_by_key(|column| {
        key.iter().position(|part| part.attribute_name == column.heading).unwrap_or(key.len())
    });
    let row =
        |item: &Item| columns.iter().map(|column| format_cell(item.get(&column.heading))).collect();
    let has_truncated =
        !columns.is_empty() && grid::print_grid(out, &columns, items.iter().map(row), truncates)?;
    let hint = if has_truncated { "; --json shows long values whole" } else { "" };
    writeln!(out, "({}{hint})", output::format_item_count(items.len() as u64))
}

/// A JSON array with an item on each line.
pub fn print_array(out: &mut impl Write, items: &[Item], is_typed: bool) -> io::Result<()> {
    out.write_all(b"[")?;
    for (index, item) in items.iter().enumerate() {
        out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
        if is_typed {
            write!(out, "{}", output::format_json(item)?)?;
        } else {
            write!(out, "{}", PlainJson(item.as_map().as_value()))?;
        }
    }
    out.write_all(if items.is_empty() { b"]\n" } else { b"\n]\n" })
}

/// Formats a value. A string has no quotes unless it is blank, and so looks like a missing one.
fn format_cell(value: Option<ValueRef<'_>>) -> String {
    let Some(value) = value else { return String::new() };
    match value.as_str() {
        Some(text) if !text.trim().is_empty() => text.to_owned(),
        _ => PlainJson(value).to_string(),
    }
}
