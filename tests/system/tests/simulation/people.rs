//! What authors do meanwhile, and what is truly in each change.
//!
//! Every file is one line, which says whether it is a bug or needs a person's approval. `release` is `main` and one
//! more file, so the same head is a different change against each of them. In half of the seeds bases move, and a pull
//! request may be based on an earlier one's branch.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use gavel_fakes::github::{Edit, FakePull, FakeRepo, Role};
use gavel_ids::digest;
use gavel_pipeline::Time;
use gavel_system_tests::POLICY;

use crate::bases::Bases;
use crate::deciders::{AUTHOR, Asked, DECIDER, Group};
use crate::disputes::{PROOF, Refutations};
use crate::merges::MergedWaiver;

const RULES: &str = "[[rules]]\npaths = [\"src/risky_*\"]\nrisk = \"critical\"";
const FAST_TRACK: &str = "[[fast_track]]\npaths = [\"src/\"]\nmax_lines = 2";

/// Such as `bug_3`, `code_4`, `prose_5` or `risky_6`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line(pub String);

impl Line {
    const KINDS: [&str; 4] = ["bug_", "code_", "prose_", "risky_"];

    pub fn parse(word: &str) -> Option<Self> {
        Self::KINDS.iter().any(|kind| word.starts_with(kind)).then(|| Self(word.into()))
    }

    pub fn is_bug(&self) -> bool {
        self.0.starts_with("bug_")
    }

    /// Such a bug is `high`, and the others are `medium`.
    pub fn is_grave(&self) -> bool {
        self.0.ends_with(['0', '3', '6', '9'])
    }

    pub fn is_risky(&self) -> bool {
        self.0.starts_with("risky_")
    }

    pub fn path(&self) -> String {
        format!("src/{}.{}", self.0, if self.0.starts_with("prose_") { "md" } else { "rs" })
    }

    /// The digest keeps one bug from passing for another one reworded.
    pub fn text(&self) -> String {
        format!("{} {}\n", self.0, &digest(&self.0)[..24])
    }

    fn edit(&self) -> Edit {
        Edit::write(self.path(), self.text())
    }
}

/// A pull request for as long as nobody touched it.
#[derive(Clone, Debug)]
pub struct Version {
    pub head: String,
    pub base: String,
    pub merge_base: String,
    pub check: &'static str,
    pub open: bool,
    pub draft: bool,
    /// What the change adds.
    pub lines: BTreeSet<Line>,
    pub since: Time,
}

impl Version {
    /// A bug passes only by a waiver or a withdrawal, so it is never clean.
    pub fn may_be_fast(&self) -> bool {
        (1..=2).contains(&self.lines.len()) && !self.lines.iter().any(|line| line.is_bug() || line.is_risky())
    }

    pub fn is_same_change(&self, other: &Self) -> bool {
        (&self.head, &self.base, &self.lines) == (&other.head, &other.base, &other.lines)
    }
}

pub struct Pull {
    pub fake: FakePull,
    pub history: Vec<Version>,
    pub pushed: Time,
    /// What two reads may have added up to instead: an earlier head, with the base of a later time.
    pub lagged: Vec<Version>,
    pub asked: Asked,
    /// The policy has `approvals = 1` and a fast track.
    pub counts_approvals: bool,
    pub is_locked: bool,
    pub is_merged: bool,
    /// Those of the whole repository.
    pub merged_waivers: Vec<MergedWaiver>,
    pub refutations: Arc<Mutex<Refutations>>,
}

impl Pull {
    pub fn now(&self) -> &Version {
        self.history.last().expect("a pull request was opened")
    }

    /// True if this version can't pass without an approval, unless a hold on it is overridden.
    pub fn needs_approval(&self, version: &Version) -> bool {
        version.lines.iter().any(Line::is_risky) || (self.counts_approvals && !version.may_be_fast())
    }

    pub fn is_at(&self, api_path: &str) -> bool {
        api_path.ends_with(&format!("/pulls/{}", self.fake.number))
    }

    pub fn ever_shown(&self) -> impl Iterator<Item = &Version> {
        self.history.iter().chain(&self.lagged)
    }
}

pub struct People {
    pub repo: FakeRepo,
    pub pulls: Vec<Pull>,
    /// What each commit of a pull request has that `main` lacks.
    pub commits: BTreeMap<String, BTreeSet<Line>>,
    pub groups: Vec<Group>,
    /// In half of the seeds, only authors act.
    pub has_deciders: bool,
    /// In half of the others, authors dispute.
    pub has_disputes: bool,
    pub refutations: Arc<Mutex<Refutations>>,
    /// The author is an admin, and the policy has `self_approval`. Either alone must change nothing.
    pub author_may_decide: bool,
    /// In a third of the seeds.
    counts_approvals: bool,
    pub merged_waivers: Vec<MergedWaiver>,
    pub bases: Bases,
    in_release: Line,
    /// The commit that adds `in_release`.
    pub release: String,
    /// Whether the bases other than `main` are gated.
    others_are_gated: bool,
    renames: usize,
    lines_written: usize,
}

