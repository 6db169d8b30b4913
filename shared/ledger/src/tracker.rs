//! What has become of earlier findings in a new change. A finding stays open unless it is shown to be fixed:
//! a quote that has merely gone, been renamed or been moved clears nothing.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use gavel_change::{Change, Content, FileChange, Side, identifiers, is_prose, squash, without_comment};
use gavel_ids::{Digest, digest};
use gavel_pipeline::PayloadRef;
use gavel_records::{Anchor, Entry, Trail, finding_key};
use gavel_verdict::{Cause, Evidence, Finding, Fix};

use crate::anchor::{anchor_of, is_in, is_touched_by, nearest_trail, neighbourhood};
use crate::cache::Cache;
use crate::comparison::Comparison;
use crate::fingerprint::mode_line;
use crate::indexed_file::TELLING;
use crate::new_lines::NewLines;
use crate::{Files, Fingerprint, IndexedFile, Replies, looked_up};

/// An edit this close to a finding may be its fix.
const NEARBY_LINES: u32 = 10;

pub struct FindingTracker<'a> {
    change: &'a Change,
    pub files: Files<'a>,
    pub now: Arc<Fingerprint>,
    /// As in [`gavel_records::Plan::gone`].
    gone: BTreeSet<String>,
    rounds: HashMap<[u8; 32], Comparison>,
    /// For a finding that is raised on this change.
    this_round: OnceLock<Comparison>,
    findings: usize,
    /// Digests of the whole change, and of all but its prose.
    whole: OnceLock<Digest>,
    code: OnceLock<Digest>,
    new_lines: Cache<([u8; 32], bool), Arc<NewLines<'a>>>,
}

pub struct FindingState {
    pub fix: Option<Fix>,
    /// The fix was confirmed on this change, not kept from an earlier one.
    pub is_newly_confirmed: bool,
    /// Where its code is now.
    pub path: String,
    /// The line that its code has become, if that is no longer as quoted.
    pub trail: Option<Trail>,
    /// A reviewer has been asked about it on this version of the change.
    pub was_asked: bool,
}

/// Prose never fixes code, and code that is copied into prose has not moved there.
pub(crate) fn can_affect(edited: &str, faulty: &str) -> bool {
    !is_prose(edited) || is_prose(faulty)
}

impl<'a> FindingTracker<'a> {
    /// `earlier` has the fingerprints that the ledger refers to, by SHA-256. `findings` is about how many it has.
    pub fn new(change: &'a Change, earlier: HashMap<[u8; 32], Fingerprint>, findings: usize) -> Self {
        let now = Arc::new(Fingerprint::of(change));
        let compared = earlier.into_iter().map(|(round, then)| (round, Comparison::new(now.clone(), then))).collect();
        Self {
            change,
            files: Files::new(&change.files),
            now,
            gone: BTreeSet::new(),
            rounds: compared,
            this_round: OnceLock::new(),
            findings,
            whole: OnceLock::new(),
            code: OnceLock::new(),
            new_lines: Cache::new(),
        }
    }

    #[must_use]
    pub fn with_gone(self, gone: &BTreeSet<String>) -> Self {
        Self { gone: gone.clone(), ..self }
    }

    /// Whether the finding is on a looked-up line that the reviewed commit no longer has.
    pub fn is_gone(&self, entry: &Entry) -> bool {
        entry.finding.evidence.is_looked_up() && self.gone.contains(&finding_key(&entry.finding.reported))
    }

    /// A finding that is raised on this change, whose stored fingerprint is `now`.
    pub fn entry(&self, mut finding: Finding, now: PayloadRef) -> Entry {
        let mut found = self.files.locate(&finding.reported);
        if let Evidence::Holds(place) = &mut finding.evidence
            && place.looked_up
        {
            // A look-up can show a line that another shard adds. The finding is then like any other.
            found = found.filter(|(_, at)| at.on_changed_line && at.side == Side::New);
            (place.on_changed_line, place.looked_up) = (found.is_some(), found.is_none());
        }
        let unchanged = finding.evidence.is_looked_up().then(|| looked_up::anchor(&finding.reported));
        let vague =
            found.as_ref().filter(|(_, at)| !at.on_changed_line || squash(&finding.reported.quote).len() < TELLING);
        Entry {
            trails: vague.and_then(|(file, at)| nearest_trail(file, at)).into_iter().collect(),
            anchor: found.map(|(file, at)| anchor_of(file, at)).or(unchanged),
            finding,
            origin: now,
            fixed_in: None,
            left_open_on: BTreeSet::new(),
        }
    }

