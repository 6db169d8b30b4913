//! What has become of earlier findings in a new change. A finding stays open unless it is shown to be fixed:
//! a quote that has merely gone, been renamed or been moved clears nothing.

use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;

use gavel_change::{Change, Content, FileChange, Line, Side, squash};
use gavel_pipeline::{Failure, PayloadRef, Table, digest};
use gavel_verdict::{Finding, Fix};

use crate::anchor::{TELLING, neighbourhood};
use crate::cache::Cache;
use crate::{Anchor, Entry, Files, Fingerprint, FixClaim, Trail, finding_key};

/// Sørensen-Dice likeness from which a line counts as a rewording of another.
const ALIKE: f64 = 0.6;

pub struct Survey<'a> {
    change: &'a Change,
    pub files: Files<'a>,
    pub now: Fingerprint,
    earlier: HashMap<[u8; 32], Fingerprint>,
    /// The change's digest.
    whole: OnceLock<String>,
    /// By path.
    digests: Cache<String, Option<String>>,
    /// Whether a path is edited just as it was in a round.
    unedited: Cache<([u8; 32], String), bool>,
    gains: Cache<([u8; 32], usize, bool), Vec<&'a Line>>,
}

/// What one valid, non-abstaining answer says of earlier findings.
pub struct Hearing<'a> {
    /// The keys of those that it was asked about.
    pub asked: &'a [String],
    pub fixes: &'a [FixClaim],
    /// The paths that it covers in this change. Of other files it has at best seen an older version.
    pub paths: &'a BTreeSet<String>,
}

pub struct Trace {
    pub fix: Option<Fix>,
    /// The fix was confirmed on this change, not kept from an earlier one.
    pub is_newly_confirmed: bool,
    /// Where its code is now.
    pub path: String,
    /// The line that its code has become, if that is no longer as quoted.
    pub trail: Option<Trail>,
    /// A digest of its file, if that has been edited since the finding was raised.
    pub edited: Option<String>,
    /// A reviewer of that file was asked about it.
    pub was_asked: bool,
}

impl<'a> Survey<'a> {
    /// `rounds` are the fingerprints that will be asked about.
    pub async fn new(table: &Table, change: &'a Change, rounds: Vec<PayloadRef>) -> Result<Self, Failure> {
        let mut earlier = HashMap::new();
        for round in rounds {
            if let std::collections::hash_map::Entry::Vacant(slot) = earlier.entry(round.sha256) {
                slot.insert(table.load(&round).await?);
            }
        }
        let (files, now) = (Files::new(&change.files), Fingerprint::of(change));
        Ok(Self {
            change,
            files,
            now,
            earlier,
            whole: OnceLock::new(),
            digests: Cache::new(),
            unedited: Cache::new(),
            gains: Cache::new(),
        })
    }

    /// A finding that is raised on this change, whose stored fingerprint is `now`.
    pub fn entry(&self, finding: Finding, now: PayloadRef) -> Entry {
        let found = self.files.locate(&finding.reported);
        let vague =
            found.as_ref().filter(|(_, at)| !at.on_changed_line || squash(&finding.reported.quote).len() < TELLING);
        Entry {
            trails: vague.and_then(|(file, at)| Trail::nearest(file, at)).into_iter().collect(),
            anchor: found.map(|(file, at)| Anchor::new(file, at)),
            finding,
            origin: now,
            fixed_in: None,
            left_open_on: BTreeSet::new(),
        }
    }

    pub fn trace(&self, entry: &Entry, hearings: &[Hearing]) -> Trace {
        let (origin, key) = (self.round(&entry.origin), finding_key(&entry.finding.reported));
        let Some((path, trail)) = self.whereabouts(entry, origin) else {
            let (fix, path) = (Some(Fix::Reverted), entry.finding.reported.path.clone());
            return Trace { fix, is_newly_confirmed: false, path, trail: None, edited: None, was_asked: false };
        };
        let kept = entry.finding.fix.clone().filter(|_| self.fix_stands(entry, origin, &path));
        let claimed = hearings.iter().find_map(|said| {
            said.fixes.iter().filter(|claim| claim.finding == key).find_map(|claim| {
                let could_see = |path: &&String| said.paths.contains(*path) || !self.now.has(path);
                let mut paths = [&claim.path, &path, &entry.finding.reported.path].into_iter().filter(could_see);
                let path = paths.find(|path| self.changed_since(entry, origin, path, &claim.quote))?;
                Some(Fix::Confirmed { path: path.clone(), quote: claim.quote.clone() })
            })
        });
        let is_unedited = self.unedited.get((entry.origin.sha256, path.clone()), || self.now.same_edits(origin, &path));
        Trace {
            is_newly_confirmed: kept.is_none() && claimed.is_some(),
            fix: kept.or(claimed),
            trail,
            edited: if is_unedited { None } else { self.digest(&path) },
            was_asked: hearings.iter().any(|said| said.asked.contains(&key) && said.paths.contains(&path)),
            path,
        }
    }

