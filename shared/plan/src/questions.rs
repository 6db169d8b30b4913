//! Which open blockers are asked about, and in which call. Only a reviewer that reads a blocker's file is asked, and
//! it is always shown the blocker's code as it is now.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use gavel_change::{Change, Side};
use gavel_ids::Digest;
use gavel_ledger::{FindingState, FindingTracker, IndexedLedger, Replies};
use gavel_pipeline::Failure;
use gavel_records::{Entry, Ledger, Question, Waivers, indexed_blockers};
use gavel_verdict::{Finding, FindingId, status};

use crate::differences::Names;
use crate::planner::Planning;
use crate::workload::Workload;

/// With more open blockers than this, only those whose own lines or names were edited are asked about.
const FEW_BLOCKERS: usize = 10;
/// A name that more files declare than this says nothing of which one is meant.
const FEW_DECLARERS: usize = 2;
/// How much of a blocker's code goes with a question about another piece, since the two may not fit in one call.
const CODE_LINES: u32 = 12;
const CODE_LINE_BYTES: usize = 300;

/// The questions for each piece, by reviewer and the piece's digest. Findings that share an id are one question.
pub type Questions = HashMap<(String, Digest), BTreeMap<FindingId, Question>>;

impl Planning<'_> {
    /// Also makes each piece that has a question fresh. Without that, a push that returns to a remembered version could
    /// never have its fix confirmed.
    pub async fn questions(&self, ledger: Ledger, workloads: &mut [Workload]) -> Result<Questions, Failure> {
        let (table, run, change) = (self.table, self.run, &*self.change);
        let mut entries = IndexedLedger::new(ledger);
        entries.carry(indexed_blockers(table, &run.target.repository, change).await?, change);
        let (rounds, ledger) = (entries.ledger.fingerprints(), entries.ledger);
        if ledger.entries.is_empty() {
            return Ok(Questions::new());
        }
        let tracker =
            FindingTracker::new(change, table.load_each(&rounds).await?, rounds.len()).with_gone(&self.plan.gone);
        let (covered, mut replies) = (self.plan.paths_by_ballot(), Replies::default());
        for memo in self.plan.remembered.iter().filter(|old| old.is_exact).map(|old| &old.memo) {
            replies.hold_open(&memo.opinion.open);
            if let Some(paths) = covered.get(memo.ballot.as_str()) {
                replies.add(&memo.opinion.asked, &memo.opinion.fixes, paths);
            }
        }
        let findings = ledger.entries.iter().map(|entry| &entry.finding);
        let waivers = Waivers::load(table, &run.target, &self.pull, findings).await?;
        let open =
            ledger.entries.iter().map(|entry| (entry, tracker.state(entry, &replies))).filter(|(entry, state)| {
                let mut finding =
                    Finding { fix: state.fix.clone(), code: tracker.code(&entry.finding), ..entry.finding.clone() };
                finding.waivers = waivers.of(&finding);
                status(&finding, &tracker.names(&finding.reported.path), &run.base_branch, &run.policy).stands()
            });
        let mut due = open.collect();
        keep_worth_asking(&tracker, &mut due);
        if due.is_empty() {
            return Ok(Questions::new());
        }
        let mut asker = Asker::new(change, &tracker, workloads, self.settings.shard_bytes);
        for (entry, state) in due {
            asker.ask(entry, &state);
        }
        let questions = asker.questions;
        for (workload, file, digest) in asker.wanted {
            workloads[workload].fresh.entry(file).or_default().insert(digest);
        }
        Ok(questions)
    }
}

fn keep_worth_asking(tracker: &FindingTracker, open: &mut Vec<(&Entry, FindingState)>) {
    let mut sharing: HashMap<&str, usize> = HashMap::new();
    for name in open.iter().flat_map(|(entry, _)| FindingTracker::names_in(entry)) {
        *sharing.entry(name).or_default() += 1;
    }
    let are_few = open.len() <= FEW_BLOCKERS;
    open.retain(|(entry, state)| {
        let is_named = |name: &&str| sharing[name] <= FEW_BLOCKERS && tracker.is_name_edited(entry, name);
        let may_be_fixed = || {
            tracker.edited_since(entry).iter().any(|edited| tracker.can_mend(entry, edited, &state.path))
                && (are_few || tracker.is_edited_nearby(entry) || FindingTracker::names_in(entry).iter().any(is_named))
        };
        !state.was_asked && (tracker.is_gone(entry) || may_be_fixed())
    });
}