impl People {
    pub fn new(repo: FakeRepo, bases: Bases) -> Self {
        let others_are_gated = fastrand::bool();
        let branches = if others_are_gated { "branches = [\"release\", \"work-*\"]" } else { "" };
        let (is_allowed, is_admin) = (fastrand::u8(0..3) > 0, fastrand::u8(0..3) > 0);
        let self_approval = if is_allowed { "admins" } else { "off" };
        let counts_approvals = fastrand::get_seed().is_multiple_of(3);
        let approvals = if counts_approvals { format!("approvals = 1\n{FAST_TRACK}\n") } else { String::new() };
        repo.commit("main", [(POLICY, format!("{branches}\nself_approval = \"{self_approval}\"\n{approvals}{RULES}"))]);
        repo.commit("main", [PROOF]);
        repo.grant(AUTHOR, if is_admin { Role::Admin } else { Role::Write });
        repo.grant(DECIDER, Role::Admin);
        let in_release = Line(if fastrand::bool() { "bug_0" } else { "code_0" }.into());
        let release = repo.commit("release", [in_release.edit()]);
        let (repo, pulls, commits) = (repo.by(AUTHOR), Vec::new(), BTreeMap::new());
        let (groups, has_deciders) = (Vec::new(), fastrand::bool());
        Self {
            repo,
            pulls,
            commits,
            groups,
            has_deciders,
            has_disputes: fastrand::bool(),
            refutations: Arc::default(),
            author_may_decide: is_allowed && is_admin,
            counts_approvals,
            merged_waivers: Vec::new(),
            bases,
            in_release,
            release,
            others_are_gated,
            renames: 0,
            lines_written: 0,
        }
    }

    /// Every commit that could get a check.
    pub fn heads(&self) -> impl Iterator<Item = &String> {
        self.commits.keys().chain(self.groups.iter().map(|group| &group.commit))
    }

    pub fn number_of_acts(&self) -> u8 {
        let acts = if self.has_deciders { fastrand::u8(2..=7) } else { fastrand::u8(1..=4) };
        let acts = if self.has_deciders { acts + 2 } else { acts };
        if self.bases == Bases::Fixed { acts } else { acts + 2 }
    }

    /// Does one thing, and says what.
    pub fn act(&mut self, now: Time) -> String {
        let said = self.act_on_one(now);
        said + &self.follow_bases(now)
    }

    fn act_on_one(&mut self, now: Time) -> String {
        let base = &self.choose_base(self.pulls.len());
        let unmerged: Vec<_> = (0..self.pulls.len()).filter(|index| !self.pulls[*index].is_merged).collect();
        let Some(index) = fastrand::choice(unmerged) else { return self.open_new(base, now) };
        let (fake, mut version) = (self.pulls[index].fake.clone(), self.pulls[index].now().clone());
        if let Some(said) = self.contest(index) {
            return said;
        }
        if let Some(said) =
            self.merge(index, now).or_else(|| self.move_or_stack(index, now)).or_else(|| self.administer(index))
        {
            return said;
        }
        if self.has_deciders && version.open && fastrand::u8(0..3) > 0 {
            return self.decide(index, now).unwrap_or_else(|| self.act_on_one(now));
        }
        let other_base = Some(self.choose_base(index)).filter(|base| *base != version.base);
        let other_base = other_base.unwrap_or_else(|| if version.base == "main" { "release" } else { "main" }.into());
        self.dequeue(index);
        match fastrand::u8(0..12) {
            _ if !version.open => {
                fake.reopen();
                version.open = true;
            }
            _ if version.draft => {
                fake.mark_ready();
                version.draft = false;
            }
            0..=3 => version.head = self.commit(&fake.branch(), self.commits[&version.head].clone()),
            4 => {
                version.head = fastrand::choice(self.commits.keys()).expect("a commit").clone();
                self.repo.set_branch(&fake.branch(), &version.head);
            }
            5 | 6 => return self.open(&version.head, base, now),
            7 | 8 => {
                fake.retarget(&other_base);
                version.base = other_base;
            }
            9 => {
                fake.close();
                version.open = false;
            }
            10 => {
                fake.convert_to_draft();
                version.draft = true;
            }
            _ if fastrand::bool() => {
                fake.edit_body(&format!("Edited at {}", now.0));
                return format!("#{} gets another description", fake.number);
            }
            _ if fake.check(version.check).is_some() => {
                fake.rerun(version.check);
                return format!("#{} is run again", fake.number);
            }
            _ => return self.open_new(base, now),
        }
        if version.head != self.pulls[index].now().head {
            self.pulls[index].pushed = now;
        }
        self.enter(index, Version { since: now, ..version })
    }