    pub fn state(&self, entry: &Entry, replies: &Replies) -> FindingState {
        let Some((path, trail)) = self.whereabouts(entry) else {
            let (fix, path) = (Some(Fix::Reverted), entry.finding.reported.path.clone());
            return FindingState { fix, is_newly_confirmed: false, path, trail: None, was_asked: false };
        };
        let kept = entry.finding.fix.clone().filter(|_| self.fix_stands(entry, &path));
        let said_of_it = replies.0.get(finding_key(&entry.finding.reported).as_str());
        // Asking again about the same version is no second chance.
        let was_left_open = !entry.left_open_on.is_empty() && entry.left_open_on.contains(&self.version(entry, &path));
        let claims =
            said_of_it.filter(|said| !said.is_held_open && !was_left_open).into_iter().flat_map(|said| &said.claims);
        let claimed = claims.into_iter().find_map(|(claim, shown)| {
            let could_see = |path: &&String| shown.contains(*path) || !self.now.has(path);
            let mut paths = [&claim.path, &path, &entry.finding.reported.path].into_iter().filter(could_see);
            let edited = paths.find(|edited| self.could_be_fix(entry, &path, edited, &claim.quote));
            let confirmed = edited.map(|edited| Fix::Confirmed { path: edited.clone(), quote: claim.quote.clone() });
            confirmed.or(self.is_gone(entry).then_some(Fix::Gone))
        });
        FindingState {
            is_newly_confirmed: kept.is_none() && claimed.is_some(),
            fix: kept.or(claimed),
            trail,
            was_asked: was_left_open || said_of_it.is_some_and(|said| said.is_asked || said.is_held_open),
            path,
        }
    }

    /// A digest of everything that could fix the finding, whose code is now in the file at `path`.
    pub fn version(&self, entry: &Entry, path: &str) -> Digest {
        let code = || {
            let code = self.files.all.iter().filter(|indexed| !is_prose(&indexed.file.path));
            digest(&code.map(IndexedFile::digest).collect::<BTreeSet<_>>())
        };
        let edits = if self.is_about_prose(entry, path) { self.digest() } else { self.code.get_or_init(code) };
        if self.is_gone(entry) { digest(&(edits, "gone")) } else { edits.clone() }
    }

    /// Whether an edit of one file could fix the finding, whose code is now in the file at `here`.
    pub fn can_mend(&self, entry: &Entry, edited: &str, here: &str) -> bool {
        !is_prose(edited) || self.is_about_prose(entry, here)
    }

    /// A doc that looked-up code contradicts is at fault, though the finding quotes the code.
    fn is_about_prose(&self, entry: &Entry, here: &str) -> bool {
        let Finding { evidence, reported, .. } = &entry.finding;
        let was_raised_on_prose = || self.since(&entry.origin).earlier.paths().all(|path| is_prose(path));
        is_prose(here) || (evidence.is_looked_up() && (reported.cause == Cause::Docs || was_raised_on_prose()))
    }

    /// The change's digest.
    pub fn digest(&self) -> &Digest {
        self.whole.get_or_init(|| self.change.digest())
    }

    /// The paths that are edited otherwise than when the finding was raised, with any that have left the change.
    pub fn edited_since(&self, entry: &Entry) -> &[String] {
        self.since(&entry.origin).edited_paths()
    }

    /// Whether the finding's lines, or any near them, have changed since it was raised.
    pub fn is_edited_nearby(&self, entry: &Entry) -> bool {
        let (Some((file, at)), Some(anchor)) = (self.files.locate(&entry.finding.reported), &entry.anchor) else {
            return true;
        };
        let (rows, since) = (file.rows(), self.since(&entry.origin));
        let near = rows.near(at.side, at.line, NEARBY_LINES).into_iter().map(|index| &rows.all[index].line.text);
        since.is_edited(&file.file.path)
            && (self.code(&entry.finding) != entry.finding.code
                || near.chain(&anchor.lines).any(|line| since.differs(&file.file.path, line)))
    }

    /// Whether a line that was added or removed since the finding was raised has this name on it.
    pub fn is_name_edited(&self, entry: &Entry, name: &str) -> bool {
        [false, true].into_iter().any(|removed| self.new_lines(&entry.origin, removed).use_name(name))
    }

    /// The names in a finding's code and in its description.
    pub fn names_in(entry: &Entry) -> BTreeSet<&str> {
        let reported = &entry.finding.reported;
        let described =
            identifiers(&reported.path, &reported.description).filter(|name| gavel_change::is_compound(name));
        reported.quote.lines().flat_map(|line| identifiers(&reported.path, line)).chain(described).collect()
    }

