//! Makes a pull request's record agree with GitHub, and starts a run when its change may have become another.
//!
//! The record is read before GitHub is, and always written, so of two workers the one with older news loses.

use std::time::Duration;

use gavel_pipeline::{Envelope, Failure, Retention, Stage};
use gavel_records::{Event, Noticed, Pull, PullState, Run, Target};

use crate::Dispatch;

const TRIES: usize = 3;

#[derive(Clone, Copy, Default)]
pub struct Asked<'a> {
    /// Start a new run even if nothing has changed.
    pub again: bool,
    /// A maintainer lets this head in from an outside fork.
    pub trust: Option<&'a str>,
    /// GitHub's API can lag behind its webhooks. Wait if it does not show this head yet.
    pub expect_head: Option<&'a str>,
}

pub struct Synced {
    pub target: Target,
    pub pull: Pull,
    /// `None` for a closed pull request that was never reviewed.
    pub run: Option<Run>,
    /// The spec and the plan as they now read.
    pub texts: crate::intent::Texts,
}

impl Dispatch {
    pub(crate) async fn sync(&self, event: &Event, number: u64, asked: Asked<'_>) -> Result<Synced, Failure> {
        let target = Target::pull(&event.repository, number);
        for _ in 0..TRIES {
            if let Some(synced) = self.try_sync(event, &target, number, asked).await? {
                self.pass_on(event, &synced.pull).await?;
                return Ok(synced);
            }
        }
        Err(Failure::retry("other events kept changing the pull request's record"))
    }

    async fn try_sync(
        &self,
        event: &Event,
        target: &Target,
        number: u64,
        asked: Asked<'_>,
    ) -> Result<Option<Synced>, Failure> {
        let (record, seen) = self.table.read::<Pull>(&Pull::key(target)).await?;
        let repo = self.repo(&event.repository);
        let live = repo.pull(number).await?;
        if asked.expect_head.is_some_and(|head| live.as_ref().is_none_or(|live| live.head.sha != head)) {
            return Err(Failure::wait(Duration::from_secs(2), "GitHub does not show the webhook's head yet"));
        }
        let live = live.ok_or_else(|| Failure::permanent(format!("GitHub does not show {target}")))?;

        let before = record.unwrap_or_default();
        let mut pull = before.clone();
        pull.state = match (live.state, live.merged) {
            (gavel_github::State::Open, _) => PullState::Open,
            (_, true) => PullState::Merged,
            (_, false) => PullState::Closed,
        };
        (pull.head, pull.base_branch, pull.draft) = (live.head.sha.clone(), live.base.branch.clone(), live.draft);
        pull.contributors.extend(live.user.iter().map(|user| user.login.to_lowercase()));
        pull.trusted_head = asked.trust.map(str::to_owned).or(pull.trusted_head);
        let moved = (&pull.head, &pull.base_branch) != (&before.head, &before.base_branch);
        if moved {
            pull.changed = Some(Noticed { at: event.at, event: event.id.clone() });
        }

        let mut run = self.run(before.run.as_ref()).await?;
        let is_another = run.is_none() || moved || pull.draft != before.draft || before.state != PullState::Open;
        if pull.state == PullState::Open && (is_another || (asked.again && pull.started_by.as_ref() != Some(&event.id)))
        {
            let opened = self.open(target, &live, &pull, run.is_some() && pull.head != before.head).await?;
            pull.previous = pull.run.replace(opened.id.clone());
            pull.started_by = Some(event.id.clone());
            run = Some(opened);
        }
        let mut texts = Default::default();
        if let Some(run) = run.as_ref().filter(|_| pull.state == PullState::Open) {
            texts = self.read_intent(event, number, &live.body, &run.policy, &mut pull).await?;
            self.confirm_approvals(&repo, number, &mut pull).await?;
        }
        let written = self.table.swap(&Pull::key(target), seen, &pull, Retention::Record).await?;
        Ok(written.map(|_| Synced { target: target.clone(), pull, run, texts }))
    }

    /// Sends the same envelopes whether or not this copy of the event was the one that changed the record.
    async fn pass_on(&self, event: &Event, pull: &Pull) -> Result<(), Failure> {
        let Some(run) = &pull.run else { return Ok(()) };
        let mut envelopes = Vec::new();
        if pull.started_by.as_ref() == Some(&event.id) {
            envelopes.extend(pull.previous.iter().chain([run]).map(|run| Envelope::nudge(Stage::Post, run)));
            envelopes.push(Envelope::nudge(Stage::Dispatch, run));
        } else if pull.state != PullState::Open {
            envelopes.push(Envelope::nudge(Stage::Post, run));
        }
        envelopes.push(Envelope::nudge(Stage::Aggregate, run));
        self.queue.send(&envelopes).await
    }
}
