//! Reviews. A new review always names its commit and its event, so it is never left pending or put on a newer head.

use gavel_pipeline::{Failure, Time};
use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::api::{Call, Caller};
use crate::{Created, Repo, User, wire};

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Review {
    pub id: u64,
    #[serde(default, deserialize_with = "wire::user")]
    pub user: Option<User>,
    pub state: ReviewState,
    #[serde(default, deserialize_with = "wire::or_default")]
    pub body: String,
    pub commit_id: Option<String>,
    #[serde(default, deserialize_with = "wire::optional_time")]
    pub submitted_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ReviewState {
    Approved,
    ChangesRequested,
    Commented,
    Dismissed,
    Pending,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct NewReview {
    pub commit_id: String,
    pub event: ReviewEvent,
    pub body: String,
    pub comments: Vec<ReviewComment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ReviewEvent {
    Approve,
    RequestChanges,
    Comment,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ReviewComment {
    pub path: String,
    pub line: u32,
    pub side: DiffSide,
    /// For a comment on several lines, of which `line` is the last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_side: Option<DiffSide>,
    pub body: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum DiffSide {
    /// A deleted line.
    Left,
    Right,
}

impl Repo {
    /// Oldest first.
    pub async fn reviews(&self, number: u64) -> Result<Vec<Review>, Failure> {
        self.list(self.at(format!("/pulls/{number}/reviews"))).await
    }

    /// After a failure, or even a refusal, the review may exist.
    pub async fn create_review(&self, number: u64, review: &NewReview) -> Result<Created<Review>, Failure> {
        let path = self.path(format!("/pulls/{number}/reviews"));
        self.send(&Call::write(Method::POST, path, json!(review))).await?.created()
    }

    /// Only its author can see or delete a pending review. It is no failure if it is gone already.
    pub async fn delete_pending_review(&self, number: u64, id: u64) -> Result<(), Failure> {
        let path = self.path(format!("/pulls/{number}/reviews/{id}"));
        self.send(&Call::delete(path)).await?.found().map_or(Ok(()), |reply| reply.bytes().map(drop))
    }

    /// Refused for a review that only comments, or is dismissed already.
    pub async fn dismiss_review(&self, number: u64, id: u64, message: &str) -> Result<Created<Review>, Failure> {
        let path = self.path(format!("/pulls/{number}/reviews/{id}/dismissals"));
        self.send(&Call::write(Method::PUT, path, json!({ "message": message }))).await?.created()
    }
}
