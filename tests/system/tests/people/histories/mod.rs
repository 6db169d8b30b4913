//! Whatever some work has been through, memory neither loses a blocker nor makes one up.
//!
//! With a reviewer that is right about what it is shown, Gavel blocks exactly when the change has a fault. With one
//! that forgets, it still blocks whenever `reference` says that the change owns a finding. `docs/reference/testing.md`
//! has the method.

mod code;
mod git;
mod machine;
mod on_github;
mod on_one_machine;
mod reference;
mod reviewer;

use std::collections::BTreeMap;

/// What the seeds came upon, so that a test can tell that they are neither too easy nor too hard.
type Tally = BTreeMap<&'static str, u64>;

/// Runs each seed and those that are known to be `hard`, and fails with every one that breaks a rule.
async fn for_seeds(
    default: u64,
    hard: &[u64],
    wanted: &[&str],
    history: impl AsyncFn(u64, &mut Tally) -> Result<(), String>,
) {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect("a number"));
    let first = number("GAVEL_FIRST_SEED").unwrap_or(0);
    let seeds =
        number("GAVEL_SEED").map_or(first..first + number("GAVEL_SEEDS").unwrap_or(default), |one| one..one + 1);
    let (mut tally, mut wrong) = (Tally::new(), Vec::new());
    for seed in seeds.clone().chain(hard.iter().copied().filter(|_| number("GAVEL_SEED").is_none())) {
        wrong.extend(history(seed, &mut tally).await.err().map(|why| format!("seed {seed}: {why}")));
    }
    println!("{tally:?}; {} of {} seeds break a rule", wrong.len(), seeds.clone().count());
    assert!(wrong.is_empty(), "{}", wrong[..wrong.len().min(8)].join("\n\n"));
    let missing: Vec<_> = wanted.iter().filter(|kind| !tally.contains_key(**kind)).collect();
    assert!(seeds.count() == 1 || missing.is_empty(), "no seed came upon {missing:?}");
}
