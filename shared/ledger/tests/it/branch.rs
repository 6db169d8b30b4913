//! A branch that is reviewed again and again. It holds in memory what `aggregate` would store.

use std::collections::{BTreeSet, HashMap};

use gavel_change::{Change, Content, FileChange, FileStatus};
use gavel_ledger::{
    Answer, Closed, Files, FindingTracker, Fingerprint, IndexedLedger, Update, close_round, keep_blockers,
};
use gavel_pipeline::{PayloadRef, Repository, Retention, RunId, Time};
use gavel_records::{Budgets, FixClaim, Ledger, Opinion, Run, Target, finding_key};
use gavel_verdict::{Cast, Cause, ModelVerdict, Policy, Reply, Reported, Severity};
use sha2::{Digest, Sha256};

/// The files of a change, each with its new text. The base branch has none of them.
pub type Tree<'a> = &'a [(&'a str, &'a str)];

pub const PATH: &str = "pay.rs";
pub const FAULT: &str = "let total = price * count - discount;";
pub const FAULTY: Tree =
    &[(PATH, "fn pay() {\n    let total = price * count - discount;\n    charge(card, total);\n}\n")];
pub const GUARD: &str = "ensure!(total > 0);";
pub const GUARDED: Tree = &[(
    PATH,
    "fn pay() {\n    let total = price * count - discount;\n    ensure!(total > 0);\n    charge(card, total);\n}\n",
)];

/// One reviewer's answer. All but `Reports` and `Nothing` are about the finding on [`FAULT`].
#[derive(Clone, Copy)]
pub enum Said {
    /// Reports a finding of this severity on this quote in [`PATH`].
    Reports(Severity, &'static str),
    /// Was not asked about the finding.
    Nothing,
    /// Was asked about it, and did not say.
    Silent,
    Open,
    /// Says that this quote, in this file, fixes it.
    Fixed(&'static str, &'static str),
    /// Says that [`GUARD`] fixes it, but abstains.
    FixedButAbstains,
}

pub const BLOCKS: Said = Said::Reports(Severity::High, FAULT);

#[derive(Default)]
pub struct Branch {
    pub ledger: Ledger,
    /// How many blockers the last review gave to the repository's index.
    pub indexed: usize,
    fingerprints: HashMap<[u8; 32], Fingerprint>,
}

impl Branch {
    /// A branch whose first round found a blocker on [`FAULT`].
    pub fn blocked() -> Self {
        let mut branch = Self::default();
        branch.review(FAULTY, &[BLOCKS]);
        branch
    }

    pub fn review(&mut self, tree: Tree, said: &[Said]) -> Closed {
        let change = change(tree);
        let (tracker, now, answers) = self.prepare(&change, said);
        let entries = IndexedLedger::new(self.ledger.clone());
        let (closed, update) = close_round(entries, &tracker, now, &answers, &run());
        self.store(update);
        closed
    }

    /// A review that a push cut short. Returns whether it changed the ledger.
    pub fn interrupt(&mut self, tree: Tree, said: &[Said]) -> bool {
        let change = change(tree);
        let (tracker, now, answers) = self.prepare(&change, said);
        let update = keep_blockers(IndexedLedger::new(self.ledger.clone()), &tracker, now, &answers, &run());
        update.map(|update| self.store(update)).is_some()
    }

    fn prepare<'a>(&mut self, change: &'a Change, said: &[Said]) -> (FindingTracker<'a>, PayloadRef, Vec<Answer>) {
        let tracker = FindingTracker::new(change, self.fingerprints.clone(), self.ledger.entries.len());
        let sha256 = Sha256::digest(format!("{:?}", tracker.now)).into();
        self.fingerprints.insert(sha256, (*tracker.now).clone());
        let answers = said.iter().enumerate().map(|(reviewer, said)| answer(change, reviewer, *said)).collect();
        (tracker, PayloadRef { sha256, chunks: 1, keep: Retention::Record }, answers)
    }

    fn store(&mut self, update: Update) {
        (self.ledger, self.indexed) = (update.ledger, update.blockers.len());
    }
}

fn change(tree: Tree) -> Change {
    let added = |(path, text): &(&str, &str)| {
        FileChange::new(*path, FileStatus::Added, Content::compare(None, Some(text.as_bytes())))
    };
    Change { files: tree.iter().map(added).collect(), ..Change::default() }
}

fn reported(severity: Severity, quote: &str) -> Reported {
    Reported {
        severity: Some(severity),
        cause: Cause::Implementation,
        path: PATH.into(),
        quote: quote.into(),
        principle: "correctness".into(),
        ..Reported::bare("The total can be negative.")
    }
}

fn answer(change: &Change, reviewer: usize, said: Said) -> Answer {
    let says = if matches!(said, Said::FixedButAbstains) { ModelVerdict::Abstain } else { ModelVerdict::Approve };
    let lists_findings = matches!(said, Said::Reports(..) | Said::Open);
    let mut opinion =
        Opinion::none(Reply::Cast(Cast { says, confidence: Some(1.0), lists_findings, summary: String::new() }));
    let key = finding_key(&reported(Severity::High, FAULT));
    let claim = |path: &str, quote: &str| FixClaim { finding: key.clone(), path: path.into(), quote: quote.into() };
    match said {
        Said::Reports(severity, quote) => {
            let citations = BTreeSet::from(["correctness".to_owned()]);
            opinion.findings.push(Files::new(&change.files).check(reported(severity, quote), &citations));
        }
        Said::Nothing | Said::Silent => {}
        Said::Open => opinion.open.push(key.clone()),
        Said::Fixed(path, quote) => opinion.fixes.push(claim(path, quote)),
        Said::FixedButAbstains => opinion.fixes.push(claim(PATH, GUARD)),
    }
    if !matches!(said, Said::Reports(..) | Said::Nothing) {
        opinion.asked.push(key);
    }
    Answer {
        ballot: format!("{reviewer}:{}", change.digest()),
        reviewer: format!("reviewer-{reviewer}"),
        opinion,
        is_exact: true,
        is_kept: false,
        paths: change.files.iter().map(|file| file.path.clone()).collect(),
    }
}

fn run() -> Run {
    Run {
        id: RunId::of(&"run"),
        target: Target::pull(&Repository { installation: 1, id: 1, name: "acme/shop".into() }, 1),
        head: "a".repeat(40).into(),
        base: "b".repeat(40).into(),
        base_branch: "main".into(),
        author: "alice".into(),
        private: false,
        origin: gavel_records::Origin::Local,
        stack: None,
        policy: Policy::default(),
        broken_policy: None,
        standards: None,
        obstacle: None,
        queued: Vec::new(),
        is_placeholder: false,
        budgets: Budgets::default(),
        started: Time(0),
        not_before: Time(0),
        deadline: Time(0),
    }
}