    /// Whether these lines were all there in that round, and none has been added, removed or moved since.
    pub fn unchanged_since(&self, round: &PayloadRef, path: &str, lines: &[String]) -> bool {
        self.rounds.get(&round.sha256).is_some_and(|since| {
            let mut lines = lines.iter().filter(|line| !line.trim().is_empty());
            lines.all(|line| since.earlier.shows(path, line) && !since.differs(path, line))
        })
    }

    /// Every name that the file at `path` has in this change.
    pub fn names(&self, path: &str) -> Vec<String> {
        self.files.named(path).flat_map(|indexed| indexed.file.names()).chain([path]).map(str::to_owned).collect()
    }

    /// A digest of the code that a finding is about: the lines around its quote and how often the change adds that,
    /// else its file, else the change. Surroundings play no part, since a run that makes no call has none.
    pub fn code(&self, finding: &Finding) -> Digest {
        if finding.evidence.is_looked_up() {
            return looked_up::related_edits(&finding.reported, self.change).unwrap_or_else(|| self.digest().clone());
        }
        if let Some((file, found)) = self.files.locate(&finding.reported).filter(|(_, found)| found.commentable) {
            let copies = found.lines.iter().map(|line| self.now.net(&file.file.path, line)).min();
            return digest(&(neighbourhood(file, &found), copies));
        }
        self.files.named(&finding.reported.path).next().map_or_else(|| self.digest(), IndexedFile::digest).clone()
    }

    fn since(&self, round: &PayloadRef) -> &Comparison {
        let itself = || self.this_round.get_or_init(|| Comparison::new(self.now.clone(), (*self.now).clone()));
        self.rounds.get(&round.sha256).unwrap_or_else(itself)
    }

