//! Prints rows under headings, in columns.

use std::io::{self, Write};

use dynamo_engine::transfer::__private::Printable;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// No column is padded wider than this.
const MAX_WIDTH: usize = 60;

pub struct Column {
    pub heading: String,
    pub is_numeric: bool,
}

/// `rows` is walked twice, to measure and to print. With `truncates`, a long cell ends in `…`.
///
/// Returns whether any cell was truncated.
pub fn print_grid(
    out: &mut impl Write,
    columns: &[Column],
    rows: impl Iterator<Item = Vec<String>> + Clone,
    truncates: bool,
) -> io::Result<bool> {
    let printable = |text: &String| Printable(text).to_string();
    let headings: Vec<_> = columns.iter().map(|column| printable(&column.heading)).collect();
    let rows = rows.map(|row| row.iter().map(printable).collect::<Vec<_>>());
    let mut widths = vec![0; columns.len()];
    for row in [headings.clone()].into_iter().chain(rows.clone()) {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.width().clamp(*width, MAX_WIDTH);
        }
    }
    let rules = widths.iter().map(|&width| "-".repeat(width)).collect();
    let mut has_truncated = false;
    for row in [headings, rules].into_iter().chain(rows) {
        let mut line = String::new();
        for ((mut cell, &width), column) in row.into_iter().zip(&widths).zip(columns) {
            if truncates && cell.width() > width {
                (cell, has_truncated) = (truncate_to_width(&cell, width), true);
            }
            let padding = " ".repeat(width.saturating_sub(cell.width()));
            line.extend(if column.is_numeric { [padding, cell] } else { [cell, padding] });
            line.push_str("  ");
        }
        writeln!(out, "{}", line.trim_end_matches(' '))?;
    }
    Ok(has_truncated)
}

fn truncate_to_width(text: &str, width: usize) -> String {
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used < width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
