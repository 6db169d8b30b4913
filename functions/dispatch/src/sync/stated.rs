//! What a pull request says that it does, as people see it on the page.

use gavel_github::{Issue, Pull, Repo};
use gavel_pipeline::Failure;
use gavel_records::Stated;
use gavel_redact::mask;

use crate::sync::sections::{linked_issue, visible, without_unticked};

/// For the command line, which knows of no approved spec or plan.
pub async fn read_stated(repo: &Repo, pull: &Pull) -> Result<Stated, Failure> {
    let issue = match linked_issue(&pull.body, &pull.base.repo.full_name) {
        Some(number) => repo.issue(number).await?.filter(|issue| !issue.is_pull),
        None => None,
    };
    Ok(stated(pull, issue.as_ref()))
}

/// An unticked box claims nothing in a description. In an issue it is what is asked for.
pub(crate) fn stated(pull: &Pull, issue: Option<&Issue>) -> Stated {
    let titled = |title: &str, body: &str| mask(&format!("{title}\n\n{}", body.replace("\r\n", "\n"))).into_owned();
    Stated {
        description: titled(&pull.title, &without_unticked(&visible(&pull.body))),
        issue: issue.map(|issue| titled(&issue.title, &visible(&issue.body))).unwrap_or_default(),
        ..Stated::default()
    }
}
