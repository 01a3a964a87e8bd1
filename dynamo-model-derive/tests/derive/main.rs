//! Compile-fail and hygiene tests of the derives. They build `dynamo-model` with no backend.

// Simulates a dependency renamed in `Cargo.toml`: the path `dynamo_model` resolves to another
// crate.
extern crate core as dynamo_model;
extern crate dynamo_model as renamed;

#[test]
fn invalid_programs_fail_with_expected_messages() {
    trybuild::TestCases::new().compile_fail("tests/derive/compile_fail/*.rs");
}

mod hygiene;
