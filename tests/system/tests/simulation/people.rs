//! What authors do meanwhile, and what is truly in each change.
//!
//! Every file is one line, which says whether it is a bug or needs a person's approval. `release` is `main` and one
//! more file, so the same head is a different change against each of them.

use std::collections::{BTreeMap, BTreeSet};

use gavel_fakes::github::{Edit, FakePull, FakeRepo, Role};
use gavel_pipeline::{Time, digest};
use gavel_system_tests::POLICY;

use crate::deciders::{Asked, DECIDER, Group};

const RULES: &str = "[[rules]]\npaths = [\"src/risky_*\"]\nrisk = \"critical\"";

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

    pub fn is_risky(&self) -> bool {
        self.0.starts_with("risky_")
    }

    pub fn path(&self) -> String {
        format!("src/{}.{}", self.0, if self.0.starts_with("prose_") { "md" } else { "rs" })
    }

    /// The digest keeps one bug from passing for another one reworded.
    fn edit(&self) -> Edit {
        Edit::write(self.path(), format!("{} {}\n", self.0, &digest(&self.0)[..24]))
    }
}

/// A pull request for as long as nobody touched it.
#[derive(Clone, Debug)]
pub struct Version {
    pub head: String,
    pub base: &'static str,
    pub check: &'static str,
    pub open: bool,
    pub draft: bool,
    /// What the change adds.
    pub lines: BTreeSet<Line>,
    pub since: Time,
}

impl Version {
    pub fn is_same_change(&self, other: &Self) -> bool {
        (&self.head, self.base) == (&other.head, other.base)
    }
}

pub struct Pull {
    pub fake: FakePull,
    pub history: Vec<Version>,
    pub pushed: Time,
    /// What a lagging API has shown instead: the head before, with the base of now.
    pub lagged: Vec<Version>,
    pub asked: Asked,
}

impl Pull {
    pub fn now(&self) -> &Version {
        self.history.last().expect("a pull request was opened")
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
    /// What each commit has that `main` lacks.
    pub commits: BTreeMap<String, BTreeSet<Line>>,
    pub groups: Vec<Group>,
    /// In half of the seeds, only authors act.
    has_deciders: bool,
    in_release: Line,
    release_is_gated: bool,
    lines_written: usize,
}

impl People {
    pub fn new(repo: FakeRepo) -> Self {
        let release_is_gated = fastrand::bool();
        let branches = if release_is_gated { "branches = [\"release\"]" } else { "" };
        repo.commit("main", [(POLICY, format!("{branches}\n{RULES}"))]);
        repo.grant(DECIDER, Role::Admin);
        let in_release = Line(if fastrand::bool() { "bug_0" } else { "code_0" }.into());
        repo.commit("release", [in_release.edit()]);
        let (repo, pulls, commits) = (repo.by("author"), Vec::new(), BTreeMap::new());
        let (groups, has_deciders) = (Vec::new(), fastrand::bool());
        Self { repo, pulls, commits, groups, has_deciders, in_release, release_is_gated, lines_written: 0 }
    }

    /// Every commit that could get a check.
    pub fn heads(&self) -> impl Iterator<Item = &String> {
        self.commits.keys().chain(self.groups.iter().map(|group| &group.commit))
    }

    pub fn number_of_acts(&self) -> u8 {
        if self.has_deciders { fastrand::u8(2..=7) } else { fastrand::u8(1..=4) }
    }

    /// Does one thing, and says what.
    pub fn act(&mut self, now: Time) -> String {
        let base = if fastrand::bool() { "main" } else { "release" };
        let Some(index) = fastrand::choice(0..self.pulls.len()) else { return self.open_new(base, now) };
        let (fake, mut version) = (self.pulls[index].fake.clone(), self.pulls[index].now().clone());
        if self.has_deciders && version.open && fastrand::u8(0..3) > 0 {
            return self.decide(index).unwrap_or_else(|| self.act(now));
        }
        let other_base = if version.base == "main" { "release" } else { "main" };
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
                fake.retarget(other_base);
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

    fn open_new(&mut self, base: &'static str, now: Time) -> String {
        self.repo.set_branch("scratch", base);
        let head = self.commit("scratch", (base == "release").then(|| self.in_release.clone()).into_iter().collect());
        self.open(&head, base, now)
    }

    fn open(&mut self, head: &str, base: &'static str, since: Time) -> String {
        let branch = format!("work-{}", self.pulls.len());
        self.repo.set_branch(&branch, head);
        let fake = self.repo.open_pull_from(&branch, base);
        self.pulls.push(Pull {
            fake,
            history: Vec::new(),
            pushed: Time(0),
            lagged: Vec::new(),
            asked: Asked::default(),
        });
        let (head, lines) = (head.into(), BTreeSet::new());
        self.enter(self.pulls.len() - 1, Version { head, base, check: "", open: true, draft: false, lines, since })
    }

    /// Adds a file or two, and may take out the author's bugs.
    fn commit(&mut self, branch: &str, mut lines: BTreeSet<Line>) -> String {
        let fixed = lines.extract_if(.., |line| line.is_bug() && *line != self.in_release && fastrand::bool());
        let mut edits: Vec<_> = fixed.map(|line| Edit::delete(line.path())).collect();
        for _ in 0..fastrand::u8(1..=2) {
            self.lines_written += 1;
            let kind = match fastrand::choice(Line::KINDS).expect("a kind") {
                "risky_" if !self.has_deciders => "code_",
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
        let shown = Version { head: before.head.clone(), lines: self.added(&before.head, now.base), ..now.clone() };
        self.pulls[index].lagged.push(shown);
    }

    fn added(&self, head: &str, base: &str) -> BTreeSet<Line> {
        self.commits[head].iter().filter(|line| base == "main" || **line != self.in_release).cloned().collect()
    }

    fn enter(&mut self, index: usize, mut version: Version) -> String {
        version.lines = self.added(&version.head, version.base);
        version.check = if version.base == "main" || self.release_is_gated { "gavel" } else { "gavel/advisory" };
        let said = format!("#{} is now {version:?}", self.pulls[index].fake.number);
        self.pulls[index].history.push(version);
        said
    }
}
