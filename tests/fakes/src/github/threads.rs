//! The threads on a pull request's lines. As on GitHub, each reply comes in an empty review of its own.

use serde_json::json;

use super::conversation::says_something;
use super::state::{InlineComment, Refusal, Review, State, ThreadComment};

impl State {
    pub fn add_thread_comments(&mut self, repo: usize, number: u64, review: &Review, in_reply_to: Option<u64>) {
        for inline in review.comments.iter().cloned() {
            let (id, author, commit_id) = (self.next_id(), review.author.clone(), review.commit_id.clone());
            let comment = ThreadComment {
                id,
                number,
                review: review.id,
                in_reply_to,
                author,
                commit_id,
                inline,
                created: self.now,
            };
            let view = self.view(repo);
            let fields = json!({ "comment": view.thread_comment(&comment), "pull_request": view.listed_pull(number) });
            self.emit(repo, &review.author, "pull_request_review_comment", "created", fields);
            self.repos[repo].thread_comments.push(comment);
        }
    }

    /// Returns the reply's id.
    pub fn reply(&mut self, repo: usize, thread: u64, author: &str, body: &str) -> Result<u64, Refusal> {
        says_something(body)?;
        let first = self.repos[repo].thread_comments.iter().find(|one| one.id == thread && one.in_reply_to.is_none());
        let ThreadComment { number, inline, .. } = first.ok_or(format!("there is no thread {thread}"))?.clone();
        self.refuse_if_pending(repo, number, author)?;
        let mut review = self.new_review(repo, number, author, "COMMENTED", "");
        self.repos[repo].pulls.entry(number).and_modify(|pull| pull.reviews.push(review.clone()));
        self.emit_review(repo, number, author, "submitted", &review);
        review.comments.push(InlineComment { body: body.into(), ..inline });
        self.add_thread_comments(repo, number, &review, Some(thread));
        Ok(self.repos[repo].thread_comments.last().map_or(0, |reply| reply.id))
    }
}