/// A piece's digest, and the first and last line of the new file that it shows.
type Span = (Digest, u32, u32);

struct Asker<'a> {
    change: &'a Change,
    tracker: &'a FindingTracker<'a>,
    workloads: &'a [Workload],
    shard_bytes: usize,
    /// By path, each workload that reads it and the file's index.
    readers: HashMap<&'a str, Vec<(usize, usize)>>,
    /// By file, the names that it has; and by name, the paths that declare it.
    names: Vec<HashSet<&'a str>>,
    declarers: HashMap<&'a str, Vec<&'a str>>,
    spans: HashMap<usize, Vec<Span>>,
    questions: Questions,
    wanted: BTreeSet<(usize, usize, Digest)>,
}

impl<'a> Asker<'a> {
    fn new(change: &'a Change, tracker: &'a FindingTracker<'a>, workloads: &'a [Workload], shard_bytes: usize) -> Self {
        let mut readers: HashMap<&str, Vec<_>> = HashMap::new();
        for (index, workload) in workloads.iter().enumerate() {
            for file in &workload.files {
                readers.entry(&change.files[*file].path).or_default().push((index, *file));
            }
        }
        let (mut names, mut declarers) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for file in &change.files {
            let Names { all, declared, .. } = Names::of([file]);
            declared.into_iter().for_each(|name| declarers.entry(name).or_default().push(file.path.as_str()));
            names.push(all);
        }
        let (spans, questions, wanted) = Default::default();
        Self { change, tracker, workloads, shard_bytes, readers, names, declarers, spans, questions, wanted }
    }

    fn ask(&mut self, entry: &Entry, state: &FindingState) {
        let (workloads, raiser) = (self.workloads, entry.finding.reviewer.as_str());
        let readers = self.readers.get(state.path.as_str()).into_iter().flatten();
        let mut reviewers: BTreeSet<&str> =
            readers.map(|(workload, _)| workloads[*workload].blank.reviewer.as_str()).collect();
        // Others speak for the reviewer that raised it only where that one doesn't read. A finding may also name a
        // file that is no part of the change.
        if entry.finding.evidence.is_looked_up() {
            reviewers = self.judge_of_looked_up(entry, state).into_iter().collect();
        } else if reviewers.contains(raiser) || !self.tracker.files.has(&state.path) {
            reviewers = [raiser].into();
        }
        let line = self.line(entry, state);
        for reviewer in reviewers {
            let Some((workload, file)) = self.likeliest_fix(entry, state, reviewer) else { continue };
            let (digest, first, last) = self.nearest_piece(&workloads[workload], file, line, true);
            let is_shown = self.change.files[file].path == state.path && (first..=last).contains(&line);
            let (id, reported) = (entry.finding.id, entry.finding.reported.clone());
            let code = if is_shown { String::new() } else { self.code(&state.path, line) };
            let description = format!("\n{}", reported.description);
            let asked = self.questions.entry((reviewer.into(), digest.clone())).or_default().entry(id);
            let asked = asked.and_modify(|asked| asked.reported.description += &description);
            asked.or_insert(Question { id, reported, code });
            self.wanted.insert((workload, file, digest));
            for (workload, file) in self.involved(entry, state, reviewer) {
                let nearest = self.nearest_piece(&workloads[workload], file, line, false);
                self.wanted.insert((workload, file, nearest.0));
            }
        }
    }

