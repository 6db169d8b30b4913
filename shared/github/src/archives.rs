//! A commit's files as one download. GitHub redirects to another host, which gets no token.

use gavel_pipeline::Failure;
use tokio::sync::mpsc::Sender;

use crate::Repo;
use crate::api::{Caller, segment};

impl Repo {
    /// Sends the `.tar.gz` in chunks, until it ends or nobody receives them.
    pub async fn archive(&self, commit: &str, chunks: Sender<Vec<u8>>) -> Result<(), Failure> {
        let call = self.at(format!("/tarball/{}", segment(commit))).streamed_to(chunks);
        self.send(&call).await?.bytes().map(drop)
    }
}