    /// Whether these lines were all there in that round, and none has been added, removed or moved since.
    pub fn unchanged_since(&self, round: &PayloadRef, path: &str, lines: &[String]) -> bool {
        self.earlier.get(&round.sha256).is_some_and(|then| {
            let mut lines = lines.iter().filter(|line| !line.trim().is_empty());
            lines.all(|line| then.shows(path, line) && !self.now.differs_from(then, path, line))
        })
    }

    /// Every name that the file at `path` has in this change.
    pub fn names(&self, path: &str) -> Vec<String> {
        self.files.named(path).iter().flat_map(|file| file.names()).chain([path]).map(str::to_owned).collect()
    }

    /// A digest of the code that a finding is about: the lines around its quote and how often the change adds that,
    /// else its file, else the change. Surroundings play no part, since a run that makes no call has none.
    pub fn code(&self, finding: &Finding) -> String {
        match self.files.locate(&finding.reported) {
            Some((file, found)) if found.commentable => {
                let copies = found.lines.iter().map(|line| self.now.net(&file.path, line)).min();
                digest(&(neighbourhood(file, &found), copies))
            }
            _ => self
                .digest(&finding.reported.path)
                .unwrap_or_else(|| self.whole.get_or_init(|| self.change.digest()).clone()),
        }
    }

    fn digest(&self, path: &str) -> Option<String> {
        self.digests.get(path.into(), || self.files.named(path).first().map(|file| file.digest()))
    }

    fn round(&self, round: &PayloadRef) -> &Fingerprint {
        self.earlier.get(&round.sha256).unwrap_or(&self.now)
    }

    /// `None` when the finding's hunk was reverted.
    fn whereabouts(&self, entry: &Entry, origin: &Fingerprint) -> Option<(String, Option<Trail>)> {
        let reported = &entry.finding.reported;
        let here = self.files.named(&reported.path);
        let Some(anchor) = &entry.anchor else {
            return (!here.is_empty() || !origin.has(&reported.path)).then(|| (reported.path.clone(), None));
        };
        // A removed line that is back in the file is not where the fault was.
        let quoted = self.files.locate(reported);
        if let Some((file, _)) = quoted.filter(|(_, at)| at.commentable && (at.side == Side::Old) == anchor.removed) {
            return Some((file.path.clone(), None));
        }
        let touches = |file: &&&FileChange| match &file.content {
            Content::Text(hunks) => anchor.is_touched_by(hunks),
            _ => true,
        };
        // Once it was reverted, new work in the same place is not the old fault.
        if let Some(file) = here.iter().find(touches).filter(|_| entry.finding.fix != Some(Fix::Reverted)) {
            // An unlike line is not the fault reworded, and as a trail it would block other people's changes.
            let nearby = self.likest(anchor, &entry.origin, [*file]).filter(|(likeness, _)| *likeness >= ALIKE);
            let best = self.likest(anchor, &entry.origin, &self.change.files).filter(|(likeness, _)| *likeness >= 1.0);
            let trail = best.or(nearby).map(|(_, trail)| trail);
            return Some((trail.as_ref().map_or(&file.path, |trail| &trail.path).clone(), trail));
        }
        let reworded =
            self.likest(anchor, &entry.origin, &self.change.files).filter(|(likeness, _)| *likeness >= ALIKE);
        let trodden =
            || entry.trails.iter().find(|trail| self.files.named(&trail.path).iter().any(|file| trail.is_in(file)));
        let trail = reworded
            .map(|(_, trail)| trail)
            .or_else(|| self.reflowed(anchor, &entry.origin))
            .or_else(|| trodden().cloned())?;
        Some((trail.path.clone(), Some(trail)))
    }

