//! Disputes, and a judge who rules at random, so that an author who could ask twice would soon win.

use std::collections::BTreeSet;

use gavel_system_tests::{Call, Reply, gavel_comments, refuted, search};
use serde_json::json;

use crate::chaos::Mishap;
use crate::deciders::{AUTHOR, Told};
use crate::locked;
use crate::oracle::{Oracle, Promise};
use crate::people::{Line, Pull};
use crate::ports::Shaky;

/// A path and its one line, which are on `main` from the start.
pub const PROOF: (&str, &str) = ("lib/fees.rs", "let fee = listed_fee.min(order.price());");

/// What any judge has said, in the whole repository. Not every answer reached Gavel.
#[derive(Default)]
pub struct Refutations {
    /// With a quote that exists.
    quoted: BTreeSet<Line>,
    /// With the proof on `main`.
    proven: BTreeSet<Line>,
}

impl Pull {
    pub fn dispute(&mut self) -> Option<String> {
        let disputed = fastrand::choice(self.told())?;
        let said = self.command_by(AUTHOR, &format!("dispute {} it is capped", disputed.finding));
        self.asked.disputes.push(disputed);
        Some(said)
    }

    /// A bug that is reported again in other words, as in a garbled answer, is a second finding with its own ruling.
    fn is_one_finding(&self, bug: &Line) -> bool {
        let told = self.told().into_iter().filter(|told| told.line == *bug);
        BTreeSet::from_iter(told.map(|told| told.finding)).len() <= 1
    }

    pub fn may_be_withdrawn(&self, bug: &Line) -> bool {
        !bug.is_grave() && locked(&self.refutations).proven.contains(bug)
    }

    /// Whether it may wait for a decider, and no longer block.
    pub fn may_be_disputed(&self, bug: &Line) -> bool {
        locked(&self.refutations).quoted.contains(bug)
    }

    /// Whether a dispute here was answered with those words.
    pub fn was_ruled(&self, bug: &Line, status: &str) -> bool {
        self.is_one_finding(bug) && self.rulings().any(|(line, ruling)| line == *bug && ruling.starts_with(status))
    }

    /// Each ruling that Gavel has posted here, from the words after `F1`.
    pub fn rulings(&self) -> impl Iterator<Item = (Line, String)> {
        let answers = if self.asked.disputes.is_empty() { Vec::new() } else { gavel_comments(&self.fake) };
        answers.into_iter().filter(|answer| answer.contains("The one ruling")).filter_map(|answer| {
            let of = |Told { finding, line, .. }: &Told| {
                Some((line.clone(), answer.split_once(&format!("**{finding} "))?.1.to_owned()))
            };
            self.asked.disputes.iter().find_map(of)
        })
    }
}

impl Shaky {
    pub fn judge(&self, call: &Call) -> Reply {
        let bug = call.section("finding").split(['/', '.']).find_map(Line::parse).expect("a finding names its file");
        if self.chaos.strikes(Mishap::Garbage) {
            return "The author is right.".into();
        }
        if call.batches() == 0 && fastrand::bool() {
            self.oracle.asked_for_look_ups(&self.chaos.running(), call);
            return json!({ "ruling": "stands", "look_ups": [search("fee")] }).into();
        }
        let people = locked(&self.oracle.people);
        let Refutations { quoted, proven } = &mut *locked(&people.refutations);
        let mut ruling = match fastrand::u8(0..6) {
            0 => json!({ "ruling": "stands" }),
            1 => refuted(PROOF.0, "let fee = an_invented_line();"),
            2 => {
                quoted.insert(bug.clone());
                refuted(&bug.path(), &bug.text())
            }
            _ => {
                quoted.insert(bug.clone());
                proven.insert(bug);
                refuted(PROOF.0, PROOF.1)
            }
        };
        ruling["reason"] = format!("Ruling number {} says so", fastrand::u32(..)).into();
        ruling.into()
    }
}

impl Oracle {
    pub fn judge_rulings(&self) {
        let people = locked(&self.people);
        let number = |ruling: &str| Some(ruling.split_once("Ruling number ")?.1.split(' ').next()?.to_owned());
        let is_one_finding = |line: &Line| people.pulls.iter().all(|pull| pull.is_one_finding(line));
        let rulings = people.pulls.iter().flat_map(Pull::rulings).filter(|(line, _)| is_one_finding(line));
        let rulings: BTreeSet<_> = rulings.map(|(line, ruling)| (line, number(&ruling))).collect();
        let lines: BTreeSet<_> = rulings.iter().map(|(line, _)| line).collect();
        self.require(lines.len() == rulings.len(), Promise::OneRuling, || format!("{rulings:?}"));
    }
}
