//! Two people's pull requests, through webhooks and the fake GitHub.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use gavel_pipeline::Stage;

use super::code::*;
use super::reference::{Reference, Work};
use super::reviewer::Reviewer;
use super::{Tally, for_seeds};
use crate::scene::{Edit, FakePull, NewPull, Shown, World, ask, team};

const STEPS: usize = 8;

struct Open {
    pull: FakePull,
    base: Tree,
    head: Tree,
}

struct History {
    world: World,
    rng: Rng,
    main: Tree,
    pulls: [Option<Open>; 2],
    reviewer: Arc<Mutex<Reviewer>>,
    reference: Reference,
    /// The pull requests that have merged.
    merged: BTreeSet<String>,
    steps: Vec<String>,
}

/// Turns one tree into another.
fn edits(from: &Tree, to: &Tree) -> Vec<Edit> {
    let moved = (0..MODULES).filter(|module| from[*module].is_moved != to[*module].is_moved);
    let written = (0..MODULES).map(|module| Edit::write(path(to, module), text(to, module)));
    moved.map(|module| Edit::delete(path(from, module))).chain(written).collect()
}

impl History {
    fn new(seed: u64) -> Self {
        let (world, main, reviewer) = (team("summary = false"), Tree::default(), Arc::default());
        world.github.configure(|settings| settings.brief = true);
        world.repo.commit("main", edits(&main, &main));
        let shared: Arc<Mutex<Reviewer>> = Arc::clone(&reviewer);
        world.model.reviews(move |call| shared.lock().expect("a lock").answer(call));
        let (pulls, reference, merged, steps) = Default::default();
        Self { world, rng: Rng::with_seed(seed), main, pulls, reviewer, reference, merged, steps }
    }

    /// Each person keeps using one branch.
    fn open(&self, who: usize, head: Tree) -> Open {
        let (author, branch) = (self.world.repo.by(["author", "colleague"][who]), format!("topic-{who}"));
        author.set_branch(&branch, "main");
        let pull =
            author.open_pull_with(NewPull { branch: Some(branch), ..NewPull::default() }, edits(&self.main, &head));
        Open { pull, base: self.main, head }
    }

    async fn act(&mut self, who: usize) {
        let act = self.rng.choice(["push", "push", "push", "rebase", "reopen", "merge", "copy"]).expect("an act");
        let next = match (self.pulls[who].take(), act) {
            (Some(open), "push") => {
                let mut head = open.head;
                edit(&mut self.rng, &mut head, &open.base);
                open.pull.push(edits(&open.head, &head));
                Open { head, ..open }
            }
            (Some(open), "rebase") => {
                let (head, branch) =
                    (merged(&open.base, &open.head, &self.main), format!("rebased-{}", self.steps.len()));
                self.world.author.commit(&branch, edits(&self.main, &head));
                self.world.repo.by(["author", "colleague"][who]).set_branch(&open.pull.branch(), &branch);
                Open { base: self.main, head, ..open }
            }
            (open, _) => {
                let mut start = self.main;
                match (open, &self.pulls[1 - who]) {
                    // An admin can merge past a blocker.
                    (Some(open), _) if act == "merge" && open.base == self.main => {
                        open.pull.by("admin").merge();
                        self.merged.insert(open.pull.number.to_string());
                        (self.main, start) = (open.head, open.head);
                    }
                    (Some(open), other) => {
                        open.pull.close();
                        let from = other.as_ref().filter(|_| act == "copy").unwrap_or(&open);
                        start = merged(&from.base, &from.head, &self.main);
                    }
                    (None, _) => {}
                }
                self.world.drain().await;
                edit(&mut self.rng, &mut start, &self.main);
                self.open(who, start)
            }
        };
        self.steps.push(format!("{who} {act} {:?}", hunks(&next.base, &next.head)));
        self.pulls[who] = Some(next);
    }

    async fn review(&mut self, who: usize, may_forget: bool, tally: &mut Tally) -> Result<(), String> {
        let Open { pull, base, head } = self.pulls[who].as_ref().expect("a pull request");
        let (selected, number) = (BTreeSet::from_iter(0..MODULES), pull.number.to_string());
        let forgets = may_forget && self.rng.bool();
        let reviewer =
            Reviewer { base: *base, head: *head, selected: selected.clone(), forgets, ..Reviewer::default() };
        *self.reviewer.lock().expect("a lock") = reviewer;
        // The run is cut off, with or without its answers, and an empty commit starts another.
        if let Some(stage) = [Stage::Review, Stage::Aggregate].get(self.rng.usize(..12)) {
            self.world.pause(*stage);
            self.world.drain_for(Duration::from_secs(60)).await;
            self.world.queue.waiting().retain(|message| message.envelope.stage != *stage);
            self.world.resume(*stage);
            pull.push_empty_commit();
        }
        self.world.drain().await;
        let (branch, commit, contains) = (Some(pull.branch()), Some(number.clone()), [number].into());
        let work = Work { base: *base, head: *head, selected, branch, commit, contains };
        self.reference.note(&work, &self.reviewer.lock().expect("a lock"));
        self.steps.push(format!(
            "forgets={forgets} {:?} {:?}",
            pull.listed("findings", "status"),
            pull.listed("findings", "description")
        ));
        let kind = match self.reference.must_block(&work, |then| !then.contains.is_disjoint(&self.merged)) {
            Some(must) if must == pull.gate().passes() => {
                return Err(format!("it should block: {must}\n{}", self.steps.join("\n")));
            }
            Some(true) if forgets => "blocks by memory alone",
            Some(true) => "blocks",
            Some(false) => "passes",
            None => "either",
        };
        *tally.entry(kind).or_default() += 1;
        if pull.conclusion() == "failure" && self.rng.u8(..6) == 0 {
            let [id, description] = ["id", "description"].map(|field| pull.listed("findings", field).remove(0));
            ask(&self.world, pull, "maintainer", &format!("/gavel waive {id} It is meant")).await;
            self.reference.excused.insert(Fault::described(&description));
        }
        Ok(())
    }
}

#[tokio::test]
async fn on_github_memory_neither_loses_a_blocker_nor_makes_one_up() {
    for_seeds(12, &[], &["blocks", "blocks by memory alone", "passes"], async |seed, tally| {
        let mut history = History::new(seed);
        for _ in 0..STEPS {
            let who = usize::from(history.rng.u8(..3) == 0);
            history.act(who).await;
            history.review(who, seed % 2 == 1, tally).await?;
        }
        Ok(())
    })
    .await;
}
