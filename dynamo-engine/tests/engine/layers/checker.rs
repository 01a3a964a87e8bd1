//! Finds imports that break a crate's layering. It needs only `proc-macro2`, so another crate's
//! tests can include it with `#[path]`.
//!
//! A top-level module may name only itself and the modules of earlier layers, which rules out
//! cycles. It may not name an item through the crate root. `lib.rs`, tests (`tests/`, `tests.rs`
//! and `mod tests`) and binaries (a directory with a `main.rs`) are exempt.

use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The top-level modules of each layer, lowest layer first.
pub type Layers<'a> = &'a [&'a [&'a str]];

/// One message for each violation in the files under `source_directory`, sorted.
pub fn find_violations(source_directory: &Path, layers: Layers<'_>) -> Vec<String> {
    let mut violations = Vec::new();
    let mut pending = vec![source_directory.to_owned()];
    while let Some(path) = pending.pop() {
        let file = path.strip_prefix(source_directory).unwrap();
        let stem = file.with_extension("");
        let mut modules: Vec<_> = stem.iter().map(|name| name.to_str().unwrap()).collect();
        modules.pop_if(|name| *name == "mod");
        if modules == ["lib"] || modules.contains(&"tests") || path.join("main.rs").exists() {
            continue;
        } else if path.is_dir() {
            pending.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let (mut imports, module) = (Vec::new(), modules[0]);
            let tokens = fs::read_to_string(&path).unwrap().parse().unwrap();
            collect_imports(tokens, modules.len(), &mut imports);
            let find_layer = |name: &str| layers.iter().position(|layer| layer.contains(&name));
            let mut report = |problem| violations.push(format!("{}: {problem}", file.display()));
            let Some(own_layer) = find_layer(module) else {
                report(format!("`{module}` is in no layer"));
                continue;
            };
            for name in imports.iter().filter(|name| *name != module) {
                match find_layer(name) {
                    Some(layer) if layer < own_layer => {}
                    Some(_) => report(format!("`{name}` is not in a layer before `{module}`")),
                    None => report(format!("import `{name}` from the module that defines it")),
                }
            }
        }
    }
    violations.sort();
    violations
}

/// Collects the segment that follows the crate root in each path of `tokens`, which are in a
/// module `depth` levels below the root.
fn collect_imports(tokens: TokenStream, depth: usize, imports: &mut Vec<String>) {
    let tokens = Vec::from_iter(tokens);
    for (index, token) in tokens.iter().enumerate() {
        match (token, &tokens[..index]) {
            (TokenTree::Group(body), [.., TokenTree::Ident(keyword), TokenTree::Ident(name)])
                if keyword == "mod" =>
            {
                if name != "tests" {
                    collect_imports(body.stream(), depth + 1, imports);
                }
            }
            (TokenTree::Group(group), _) => collect_imports(group.stream(), depth, imports),
            (TokenTree::Ident(word), _) if word == "crate" => {
                resolve_path(strip_separator(&tokens[index + 1..]), 0, imports);
            }
            (TokenTree::Ident(word), _) if word == "super" => {
                resolve_path(&tokens[index..], depth, imports);
            }
            _ => {}
        }
    }
    imports.sort();
    imports.dedup();
}

/// Follows `path`, which is relative to a module at `depth`, as far as it leads to the crate root.
fn resolve_path(path: &[TokenTree], depth: usize, imports: &mut Vec<String>) {
    match path {
        [TokenTree::Ident(word), rest @ ..] if word == "super" => {
            resolve_path(strip_separator(rest), depth.saturating_sub(1), imports);
        }
        [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::Brace => {
            for branch in Vec::from_iter(group.stream()).split(|token| is_punct(token, ',')) {
                resolve_path(branch, depth, imports);
            }
        }
        [segment, ..] if depth == 0 => imports.push(segment.to_string()),
        _ => {}
    }
}

/// The tokens after a leading `::`, or none if the path ends here, as in `pub(crate)`.
fn strip_separator(tokens: &[TokenTree]) -> &[TokenTree] {
    match tokens {
        [first, second, rest @ ..] if is_punct(first, ':') && is_punct(second, ':') => rest,
        _ => &[],
    }
}

fn is_punct(token: &TokenTree, expected: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == expected)
}
