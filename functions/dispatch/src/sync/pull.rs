//! Makes a pull request's record agree with GitHub, and starts a run when its change, or what is said of it, may
//! have become another.
//!
//! The record is read before GitHub is, and always written conditionally. So when two workers race, an older read of
//! GitHub can't overwrite a newer one.

use std::time::Duration;

use futures::future::join;
use gavel_github::{MergeBase, Repo};
use gavel_ids::{CommitSha, digest};
use gavel_pipeline::{Envelope, EventId, Failure, Retention, Stage, Time};
use gavel_records::{ChangeSeen, Event, EventKind, Pull, PullState, Run, Target};

use crate::Dispatch;
use crate::sync::intent::{Texts, approved};
use crate::sync::reviews::read_reviews;
use crate::sync::writers::note_own_commits;

const TRIES: usize = 3;
/// For this long after a push, GitHub's API may show the head before it. After that, what it shows is the truth.
pub const API_LAG: Duration = Duration::from_mins(1);

/// A failure that has the event tried again once the API may have caught up. Each wait is as long as all those before
/// it.
pub fn wait_for_api(event: &Event, now: Time, why: &str) -> Failure {
    Failure::wait(now.since(event.at).max(Duration::from_secs(2)), why)
}

#[derive(Clone, Copy, Default)]
pub struct SyncOptions<'a> {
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
    pub texts: Texts,
    /// The head's branch, unless that is in a fork.
    pub own_branch: Option<String>,
    /// The base branch is not where Gavel last saw it.
    pub has_new_base_tip: bool,
}

impl Dispatch {
    pub(crate) async fn sync(&self, event: &Event, number: u64, options: SyncOptions<'_>) -> Result<Synced, Failure> {
        let target = Target::pull(&event.repository, number);
        for _ in 0..TRIES {
            // Boxed, since every caller would otherwise hold this large future, and a debug build runs out of stack.
            if let Some(synced) = Box::pin(self.try_sync(event, &target, number, options)).await? {
                self.nudge_stages(event, &synced.pull).await?;
                if let Some(run) = synced.run.as_ref().filter(|_| synced.pull.state == PullState::Merged) {
                    self.settle_merged(&synced.pull, run).await?;
                }
                self.schedule_resync(event, number, &synced).await?;
                return Ok(synced);
            }
        }
        Err(Failure::retry("other events kept changing the pull request's record"))
    }

    pub(crate) async fn sync_linked(&self, event: &Event, issue: u64) -> Result<(), Failure> {
        for number in self.linked_pulls(event, issue).await? {
            self.sync(event, number, SyncOptions::default()).await?;
        }
        Ok(())
    }

    async fn try_sync(
        &self,
        event: &Event,
        target: &Target,
        number: u64,
        options: SyncOptions<'_>,
    ) -> Result<Option<Synced>, Failure> {
        let (record, seen) = self.table.read::<Pull>(&Pull::key(target)).await?;
        let repo = self.repo(&event.repository);
        let live = repo.pull(number).await?;
        if options.expect_head.is_some_and(|head| live.as_ref().is_none_or(|live| live.head.sha != head)) {
            return Err(wait_for_api(event, self.table.now(), "GitHub does not show the webhook's head yet"));
        }
        let live = live.ok_or_else(|| Failure::permanent(format!("GitHub does not show {target}")))?;

        let mut before = record.unwrap_or_default();
        let mut run = self.run(before.run.as_ref()).await?;
        if let Some(run) = &run {
            gavel_migration::upgrade_run(&self.table, &*self.queue, run).await?;
            gavel_migration::upgrade_pull(run, &mut before, repo.merge_base_of(&run.base, &run.head)).await?;
        }
        let mut pull = before.clone();
        pull.state = match (live.state, live.merged) {
            (gavel_github::State::Open, _) => PullState::Open,
            (_, true) => PullState::Merged,
            (_, false) => PullState::Closed,
        };
        (pull.head, pull.base_branch, pull.draft) = (live.head.sha.clone(), live.base.branch.clone(), live.draft);
        pull.contributors.extend(live.user.iter().map(|user| user.login.to_lowercase()));
        note_own_push(event, &live, &mut pull);
        pull.trusted_head = options.trust.map(CommitSha::from).or(pull.trusted_head);
        pull.repository_name = Some(live.base.repo.full_name.clone());
        if pull.state == PullState::Open {
            read_merge_base(&repo, &before, &mut pull).await?;
        }
        let moved = pull.position() != before.position();
        pull.has_unlisted_commits = live.has_unlisted_commits() || (before.has_unlisted_commits && !moved);
        if moved {
            pull.changed = Some(ChangeSeen { at: self.table.now(), event: event.id.clone() });
        }

        // Joining or leaving a stack changes the branch that the pull request lands on.
        let lands_on = live.stack_base.as_ref().unwrap_or(&live.base.branch);
        let is_restacked = run.as_ref().is_none_or(|run| run.base_branch != *lands_on);
        let is_another = is_restacked || moved || pull.draft != before.draft || before.state != PullState::Open;
        let is_due = is_another || (options.again && pull.started_by.as_ref() != Some(&event.id));
        let mut texts = Texts::default();
        if pull.state == PullState::Open {
            let mut next = None;
            if is_due {
                let drafting = self.draft_run(target, &live, &pull, run.is_some() && pull.head != before.head);
                let (drafted, writers) = join(drafting, self.co_writers(&repo, &live, &pull)).await;
                next = Some(drafted?);
                writers.add_to(&mut pull);
            }
            if let Some(newest) = next.as_ref().or(run.as_ref()) {
                texts = self.read_intent(event, &live, &newest.policy, &mut pull).await?;
            }
            let mut given = approved(&pull, |text| text.approved_text.clone());
            if let Some(last) = run.as_ref().filter(|last| !is_due && has_other_text(last, &texts)) {
                // The other reviewers are asked what they were asked before, so their answers are used again.
                given = self.table.load_if_whole(last.approved).await?.unwrap_or_default();
                next = Some(self.draft_run(target, &live, &pull, true).await?);
            }
            let heard = if let EventKind::Review(reviewed) = &event.kind { Some(reviewed) } else { None };
            read_reviews(&repo, number, next.as_ref().or(run.as_ref()).map(|run| &run.policy), heard, &mut pull)
                .await?;
            if let Some(next) = next {
                note_own_commits(&repo, number, &next, &mut pull).await?;
                let opened = self.open(next, &texts.stated, &given).await?;
                pull.previous = pull.run.replace(opened.id.clone());
                pull.started_by = Some(event.id.clone());
                run = Some(opened);
            }
        }
        let placeholders = std::mem::take(&mut pull.placeholders);
        if self.table.swap(&Pull::key(target), seen, &pull, Retention::Record).await?.is_none() {
            return Ok(None);
        }
        for placeholder in &placeholders {
            self.nudge(Stage::Post, placeholder).await?;
        }
        let own_branch = (live.head.repo_id == Some(live.base.repo.id)).then_some(live.head.branch);
        let has_new_base_tip = pull.base_branch == before.base_branch && pull.base_tip != before.base_tip;
        Ok(Some(Synced { target: target.clone(), pull, run, texts, own_branch, has_new_base_tip }))
    }

