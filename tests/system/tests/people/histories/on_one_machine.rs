//! Two people's work in one store, under every selection.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use gavel_pipeline::{Repository, RunId};
use gavel_plan::LocalRun;
use gavel_records::{ONLY, Subject, Target};
use gavel_verdict::{Policy, Status, Verdict};
use serde_json::json;

use super::code::*;
use super::git::Commits;
use super::machine::{Checkout, Machine, sha};
use super::reference::{Reference, Work};
use super::reviewer::Reviewer;
use super::{Tally, for_seeds};
use crate::scene::{Purpose, refuted};

const STEPS: usize = 12;
const BRANCHES: [&str; 3] = ["topic", "fix", "patch"];

#[derive(Clone, Default)]
struct Person {
    /// `None` on a detached head.
    branch: Option<&'static str>,
    head: usize,
    tree: Tree,
    stash: Option<(Tree, Tree)>,
}

struct History {
    rng: Rng,
    commits: Commits,
    main: usize,
    people: [Person; 2],
    machine: Machine,
    reviewer: Arc<Mutex<Reviewer>>,
    reference: Reference,
    steps: Vec<String>,
}

impl History {
    fn new(seed: u64) -> Self {
        let (mut rng, mut commits) = (Rng::with_seed(seed), Commits::default());
        let main = commits.add(&[], Tree::default());
        let (machine, reviewer) = (Machine::new(rng.choice([1_000, 2_500, 60_000]).expect("a size")), Arc::default());
        let shared: Arc<Mutex<Reviewer>> = Arc::clone(&reviewer);
        machine.model.reviews(move |call| shared.lock().expect("a lock").answer(call));
        let judge = Mutex::new(rng.fork());
        machine.model.on(Purpose::Appeal, move |_| match judge.lock().expect("a lock").bool() {
            true => refuted(PROOF.0, PROOF.1),
            false => json!({ "ruling": "stands" }),
        });
        let people = [0, 1].map(|at| Person { branch: Some(BRANCHES[at]), ..Person::default() });
        Self { rng, commits, main, people, machine, reviewer, reference: Reference::default(), steps: Vec::new() }
    }

    fn act(&mut self, who: usize) {
        let Self { rng, commits, main, people, .. } = self;
        let (other, me) = (people[1 - who].clone(), &mut people[who]);
        let (base, committed) = (commits.tree(commits.merge_base(*main, me.head)), commits.tree(me.head));
        let acts = [
            "edit", "edit", "edit", "commit", "commit", "amend", "stash", "branch", "rebase", "merge", "fetch", "base",
        ];
        let mut act = rng.choice(acts).expect("an act").to_owned();
        match &*act {
            "edit" => act = edit(rng, &mut me.tree, &base).into(),
            "commit" => {
                act = format!("commit {}", edit(rng, &mut me.tree, &base));
                me.head = commits.add(&[me.head], me.tree);
            }
            "amend" => me.head = commits.add(&[commits.merge_base(*main, me.head)], me.tree),
            "stash" => match me.stash.take() {
                Some((from, to)) => me.tree = merged(&from, &to, &me.tree),
                None => me.stash = Some((committed, std::mem::replace(&mut me.tree, committed))),
            },
            // A new name, an old one again, or none.
            "branch" => me.branch = BRANCHES.get(rng.usize(..=BRANCHES.len())).copied(),
            "rebase" => {
                let parents = if rng.bool() { vec![*main] } else { vec![me.head, *main] };
                me.head = commits.add(&parents, commits.merge(me.head, *main));
                me.tree = merged(&committed, &me.tree, &commits.tree(me.head));
            }
            "merge" => {
                let parents = if rng.bool() { vec![*main] } else { vec![*main, me.head] };
                *main = commits.add(&parents, commits.merge(me.head, *main));
                if rng.bool() {
                    (me.head, me.tree) = (*main, merged(&committed, &me.tree, &commits.tree(*main)));
                }
            }
            "fetch" => (me.head, me.tree) = (other.head, commits.tree(other.head)),
            _ => {
                let mut tree = commits.tree(*main);
                edit(rng, &mut tree, &Tree::default());
                *main = commits.add(&[*main], tree);
            }
        }
        self.steps.push(format!("{who} {act}"));
    }

    /// What the command would review, the branch that owns its findings, and the name of its ledger.
    fn select(&mut self, who: usize) -> (Checkout, Option<String>, String) {
        let Person { branch, head, tree, .. } = self.people[who].clone();
        let (commits, base, selected) =
            (self.commits.clone(), self.commits.merge_base(self.main, head), (0..MODULES).collect());
        let (whole, name) = (Checkout { commits, base, head, tree, selected }, branch.unwrap_or("HEAD"));
        let (branch, committed) = (branch.map(str::to_owned), self.commits.tree(head));
        match (self.rng.u8(..9), self.commits.parent(head)) {
            (0, _) => (Checkout { tree: committed, ..whole }, branch, format!("head {name}")),
            (1, _) => (Checkout { base: head, ..whole }, branch, format!("{name} at {head}{ONLY}what is staged")),
            (2, _) => (Checkout { base: head, ..whole }, branch, name.into()),
            (3, Some(base)) => (Checkout { base, tree: committed, ..whole }, None, format!("one commit{ONLY}{head}")),
            (4, _) => {
                let selected: BTreeSet<_> = [self.rng.usize(..MODULES), self.rng.usize(..MODULES)].into();
                let name = format!("{name}{ONLY}{selected:?}");
                (Checkout { selected, ..whole }, branch, name)
            }
            _ => (whole, branch, name.into()),
        }
    }

