//! The newest check run of one name on one commit. The store records what it shows. If a write may or may not have
//! landed, GitHub is asked instead.

use std::time::Duration;

use gavel_github::{CheckRun, Conclusion, NewCheckRun, Repo};
use gavel_ids::digest;
use gavel_pipeline::{Failure, Key, Retention, Seen, Table, Time};
use gavel_records::Run;
use serde::{Deserialize, Serialize};

use crate::context::LEASE;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct CheckRecord {
    id: Option<u64>,
    /// The run's id and a digest of the content.
    external_id: String,
    conclusion: Option<String>,
    /// Set if a write started and no result was recorded. That write may land until this time, even without its lease.
    unsure_until: Option<Time>,
}

pub struct Check<'a> {
    table: &'a Table,
    repo: Repo,
    key: Key,
    seen: Seen,
    shown: CheckRecord,
}

impl From<CheckRun> for CheckRecord {
    fn from(run: CheckRun) -> Self {
        Self { id: Some(run.id), external_id: run.external_id, conclusion: run.conclusion, unsure_until: None }
    }
}

fn external_id(check: &NewCheckRun) -> String {
    format!("{}:{}", check.external_id, &digest(check)[..16])
}

impl<'a> Check<'a> {
    pub async fn load(table: &'a Table, repo: Repo, run: &Run, name: &str) -> Result<Self, Failure> {
        let key = Run::head_key(&run.target.repository, &run.head, format!("check#{name}"));
        let (shown, seen) = table.read::<CheckRecord>(&key).await?;
        let mut check = Self { table, repo, key, seen, shown: shown.unwrap_or_default() };
        let mut shown = check.shown.clone();
        if let Some(until) = shown.unsure_until {
            // Only a read that starts after that time is sure to see the write.
            let unsure_until = (table.now() < until).then_some(until);
            let app = check.repo.identity().await?.app_id;
            let newest = check.repo.check_runs(&run.head, name, app).await?.into_iter().next();
            shown = CheckRecord { unsure_until, ..newest.map(CheckRecord::from).unwrap_or_default() };
        }
        // This is saved even if unchanged, so that the next save by a worker that lost the lease fails.
        check.record(shown).await?;
        Ok(check)
    }

    pub fn is_pending(&self) -> bool {
        self.shown.id.is_some() && self.shown.conclusion.is_none()
    }

    pub fn has_passed(&self) -> bool {
        self.shown.conclusion.as_deref() == Some(Conclusion::Success.as_ref())
    }

    pub fn shows(&self, wanted: &NewCheckRun) -> bool {
        self.shown.external_id == external_id(wanted)
    }

    /// A completed run can't be reopened and its annotations can't be removed, so it is replaced by a new one.
    pub async fn write(&mut self, wanted: NewCheckRun) -> Result<(), Failure> {
        if self.shows(&wanted) {
            return Ok(());
        }
        let wanted = NewCheckRun { external_id: external_id(&wanted), ..wanted };
        let pending = self.shown.id.filter(|_| self.is_pending());
        let unsure_until = self.shown.unsure_until;
        self.record(CheckRecord { unsure_until: Some(self.table.now() + LEASE), ..self.shown.clone() }).await?;
        let written = match pending {
            Some(id) => self.repo.update_check_run(id, &wanted).await,
            None => self.repo.create_check_run(&wanted).await,
        };
        self.record(CheckRecord { unsure_until, ..written?.accepted()?.into() }).await?;
        tracing::info!("the check {} shows {}", wanted.name, self.shown.conclusion.as_deref().unwrap_or("in progress"));
        Ok(())
    }

    async fn record(&mut self, shown: CheckRecord) -> Result<(), Failure> {
        let written = self.table.swap(&self.key, self.seen, &shown, Retention::Record).await?;
        self.seen = written.ok_or_else(|| Failure::wait(Duration::from_secs(1), "another worker wrote the check"))?;
        self.shown = shown;
        Ok(())
    }
}
