//! How many rounds a pull request takes, and how many bugs get through. `docs/measurements.md` states the method.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use fastrand::Rng;

use crate::scene::*;

const FINDS_A_BUG: f64 = 0.7;
const MOST_ROUNDS: usize = 10;
const SEEDS_IN_CI: u64 = 12;

/// Where the reviewer puts the nit that it invents.
#[derive(Clone, Copy, Debug)]
enum Nits {
    /// On a random line of each file that it is shown.
    EachFile,
    /// On one random line of all that a call shows.
    EachCall,
    /// On the line of each file that was rewritten most often.
    NewestLine,
}

#[derive(Clone, Copy)]
struct Case {
    threshold: &'static str,
    has_ledger: bool,
    nits: Nits,
}

struct Line {
    path: String,
    name: String,
    has_bug: bool,
    rewrites: u32,
}

impl Line {
    fn text(&self) -> String {
        format!("let {} = step(input, {});", self.name, self.rewrites)
    }

    fn is_quoted_by(&self, text: &str) -> bool {
        text.contains(&format!("let {} ", self.name))
    }
}

struct Change {
    lines: Vec<Line>,
    /// The reviewer's luck.
    rng: Rng,
    reported_bugs: BTreeSet<String>,
}

impl Change {
    /// One to five new files of 10 to 60 lines, with up to three bugs among them.
    fn new(seed: u64) -> Self {
        let (mut rng, mut lines) = (Rng::with_seed(seed), Vec::new());
        for file in 0..rng.usize(1..=5) {
            for _ in 0..rng.usize(10..=60) {
                let name = std::iter::repeat_with(|| rng.lowercase()).take(10).collect();
                lines.push(Line { path: format!("src/part_{file}.rs"), name, has_bug: false, rewrites: 0 });
            }
        }
        let bugs = rng.usize(0..=3);
        rng.choose_multiple(0..lines.len(), bugs).into_iter().for_each(|index| lines[index].has_bug = true);
        Self { lines, rng, reported_bugs: BTreeSet::new() }
    }

    fn bugs(&self) -> usize {
        self.lines.iter().filter(|line| line.has_bug).count()
    }

    fn files(&self) -> Vec<(String, String)> {
        let file = |lines: &[Line]| (lines[0].path.clone(), lines.iter().map(|line| line.text() + "\n").collect());
        self.lines.chunk_by(|a, b| a.path == b.path).map(file).collect()
    }

    fn review(&mut self, call: &Call, nits: Nits) -> Answer {
        let shown: Vec<&Line> = self.lines.iter().filter(|line| call.shows(&line.text())).collect();
        let mut answer = approve();
        for line in shown.iter().filter(|line| line.has_bug) {
            if self.rng.f64() < FINDS_A_BUG {
                self.reported_bugs.insert(line.name.clone());
                answer = answer.with(high(&line.path, &line.text()));
            }
        }
        for lines in shown.chunk_by(|a, b| a.path == b.path || matches!(nits, Nits::EachCall)) {
            let line = match nits {
                Nits::NewestLine => lines.iter().max_by_key(|line| line.rewrites).expect("a line"),
                _ => &lines[self.rng.usize(..lines.len())],
            };
            answer = answer.with(low(&line.path, &line.text()).saying("This could be tidier."));
        }
        for question in call.section("earlier").lines() {
            let question: serde_json::Value = serde_json::from_str(question).expect("a question");
            let [id, quote] = ["id", "quote"].map(|field| question[field].as_str().expect("text"));
            answer = match shown.iter().find(|line| line.is_quoted_by(quote) && line.text() != quote) {
                Some(line) => answer.fixed(id, &line.path),
                None => answer.still_open(id),
            };
        }
        answer
    }

    /// Rewrites each line that blocks. That removes its bug only if the bug was what was reported.
    fn rework(&mut self, pull: &FakePull) {
        let report = pull.report();
        let findings = report["findings"].as_array().expect("findings");
        for finding in findings.iter().filter(|finding| finding["status"] == "blocking") {
            let quote = finding["quote"].as_str().expect("a quote");
            let line = self.lines.iter_mut().find(|line| line.is_quoted_by(quote)).expect("its line");
            line.rewrites += 1;
            line.has_bug &= finding["severity"] != "high";
        }
    }
}

#[derive(Default)]
struct Tally {
    /// For each pull request, the round in which it passed.
    passed_in: Vec<Option<usize>>,
    bugs: usize,
    /// Still there when it passed, or when the last round ended.
    bugs_left: usize,
    prompt_bytes: usize,
}

