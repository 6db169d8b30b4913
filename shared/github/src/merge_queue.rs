//! The merge queue, which only GraphQL shows. A reply with any error or gap is a failure, never a shorter queue.

use gavel_ids::CommitSha;
use gavel_pipeline::Failure;
use serde_json::{Value, json};

use crate::Repo;

const MAX_PAGES: usize = 100;
const QUERY: &str = "query($owner: String!, $name: String!, $branch: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    mergeQueue(branch: $branch) {
      entries(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { position pullRequest { number headRefOid } headCommit { oid } baseCommit { oid } }
      }
    }
  }
}";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueueEntry {
    pub position: u64,
    pub pull: u64,
    /// The pull request's head now.
    pub pull_head: CommitSha,
    /// The commit that the queue built for this entry, once it has.
    pub head_commit: Option<CommitSha>,
    /// What that commit was built on.
    pub base_commit: Option<String>,
}

impl Repo {
    /// In queue order. `None` if the branch has no merge queue.
    pub async fn merge_queue(&self, branch: &str) -> Result<Option<Vec<QueueEntry>>, Failure> {
        let (owner, name) = self.target().name.split_once('/').unwrap_or_default();
        let mut entries = Vec::new();
        let mut after = Value::Null;
        for _ in 0..MAX_PAGES {
            let data = self
                .graphql(
                    "the merge queue",
                    QUERY,
                    json!({ "owner": owner, "name": name, "branch": branch, "after": after }),
                )
                .await?;
            let queue = data["repository"].get("mergeQueue");
            let queue = queue.ok_or_else(|| Failure::retry("GitHub's reply says nothing of the merge queue"))?;
            if queue.is_null() {
                return Ok(None);
            }
            let page = &queue["entries"];
            let nodes = page["nodes"].as_array().and_then(|nodes| nodes.iter().map(entry).collect::<Option<Vec<_>>>());
            entries.extend(nodes.ok_or_else(|| Failure::retry("GitHub left an entry out of the merge queue"))?);
            if page["pageInfo"]["hasNextPage"] != true {
                entries.sort_by_key(|entry| entry.position);
                return Ok(Some(entries));
            }
            after = page["pageInfo"]["endCursor"].clone();
        }
        Err(Failure::permanent(format!("the merge queue has more than {MAX_PAGES} pages")))
    }
}

fn entry(node: &Value) -> Option<QueueEntry> {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    Some(QueueEntry {
        position: node["position"].as_u64()?,
        pull: node["pullRequest"]["number"].as_u64()?,
        pull_head: text(&node["pullRequest"]["headRefOid"])?.into(),
        head_commit: text(&node["headCommit"]["oid"]).map(CommitSha::from),
        base_commit: text(&node["baseCommit"]["oid"]),
    })
}