    /// Schedules one more sync if a run closely follows another. GitHub can serve a stale read after a fresh one, so
    /// the new run may be of a replaced head, and no further event would correct that.
    async fn schedule_resync(
        &self,
        event: &Event,
        number: u64,
        Synced { pull, run, .. }: &Synced,
    ) -> Result<(), Failure> {
        let Some(run) = run.as_ref().filter(|_| pull.started_by.as_ref() == Some(&event.id)) else { return Ok(()) };
        let previous = self.run(pull.previous.as_ref()).await?;
        if previous.is_none_or(|previous| run.started.since(previous.started) > 3 * API_LAG) {
            return Ok(());
        }
        let later = Event::resync(EventId::of(&("again", &run.id)), &event.repository, number, run.started + API_LAG);
        later.send(&self.table, &*self.queue).await
    }

    /// Sends the same envelopes whether or not this copy of the event was the one that changed the record.
    async fn nudge_stages(&self, event: &Event, pull: &Pull) -> Result<(), Failure> {
        let Some(run) = &pull.run else { return Ok(()) };
        let mut envelopes = Vec::new();
        if pull.started_by.as_ref() == Some(&event.id) {
            envelopes.extend(pull.previous.iter().chain([run]).map(|run| Envelope::nudge(Stage::Post, run)));
            envelopes.extend(pull.previous.iter().map(|run| Envelope::nudge(Stage::Aggregate, run)));
            envelopes.push(Envelope::nudge(Stage::Dispatch, run));
        } else if pull.state != PullState::Open {
            envelopes.push(Envelope::nudge(Stage::Post, run));
        }
        envelopes.push(Envelope::nudge(Stage::Aggregate, run));
        self.queue.send(&envelopes).await
    }
}

fn has_other_text(run: &Run, texts: &Texts) -> bool {
    run.stated.as_ref().is_some_and(|(then, _)| *then != digest(&texts.stated))
}

fn note_own_push(event: &Event, live: &gavel_github::Pull, pull: &mut Pull) {
    let EventKind::Pull { number, hint: Some(hint), pusher } = &event.kind else { return };
    let is_author = |login: &String| live.user.as_ref().is_some_and(|author| author.login == *login);
    if *number == live.number && hint.opened {
        pull.own_pushes.open(&hint.head, &hint.base_branch);
    } else if *number == live.number && pusher.as_ref().is_some_and(is_author) {
        pull.own_pushes.push(&hint.before, &hint.head);
    }
}

/// Sets the merge base of `pull`, which has the head and the base branch that GitHub shows now.
async fn read_merge_base(repo: &Repo, before: &Pull, pull: &mut Pull) -> Result<(), Failure> {
    let MergeBase { sha, base_tip } = repo.merge_base(&pull.base_branch, &pull.head).await?;
    let is_same_head = (&pull.head, &pull.base_branch) == (&before.head, &before.base_branch);
    pull.base_moved = is_same_head && (before.base_moved || sha != before.merge_base);
    (pull.merge_base, pull.base_tip) = (sha, base_tip);
    Ok(())
}
