//! Times benchmarks in interleaved samples, so that load on the machine affects them equally.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

/// The target duration of one sample: short enough that some samples are never preempted.
const SAMPLE_DURATION: Duration = Duration::from_millis(2);
const ROUNDS: usize = 60;
/// A benchmark that has run for this long skips the remaining rounds.
const TIME_BUDGET: Duration = Duration::from_millis(500);

/// The column of a row in which a measurement is reported.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// This project: the column "Ours".
    Subject,
    /// Another engine or library: the column "Rivals".
    Competitor,
    /// A lower bound on the cost: the column "Floor".
    Baseline,
}

/// One implementation's workload in one row.
pub struct Benchmark<'a> {
    pub role: Role,
    pub name: &'static str,
    /// Runs a range of iterations and returns their duration, excluding their setup.
    pub run: Box<dyn FnMut(Range<u64>) -> Result<Duration> + 'a>,
}

/// The result of a benchmark: seconds per iteration (bytes in a memory row), or its error.
pub struct Measurement {
    pub role: Role,
    pub name: &'static str,
    pub value: Result<f64>,
}

pub type Measurements = Result<Vec<Measurement>>;

impl<'a> Benchmark<'a> {
    /// A benchmark in which `run_iteration` times each iteration separately.
    pub fn per_iteration(
        role: Role,
        name: &'static str,
        run_iteration: impl Fn(u64) -> Result<Duration> + 'a,
    ) -> Self {
        Self::new(role, name, move |iterations| iterations.map(&run_iteration).sum())
    }

    pub fn new(
        role: Role,
        name: &'static str,
        run: impl FnMut(Range<u64>) -> Result<Duration> + 'a,
    ) -> Self {
        Self { role, name, run: Box::new(run) }
    }
}

/// Returns each benchmark's fastest sample. A sample has at most `max_iterations` iterations.
pub fn measure_all(benchmarks: Vec<Benchmark<'_>>, max_iterations: u64) -> Vec<Measurement> {
    let mut samplers: Vec<_> = benchmarks.into_iter().map(Sampler::new).collect();
    let mut next_iteration = 0;
    for _ in 0..=ROUNDS {
        for sampler in &mut samplers {
            if sampler.best.is_ok() && sampler.total_elapsed < TIME_BUDGET {
                let iterations = next_iteration..next_iteration + sampler.iterations;
                next_iteration = iterations.end;
                sampler.best = sampler.take_sample(iterations, max_iterations);
            }
        }
    }
    samplers
        .into_iter()
        .map(|Sampler { benchmark: Benchmark { role, name, .. }, best, .. }| Measurement {
            role,
            name,
            value: best.with_context(|| name),
        })
        .collect()
}

struct Sampler<'a> {
    benchmark: Benchmark<'a>,
    iterations: u64,
    sample_count: usize,
    total_elapsed: Duration,
    best: Result<f64>,
}

impl<'a> Sampler<'a> {
    fn new(benchmark: Benchmark<'a>) -> Self {
        Self {
            benchmark,
            iterations: 1,
            sample_count: 0,
            total_elapsed: Duration::ZERO,
            best: Ok(f64::INFINITY),
        }
    }

    fn take_sample(&mut self, iterations: Range<u64>, max_iterations: u64) -> Result<f64> {
        let start = Instant::now();
        let elapsed = (self.benchmark.run)(iterations)?;
        self.total_elapsed += start.elapsed();
        let seconds_per_iteration = elapsed.as_secs_f64() / self.iterations as f64;
        self.iterations = ((SAMPLE_DURATION.as_secs_f64() / seconds_per_iteration) as u64)
            .clamp(1, max_iterations);
        self.sample_count += 1;
        // The first sample is one iteration, and only calibrates the next, unless it is also the
        // last.
        let is_counted = self.sample_count > 1 || self.total_elapsed >= TIME_BUDGET;
        let best = *self.best.as_ref().unwrap_or(&f64::INFINITY);
        Ok(if is_counted { best.min(seconds_per_iteration) } else { best })
    }
}

/// The duration of `work`, including dropping its result.
pub fn time_call<T>(work: impl FnOnce() -> Result<T>) -> Result<Duration> {
    let start = Instant::now();
    drop(std::hint::black_box(work()?));
    Ok(start.elapsed())
}
