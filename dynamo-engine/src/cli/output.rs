//! Output that the subcommands share: messages, counts, JSON and progress bars.

use std::fmt::Display;
use std::io::{self, Write};

use dynamo_engine::transfer::__private::Printable;
use dynamo_engine::transfer::Progress;
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};

/// A bar on standard error, which shows only on a terminal and vanishes when it is dropped.
///
/// `counts` is the part of its template that says how much is done.
pub fn progress_bar(counts: &str) -> impl Fn(Progress) + use<> {
    let style = ProgressStyle::with_template(&format!("{{wide_bar}} {counts} {{elapsed}}"));
    let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
    bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    move |progress| {
        if let Some(total) = progress.total {
            bar.set_length(total);
        }
        bar.set_position(progress.done);
    }
}

/// `1 item`, `4,609 items`.
pub fn format_item_count(count: u64) -> String {
    format!("{} item{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

/// Prints a line to standard error. A closed stream is ignored.
pub fn print_message(line: impl Display) {
    drop(writeln!(io::stderr(), "{}", Printable(&line.to_string())));
}

/// JSON on one line. `serde_json` leaves some control characters in strings as they are.
pub fn format_json(value: &impl serde::Serialize) -> serde_json::Result<String> {
    Ok(Printable(&serde_json::to_string(value)?).to_string())
}
