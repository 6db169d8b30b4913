//! Hands the end of a failed job's log to `review`, for the CI doctor.

use gavel_pipeline::{Envelope, Failure, Retention, Stage, TaskId};
use gavel_records::{Assignment, Event, FailedJob, Run};
use gavel_redact::mask;

use crate::Dispatch;

const LOG_BYTES: usize = 30_000;

impl Dispatch {
    pub(crate) async fn call_doctor(&self, event: &Event, head: &str, id: u64, name: &str) -> Result<(), Failure> {
        for (run, pull) in Run::on_head(&self.table, &event.repository, head).await? {
            let wanted = run.policy.ci_doctor && run.stopped_by().is_none() && run.target.number().is_some();
            if !(wanted && pull.is_live(&run.id)) {
                continue;
            }
            let Some(log) = self.repo(&event.repository).job_log(id).await? else { continue };
            let job = FailedJob { id, name: name.into(), models: self.settings.fast_models(), log: excerpt(&log) };
            let payload = self.table.save(&Assignment::Diagnose(job), Retention::Source).await?;
            self.queue.send(&[Envelope::new(Stage::Review, run.id, TaskId::of(&("job", id)), payload)]).await?;
        }
        Ok(())
    }
}

/// What leads up to the last error. After it come only the runner's clean-up steps.
fn excerpt(log: &str) -> String {
    let error = log.rfind("##[error]");
    let end = error.and_then(|at| Some(at + log[at..].find('\n')?)).unwrap_or(log.len());
    // Mask more than is kept, so that the cut can't split a credential into something that looks harmless.
    let masked = mask(&log[log.floor_char_boundary(end.saturating_sub(2 * LOG_BYTES))..end]);
    masked[masked.ceil_char_boundary(masked.len().saturating_sub(LOG_BYTES))..].to_owned()
}