    /// The reviewer that raised it, unless only another reads what may have fixed it, or it has nothing left to read.
    fn judge_of_looked_up(&self, entry: &Entry, state: &FindingState) -> Option<&'a str> {
        let reviewers = self.workloads.iter().map(|workload| workload.blank.reviewer.as_str());
        reviewers.max_by_key(|reviewer| {
            let reads_an_edit = self.edits(entry, state).any(|path| self.read_by(reviewer, path).next().is_some());
            (reads_an_edit, *reviewer == entry.finding.reviewer)
        })
    }

    /// The paths whose edits since the blocker was raised could fix it.
    fn edits(&self, entry: &Entry, state: &FindingState) -> impl Iterator<Item = &String> {
        self.tracker.edited_since(entry).iter().filter(move |edited| self.tracker.can_mend(entry, edited, &state.path))
    }

    /// Each workload in which `reviewer` reads `path`, with the file's index.
    fn read_by(&self, reviewer: &str, path: &str) -> impl Iterator<Item = (usize, usize)> {
        let readers = self.readers.get(path).into_iter().flatten().copied();
        readers.filter(move |(workload, _)| self.workloads[*workload].blank.reviewer == reviewer)
    }

    /// The blocker's own file, and those that declare what it uses. A fault can lie between the two.
    fn involved(&self, entry: &Entry, state: &FindingState, reviewer: &str) -> Vec<(usize, usize)> {
        let declaring = FindingTracker::names_in(entry).into_iter().filter_map(|name| self.declarers.get(name));
        let declaring = declaring.filter(|paths| paths.len() <= FEW_DECLARERS).flatten().copied();
        declaring.chain([state.path.as_str()]).flat_map(|path| self.read_by(reviewer, path)).collect()
    }

    /// One call is asked, since one that can't see the fix would say `open`, and that beats any `fixed`.
    fn likeliest_fix(&self, entry: &Entry, state: &FindingState, reviewer: &str) -> Option<(usize, usize)> {
        let (change, workloads, wanted) = (self.change, self.workloads, FindingTracker::names_in(entry));
        // A looked-up line may be in no file of the change, and its fix may be that a file has left it.
        let is_looked_up = entry.finding.evidence.is_looked_up();
        let others = change.files.iter().take_while(|_| is_looked_up).map(|file| &file.path).chain([&state.path]);
        let paths = self.edits(entry, state).map(|path| (path, true)).chain(others.map(|path| (path, false)));
        let read = paths.flat_map(|(path, is_edited)| self.read_by(reviewer, path).map(move |at| (at, is_edited)));
        let best = read.max_by_key(|&((workload, file), is_edited)| {
            let shared = wanted.iter().filter(|name| self.names[file].contains(**name)).count();
            (is_edited, workloads[workload].fresh.contains_key(&file), change.files[file].path == state.path, shared)
        });
        best.map(|(at, _)| at)
    }

    /// With `prefer_fresh`, a piece that is read anyway beats a nearer one.
    fn nearest_piece(&mut self, workload: &Workload, file: usize, line: u32, prefer_fresh: bool) -> Span {
        let (whole, shard_bytes) = (&self.change.files[file], self.shard_bytes);
        let spans = self.spans.entry(file).or_insert_with(|| {
            let pieces = whole.piece_digests(shard_bytes).into_iter().zip(whole.excerpts(shard_bytes));
            let spans = pieces.map(|(digest, excerpt)| {
                let mut numbers = excerpt.hunks().iter().flat_map(|hunk| hunk.numbered()).map(|(_, new, _)| new);
                let first = numbers.next().unwrap_or(0);
                (digest, first, numbers.last().unwrap_or(first))
            });
            match &spans.collect::<Vec<_>>()[..] {
                [(digest, ..)] => vec![(digest.clone(), 0, u32::MAX)],
                several => several.to_vec(),
            }
        });
        let is_fresh = |digest: &Digest| workload.fresh.get(&file).is_some_and(|fresh| fresh.contains(digest));
        let distance = |(digest, first, last): &&Span| {
            (prefer_fresh && !is_fresh(digest), first.saturating_sub(line).max(line.saturating_sub(*last)))
        };
        spans.iter().min_by_key(distance).cloned().unwrap_or_default()
    }

    /// Where the blocker's code is now, in the new file.
    fn line(&self, entry: &Entry, state: &FindingState) -> u32 {
        let reported = &entry.finding.reported;
        let quote = state.trail.as_ref().map_or(&reported.quote, |trail| &trail.line);
        let found = self.tracker.files.named(&state.path).find_map(|file| {
            let (found, rows) = (file.locate(quote, reported.line)?, file.rows());
            let at = rows.near(found.side, found.line, 0).into_iter().find(|at| rows.all[*at].line.is_on(found.side));
            Some(at.map_or(found.line, |at| rows.all[at].new))
        });
        found.or(reported.line).unwrap_or(1)
    }

    fn code(&self, path: &str, line: u32) -> String {
        let Some(file) = self.tracker.files.named(path).next() else { return String::new() };
        let rows = file.shown_rows();
        let nearest = rows.all.get(rows.all.partition_point(|row| row.new < line)).or(rows.all.last());
        let near = rows.near(Side::New, nearest.map_or(line, |row| row.new), CODE_LINES);
        let kept = near.into_iter().map(|at| rows.all[at]).filter(|row| row.line.is_on(Side::New));
        let shortened = |text: &str| text[..text.floor_char_boundary(CODE_LINE_BYTES)].to_owned();
        kept.map(|row| format!("{} | {}\n", row.new, shortened(&row.line.text))).collect()
    }
}