    async fn review(&mut self, who: usize, may_forget: bool, tally: &mut Tally) -> Result<(), String> {
        let (checkout, branch, ledger) = self.select(who);
        let Checkout { head, tree, ref selected, .. } = checkout;
        let base = self.commits.tree(checkout.base);
        let work = Work {
            base,
            head: tree,
            selected: selected.clone(),
            branch: branch.clone(),
            commit: (tree == self.commits.tree(head)).then(|| head.to_string()),
            contains: checkout.contains().iter().map(ToString::to_string).collect(),
        };
        let forgets = may_forget && self.rng.bool();
        let reviewer = Reviewer { base, head: tree, selected: selected.clone(), forgets, ..Reviewer::default() };
        *self.reviewer.lock().expect("a lock") = reviewer;
        let repository = Repository { installation: 0, id: 1, name: "shop".into() };
        let local = LocalRun {
            stated: Default::default(),
            id: RunId::of(&self.steps.len()),
            target: Target { repository, subject: Subject::Local(ledger.clone()) },
            head: sha(head),
            base: sha(checkout.base),
            base_branch: "main".into(),
            branch,
            author: String::new(),
            policy: Policy::default(),
        };
        let killed_after = (self.rng.u8(..8) == 0).then(|| self.rng.usize(1..8));
        let (run, report) = self.machine.review(&checkout, local, killed_after).await;
        self.reference.note(&work, &self.reviewer.lock().expect("a lock"));
        let calls = self.machine.model.take_reviews();
        let shown = report
            .as_ref()
            .map(|it| BTreeMap::from_iter(it.findings.iter().map(|one| (one.id.0, (one.status, &one.description)))));
        self.steps.push(format!(
            "review `{ledger}` {}..{head} {:?} forgets={forgets} {shown:?}",
            checkout.base,
            work.hunks()
        ));
        let Some(report) = report else {
            *tally.entry("kills").or_default() += 1;
            return Ok(());
        };

        let in_base: BTreeSet<_> = self.commits.ancestors(checkout.base).iter().map(ToString::to_string).collect();
        let has_merged = |then: &Work| {
            let has_hunk = |hunk: Hunk| base[hunk.0].values[hunk.1 as usize] == hunk.3;
            then.hunks().into_iter().any(has_hunk) || !then.contains.is_disjoint(&in_base)
        };
        let is_blocked = report.verdict != Verdict::Approve;
        let kind = match self.reference.must_block(&work, has_merged) {
            Some(must) if must != is_blocked => {
                return Err(format!("it should block: {must}\n{}", self.steps.join("\n")));
            }
            Some(true) if forgets => "blocks by memory alone",
            Some(true) => "blocks",
            Some(false) if report.findings_that_are(Status::Fixed).next().is_some() => "passes after a fix",
            Some(false) if calls.is_empty() && !work.hunks().is_empty() => "passes with no call",
            Some(false) => "passes",
            None => "either",
        };
        *tally.entry(kind).or_default() += 1;

        if let Some(blocker) = report.findings_that_are(Status::Blocking).next().filter(|_| self.rng.u8(..6) == 0) {
            let fault = Fault::described(&blocker.description);
            let kind = if self.rng.bool() { "waivers" } else { "disputes" };
            match kind {
                "waivers" => self.machine.waive(&checkout, &run, blocker.id).await,
                _ => self.machine.dispute(&checkout, &run, blocker.id).await,
            }
            self.reference.excused.insert(fault);
            self.steps.push(format!("{kind} {fault:?}"));
            *tally.entry(kind).or_default() += 1;
        }
        Ok(())
    }
}

/// The reviewer forgets at times in every other seed.
#[tokio::test]
async fn on_one_machine_memory_neither_loses_a_blocker_nor_makes_one_up() {
    let wanted = [
        "blocks",
        "blocks by memory alone",
        "passes after a fix",
        "passes with no call",
        "kills",
        "waivers",
        "disputes",
    ];
    // In these, a broken caller is shown as the context of another edit.
    for_seeds(60, &[2323, 3283, 5704, 7268], &wanted, async |seed, tally| {
        let mut history = History::new(seed);
        for _ in 0..STEPS {
            let who = usize::from(history.rng.u8(..4) == 0);
            (0..history.rng.u8(1..=2)).for_each(|_| history.act(who));
            history.review(who, seed % 2 == 1, tally).await?;
        }
        Ok(())
    })
    .await;
}
