//! The findings on record that bear on one version of a change, each at its present place and with its id.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::OnceLock;

use gavel_change::{Change, FileChange, squash};
use gavel_ids::Digest;
use gavel_verdict::{Evidence, Finding, FindingId, Fix, Place, Policy, Reported, status};

use crate::replacement::replacement;
use crate::{Anchor, Earlier, Entry, Ledger, Mention, Site, Standing, State, Version, View, Work, place};

pub struct Recall<'a, 'files> {
    /// The files under review.
    pub view: &'a View<'files>,
    /// The files under review and, in a review of some paths, the edited files that it leaves out.
    pub whole: &'a Change,
    /// The stated texts, when recalling the `intent` reviewer's findings. `view` and `work` then include them too.
    pub texts: &'a [FileChange],
    pub work: &'a Work,
    pub ledger: &'a Ledger,
    pub policy: &'a Policy,
    pub base_branch: &'a str,
    /// The keys of the findings that this run's answers reported or were told of, in order.
    pub answered: &'a [Digest],
    /// The version of `whole` and `texts`, worked out when it is first needed.
    pub version: OnceLock<Version>,
}

pub struct Recalled {
    pub entry: Entry,
    pub standing: Standing,
    pub site: Site,
    /// The finding as a report shows it, with no ballot, waiver or appeal yet.
    pub finding: Finding,
    /// Every name that its file has in this change.
    pub names: Vec<String>,
    /// The finding would keep the change from passing, were it not fixed, waived or withdrawn.
    pub could_block: bool,
    /// The finding belongs in the report. If it doesn't, its id is used only in this run's questions.
    pub is_reported: bool,
}

impl Recall<'_, '_> {
    pub(crate) fn version(&self) -> &Version {
        self.version.get_or_init(|| Version::of(self.whole.files.iter().chain(self.texts)))
    }

    /// Recalls the entries that apply. A new finding has no id until [`number`] has given it one.
    pub fn findings<'e>(&self, entries: impl IntoIterator<Item = &'e Entry>) -> Vec<Recalled> {
        let answered: HashSet<&Digest> = self.answered.iter().collect();
        entries.into_iter().filter_map(|entry| self.recall(entry, answered.contains(&entry.key))).collect()
    }

    fn recall(&self, entry: &Entry, is_answered: bool) -> Option<Recalled> {
        let (followed, standing) = match entry.is_of_intent && self.texts.is_empty() {
            // With no stated text the `intent` reviewer is not asked, so its finding stays as the last review left it.
            true if self.work.is_partial || self.view.hunks.is_empty() => return None,
            true => (Some(entry.left_open_on(self.work)?.site.clone()), Standing::Open { refusal: None }),
            false => {
                let (here, others): (Vec<_>, Vec<_>) = entry.unfixed().partition(|it| it.version == self.work.version);
                let followed = here.into_iter().chain(others).find_map(|sighting| self.view.follow(&sighting.site));
                let standing = self.standing(entry, followed.as_ref(), is_answered)?;
                (followed, standing)
            }
        };
        let anchor = followed.as_ref().and_then(|site| site.anchor.as_ref()).or(entry.last_anchor());
        let mut finding = entry.finding(anchor, self.ledger);
        self.place_in_change(&mut finding, entry);
        let site = followed.unwrap_or_else(|| {
            let path = entry.last_anchor().map_or(&entry.reported.path, |anchor| &anchor.path);
            Site { anchor: None, hunks: Vec::new(), code: self.view.site_in(path).code }
        });
        finding.code = site.code.clone();
        let names = self.view.files.named(&finding.reported.path).flat_map(|indexed| indexed.file.names());
        let names: Vec<_> = names.map(str::to_owned).chain([finding.reported.path.clone()]).collect();
        let could_block = status(&finding, &names, self.base_branch, self.policy).stands();
        let is_settled = matches!(standing, Standing::Fixed(_) | Standing::Reverted);
        let is_reported = match standing {
            Standing::Resembles => false,
            _ if is_answered => true,
            _ if is_settled => could_block && self.ledger.ids.contains_key(&entry.key),
            _ => could_block || standing != Standing::Owned || self.has_hunk_of(entry),
        };
        match &standing {
            Standing::Fixed(path) => finding.fix = Some(Fix::Confirmed { path: path.clone() }),
            Standing::Reverted => finding.fix = Some(Fix::Reverted),
            Standing::Open { refusal } => finding.refused_fix.clone_from(refusal),
            Standing::Owned | Standing::Resembles => {}
        }
        Some(Recalled { entry: entry.clone(), standing, site, finding, names, could_block, is_reported })
    }

    /// Updates where the finding is shown. Whether it is in scope was settled when it was raised.
    fn place_in_change(&self, finding: &mut Finding, entry: &Entry) {
        let (Evidence::Holds(own), Some((file, found))) =
            (&mut finding.evidence, self.view.files.locate(&finding.reported))
        else {
            return;
        };
        // A look-up can show a line that another shard adds.
        if own.looked_up && !found.on_changed_line {
            return;
        }
        *own = Place { on_changed_line: own.on_changed_line || own.looked_up, ..place(&found) };
        (finding.reported.path, finding.reported.line) = (file.file.path.clone(), Some(found.line));
        if finding.reported.quote == entry.reported.quote {
            finding.replacement = replacement(&finding.reported, file, &found);
        }
    }
}

