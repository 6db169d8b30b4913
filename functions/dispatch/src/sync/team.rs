//! Who has write access, so that a check can say whom to ask, or that there is nobody.

use gavel_github::Repo;
use gavel_pipeline::Failure;
use gavel_records::Pull;
use gavel_verdict::Team;

use crate::Dispatch;
use crate::sync::writers::Writers;

/// In a larger team there is always someone else to ask, so the commits are not read for each of them.
const SMALL_TEAM: usize = 10;

impl Dispatch {
    /// No verdict rests on this and every command checks again, so a failure only makes the check's advice vaguer.
    pub(crate) async fn read_team(
        &self,
        repo: &Repo,
        number: u64,
        pull: &Pull,
        private: bool,
    ) -> (Option<Team>, Writers) {
        let read = async {
            let Some(listed) = repo.maintainers().await? else { return Ok(Default::default()) };
            let logins = |admins_only: bool| {
                listed.iter().filter(|one| one.is_admin() || !admins_only).map(|one| one.login.to_lowercase()).collect()
            };
            let team = Team { maintainers: logins(false), admins: logins(true), may_be_named: private };
            let few = team.maintainers.iter().filter(|_| listed.len() <= SMALL_TEAM);
            let writers = self.writers(repo, number, pull, few).await?;
            Ok((Some(team), writers))
        };
        read.await.unwrap_or_else(|failure: Failure| {
            tracing::warn!(%failure, "the repository's maintainers could not be listed");
            Default::default()
        })
    }
}