    /// Now and then, renames the repository or locks a conversation. A locked one could answer no command.
    fn administer(&mut self, index: usize) -> Option<String> {
        match fastrand::u8(0..20) {
            0 => {
                self.renames += 1;
                self.repo.rename(&format!("widgets-{}", self.renames));
                Some("the repository is renamed".into())
            }
            1 | 2 if !self.has_deciders => {
                let pull = &mut self.pulls[index];
                pull.fake.lock();
                pull.is_locked = true;
                Some(format!("#{} is locked", pull.fake.number))
            }
            _ => None,
        }
    }

    pub fn open_new(&mut self, base: &str, now: Time) -> String {
        self.repo.set_branch("scratch", base);
        let head = self.commit("scratch", self.lines_in(&self.repo.tip(base)));
        self.open(&head, base, now)
    }

    pub fn open(&mut self, head: &str, base: &str, since: Time) -> String {
        let branch = format!("work-{}", self.pulls.len());
        self.repo.set_branch(&branch, head);
        let fake = self.repo.open_pull_from(&branch, base);
        self.pulls.push(Pull {
            fake,
            history: Vec::new(),
            pushed: Time(0),
            lagged: Vec::new(),
            asked: Asked::default(),
            counts_approvals: self.counts_approvals,
            is_locked: false,
            is_merged: false,
            merged_waivers: self.merged_waivers.clone(),
            refutations: self.refutations.clone(),
        });
        let (head, base, merge_base, lines) = (head.into(), base.into(), String::new(), BTreeSet::new());
        self.enter(
            self.pulls.len() - 1,
            Version { head, base, merge_base, check: "", open: true, draft: false, lines, since },
        )
    }

    /// Adds a file or two, and may take out the author's bugs.
    pub fn commit(&mut self, branch: &str, mut lines: BTreeSet<Line>) -> String {
        // Where bases move, a deleted file could come to be in the base, and the change would then remove a line.
        let may_fix = |line: &Line| line.is_bug() && *line != self.in_release && self.bases == Bases::Fixed;
        let fixed = lines.extract_if(.., |line| may_fix(line) && fastrand::bool());
        let mut edits: Vec<_> = fixed.map(|line| Edit::delete(line.path())).collect();
        for _ in 0..fastrand::u8(1..=2) {
            self.lines_written += 1;
            let kind = match fastrand::choice(Line::KINDS).expect("a kind") {
                "risky_" if !self.has_deciders => "code_",
                "prose_" if self.has_deciders && fastrand::bool() => "risky_",
                kind => kind,
            };
            let line = Line(format!("{kind}{}", self.lines_written));
            edits.push(line.edit());
            lines.insert(line);
        }
        let head = self.repo.commit(branch, edits);
        self.commits.insert(head.clone(), lines);
        head
    }

    /// The API is about to show the pull request at this path with its previous head.
    pub fn lag(&mut self, path: &str) {
        let Some(index) = self.pulls.iter().position(|pull| pull.is_at(path)) else { return };
        let (pull, now) = (&self.pulls[index], self.pulls[index].now());
        let Some(before) = pull.history.iter().rev().find(|past| past.head != now.head) else { return };
        let shown = self.against_base(Version { head: before.head.clone(), ..now.clone() });
        self.pulls[index].lagged.push(shown);
    }

    /// What a commit has that `main` lacks.
    pub fn lines_in(&self, commit: &str) -> BTreeSet<Line> {
        let in_release = (commit == self.release).then(|| self.in_release.clone());
        self.commits.get(commit).cloned().unwrap_or_else(|| in_release.into_iter().collect())
    }

    /// The version as it is against its base's tip of now.
    pub fn against_base(&self, version: Version) -> Version {
        let merge_base = self.repo.merge_base(&version.base, &version.head);
        let lines = &self.lines_in(&version.head) - &self.lines_in(&merge_base);
        let check = if version.base == "main" || self.others_are_gated { "gavel" } else { "gavel/advisory" };
        Version { merge_base, lines, check, ..version }
    }

    pub fn enter(&mut self, index: usize, version: Version) -> String {
        let version = self.against_base(version);
        let said = format!("#{} is now {version:?}", self.pulls[index].fake.number);
        self.pulls[index].history.push(version);
        said
    }
}
