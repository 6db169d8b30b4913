//! Who has write access, so that a check which has not passed can say whom to ask, or that there is nobody.

use gavel_app::Persona;
use gavel_pipeline::Failure;
use gavel_records::{Progress, Run};
use gavel_verdict::{Team, Verdict};

use crate::context::Post;

impl Post {
    /// Reads it once for a run. No verdict rests on it, so a failure only makes the check's advice vaguer.
    pub(crate) async fn note_team(&self, run: &Run) -> Result<(), Failure> {
        let progress = Progress::load(&self.table, &run.id).await?;
        if progress.team.is_some() || progress.decided.is_none_or(|decided| decided.verdict == Verdict::Approve) {
            return Ok(());
        }
        let listed = self.repo(&run.target.repository, Persona::Gatekeeper).maintainers().await;
        let listed = listed.inspect_err(|failure| tracing::warn!(%failure, "the maintainers could not be listed"));
        let listed = listed.ok().flatten().unwrap_or_default();
        let logins = |admins_only: bool| {
            listed.iter().filter(|one| one.is_admin() || !admins_only).map(|one| one.login.to_lowercase()).collect()
        };
        let team = Team { maintainers: logins(false), admins: logins(true), may_be_named: run.private };
        Progress::update(&self.table, &run.id, |progress| _ = progress.team.get_or_insert_with(|| team.clone()))
            .await
            .map(drop)
    }
}
