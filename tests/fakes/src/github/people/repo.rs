//! A repository, as one person sees it.

use gavel_app::Persona;
use gavel_pipeline::Repository;

use super::{FakeIssue, FakePull, NewPull, collect};
use crate::github::state::{CheckRun, DEFAULT_BRANCH, Issue, Repo, RequiredCheck, Role};
use crate::github::{Edit, FakeGitHub};

#[derive(Clone)]
pub struct FakeRepo {
    pub(in crate::github) github: FakeGitHub,
    pub(in crate::github) index: usize,
    pub(in crate::github) actor: String,
}

impl FakeRepo {
    /// The same repository, with someone else acting.
    pub fn by(&self, login: &str) -> Self {
        Self { actor: login.into(), ..self.clone() }
    }

    pub(in crate::github) fn with<T>(&self, work: impl FnOnce(&mut Repo) -> T) -> T {
        work(&mut self.github.state().repos[self.index])
    }

    /// As the gatekeeper's webhooks name it.
    pub fn repository(&self) -> Repository {
        let state = self.github.state();
        let repo = &state.repos[self.index];
        let installed = state.personas.get(&Persona::Gatekeeper).and_then(|app| state.installation(*app, &repo.owner));
        Repository { installation: installed.map_or(0, |found| found.id), id: repo.id, name: repo.full_name() }
    }

    pub fn grant(&self, login: &str, role: Role) {
        self.with(|repo| repo.roles.insert(login.into(), role));
    }

    /// The owner stays the same.
    pub fn rename(&self, name: &str) {
        self.with(|repo| repo.old_names.push(std::mem::replace(&mut repo.name, name.into())));
    }

    pub fn make_private(&self) {
        self.with(|repo| repo.private = true);
    }

    pub fn turn_off_issues(&self) {
        self.with(|repo| repo.issues_off = true);
    }

    /// Adds a ruleset that requires a check, pinned to an App or not.
    pub fn require_check(&self, branch: &str, name: &str, app_id: Option<u64>) {
        let check = RequiredCheck { branch: branch.into(), name: name.into(), app_id, classic: false };
        self.with(|repo| repo.required.push(check));
    }

    /// Has a ruleset require this many approving reviews.
    pub fn require_reviews(&self, branch: &str, reviews: usize) {
        self.with(|repo| repo.required_reviews.insert(branch.into(), reviews));
    }

    /// Requires a check by classic branch protection.
    pub fn protect(&self, branch: &str, name: &str, app_id: Option<u64>) {
        let check = RequiredCheck { branch: branch.into(), name: name.into(), app_id, classic: true };
        self.with(|repo| repo.required.push(check));
    }

    /// Returns the commit. A new branch starts from `main`.
    pub fn commit(&self, branch: &str, edits: impl IntoIterator<Item = impl Into<Edit>>) -> String {
        let edits = collect(edits);
        self.github.state().commit_to(self.index, &self.actor, branch, DEFAULT_BRANCH, edits).expect("a commit")
    }

    /// Makes a branch, or forces it, to be at another branch or a commit.
    pub fn set_branch(&self, branch: &str, to: &str) {
        let sha = self.tip(to);
        self.github.state().move_branch(self.index, &self.actor, branch, &sha);
    }

    pub fn tip(&self, branch: &str) -> String {
        self.with(|repo| repo.tip(branch)).expect("a branch")
    }

    pub fn merge_base(&self, base: &str, head: &str) -> String {
        let (base, head) = (self.tip(base), self.tip(head));
        self.with(|repo| repo.git.merge_base(&base, &head).map(|commit| commit.sha.clone())).expect("a merge base")
    }

    /// One commit on a new branch, into `main`.
    pub fn open_pull(&self, edits: impl IntoIterator<Item = impl Into<Edit>>) -> FakePull {
        self.open_pull_with(NewPull::default(), edits)
    }

    pub fn open_pull_with(&self, new: NewPull, edits: impl IntoIterator<Item = impl Into<Edit>>) -> FakePull {
        let edits = collect(edits);
        let number = self.github.state().open_pull(self.index, &self.actor, new, edits).expect("a pull request");
        self.pull(number)
    }

    /// From a branch as it stands.
    pub fn open_pull_from(&self, branch: &str, base: &str) -> FakePull {
        let new = NewPull { branch: Some(branch.into()), base: Some(base.into()), ..NewPull::default() };
        self.open_pull_with(new, Vec::<Edit>::new())
    }

    pub fn pull(&self, number: u64) -> FakePull {
        FakePull(FakeIssue { repo: self.clone(), number })
    }

    pub fn open_issue(&self, title: &str, body: &str) -> FakeIssue {
        let number = self.github.state().open_issue(self.index, &self.actor, title, body).expect("an issue");
        FakeIssue { repo: self.clone(), number }
    }

    /// Oldest first, without the pull requests.
    pub fn issues(&self) -> Vec<Issue> {
        self.with(|repo| {
            repo.issues.values().filter(|issue| !repo.pulls.contains_key(&issue.number)).cloned().collect()
        })
    }

    /// Oldest first.
    pub fn check_runs(&self, sha: &str) -> Vec<CheckRun> {
        self.with(|repo| repo.check_runs.iter().filter(|run| run.head_sha == sha).cloned().collect())
    }

    /// The newest run of that name, which is the one that counts.
    pub fn check(&self, sha: &str, name: &str) -> Option<CheckRun> {
        self.with(|repo| repo.check_runs.iter().rfind(|run| run.head_sha == sha && run.name == name).cloned())
    }

    /// Presses Re-run on any commit, such as one that the merge queue built.
    pub fn rerun(&self, sha: &str, check: &str) {
        self.github.state().rerun(self.index, &self.actor, sha, check, None).expect("a check");
    }
}
