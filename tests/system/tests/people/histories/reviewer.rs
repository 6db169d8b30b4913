//! A reviewer that reports a fault only if the lines that it is shown, and those that it looks up, prove it.

use std::collections::{BTreeMap, BTreeSet};

use super::code::*;
use crate::scene::{Answer, Call, approve, look_up, medium, search};

/// The change under review, by which the reviewer answers questions rightly.
#[derive(Clone, Default)]
pub struct Reviewer {
    pub base: Tree,
    pub head: Tree,
    /// The modules under review.
    pub selected: BTreeSet<usize>,
    /// It reports nothing, and answers no question.
    pub forgets: bool,
    /// Each changed line at which it has reported a fault or called one open.
    pub faulted: Vec<(Fault, Hunk)>,
    pub called_fixed: BTreeSet<Fault>,
}

/// The rows of a marked section that start with `sign`, each with its file.
fn rows(section: &str, sign: char) -> BTreeMap<&str, &str> {
    let (mut rows, mut path) = (BTreeMap::new(), "");
    for row in section.lines() {
        path = row.strip_prefix("File: ").map_or(path, |quoted| quoted.trim_matches('"'));
        rows.extend(row.split_once(" | ").filter(|_| row.starts_with(sign)).map(|(_, text)| (text, path)));
    }
    rows
}

impl Reviewer {
    pub fn answer(&mut self, call: &Call) -> Answer {
        let added = rows(call.section("change"), '+');
        let shown: Vec<Hunk> = hunks(&self.base, &self.head)
            .into_iter()
            .filter(|it| added.contains_key(&*line(it.0, it.1, it.3)))
            .collect();
        let units = shown.iter().filter_map(|hunk| match hunk.1 {
            Spot::Call => Some(callee(hunk.0)),
            Spot::Unit => Some(hunk.0),
            Spot::Ratio | Spot::Note => None,
        });
        let units: BTreeSet<usize> = units.collect();
        if call.batches() == 0 && !units.is_empty() {
            return look_up(units.iter().map(|module| search(&format!("unit{module}()"))));
        }
        if self.forgets {
            return approve();
        }
        let (mut answer, mut told) = (approve(), BTreeSet::new());
        for earlier in call.findings("earlier") {
            let fault = Fault::described(earlier["description"].as_str().expect("a description"));
            answer = self.reply(answer, &earlier, fault, &shown);
            told.insert(fault);
        }
        told.extend(
            call.findings("known").iter().map(|it| Fault::described(it["description"].as_str().expect("text"))),
        );
        let served = rows(call.section("served"), ' ');
        for &hunk in &shown {
            let Some(fault) = proven(hunk, &served).filter(|fault| told.insert(*fault)) else { continue };
            let (path, quote) = (path(&self.head, hunk.0), line(hunk.0, hunk.1, hunk.3));
            let finding = match served.iter().find(|(text, _)| text.starts_with(&format!("price{}", caller(hunk.0)))) {
                Some((text, file)) if hunk.1 == Spot::Unit => medium(file, text).broken_by(&path, &quote),
                _ => medium(&path, &quote),
            };
            answer = answer.with(finding.saying(&fault.description()));
            self.faulted.push((fault, hunk));
        }
        answer
    }

    fn reply(&mut self, answer: Answer, earlier: &serde_json::Value, fault: Fault, shown: &[Hunk]) -> Answer {
        let [id, own] = ["id", "path"].map(|field| earlier[field].as_str().expect("text"));
        let hunks = fault.hunks(&self.base, &self.head).into_iter().filter(|hunk| self.selected.contains(&hunk.0));
        match hunks.min_by_key(|hunk| !shown.contains(hunk)) {
            Some(hunk) => {
                self.faulted.extend(shown.contains(&hunk).then_some((fault, hunk)));
                answer.open_at(id, &path(&self.head, hunk.0), &line(hunk.0, hunk.1, hunk.3))
            }
            None => {
                self.called_fixed.insert(fault);
                let involved = fault.spots().into_iter().map(|(module, _)| path(&self.head, module));
                involved.fold(answer.fixed(id, own), |answer, path| answer.fixed(id, &path))
            }
        }
    }
}

fn proven((module, spot, _, value): Hunk, served: &BTreeMap<&str, &str>) -> Option<Fault> {
    let lacks = |module, spot| !served.contains_key(&*line(module, spot, value));
    match spot {
        Spot::Ratio => (value % 2 == 1).then_some(Fault::Ratio(module)),
        Spot::Call => lacks(callee(module), Spot::Unit).then_some(Fault::Call(module)),
        Spot::Unit => lacks(caller(module), Spot::Call).then_some(Fault::Call(caller(module))),
        Spot::Note => None,
    }
}
