//! Mutated input to the parsers of PartiQL, numbers and JSON. `PROPTEST_CASES` makes a run longer.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use dynamo_protocol::{ErrorKind, Item, Number, Value, json};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::value::RawValue;

use crate::partiql::{grid_engine, run_sql};

pub fn seeded_config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

/// One of `samples`, with a few ranges replaced by one of `parts` or by any characters.
fn mutate_samples(samples: &'static [&str], parts: &'static str) -> impl Strategy<Value = String> {
    let part = prop_oneof![8 => select(parts.split(' ').collect::<Vec<_>>()).prop_map(String::from), 1 => ".{0,2}"];
    let edits = prop::collection::vec((any::<Index>(), 0..6_usize, part), 0..4);
    (select(samples), edits).prop_map(|(sample, edits)| {
        let mut text: Vec<char> = sample.chars().collect();
        for (start, length, part) in edits {
            let start = start.index(text.len() + 1);
            text.splice(start..text.len().min(start + length), part.chars());
        }
        text.into_iter().collect()
    })
}

const STATEMENTS: &[&str] = &[
    "SELECT n, m.l[0] FROM grid WHERE p IN ['a', 'b'] AND s BETWEEN '1' AND '3' ORDER BY p DESC",
    r#"SELECT * FROM "grid"."by-s" WHERE s = '1' AND NOT (size(p) > 1e1 OR x IS NOT MISSING)"#,
    "INSERT INTO grid VALUE {'p': 'z', 's': '1', 'm': {'l': [-1.5, <<'a'>>, NULL]}}",
    "UPDATE grid SET n = n + 1, t = set_add(t, <<1>>) REMOVE l WHERE p = 'a' AND s = '1' RETURNING MODIFIED NEW *",
    "DELETE FROM grid WHERE p = 'a' AND s = '2' AND begins_with(p, 'a') /* c */ -- d",
];

const ITEMS: &[&str] = &[
    r#"{"a":{"S":"é\n"},"b":{"N":"-1.5e3"},"c":{"B":"AQI="},"d":{"BOOL":true},"e":{"NULL":true}}"#,
    r#"{"m":{"M":{"z":{"L":[{"NS":["2","1"]},{"M":{}}]},"a":{"SS":["b","a"]}}},"b":{"BS":["AQ=="]}}"#,
];

const NUMBERS: &[&str] =
    &["0", "-12.50", "1e-130", "9.9999999999999999999999999999999999999E+125", ".001e3"];

proptest! {
    #![proptest_config(seeded_config())]

    #[test]
    fn fuzz_a_statement_runs_or_changes_nothing(
        text in mutate_samples(STATEMENTS, "' \" ( ) [ ] { } << >> , . : ? = - + e 0 1e999 -- /* \tAND\t \tOR\t \tNOT\t p s "),
    ) {
        static ALL: LazyLock<Vec<Item>> = LazyLock::new(|| run_sql(&grid_engine(), "SELECT * FROM grid").unwrap());
        let engine = grid_engine();
        if let Err(error) = run_sql(&engine, &text) {
            use ErrorKind::{ConditionalCheckFailed, DuplicateItem, ResourceNotFound, Validation};
            let expected_kinds = [Validation, ResourceNotFound, ConditionalCheckFailed, DuplicateItem];
            prop_assert!(expected_kinds.contains(&error.kind()), "{}", error);
            prop_assert_eq!(&run_sql(&engine, "SELECT * FROM grid").unwrap(), &*ALL);
        }
    }

    #[test]
    fn fuzz_an_item_that_is_read_is_written_and_read_alike(
        text in mutate_samples(ITEMS, r#"{ } [ ] " : , \ \u0000 \ud800 null "S" "N" "L" "M" "NS" "a": {"L":[ {"M":{"a": 1 = "#),
    ) {
        if let Ok(item) = json::from_slice::<Item>(text.as_bytes()) {
            let members: BTreeMap<String, &RawValue> = serde_json::from_str(&text).unwrap();
            prop_assert_eq!(item.len(), members.len());
            for (name, member) in members {
                let value = json::from_slice::<Value>(member.get().as_bytes()).unwrap();
                prop_assert_eq!(item.get(&name), Some(value.as_ref()), "attribute {}", name);
            }
            prop_assert_eq!(json::from_slice::<Item>(&serde_json::to_vec(&item).unwrap()).unwrap(), item);
        }
    }

    #[test]
    fn fuzz_a_number_that_is_read_keeps_its_value(
        text in mutate_samples(NUMBERS, "0 9 - + . e E 00000000000000000000 99999999999999999999 e-125 2147483648 "),
    ) {
        if let Ok(number) = text.parse::<Number>() {
            prop_assert_eq!(number.to_string().parse::<Number>(), Ok(number));
            prop_assert_eq!(text.parse::<f64>(), number.to_string().parse::<f64>());
        }
    }
}
