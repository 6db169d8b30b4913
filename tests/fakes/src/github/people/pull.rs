//! A pull request, as one person sees it. What moves the head returns the new one.

use std::ops::Deref;

use super::pull_acts::Act;
use super::{FakeIssue, collect};
use crate::github::Edit;
use crate::github::state::{CheckRun, Review, ThreadComment};

#[derive(Clone)]
pub struct FakePull(pub(super) FakeIssue);

impl Deref for FakePull {
    type Target = FakeIssue;

    fn deref(&self) -> &FakeIssue {
        &self.0
    }
}

impl FakePull {
    pub fn by(&self, login: &str) -> Self {
        Self(self.0.by(login))
    }

    pub fn push(&self, edits: impl IntoIterator<Item = impl Into<Edit>>) -> String {
        self.act(Act::Push { files: collect(edits) })
    }

    pub fn push_empty_commit(&self) -> String {
        self.act(Act::Push { files: Vec::new() })
    }

    /// Squashes the change and these edits into one new commit on the same merge base.
    pub fn force_push(&self, edits: impl IntoIterator<Item = impl Into<Edit>>) -> String {
        self.act(Act::ForcePush { files: collect(edits) })
    }

    /// Makes the change one commit on the base's tip. The reviews of the old head then name the new one.
    pub fn rebase(&self) -> String {
        self.act(Act::Rebase)
    }

    /// Presses Update branch, which merges the base's tip into the head.
    pub fn update_branch(&self) -> String {
        self.act(Act::MergeBase { files: Vec::new() })
    }

    /// The same merge, with these files as its result. That is also how to merge a file that both sides changed.
    pub fn merge_base_with(&self, edits: impl IntoIterator<Item = impl Into<Edit>>) -> String {
        self.act(Act::MergeBase { files: collect(edits) })
    }

    pub fn retarget(&self, base: &str) {
        self.act(Act::Retarget { base: base.into() })
    }

    /// Joins a stack that lands on `target`.
    pub fn stack_on(&self, target: &str) {
        self.act(Act::Stack { target: target.into() })
    }

    pub fn convert_to_draft(&self) {
        self.act(Act::Draft)
    }

    pub fn mark_ready(&self) {
        self.act(Act::Ready)
    }

    /// Whatever its checks say. Returns the merge commit.
    pub fn merge(&self) -> String {
        self.act(Act::Merge)
    }

    /// Returns the review's id.
    pub fn approve(&self) -> u64 {
        self.act(Act::Approve)
    }

    pub fn request_changes(&self, body: &str) -> u64 {
        self.act(Act::RequestChanges { body: body.into() })
    }

    /// Starts a thread, and returns its id.
    pub fn comment_on_line(&self, path: &str, line: usize, body: &str) -> u64 {
        self.act(Act::CommentOnLine { path: path.into(), line, body: body.into() })
    }

    pub fn reply(&self, thread: u64, body: &str) -> u64 {
        self.act(Act::Reply { thread, body: body.into() })
    }

    pub fn dismiss(&self, review: u64) {
        self.act(Act::Dismiss { id: review })
    }

    /// Returns the commit that the queue builds, on top of those ahead. A later push does not take it out.
    pub fn enqueue(&self) -> String {
        self.act(Act::Enqueue)
    }

    pub fn dequeue(&self) {
        self.act(Act::Dequeue)
    }

    pub fn rerun(&self, check: &str) {
        self.act(Act::Rerun { check: check.into() })
    }

    pub fn rerun_suite(&self) {
        self.act(Act::RerunSuite)
    }

    pub fn request_action(&self, check: &str, identifier: &str) {
        self.act(Act::RequestAction { check: check.into(), identifier: identifier.into() })
    }

    /// Reports on the head, as a CI service without check runs does.
    pub fn set_status(&self, context: &str, state: &str) {
        self.act(Act::SetStatus { context: context.into(), state: state.into() })
    }

    /// Returns the job's id.
    pub fn fail_job(&self, name: &str, log: &str) -> u64 {
        self.act(Act::FailJob { name: name.into(), log: log.into() })
    }

    pub fn head(&self) -> String {
        self.repo.with(|repo| repo.pulls[&self.number].head.clone())
    }

    pub fn branch(&self) -> String {
        self.repo.with(|repo| repo.pulls[&self.number].branch.clone())
    }

    /// The newest run of that name on the head.
    pub fn check(&self, name: &str) -> Option<CheckRun> {
        self.repo.check(&self.head(), name)
    }

    /// Those of every thread, oldest first.
    pub fn thread_comments(&self) -> Vec<ThreadComment> {
        self.repo.with(|repo| repo.thread_comments.iter().filter(|one| one.number == self.number).cloned().collect())
    }

    /// Oldest first.
    pub fn reviews(&self) -> Vec<Review> {
        self.repo.with(|repo| repo.pulls[&self.number].reviews.clone())
    }
}