    fn new_lines(&self, round: &PayloadRef, removed: bool) -> Arc<NewLines<'a>> {
        let find = || Arc::new(NewLines::new(self.change, self.since(round), removed, self.findings));
        self.new_lines.get((round.sha256, removed), find)
    }

    /// `None` when the finding's hunk was reverted.
    fn whereabouts(&self, entry: &Entry) -> Option<(String, Option<Trail>)> {
        let (reported, origin) = (&entry.finding.reported, &self.since(&entry.origin).earlier);
        // Its cause may be any edit, and may have moved, so it stands while the change has one that could be.
        if entry.finding.evidence.is_looked_up() {
            let may_have_cause = self.now.paths().any(|path| self.can_mend(entry, path, &reported.path));
            return may_have_cause.then(|| (reported.path.clone(), None));
        }
        let Some(anchor) = &entry.anchor else {
            return (self.files.has(&reported.path) || !origin.has(&reported.path))
                .then(|| (reported.path.clone(), None));
        };
        // A removed line that is back in the file is not where the fault was.
        let quoted = self.files.locate(reported);
        if let Some((here, _)) = quoted.filter(|(_, at)| at.commentable && (at.side == Side::Old) == anchor.removed) {
            return Some((here.file.path.clone(), None));
        }
        let new = self.new_lines(&entry.origin, anchor.removed);
        let anywhere = |file: &FileChange| can_affect(&file.path, &reported.path);
        let touches =
            |here: &&IndexedFile| !matches!(here.file.content, Content::Text(_)) || is_touched_by(anchor, here);
        // Once it was reverted, new work in the same place is not the old fault.
        let here = self.files.named(&reported.path).find(touches).filter(|_| entry.finding.fix != Some(Fix::Reverted));
        if let Some(here) = here.map(|here| &here.file.path) {
            // An unlike line is not the fault reworded, and as a trail it would block other people's changes.
            let nearby = || new.alike(anchor, &reported.path, |file| file.path == *here);
            let trail = new.same_as(anchor, anywhere).or_else(nearby);
            return Some((trail.as_ref().map_or(here, |trail| &trail.path).clone(), trail));
        }
        let trodden = || entry.trails.iter().find(|trail| self.files.named(&trail.path).any(|file| is_in(trail, file)));
        let trail = new
            .same_as(anchor, anywhere)
            .or_else(|| new.alike(anchor, &reported.path, anywhere))
            .or_else(|| self.reflowed(anchor, &new).filter(|trail| can_affect(&trail.path, &reported.path)))
            .or_else(|| trodden().cloned())?;
        Some((trail.path.clone(), Some(trail)))
    }

    /// The finding's very text in another file, with its lines broken in other places.
    fn reflowed(&self, anchor: &Anchor, new: &NewLines) -> Option<Trail> {
        let text = Some(squash(&anchor.lines.concat())).filter(|text| text.len() >= TELLING)?;
        self.files.all.iter().filter(|there| new.are_in(&there.file.path)).find_map(|there| {
            let (path, found) = (&there.file.path, there.locate(&text, None)?);
            let line = found.lines.iter().find(|line| new.has(path, line))?;
            Some(Trail { path: path.clone(), line: squash(line), removed: anchor.removed })
        })
    }

    /// A confirmed fix stands while its line does, and nothing like the fault has come back. Otherwise the reviewer
    /// is asked again.
    fn fix_stands(&self, entry: &Entry, here: &str) -> bool {
        let (Some(Fix::Confirmed { path, quote }), Some(fixed_in)) = (&entry.finding.fix, &entry.fixed_in) else {
            return entry.finding.fix == Some(Fix::Gone) && self.is_gone(entry);
        };
        let raised_in = entry.finding.reported.path.as_str();
        let is_back = |anchor: &Anchor| {
            let new = self.new_lines(fixed_in, anchor.removed);
            let is_its_file = |file: &FileChange| file.names().any(|name| name == here || name == raised_in);
            let copy = new.same_as(anchor, |file| can_affect(&file.path, here));
            copy.or_else(|| new.alike(anchor, here, is_its_file)).is_some()
        };
        self.could_be_fix(entry, here, path, quote) && !entry.anchor.as_ref().is_some_and(is_back)
    }

    /// Whether the quote is of a line that was added or removed since the finding was raised, and that could mend
    /// the file `here`.
    fn could_be_fix(&self, entry: &Entry, here: &str, path: &str, quote: &str) -> bool {
        let (since, reported, needle) = (self.since(&entry.origin), &entry.finding.reported, squash(quote));
        if needle.is_empty() || !self.can_mend(entry, path, here) {
            return false;
        }
        // A file's mode is on none of its lines, so there is nothing better to quote.
        if here == reported.path
            && self.files.named(here).any(|file| since.earlier.has(here) && since.differs(here, &mode_line(file.file)))
        {
            return true;
        }
        // A comment is prose too. It mends only a lack of words, or another comment.
        let fault = entry.anchor.as_ref().map_or(&[][..], |anchor| &anchor.lines);
        let is_about_words = self.is_about_prose(entry, here)
            || matches!(reported.cause, Cause::Docs | Cause::Policy)
            || fault.iter().all(|line| without_comment(here, line).trim().is_empty());
        let code = |path: &str, line: &str| squash(if is_about_words { line } else { without_comment(path, line) });
        let faulty_code: String = fault.iter().map(|line| code(here, line)).collect();

        let found: Vec<_> = self.files.named(path).filter_map(|file| file.locate(quote, reported.line)).collect();
        let is_gone = found.is_empty();
        let mut lines: Vec<String> = found.into_iter().flat_map(|found| found.lines).collect();
        let is_faults = |line: &str| fault.iter().any(|old| squash(old) == squash(line));
        let text = squash(&fault.concat());
        if text.contains(&needle) {
            // The fault's own words are no fix while they stand, however their lines are broken now.
            let stands = |file: &IndexedFile| {
                [&text, &faulty_code].iter().any(|text| file.locate(text, reported.line).is_some())
            };
            if self.files.all.iter().filter(|there| can_affect(&there.file.path, here)).any(stands) {
                lines.retain(|line| is_faults(line));
            } else {
                lines.extend(fault.iter().filter(|line| squash(line).contains(&needle)).cloned());
            }
        }
        // A line that the change no longer adds is in neither side of it, so only whole lines can be matched.
        if is_gone && quote.lines().all(|line| line.trim().is_empty() || since.earlier.shows(path, line)) {
            lines.extend(quote.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned));
        }
        let alters_code = |line: &str| match code(path, line) {
            same if same == squash(line) || is_faults(line) => true,
            // The faulty line may have been commented out.
            none if none.is_empty() => {
                fault.iter().any(|old| !old.trim().is_empty() && squash(line).contains(&squash(old)))
            }
            part => part != faulty_code && !since.earlier.shows(path, &part),
        };
        // Moving other code to another file can mend a fault that stays where it is.
        let has_moved = |line: &str| here == reported.path && !is_faults(line) && since.gain(path, line) != 0;
        lines.iter().any(|line| alters_code(line) && (since.differs(path, line) || has_moved(line)))
    }
}
