//! What people do on GitHub. Each act changes the state and queues the webhooks that GitHub would send.
//!
//! The handles panic at an act that GitHub would not allow, since that is a mistake in the test.

mod acts;
mod checks;
mod issue;
mod pull;
mod pull_acts;
mod repo;

pub use acts::NewPull;
pub use issue::FakeIssue;
pub use pull::FakePull;
pub(super) use pull_acts::{Act, files};
pub use repo::FakeRepo;

use super::Edit;

fn collect(edits: impl IntoIterator<Item = impl Into<Edit>>) -> Vec<Edit> {
    edits.into_iter().map(Into::into).collect()
}