/// Orders the findings, and gives the next ids to those that the ledger lacks.
pub fn number(all: &mut [Recalled], answered: &[Digest], ledger: &Ledger) {
    let order: HashMap<&Digest, usize> = answered.iter().enumerate().rev().map(|(at, key)| (key, at)).collect();
    all.sort_by_cached_key(|Recalled { finding, is_reported, .. }| {
        let place = (finding.reported.path.clone(), finding.reported.line, finding.key.clone());
        (!is_reported, order.get(&finding.key), place)
    });
    // Reviewers that fault the same line at the same time share an id. A later finding never joins them, since a
    // waiver of that id was not given for it.
    let (mut last, mut ids) = (ledger.ids.values().map(|it| it.id.0).max().unwrap_or(0), HashMap::new());
    for one in all.iter_mut().filter(|one| !ledger.ids.contains_key(&one.entry.key)) {
        let Reported { path, line, quote, principle, description, .. } = &one.finding.reported;
        let words = squash(if quote.trim().is_empty() { description } else { quote });
        let alike = (
            path.clone(),
            *line,
            words,
            (principle.clone(), one.entry.is_of_intent),
            one.entry.sightings[0].version.clone(),
        );
        one.finding.id = *ids.entry(alike).or_insert_with(|| {
            last += 1;
            FindingId(last)
        });
    }
}

impl Entry {
    /// The finding as a report shows it, but with no place for an inline comment.
    fn finding(&self, anchor: Option<&Anchor>, ledger: &Ledger) -> Finding {
        let (mut reported, mut evidence) = (self.reported.clone(), self.evidence.clone());
        if let Some(Anchor { path, quote, line, .. }) = anchor.filter(|_| !evidence.is_looked_up()).cloned() {
            (reported.path, reported.quote, reported.line) = (path, quote, Some(line));
        }
        if let Evidence::Holds(place) = &mut evidence {
            place.commentable = false;
        }
        let numbered = ledger.ids.get(&self.key);
        let id = numbered.map_or(FindingId(0), |numbered| numbered.id);
        Finding {
            key: self.key.clone(),
            ballot: None,
            late: numbered.is_some_and(|numbered| numbered.is_late),
            ..Finding::new(id, &self.reviewer, "", reported, evidence)
        }
    }
}

impl Recalled {
    /// Whether the work must be noted in the finding's entry, so that its later versions own the finding too.
    pub fn is_carried_by(&self, work: &Work) -> bool {
        let is_here = self.finding.fix.is_none() || self.entry.recorded_standing(work).is_some();
        self.is_reported && self.could_block && is_here && self.standing != Standing::Reverted
    }

    pub fn earlier(&self, mention: Mention) -> Earlier {
        let Finding { key, id, reviewer, reported, evidence, .. } = self.finding.clone();
        let is_verified = !matches!(evidence, Evidence::Fails(_));
        Earlier { key, id, reviewer, reported, is_verified, site: self.site.clone(), mention }
    }
}

/// The findings of a head that was not read, each as the branch's last version left it, so that an override can't get
/// past a blocker. A finding that has no id yet is given one.
pub fn still_open(entries: &[Entry], branches: &BTreeSet<String>, ledger: &mut Ledger) -> Vec<Finding> {
    let mut findings = Vec::new();
    for entry in entries.iter().filter(|entry| !entry.is_fragment()) {
        let Some(last) = entry.sightings.iter().rfind(|it| !it.branches.is_disjoint(branches)) else { continue };
        let next = FindingId(ledger.ids.values().map(|it| it.id.0).max().unwrap_or(0) + 1);
        ledger.ids.entry(entry.key.clone()).or_insert(crate::Numbered { id: next, is_late: false });
        let fix =
            if let State::Fixed(fix) = &last.state { Some(Fix::Confirmed { path: fix.path.clone() }) } else { None };
        let finding = entry.finding(last.site.anchor.as_ref().or(entry.last_anchor()), ledger);
        findings.push(Finding { fix, code: last.site.code.clone(), ..finding });
    }
    findings
}
