//! Runs random operations on the engine and on a plain map, and compares every read.

use std::collections::BTreeMap;

use dynamo_engine::api::{
    BatchWriteItem, DeleteItem, DescribeTable, GetItem, Query, Scan, ScanOutput,
    TransactWriteItems, UpdateItem, UpdateTable,
};
use dynamo_engine::{Engine, ErrorKind, Item, Supported, Value, item};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};

use crate::support::*;

/// Few values, so that index keys tie. They hold the bytes that the key encoding escapes.
const TEXTS: [&str; 5] = ["a", "a\0", "a\0b", "a\u{1}", "é"];
/// Each source's partition and sort attribute. `global` is created and deleted at random.
const SOURCES: [(Option<&str>, &str, &str); 3] =
    [(None, "p", "s"), (Some("local"), "p", "t"), (Some("global"), "g", "t")];

type Id = (&'static str, i32);

#[derive(Clone, Copy, Debug)]
struct Fields {
    g: Option<&'static str>,
    t: Option<&'static str>,
    n: i32,
}

#[derive(Clone, Debug)]
enum TestOp {
    Put(Id, Fields),
    Delete(Id),
    /// Sets `t` and adds one to `n`.
    Update(Id, &'static str),
    Batch(BTreeMap<Id, Option<Fields>>),
    /// Puts that hold only if every one of their keys is free.
    CreateAll(BTreeMap<Id, Fields>),
    ToggleIndex,
    Fork,
    Query {
        source: usize,
        partition: &'static str,
        test: SortKeyTest,
        backward: bool,
        limit: i32,
    },
    Scan {
        source: usize,
        segments: i32,
        limit: i32,
    },
}

/// An operator on the sort key, with operands for either of its types.
type SortKeyTest = (&'static str, [i32; 2], [&'static str; 2]);

fn arbitrary_operation() -> impl Strategy<Value = TestOp> {
    let text = || select(&TEXTS[..]);
    let id = || (select(&TEXTS[..3]), -12..12);
    let maybe = || prop::option::weighted(0.8, text());
    let fields = || (maybe(), maybe(), 0..3).prop_map(|(g, t, n)| Fields { g, t, n });
    let operator = select(&["", "=", "<", "<=", ">", ">=", "BETWEEN", "begins_with"][..]);
    let test = (operator, [-12..12, -12..12], [text(), text()]);
    prop_oneof![
        4 => (id(), fields()).prop_map(|(id, fields)| TestOp::Put(id, fields)),
        2 => id().prop_map(TestOp::Delete),
        2 => (id(), text()).prop_map(|(id, t)| TestOp::Update(id, t)),
        3 => btree_map(id(), prop::option::weighted(0.7, fields()), 1..25).prop_map(TestOp::Batch),
        2 => btree_map(id(), fields(), 1..3).prop_map(TestOp::CreateAll),
        1 => Just(TestOp::ToggleIndex),
        1 => Just(TestOp::Fork),
        8 => (0..3usize, text(), test, any::<bool>(), 1..6).prop_map(
            |(source, partition, test, backward, limit)| TestOp::Query { source, partition, test, backward, limit }
        ),
        2 => (0..3usize, 1..4, 1..20).prop_map(|(source, segments, limit)| TestOp::Scan { source, segments, limit }),
    ]
}

fn key_of((p, s): Id) -> Item {
    item! { "p" => p, "s" => s }
}

fn item_of((p, s): Id, Fields { g, t, n }: Fields) -> Item {
    let built = Item::build(|map| {
        map.entry("s").number(s);
        map.entry("n").number(n);
        for (name, text) in [("p", Some(p)), ("g", g), ("t", t)] {
            text.into_iter().for_each(|text| map.entry(name).string(text));
        }
    });
    built.unwrap()
}

fn compare_sort_key<T: Ord>(operator: &str, value: T, [a, b]: [T; 2]) -> bool {
    match operator {
        "=" => value == a,
        "<" => value < a,
        "<=" => value <= a,
        ">" => value > a,
        ">=" => value >= a,
        "BETWEEN" => a <= value && value <= b,
        _ => true,
    }
}

fn sort_items(mut items: Vec<Item>) -> Vec<Item> {
    items.sort_by_cached_key(|item| format!("{item:?}"));
    items
}

#[derive(Clone)]
struct EngineAndMap {
    engine: Engine,
    expected_items: BTreeMap<Id, Fields>,
    has_global: bool,
}

impl EngineAndMap {
    fn apply_operation(&mut self, operation: TestOp, forks: &mut Vec<Self>) {
        let engine = &self.engine;
        match operation {
            TestOp::Put(id, fields) => {
                put_item(engine, item_of(id, fields));
                self.expected_items.insert(id, fields);
            }
            TestOp::Delete(id) => {
                let request = json!({ "Key": key_of(id), "ReturnValues": "ALL_OLD" });
                let old = send_json::<DeleteItem>(engine, request).unwrap().attributes;
                assert_eq!(old, self.expected_items.remove(&id).map(|fields| item_of(id, fields)));
            }
            TestOp::Update(id, t) => {
                let request = json!({
                    "Key": key_of(id),
                    "UpdateExpression": "SET t = :t ADD n :one",
                    "ExpressionAttributeValues": item! { ":t" => t, ":one" => 1 },
                });
                send_json::<UpdateItem>(engine, request).unwrap();
                let fields =
                    self.expected_items.entry(id).or_insert(Fields { g: None, t: None, n: 0 });
                (fields.t, fields.n) = (Some(t), fields.n + 1);
                let got = send_json::<GetItem>(engine, json!({ "Key": key_of(id) })).unwrap().item;
                assert_eq!(got, Some(item_of(id, *fields)));
            }
            TestOp::Batch(writes) => {
                let writes = writes.into_iter().map(|(id, fields)| match fields {
                    Some(fields) => {
                        self.expected_items.insert(id, fields);
                        json!({ "PutRequest": { "Item": item_of(id, fields) } })
                    }
                    None => {
                        self.expected_items.remove(&id);
                        json!({ "DeleteRequest": { "Key": key_of(id) } })
                    }
                });
                let request = json!({ "RequestItems": { "Things": writes.collect::<Json>() } });
                send_json::<BatchWriteItem>(engine, request).unwrap();
            }
            TestOp::CreateAll(items) => {
                let puts = items.iter().map(|(id, fields)| {
                    let (item, is_free) = (item_of(*id, *fields), "attribute_not_exists(p)");
                    json!({ "Put": { "TableName": "Things", "Item": item, "ConditionExpression": is_free } })
                });
                let result = send_json::<TransactWriteItems>(
                    engine,
                    json!({ "TransactItems": puts.collect::<Json>() }),
                );
                let has_conflict = items.keys().any(|id| self.expected_items.contains_key(id));
                let expected = has_conflict.then_some(ErrorKind::TransactionCanceled);
                assert_eq!(result.as_ref().err().map(|error| error.kind()), expected);
                self.expected_items.extend(items.into_iter().filter(|_| result.is_ok()));
            }
            TestOp::ToggleIndex => {
                let change = match self.has_global {
                    true => json!({ "Delete": { "IndexName": "global" } }),
                    false => json!({ "Create": index_json("global", "g/t", "ALL") }),
                };
                let request = json!({ "AttributeDefinitions": types_json("g:S t:S"), "GlobalSecondaryIndexUpdates": [change] });
                send_json::<UpdateTable>(engine, request).unwrap();
                self.has_global ^= true;
            }
            TestOp::Fork => forks.push(Self { engine: engine.fork(), ..self.clone() }),
            TestOp::Query { source: 2, .. } | TestOp::Scan { source: 2, .. }
                if !self.has_global => {}
            TestOp::Query { source, partition, test, backward, limit } => {
                self.check_query(source, partition, test, backward, limit);
            }
            TestOp::Scan { source, segments, limit } => self.check_scan(source, segments, limit),
        }
    }

    fn expected_rows(&self, source: usize) -> impl Iterator<Item = Item> {
        let (_, hash, range) = SOURCES[source];
        let items = self.expected_items.iter().map(|(id, fields)| item_of(*id, *fields));
        items.filter(move |item| item.get(hash).is_some() && item.get(range).is_some())
    }

    fn read_all_pages<R: Supported<Output = ScanOutput>>(&self, mut request: Json) -> Vec<Item> {
        let mut items = Vec::new();
        loop {
            let page = send_json::<R>(&self.engine, request.clone()).unwrap();
            items.extend(page.items.unwrap());
            let Some(cursor) = page.last_evaluated_key else { return items };
            request["ExclusiveStartKey"] = json!(cursor);
        }
    }

    fn check_query(
        &self,
        source: usize,
        partition: &str,
        test: SortKeyTest,
        backward: bool,
        limit: i32,
    ) {
        let ((index, hash, range), (operator, mut numbers, mut texts)) = (SOURCES[source], test);
        numbers.sort_unstable();
        texts.sort_unstable();
        let (sort_test, operands) = match operator {
            "BETWEEN" => (format!(" AND {range} BETWEEN :0 AND :1"), 2),
            "begins_with" if range == "t" => (" AND begins_with(t, :0)".to_owned(), 1),
            "" | "begins_with" => (String::new(), 0),
            _ => (format!(" AND {range} {operator} :0"), 1),
        };
        let mut values = json!({ ":h": Value::from(partition), ":skip": Value::from(0) });
        for position in 0..operands {
            let operand =
                if range == "t" { Value::from(texts[position]) } else { numbers[position].into() };
            values[format!(":{position}")] = json!(operand);
        }
        let mut found = self.read_all_pages::<Query>(json!({
            "IndexName": index,
            "KeyConditionExpression": format!("{hash} = :h{sort_test}"),
            "FilterExpression": "n <> :skip",
            "ExpressionAttributeValues": values,
            "ScanIndexForward": !backward,
            "Limit": limit,
        }));

        let number =
            |item: &Item, name| item.get(name).and_then(|n| n.as_number()?.to_integer::<i32>());
        let text = |item: &Item, name| item.get(name).and_then(|t| t.as_str()).map(str::to_owned);
        let expected = self.expected_rows(source).filter(|item| {
            let in_range = match (text(item, range), operator) {
                (Some(t), "begins_with") => t.starts_with(texts[0]),
                (Some(t), _) => compare_sort_key(operator, &*t, texts),
                (None, _) => compare_sort_key(operator, number(item, range).unwrap(), numbers),
            };
            in_range
                && text(item, hash).as_deref() == Some(partition)
                && number(item, "n") != Some(0)
        });
        if backward {
            found.reverse();
        }
        assert!(found.is_sorted_by_key(|item| (number(item, range), text(item, range))));
        assert_eq!(sort_items(found), sort_items(expected.collect()));
    }

    fn check_scan(&self, source: usize, segments: i32, limit: i32) {
        let index = SOURCES[source].0;
        let found = (0..segments).flat_map(|segment| {
            self.read_all_pages::<Scan>(json!({ "IndexName": index, "Segment": segment, "TotalSegments": segments, "Limit": limit }))
        });
        assert_eq!(sort_items(found.collect()), sort_items(self.expected_rows(source).collect()));
    }

    fn compare_all(&self) {
        (0..2 + usize::from(self.has_global)).for_each(|source| self.check_scan(source, 1, 1000));
        let table = send_json::<DescribeTable>(&self.engine, json!({})).unwrap().table;
        let bytes = |source| self.expected_rows(source).map(|item| item.size() as i64).sum::<i64>();
        assert_eq!(table.table_size_bytes, bytes(0));
        assert_eq!(table.local_secondary_indexes.unwrap()[0].index_size_bytes, bytes(1));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_engine_agrees_with_a_plain_map(operations in vec(arbitrary_operation(), 1..120)) {
        let engine = engine_with(json!({
            "AttributeDefinitions": types_json("p:S s:N t:S"),
            "LocalSecondaryIndexes": [index_json("local", "p/t", "ALL")],
        }));
        let (mut pair, mut forks) = (EngineAndMap { engine, expected_items: BTreeMap::new(), has_global: false }, Vec::new());
        operations.into_iter().for_each(|operation| pair.apply_operation(operation, &mut forks));
        forks.iter().chain([&pair]).for_each(EngineAndMap::compare_all);
    }
}
