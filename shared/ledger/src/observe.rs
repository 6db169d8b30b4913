//! Reads from one answer what it establishes about findings, new and earlier.

use std::collections::{BTreeSet, HashMap};

use gavel_change::squash;
use gavel_ids::{Digest, digest};
use gavel_verdict::{APPROVED, EarlierFinding, FindingId, Reported, Standing, is_text};
use serde::{Deserialize, Serialize};

use crate::entry::is_fragment;
use crate::{CheckedFinding, Entry, HunkPrint, Site, State, Versions, View, Work};

/// How many hunks of a fix are kept.
const MOST_HUNKS: usize = 4;
/// A longer line, as in minified code, would not be a useful quote.
pub const LONGEST_QUOTE: usize = 2_000;

/// A finding on record that a call may speak of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Earlier {
    pub key: Digest,
    pub id: FindingId,
    pub reviewer: String,
    /// The finding, with its path and line as they are in this version.
    pub reported: Reported,
    pub is_verified: bool,
    pub site: Site,
    pub mention: Mention,
}

/// What the reviewer is told of an earlier finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mention {
    /// The change owns the finding. Holds the files that differ from the last version on which it was open.
    Owned(Vec<String>),
    Resembles,
    /// The finding needs no reply, and should not be reported again.
    Known,
    /// The reviewer is told nothing. Code keeps the finding at hand only to recognise it if it is reported again.
    None,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observation {
    pub key: Digest,
    pub site: Site,
    pub said: Said,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Said {
    Reported(Box<CheckedFinding>),
    Open,
    /// The reviewer was asked about the finding, and did not reply.
    Nothing,
    /// The files that fix the finding, and their first hunks.
    Fixed(BTreeSet<String>, Vec<HunkPrint>),
}

pub struct Observer<'a, 'files> {
    pub reviewer: &'a str,
    /// What the reviewer was shown of the change.
    pub view: &'a View<'files>,
    pub earlier: &'a [Earlier],
}

impl Observer<'_, '_> {
    /// One observation for each reported finding, in order. `before` has the observations of the same call,
    /// if it has reported the first ones already and has since repaired them or added to them.
    pub fn reports(&self, findings: &[CheckedFinding], before: &[Observation]) -> Vec<Observation> {
        let mut by_words: HashMap<String, Vec<&Earlier>> = HashMap::new();
        for earlier in self.earlier {
            by_words.entry(squash(&earlier.reported.description)).or_default().push(earlier);
        }
        // A repaired finding keeps its key. A fragment has none worth keeping, and may turn out to be on record already.
        let mut kept = before.iter().filter_map(|observation| match &observation.said {
            Said::Reported(it) => Some((!is_fragment(&it.reported, &it.evidence)).then_some(&observation.key)),
            _ => None,
        });
        let mut taken = BTreeSet::new();
        let observe = |finding: &CheckedFinding| {
            let (reported, site, words) =
                (&finding.reported, self.site(finding), squash(&finding.reported.description));
            let alike = by_words.get(&words).into_iter().flatten();
            let here = alike.clone().filter(|earlier| place(&earlier.reported) == place(reported));
            let repeated = here.min_by_key(|earlier| earlier.reviewer != self.reviewer).map(|earlier| &earlier.key);
            // An unverified finding has no place, so it is known by its words alone, and only once.
            let mut placeless = alike.filter(|earlier| !earlier.is_verified).map(|earlier| &earlier.key);
            let known = kept.next().flatten().or(repeated).or_else(|| placeless.find(|key| !taken.contains(*key)));
            let key = known.map_or_else(|| self.new_key(finding, &site), Clone::clone);
            taken.insert(key.clone());
            Observation { key, site, said: Said::Reported(Box::new(finding.clone())) }
        };
        findings.iter().map(observe).collect()
    }

    /// An `open` counts from any answer. A `fixed`, and silence, count only from one that `is_vote`.
    pub fn replies(&self, replies: &[EarlierFinding], is_vote: bool) -> Vec<Observation> {
        let observe = |earlier: &Earlier| {
            let said =
                |standing| replies.iter().filter(move |reply| reply.id == earlier.id && reply.standing == standing);
            let pointed = said(Standing::Open).find_map(|reply| self.changed_line_of(reply, earlier));
            let known = || match earlier.site.anchor {
                Some(_) => earlier.site.clone(),
                None => self.view.site_in(&earlier.reported.path),
            };
            let (is_open, is_fixed) = (said(Standing::Open).next().is_some(), said(Standing::Fixed).next().is_some());
            let (said, site) = match earlier.mention {
                Mention::Resembles => (Said::Open, pointed?),
                Mention::Owned(_) if is_open => (Said::Open, pointed.unwrap_or_else(known)),
                Mention::Owned(_) if is_vote && is_fixed => (self.fixed_in(said(Standing::Fixed), earlier), known()),
                Mention::Owned(_) if is_vote => (Said::Nothing, known()),
                Mention::Owned(_) | Mention::Known | Mention::None => return None,
            };
            Some(Observation { key: earlier.key.clone(), site, said })
        };
        self.earlier.iter().filter_map(observe).collect()
    }

    /// Where an `open` says that the fault now is, if that is a changed line.
    fn changed_line_of(&self, reply: &EarlierFinding, earlier: &Earlier) -> Option<Site> {
        let (path, near) = (self.path_of(reply, earlier), reply.line.or(earlier.reported.line));
        let found = self.view.files.named(&path).find_map(|file| file.locate(&reply.quote, near));
        let lines = found.filter(|found| found.on_changed_line)?.lines.join("\n");
        // A credential is recognised by the rest of its line, so a new quote is shown with that.
        let quote = match squash(&lines).contains(&squash(&earlier.reported.quote)) && earlier.is_verified {
            true => &earlier.reported.quote,
            false if lines.len() <= LONGEST_QUOTE => lines.trim(),
            false => &reply.quote,
        };
        self.view.site_of(&path, quote, near)
    }

    fn fixed_in<'r>(&self, replies: impl Iterator<Item = &'r EarlierFinding>, earlier: &Earlier) -> Said {
        let named = replies.map(|reply| self.path_of(reply, earlier));
        // An author can't fix a finding on the approved spec or plan by editing another text, so only the approved text
        // is compared.
        let is_approved = earlier.reported.path == APPROVED;
        let named: BTreeSet<String> =
            named.map(|path| if is_approved && is_text(&path) { APPROVED.into() } else { path }).collect();
        let hunks = named
            .iter()
            .chain([&earlier.reported.path].into_iter().filter(|own| !named.contains(*own)))
            .flat_map(|path| self.view.hunks_in(path).take(MOST_HUNKS));
        let hunks = hunks.map(|span| span.print.clone()).collect();
        Said::Fixed(named, hunks)
    }

    /// A reply that names no file means the finding's own. It may name one that the reviewer was not shown.
    fn path_of(&self, reply: &EarlierFinding, earlier: &Earlier) -> String {
        match reply.path.trim() {
            "" => earlier.reported.path.clone(),
            named => self
                .view
                .files
                .name_for(named)
                .unwrap_or_else(|| named.replace('\\', "/").trim_start_matches("./").into()),
        }
    }

    fn site(&self, CheckedFinding { reported, evidence }: &CheckedFinding) -> Site {
        let (path, found) = match (&reported.broken_by, evidence.is_looked_up()) {
            (Some(edit), true) => (edit.path.as_str(), self.view.site_of(&edit.path, &edit.quote, None)),
            (None, true) => ("", None),
            (_, false) => (reported.path.as_str(), self.view.site_of(&reported.path, &reported.quote, reported.line)),
        };
        found.unwrap_or_else(|| self.view.site_in(path))
    }

    /// Runs that report the same thing on the same hunk at once come to the same key.
    fn new_key(&self, CheckedFinding { reported, evidence }: &CheckedFinding, site: &Site) -> Digest {
        let hunks: Vec<_> = site.hunks.iter().map(|hunk| &hunk.digest).collect();
        let within =
            (site.anchor.as_ref().map(|anchor| anchor.offset), reported.line.filter(|_| evidence.is_looked_up()));
        let words = (&reported.path, squash(&reported.quote), squash(&reported.description));
        digest(&(self.reviewer, words, hunks, within))[..32].into()
    }
}

fn place(reported: &Reported) -> (&str, Option<u32>, String) {
    (&reported.path, reported.line, squash(&reported.quote))
}

impl Observation {
    /// Adds this observation to the finding's entry. Applying it again changes nothing.
    ///
    /// `versions` must have the work's own, and for a `fixed` those on which the finding was open.
    pub fn apply(&self, entry: Option<Entry>, reviewer: &str, work: &Work, versions: &Versions) -> Option<Entry> {
        let mut entry = match (entry, &self.said) {
            (None, Said::Reported(finding)) => {
                Entry { is_of_intent: work.has_texts, ..Entry::new(self.key.clone(), reviewer, (**finding).clone()) }
            }
            (entry, _) => entry?,
        };
        let state = match &self.said {
            Said::Fixed(named, hunks) => entry.judge_fix(named, hunks, &self.site, work, versions),
            Said::Open | Said::Reported(_) => State::Open,
            Said::Nothing => State::Unanswered,
        };
        if let Said::Reported(finding) = &self.said {
            entry.repeat(finding);
        }
        if state == State::Open {
            entry.end_fixes_that_carry_to(&versions[&work.version], work);
        }
        entry.note(work, state, &self.site);
        Some(entry)
    }
}
