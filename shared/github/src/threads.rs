//! The threads on a pull request's lines. A thread is known by its first comment.

use gavel_pipeline::Failure;
use http::Method;
use serde::Deserialize;
use serde_json::json;

use crate::api::{Call, Caller};
use crate::{Created, Repo, User, wire};

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct ThreadComment {
    pub id: u64,
    #[serde(default, deserialize_with = "wire::user")]
    pub user: Option<User>,
    pub body: String,
    pub path: String,
    /// The last line that it was put on. Later pushes don't move this.
    pub original_line: Option<u32>,
}

impl Repo {
    /// `None` if it was deleted.
    pub async fn thread_comment(&self, id: u64) -> Result<Option<ThreadComment>, Failure> {
        self.send(&self.at(format!("/pulls/comments/{id}"))).await?.optional()
    }

    /// Those of every thread, oldest first.
    pub async fn thread_comments(&self, number: u64) -> Result<Vec<ThreadComment>, Failure> {
        self.list(self.at(format!("/pulls/{number}/comments"))).await
    }

    /// `None` if the thread's first comment was deleted, or GitHub refuses, as it does while the App has a pending review.
    pub async fn reply_in_thread(
        &self,
        number: u64,
        thread: u64,
        body: &str,
    ) -> Result<Option<ThreadComment>, Failure> {
        let path = self.path(format!("/pulls/{number}/comments/{thread}/replies"));
        let reply = self.send(&Call::write(Method::POST, path, json!({ "body": body }))).await?;
        Ok(match reply.found().map(|reply| reply.created()).transpose()? {
            Some(Created::Yes(comment)) => Some(comment),
            Some(Created::Refused(_)) | None => None,
        })
    }
}
