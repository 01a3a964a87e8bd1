//! Finds the key ranges that a `SELECT` has to read, from its `WHERE` clause.
//!
//! The ranges may hold more than the clause matches, never less: the whole clause still filters
//! every row that is read.

use dynamo_protocol::{Error, ValueRef};

use super::error;
use crate::expression::{Condition, KeyCondition, KeyTerm, KeyTest, Operand};
use crate::storage::{KeyAttribute, Layout};

/// The maximum number of partition keys in a statement.
const MAX_PARTITIONS: usize = 50;
/// Past this many ranges, a further condition only filters.
const MAX_RANGES: usize = 5000;

/// A partition, or a range in one.
#[derive(Clone, Copy, Debug)]
pub struct PartitionRange<'r> {
    pub partition: ValueRef<'r>,
    sort: Option<KeyTest<'r>>,
}

/// The key constraints of one `OR` alternative of a clause.
#[derive(Clone, Copy, Default)]
struct Alternative<'r> {
    partition: Option<ValueRef<'r>>,
    sort: Option<KeyTest<'r>>,
    /// Whether the clause constrains the sort key more than `sort` does.
    is_inexact: bool,
}

/// Disjoint ranges in ascending order, or `None` if a scan is required.
pub fn find_ranges<'r>(
    condition: &Condition<'r>,
    layout: &Layout,
) -> Result<Option<Vec<PartitionRange<'r>>>, Error> {
    let mut found = Vec::new();
    for Alternative { partition, sort, is_inexact } in find_alternatives(condition, layout) {
        let Some(partition) = partition else { return Ok(None) };
        error::check_key(&layout.partition[0], partition)?;
        if let Some((test, attribute)) = sort.zip(layout.sort.first()) {
            error::check_key(attribute, first_operand(test))?;
        }
        found.push((PartitionRange { partition, sort }, is_inexact));
    }
    found.sort_by_key(|(range, _)| (range.partition.sort_bytes(), range.lower_bound()));
    let partitions = found.chunk_by(|(a, _), (b, _)| a.partition == b.partition);
    if partitions.clone().count() > MAX_PARTITIONS {
        return Err(error::too_many_partitions(MAX_PARTITIONS));
    }
    let mut ranges = Vec::new();
    for partition in partitions {
        if !partition.array_windows().any(|[(a, _), (b, _)]| a.overlaps_next(b)) {
            ranges.extend(partition.iter().map(|(range, _)| range));
        } else if partition.iter().any(|(_, is_inexact)| *is_inexact) {
            ranges.push(PartitionRange { sort: None, ..partition[0].0 });
        } else {
            return Err(error::overlapping_ranges());
        }
    }
    Ok(Some(ranges))
}

fn find_alternatives<'r>(condition: &Condition<'r>, layout: &Layout) -> Vec<Alternative<'r>> {
    match condition {
        Condition::All(parts) => {
            let mut all = vec![Alternative::default()];
            for part in parts {
                all = intersect_all(all, &find_alternatives(part, layout));
            }
            all
        }
        Condition::Any(parts) => {
            let any: Vec<_> =
                parts.iter().flat_map(|part| find_alternatives(part, layout)).collect();
            if any.iter().any(|one| one.partition.is_none() && one.sort.is_none()) {
                return vec![Alternative { is_inexact: true, ..Alternative::default() }];
            }
            any
        }
        _ => analyze_predicate(condition, layout),
    }
}

fn intersect_all<'r>(
    left: Vec<Alternative<'r>>,
    right: &[Alternative<'r>],
) -> Vec<Alternative<'r>> {
    if left.len() * right.len() > MAX_RANGES {
        return left.into_iter().map(|one| Alternative { is_inexact: true, ..one }).collect();
    }
    left.iter().flat_map(|a| right.iter().filter_map(|b| a.intersect_with(b))).collect()
}

