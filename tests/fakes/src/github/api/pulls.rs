//! Pull requests, their commits and their reviews.

use serde_json::{Value, json};

use super::exchange::{Answer, Reply, Request};
use super::{invalid, number};
use crate::github::faults::Fault;
use crate::github::shapes::View;
use crate::github::state::{Refusal, State};

const LISTED_COMMITS: usize = 250;

/// The `errors` of a refused review are plain strings.
fn refused(why: Refusal) -> Reply {
    Reply::error(422, "Unprocessable Entity").with("errors", json!([why]))
}

impl State {
    pub(super) fn route_pull(
        &mut self,
        request: &Request,
        repo: usize,
        pull: u64,
        login: &str,
        path: &[&str],
    ) -> Answer {
        let view = self.view(repo);
        let found = view.repo.pulls.get(&pull).ok_or_else(Reply::not_found)?;
        match (request.method.as_str(), path) {
            ("GET", []) => {
                let mut shown = view.pull(pull);
                if request.fault == Some(Fault::StaleHead) {
                    shown["head"]["sha"] = found.previous_head.as_str().into();
                }
                Ok(Reply::ok(shown))
            }
            ("GET", ["commits"]) => {
                let commits = view.repo.git.ahead(&found.base_sha, &found.head).into_iter().take(LISTED_COMMITS);
                Ok(request.page(&self.url, commits, |commit| view.commit(commit)))
            }
            // Only PR-Agent asks for this, in the benchmark.
            ("GET", ["files"]) => {
                let files = view.repo.git.diff(&found.base_sha, &found.head);
                Ok(request.page(&self.url, files.iter(), |file| view.file(file)))
            }
            ("GET", ["reviews"]) => {
                let omitted = usize::from(request.fault == Some(Fault::OmitNewestReview));
                let reviews = &found.reviews[..found.reviews.len().saturating_sub(omitted)];
                let reviews = reviews.iter().filter(|review| review.state != "PENDING" || review.author == login);
                Ok(request.page(&self.url, reviews, |review| view.review(pull, review)))
            }
            ("GET", ["comments"]) => {
                let comments = view.repo.thread_comments.iter().filter(|comment| comment.number == pull);
                Ok(request.page(&self.url, comments, |comment| view.thread_comment(comment)))
            }
            ("POST", ["comments", thread, "replies"]) => {
                view.get_thread_comment(number(thread)?)?;
                let id = self.reply(repo, number(thread)?, login, request.text("body")).map_err(invalid)?;
                Ok(Reply::new(201, self.view(repo).get_thread_comment(id)?))
            }
            ("POST", ["reviews"]) => self.create_review(request, repo, pull, login),
            ("DELETE", ["reviews", id]) => {
                let id = number(id)?;
                let review = found.reviews.iter().find(|review| review.id == id).ok_or_else(Reply::not_found)?;
                if review.state != "PENDING" || review.author != login {
                    return Err(refused("Can not delete a non-pending pull request review".into()));
                }
                let shown = view.review(pull, review);
                self.repos[repo].pulls.entry(pull).and_modify(|pull| pull.reviews.retain(|review| review.id != id));
                Ok(Reply::ok(shown))
            }
            ("PUT", ["reviews", id, "dismissals"]) => {
                let id = number(id)?;
                found.reviews.iter().find(|review| review.id == id).ok_or_else(Reply::not_found)?;
                if request.text("message").is_empty() {
                    return Err(refused("A dismissal needs a message".into()));
                }
                let review = self.dismiss_review(repo, pull, id, login).map_err(refused)?;
                Ok(Reply::ok(self.view(repo).review(pull, &review)))
            }
            _ => Err(Reply::not_found()),
        }
    }

    fn create_review(&mut self, request: &Request, repo: usize, pull: u64, login: &str) -> Answer {
        let state = match request.text("event") {
            _ if request.fault == Some(Fault::LeftPending) => "PENDING",
            "APPROVE" => "APPROVED",
            "REQUEST_CHANGES" => "CHANGES_REQUESTED",
            "COMMENT" => "COMMENTED",
            "" => "PENDING",
            other => return Err(refused(format!("{other} is not an event"))),
        };
        let mut review = self.new_review(repo, pull, login, state, request.text("body"));
        if let Some(commit) = request.body["commit_id"].as_str() {
            review.commit_id = commit.into();
        }
        if let Some(comments) = request.body.get("comments") {
            review.comments = serde_json::from_value(comments.clone()).map_err(|error| refused(error.to_string()))?;
        }
        let review = self.submit_review(repo, pull, review).map_err(refused)?;
        Ok(Reply::ok(self.view(repo).review(pull, &review)))
    }
}

impl View<'_> {
    pub(super) fn get_thread_comment(&self, id: u64) -> Result<Value, Reply> {
        let found = self.repo.thread_comments.iter().find(|comment| comment.id == id);
        found.map(|comment| self.thread_comment(comment)).ok_or_else(Reply::not_found)
    }

    pub(super) fn list_pulls(&self, request: &Request) -> Answer {
        let numbers = self.repo.pulls.keys().rev().filter(|number| request.wants_state(self.repo.is_open(**number)));
        let numbers =
            numbers.filter(|number| request.param("base").is_none_or(|base| base == self.repo.pulls[number].base));
        Ok(request.page(&self.state.url, numbers, |number| self.listed_pull(*number)))
    }
}
