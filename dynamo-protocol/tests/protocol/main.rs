//! Numbers, packed values and their JSON, compared with reference implementations.

mod numbers;
mod values;

/// Property tests are seeded, so that a run is repeatable.
fn seeded_config(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