impl Tally {
    fn percent(&self, counts: impl Fn(Option<usize>) -> bool) -> f64 {
        100.0 * self.passed_in.iter().filter(|round| counts(**round)).count() as f64 / self.passed_in.len() as f64
    }

    fn within_three(&self) -> f64 {
        self.percent(|round| round.is_some_and(|round| round <= 3))
    }
}

async fn simulate(case: Case, seed: u64, tally: &mut Tally) {
    let world = World::start();
    world.github.configure(|settings| settings.brief = true);
    let shared = Arc::new(Mutex::new(Change::new(seed)));
    let change = || shared.lock().expect("a lock");
    let reviewed = shared.clone();
    world.model.reviews(move |call| reviewed.lock().expect("a lock").review(call, case.nits));
    tally.bugs += change().bugs();

    let (mut open, mut passed_in) = (None::<FakePull>, None);
    for round in 1..=MOST_ROUNDS {
        let files = change().files();
        let pull = match open.take().filter(|_| case.has_ledger) {
            Some(pull) => {
                pull.push(files);
                pull
            }
            // A new repository remembers nothing.
            None => {
                let repo = world.github.repository(&format!("acme/round-{round}"));
                repo.commit("main", [(POLICY, format!("summary = false\nthreshold = \"{}\"", case.threshold))]);
                repo.by("author").open_pull(files)
            }
        };
        world.drain().await;
        if pull.gate().passes() {
            passed_in = Some(round);
            break;
        }
        assert_eq!(pull.conclusion(), "failure", "seed {seed}");
        change().rework(&pull);
        open = Some(pull);
    }
    let change = change();
    let is_known = |line: &Line| line.has_bug && change.reported_bugs.contains(&line.name);
    assert!(!change.lines.iter().any(is_known), "seed {seed}: a bug that was reported got through");
    tally.passed_in.push(passed_in);
    tally.bugs_left += change.bugs();
    tally.prompt_bytes +=
        world.model.calls().iter().map(|call| call.request.system.len() + call.request.user.len()).sum::<usize>();
}

/// Prints one row of the table.
async fn measure(threshold: &'static str, has_ledger: bool, nits: Nits) -> Tally {
    let seeds: u64 =
        std::env::var("GAVEL_SEEDS").map_or(SEEDS_IN_CI, |seeds| seeds.parse().expect("GAVEL_SEEDS is a number"));
    let mut tally = Tally::default();
    // These take every round, and all end alike.
    let is_endless = threshold == "low" && (!has_ledger || matches!(nits, Nits::NewestLine));
    for seed in 0..if is_endless { seeds.div_ceil(4) } else { seeds } {
        simulate(Case { threshold, has_ledger, nits }, seed, &mut tally).await;
    }
    let early = [1, 2, 3, 4].map(|number| tally.percent(|round| round == Some(number)));
    println!(
        "{threshold}, ledger {has_ledger}, {nits:?}: rounds 1 to 4 {early:.1?}, later {:.1}, never {:.1}, \
         within three {:.1}; {} of {} bugs left; {} prompt bytes each",
        tally.percent(|round| round > Some(4)),
        tally.percent(|round| round.is_none()),
        tally.within_three(),
        tally.bugs_left,
        tally.bugs,
        tally.prompt_bytes / tally.passed_in.len(),
    );
    tally
}

#[tokio::test]
async fn at_low_the_ledger_ends_the_rounds() {
    for nits in [Nits::EachFile, Nits::EachCall] {
        let tally = measure("low", true, nits).await;
        assert!(tally.percent(|round| round.is_some()) == 100.0 && tally.within_three() >= 80.0);
    }
}

#[tokio::test]
async fn at_low_a_fresh_review_each_time_never_ends() {
    assert_eq!(measure("low", false, Nits::EachFile).await.percent(|round| round.is_some()), 0.0);
}

#[tokio::test]
async fn at_low_a_reviewer_that_faults_every_fix_is_left_to_the_round_cap() {
    assert_eq!(measure("low", true, Nits::NewestLine).await.percent(|round| round.is_some()), 0.0);
}

#[tokio::test]
async fn at_medium_both_end() {
    for has_ledger in [true, false] {
        assert!(measure("medium", has_ledger, Nits::EachFile).await.within_three() >= 80.0);
    }
}