fn analyze_predicate<'r>(condition: &Condition<'r>, layout: &Layout) -> Vec<Alternative<'r>> {
    let is_sort_key = |name: &str| layout.sort.iter().any(|key| key.name == name);
    let alternative = |KeyTerm { attribute, test }: KeyTerm<'r>| match test {
        KeyTest::Eq(value) if attribute == layout.partition[0].name => {
            Some(Alternative { partition: Some(value), ..Alternative::default() })
        }
        _ => is_sort_key(attribute)
            .then(|| Alternative { sort: Some(test), ..Alternative::default() }),
    };
    let found = match condition {
        Condition::In(Operand::Path(path), options) if !path.is_nested() => options
            .iter()
            .map(|option| match option {
                Operand::Value(value) => {
                    alternative(KeyTerm { attribute: path.root_name(), test: KeyTest::Eq(*value) })
                }
                _ => None,
            })
            .collect(),
        _ => KeyTerm::new(condition).ok().and_then(alternative).map(|one| vec![one]),
    };
    found.unwrap_or_else(|| {
        let is_inexact = condition.attribute_names().into_iter().any(is_sort_key);
        vec![Alternative { is_inexact, ..Alternative::default() }]
    })
}

impl<'r> Alternative<'r> {
    /// `None` if the two name different partitions.
    fn intersect_with(&self, other: &Self) -> Option<Self> {
        use KeyTest::*;
        if self.partition.zip(other.partition).is_some_and(|(a, b)| a != b) {
            return None;
        }
        let sort = match (self.sort, other.sort) {
            (Some(Gt(low) | Ge(low)), Some(Lt(high) | Le(high)))
            | (Some(Lt(high) | Le(high)), Some(Gt(low) | Ge(low)))
                if low.compare(high).is_some_and(|order| order.is_le()) =>
            {
                Some(Between(low, high))
            }
            (_, Some(Eq(value))) => Some(Eq(value)),
            (left, right) => left.or(right),
        };
        let is_inexact = self.is_inexact || other.is_inexact || self.sort.and(other.sort).is_some();
        Some(Self { partition: self.partition.or(other.partition), sort, is_inexact })
    }
}

impl<'r> PartitionRange<'r> {
    pub fn to_key_condition(self, layout: &'r Layout) -> KeyCondition<'r> {
        let term = |(key, test): (&'r KeyAttribute, _)| KeyTerm { attribute: &key.name, test };
        let tests = [KeyTest::Eq(self.partition)].into_iter().chain(self.sort);
        KeyCondition { terms: layout.key_attributes().zip(tests).map(term).collect() }
    }

    /// The range's lowest sort key, if it has one, and whether that bound is exclusive.
    fn lower_bound(&self) -> Option<(&'r [u8], bool)> {
        match self.sort? {
            KeyTest::Lt(_) | KeyTest::Le(_) => None,
            test => Some((first_operand(test).sort_bytes()?, matches!(test, KeyTest::Gt(_)))),
        }
    }

    /// Whether the range overlaps `next`, which starts no earlier.
    fn overlaps_next(&self, next: &Self) -> bool {
        let Some((test, (start, is_open))) = self.sort.zip(next.lower_bound()) else { return true };
        let bytes = |value: ValueRef<'r>| value.sort_bytes().unwrap_or_default();
        match test {
            KeyTest::Gt(_) | KeyTest::Ge(_) => true,
            KeyTest::Lt(end) => start < bytes(end),
            KeyTest::Eq(end) | KeyTest::Le(end) | KeyTest::Between(_, end) => {
                (start, is_open) <= (bytes(end), false)
            }
            KeyTest::BeginsWith(prefix) => start.starts_with(bytes(prefix)),
        }
    }
}

/// The test's first value.
fn first_operand(test: KeyTest<'_>) -> ValueRef<'_> {
    use KeyTest::*;
    let (Eq(value)
    | Lt(value)
    | Le(value)
    | Gt(value)
    | Ge(value)
    | Between(value, _)
    | BeginsWith(value)) = test;
    value
}