    /// Of the lines that these files have gained since a round, the one most like the finding's.
    fn likest(
        &self,
        anchor: &Anchor,
        since: &PayloadRef,
        files: impl IntoIterator<Item = &'a FileChange>,
    ) -> Option<(f64, Trail)> {
        let wanted: Vec<String> = anchor.lines.iter().map(|line| squash(line)).filter(|line| line.len() > 3).collect();
        let gained = files
            .into_iter()
            .flat_map(|file| self.gained(anchor, since, file).into_iter().map(move |line| (file, line)));
        let likeness =
            |line: &Line| wanted.iter().map(|old| strsim::sorensen_dice(old, &line.text)).fold(0.0, f64::max);
        let best = gained.map(|(file, line)| (likeness(line), file, line)).max_by(|a, b| a.0.total_cmp(&b.0));
        best.map(|(likeness, file, line)| (likeness, Trail::new(file, line)))
    }

    /// The finding's very text in another file, with its lines broken in other places.
    fn reflowed(&self, anchor: &Anchor, origin: &PayloadRef) -> Option<Trail> {
        let text = Some(squash(&anchor.lines.concat())).filter(|text| text.len() >= TELLING)?;
        self.change.files.iter().find_map(|file| {
            let gained = Some(self.gained(anchor, origin, file)).filter(|gained| !gained.is_empty())?;
            let found = file.locate(&text, None)?;
            gained.into_iter().find(|line| found.lines.contains(&line.text)).map(|line| Trail::new(file, line))
        })
    }

    /// The lines that the file adds, or for a finding on a removed line removes, and did not in that round.
    fn gained(&self, anchor: &Anchor, since: &PayloadRef, file: &'a FileChange) -> Vec<&'a Line> {
        let lines = file.hunks().iter().flat_map(|hunk| &hunk.lines).filter(|line| line.kind == anchor.kind());
        let lines = lines.filter(|line| {
            let gain = self.now.net(&file.path, &line.text) - self.round(since).net(&file.path, &line.text);
            if anchor.removed { gain < 0 } else { gain > 0 }
        });
        // A path can occur twice in a change, so its address tells the file.
        self.gains.get((since.sha256, std::ptr::from_ref(file).addr(), anchor.removed), || lines.collect())
    }

    /// A confirmed fix stands while its line does, and nothing like the fault has come back. Otherwise the reviewer
    /// is asked again.
    fn fix_stands(&self, entry: &Entry, origin: &Fingerprint, here: &str) -> bool {
        let (Some(Fix::Confirmed { path, quote }), Some(fixed_in)) = (&entry.finding.fix, &entry.fixed_in) else {
            return false;
        };
        let is_back = |anchor: &Anchor| {
            let alike =
                |files, least| self.likest(anchor, fixed_in, files).is_some_and(|(likeness, _)| likeness >= least);
            let its_files = [here, &entry.finding.reported.path].into_iter().flat_map(|path| self.files.named(path));
            alike(its_files.copied().collect::<Vec<_>>(), ALIKE) || alike(self.change.files.iter().collect(), 1.0)
        };
        self.changed_since(entry, origin, path, quote) && !entry.anchor.as_ref().is_some_and(is_back)
    }

    /// Whether the quote is of a line that was added or removed since the finding was raised.
    fn changed_since(&self, entry: &Entry, origin: &Fingerprint, path: &str, quote: &str) -> bool {
        let files = self.files.named(path);
        let found = files.iter().filter_map(|file| file.locate(quote, None));
        let mut lines: Vec<String> = found.flat_map(|found| found.lines).collect();
        let (fault, needle) = (entry.anchor.as_ref().map_or(&[][..], |anchor| &anchor.lines), squash(quote));
        let text = squash(&fault.concat());
        if needle.is_empty() {
            return false;
        } else if text.contains(&needle) {
            // The fault's own words are no fix while they stand, however their lines are broken now.
            let stands = self.change.files.iter().any(|file| file.locate(&text, None).is_some());
            if stands {
                lines.retain(|line| fault.iter().any(|old| squash(old) == squash(line)));
            } else {
                lines.extend(fault.iter().filter(|line| squash(line).contains(&needle)).cloned());
            }
        }
        // A line that the change no longer adds is in neither side of it, so only whole lines can be matched.
        let is_gone = files.iter().all(|file| file.locate(quote, None).is_none());
        if is_gone && quote.lines().all(|line| line.trim().is_empty() || origin.shows(path, line)) {
            lines.extend(quote.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned));
        }
        lines.iter().any(|line| self.now.differs_from(origin, path, line))
    }
}
