//! The real stages, racing each other through every mishap, from a seed that decides all of it.
//!
//! `GAVEL_SEEDS=100000` tries more seeds, and `GAVEL_FIRST_SEED` says which of them comes first. `GAVEL_SEED=7` tries
//! one, and shows each of its steps.

mod bases;
mod chaos;
mod deciders;
mod disputes;
mod look_ups;
mod merges;
mod milestone;
mod oracle;
mod people;
mod ports;
mod scheduler;
mod store;
mod truth;

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use chaos::Mishap;
use milestone::Milestone;
use oracle::{Promise, Violation};
use scheduler::{Options, Outcome, simulate};
use store::Safeguard;

const DEFAULT_SEEDS: u64 = 40;
/// Enough for every mishap to strike and every ending to be reached.
const THOROUGH_SEEDS: u64 = 1_000;
const ENOUGH_FAILURES: usize = 5;
const SEEDS_BETWEEN_REPORTS: u64 = 10_000;

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn number(variable: &str) -> Option<u64> {
    std::env::var(variable).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{variable} is not a number")))
}

#[derive(Default)]
struct Explored {
    failed: BTreeMap<u64, Violation>,
    struck: BTreeMap<Mishap, u64>,
    /// In how many seeds.
    reached: BTreeMap<Milestone, u64>,
}

/// Tries the seeds on every core, until a few have failed.
fn explore(seeds: impl Iterator<Item = u64> + Send) -> Explored {
    let (seeds, explored) = (Mutex::new(seeds), Mutex::new(Explored::default()));
    let next = || locked(&seeds).next().filter(|_| locked(&explored).failed.len() < ENOUGH_FAILURES);
    let work = || {
        while let Some(seed) = next() {
            let outcome = simulate(Options { seed, without: None, traced: false });
            let Explored { failed, struck, reached } = &mut *locked(&explored);
            let is_news = outcome.violation.is_some() || (seed + 1).is_multiple_of(SEEDS_BETWEEN_REPORTS);
            failed.extend(outcome.violation.map(|violation| (seed, violation)));
            if is_news {
                println!("at seed {seed}, these have failed: {:?}", failed.keys());
            }
            outcome.struck.into_iter().for_each(|(mishap, times)| *struck.entry(mishap).or_default() += times);
            outcome.reached.into_iter().for_each(|milestone| *reached.entry(milestone).or_default() += 1);
        }
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..cores).for_each(|_| drop(scope.spawn(work))));
    std::mem::take(&mut locked(&explored))
}

#[test]
fn simulation_keeps_every_promise() {
    if let Some(seed) = number("GAVEL_SEED") {
        let Outcome { violation, trace, .. } = simulate(Options { seed, without: None, traced: true });
        println!("{}", trace.join("\n"));
        return assert_eq!(violation, None, "seed {seed}");
    }
    let seeds = number("GAVEL_SEEDS").unwrap_or(DEFAULT_SEEDS);
    let first = number("GAVEL_FIRST_SEED").unwrap_or(0).min(seeds);
    let Explored { failed, struck, reached } = explore((first..seeds).chain(0..first));
    let failed: String = failed.iter().map(|(seed, violation)| format!("GAVEL_SEED={seed}: {violation:?}\n")).collect();
    assert!(failed.is_empty(), "set one of these to see its steps:\n{failed}");
    println!("{seeds} seeds: {struck:?}\n{reached:?}");
    let spared: Vec<_> = Mishap::all().filter(|mishap| !struck.contains_key(mishap)).collect();
    assert!(seeds < THOROUGH_SEEDS || spared.is_empty(), "these never struck: {spared:?}");
    let missed: Vec<_> = Milestone::ALL.into_iter().filter(|milestone| !reached.contains_key(milestone)).collect();
    assert!(seeds < THOROUGH_SEEDS || missed.is_empty(), "no seed ended in these: {missed:?}");
}

#[test]
fn simulation_repeats_a_seed_step_for_step() {
    let mut steps = 0;
    for seed in 0..10 {
        let [first, second] = [(); 2].map(|()| simulate(Options { seed, without: None, traced: true }).trace);
        steps += first.len();
        assert_eq!(first.iter().zip(&second).find(|(first, second)| first != second), None, "seed {seed}");
        assert_eq!(first.len(), second.len(), "seed {seed}");
    }
    assert!(steps > 2_000, "these seeds did next to nothing");
}

/// The seed is not at fault: it breaks that promise only when the safeguard is gone.
#[track_caller]
fn assert_needed(safeguard: Safeguard, promise: Promise) {
    let broken =
        |seed, without| simulate(Options { seed, without, traced: false }).violation.map(|found| found.promise);
    let seed = (0..THOROUGH_SEEDS).find(|seed| broken(*seed, Some(safeguard)) == Some(promise));
    assert_eq!(broken(seed.expect("no seed noticed that the safeguard was gone"), None), None);
}

#[test]
#[ignore = "searches many seeds; .ci/run runs it"]
fn simulation_fails_without_the_claim() {
    assert_needed(Safeguard::Claim, Promise::PaidOnce);
}

#[test]
#[ignore = "searches many seeds; .ci/run runs it"]
fn simulation_fails_without_the_stored_request_for_look_ups() {
    assert_needed(Safeguard::StoredTurn, Promise::PaidOnce);
}

#[test]
#[ignore = "searches many seeds; .ci/run runs it"]
fn simulation_fails_without_the_first_results_standing() {
    assert_needed(Safeguard::FirstResults, Promise::ServedOnce);
}

#[test]
#[ignore = "searches many seeds; .ci/run runs it"]
fn simulation_fails_without_the_stored_ruling() {
    assert_needed(Safeguard::StoredRuling, Promise::OneRuling);
}

#[test]
#[ignore = "searches many seeds; .ci/run runs it"]
fn simulation_fails_without_the_effect_record() {
    assert_needed(Safeguard::EffectRecord, Promise::OneReview);
}

#[test]
#[ignore = "searches many seeds; .ci/run runs it"]
fn simulation_fails_without_the_check_in_post() {
    assert_needed(Safeguard::CheckInPost, Promise::PassIsEarned);
}

#[test]
#[ignore = "searches many seeds; .ci/run runs it"]
fn simulation_fails_without_push_events() {
    assert_needed(Safeguard::PushEvents, Promise::RightVerdict);
}
