//! Applies an update on the client, as DynamoDB does: every operand refers to the old item.

use std::collections::HashSet;

use dynamo_protocol::{Item, MapRef, MapWriter, Number, Value, ValueRef, Writer};

use super::action::{Effect, UpdateAction};
use super::document_path::SegmentName;
use crate::attribute::type_info::AlternateEncoding;

/// `old` after `actions`, unless DynamoDB would reject them.
pub(crate) fn apply_actions(actions: &[UpdateAction], old: &Item) -> Option<Item> {
    let edits = actions.iter().map(|action| {
        let path = Vec::from_iter(action.path.segments().map(|segment| &segment.name));
        Some(Edit { path, value: action.evaluate(old.as_map())? })
    });
    let mut edits = edits.collect::<Option<Vec<_>>>()?;
    edits.sort_by(|a, b| a.path.cmp(&b.path));
    Item::build(|map| write_map(map, old.as_map(), &edits, 0)).ok()
}

/// The new value at a path, or `None` to remove it.
struct Edit<'a> {
    path: Vec<&'a SegmentName>,
    value: Option<Value>,
}

/// Writes `old` with `edits`, whose paths are sorted and agree in their first `depth` segments.
fn write_map(map: &mut MapWriter<'_>, old: MapRef<'_>, edits: &[Edit<'_>], depth: usize) {
    let mut edited = HashSet::new();
    for edits in edits.chunk_by(|a, b| a.path[depth] == b.path[depth]) {
        if let SegmentName::Key(name) = edits[0].path[depth] {
            edited.insert(&**name);
            write_value(map.entry(name), old.get(name), edits, depth + 1);
        }
    }
    old.entries().filter(|entry| !edited.contains(entry.name())).for_each(|entry| map.copy(entry));
}

fn write_value(out: Writer<'_>, old: Option<ValueRef<'_>>, edits: &[Edit<'_>], depth: usize) {
    match (edits, old) {
        ([], Some(old)) => out.value(old),
        ([Edit { path, value }], _) if path.len() == depth => {
            if let Some(value) = value {
                out.value(value.as_ref());
            }
        }
        (_, Some(old)) if let Some(elements) = old.as_list() => out.list(|list| {
            for (index, element) in elements.enumerate() {
                let start =
                    edits.partition_point(|edit| *edit.path[depth] < SegmentName::Index(index));
                let end =
                    edits.partition_point(|edit| *edit.path[depth] <= SegmentName::Index(index));
                write_value(list.push(), Some(element), &edits[start..end], depth + 1);
            }
        }),
        _ => {
            let old = old.and_then(ValueRef::as_map).unwrap_or_default();
            out.map(|map| write_map(map, old, edits, depth));
        }
    }
}

impl UpdateAction {
    /// What the action leaves at its path in `item`, unless an operand is invalid.
    ///
    /// The item is read as the model reads it: `NULL` is no value, a list can stand for a set, and
    /// the sum of floats is rounded if it has too many digits.
    pub(crate) fn evaluate(&self, item: MapRef<'_>) -> Option<Option<Value>> {
        let stored = self.path.find(item).filter(|value| !value.is_null());
        let old = stored.or(self.path.default().map(Value::as_ref));
        let concatenate = |first: ValueRef<'_>, second: ValueRef<'_>| {
            Value::list(first.as_list()?.chain(second.as_list()?)).ok()
        };
        Some(Some(match &self.effect {
            Effect::Remove => return Some(None),
            Effect::Set(value) => value.clone(),
            Effect::SetIfAbsent(value) => stored.map_or_else(|| value.clone(), Value::from),
            Effect::Copy(source) => source.find_or_default(item)?.into(),
            Effect::Add(amount) => {
                self.add_numbers(old?.as_number()?, amount.as_ref().as_number()?)?.into()
            }
            Effect::Append(elements) => concatenate(old?, elements.as_ref())?,
            Effect::Prepend(elements) => concatenate(elements.as_ref(), old?)?,
            Effect::Insert(operand) | Effect::Delete(operand) => {
                let old = stored.and_then(|set| set.members().or(set.as_list()));
                let mut members = HashSet::<_>::from_iter(old.unwrap_or_default());
                for member in operand.as_ref().members()? {
                    match self.effect {
                        Effect::Insert(_) => members.insert(member),
                        _ => members.remove(&member),
                    };
                }
                if members.is_empty() {
                    return Some(None);
                }
                Value::set(members).ok()?
            }
        }))
    }

    pub(crate) fn is_float_sum(&self) -> bool {
        matches!(
            (&self.effect, self.type_info.encoding),
            (Effect::Add(_), AlternateEncoding::Float { .. })
        )
    }

    fn add_numbers(&self, old: Number, amount: Number) -> Option<Number> {
        old.checked_add(amount).ok().or_else(|| {
            let rounded = format!("{:e}", old.to_f64() + amount.to_f64());
            rounded.parse().ok().filter(|_| self.is_float_sum())
        })
    }
}
