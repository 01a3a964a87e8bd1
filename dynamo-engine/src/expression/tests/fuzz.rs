//! Seeded random expressions. `PROPTEST_CASES` makes a run longer.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn seeded_config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

fn arbitrary_tokens() -> impl Strategy<Value = String> {
    let words = "n s l m ss m.y l[1] gone :1 :2 :a :l :sa #x ( ( ) ) , , . [ ] 0 = <> < + - AND OR NOT \
                 BETWEEN IN SET REMOVE ADD DELETE size( contains( begins_with( attribute_exists( \
                 attribute_type( if_not_exists( list_append(";
    let word = prop::sample::select(words.split(' ').map(str::to_owned).collect::<Vec<_>>());
    prop::collection::vec(prop_oneof![30 => word, 1 => ".{0,3}"], 0..12)
        .prop_map(|words| words.join(" "))
}

/// Well-formed conditions with their result on the sample item, computed independently of the
/// evaluator.
fn known_conditions() -> impl Strategy<Value = (String, bool)> {
    let atoms = [
        ("n = :2", true),
        ("n BETWEEN :1 AND :2", true),
        ("gone < :1", false),
        ("contains(s, :N)", false),
    ];
    let atom = prop::sample::select(atoms.to_vec())
        .prop_map(|(text, expected)| (text.to_owned(), expected));
    atom.prop_recursive(4, 24, 3, |inner| {
        prop_oneof![
            inner.clone().prop_map(|(a, x)| (format!("NOT ({a})"), !x)),
            [inner.clone(), inner.clone()]
                .prop_map(|[(a, x), (b, y)]| (format!("({a}) AND ({b})"), x && y)),
            [inner.clone(), inner].prop_map(|[(a, x), (b, y)]| (format!("{a} OR {b}"), x || y)),
        ]
    })
}

proptest! {
    #![proptest_config(seeded_config())]

    #[test]
    fn fuzz_any_text_is_parsed_or_rejected(text in arbitrary_tokens()) {
        let errors = [
            run_filter(&text).err(),
            run_filter(&format!("n = {text}")).err(),
            evaluate_projection(&text).err(),
            apply_update(&text).err(),
            apply_update(&format!("SET n = {text}")).err(),
            Expressions::parse(&build_query(&text)).err(),
        ];
        prop_assert!(errors.iter().flatten().all(|error| error.kind() == ErrorKind::Validation));
    }

    #[test]
    fn fuzz_logic_follows_precedence((text, expected) in known_conditions()) {
        prop_assert_eq!(run_filter(&text), Ok(expected), "{}", text);
    }
}

proptest! {
    #![proptest_config(seeded_config())]

    /// The model edits a JSON tree one path at a time: sets in order, then removals from the back.
    #[test]
    fn fuzz_an_update_agrees_with_editing_a_tree(
        sets in prop::collection::btree_set(0..PATHS.len(), 1..4),
        removals in prop::collection::btree_set(0..PATHS.len(), 1..4),
    ) {
        let paths = |indexes: &BTreeSet<usize>, rest: &str| -> String {
            indexes.iter().rev().map(|&i| format!("{}{rest}", PATHS[i].0)).collect::<Vec<_>>().join(",")
        };
        let result = apply_update(&format!("REMOVE {} SET {}", paths(&removals, ""), paths(&sets, "=n")));
        let all: Vec<_> = sets.iter().chain(&removals).map(|&i| PATHS[i].0).collect();
        if all.iter().any(|a| all.iter().filter(|b| b.starts_with(a)).count() > 1) {
            assert_rejected(result, "overlap");
            return Ok(());
        }
        let (old, mut tree) = (json!(sample_item()), json!(sample_item()));
        for &i in &sets {
            let (_, parent, segment) = PATHS[i];
            match (tree.pointer_mut(parent).unwrap(), segment.parse::<usize>()) {
                (serde_json::Value::Array(list), Ok(index)) if old.pointer(parent).unwrap().get(index).is_none() => list.push(old["n"].clone()),
                (list, Ok(index)) => list[index] = old["n"].clone(),
                (map, Err(_)) => map[segment] = old["n"].clone(),
            }
        }
        for (_, parent, segment) in removals.iter().rev().map(|&i| PATHS[i]) {
            if old.pointer(&format!("{parent}/{segment}")).is_some() {
                match tree.pointer_mut(parent).unwrap() {
                    serde_json::Value::Array(list) => drop(list.remove(segment.parse().unwrap())),
                    map => drop(map.as_object_mut().unwrap().remove(segment)),
                }
            }
        }
        prop_assert_eq!(json!(result.unwrap()), tree);
    }
}

/// Paths into the sample, each with the JSON pointer of its parent and its last segment.
const PATHS: [(&str, &str, &str); 14] = [
    ("a", "", "a"),
    ("l", "", "l"),
    ("l[0]", "/l/L", "0"),
    ("l[1]", "/l/L", "1"),
    ("l[2]", "/l/L", "2"),
    ("l[3]", "/l/L", "3"),
    ("l[7]", "/l/L", "7"),
    ("m.w", "/m/M", "w"),
    ("m.x", "/m/M", "x"),
    ("m.y", "/m/M", "y"),
    ("m.y[0]", "/m/M/y/L", "0"),
    ("m.y[2]", "/m/M/y/L", "2"),
    ("n", "", "n"),
    ("zz", "", "zz"),
];
