//! Posts one review for each run and verdict, unless it would only repeat a pass, and dismisses earlier reviews that
//! contradict the verdict.

use std::collections::BTreeSet;
use std::time::Duration;

use gavel_app::Persona;
use gavel_github::{Created, DiffSide, NewReview, Repo, Review, ReviewComment, ReviewEvent, ReviewState, is_locked};
use gavel_pipeline::{Failure, Retention, RunId, Seen};
use gavel_records::{FindingThread, GATE_CHECK, Progress, Run};
use gavel_render::markdown::{self, InlineComment};
use gavel_verdict::{FindingId, FindingsAs, Obstacle, Report, Status, Verdict};
use serde::{Deserialize, Serialize};

use crate::context::{Post, ignoring_permanent_failure};
use crate::effect::{Effect, EffectStatus};

#[derive(Clone, Default, Serialize, Deserialize)]
struct Reviews {
    /// How many have been posted.
    count: u32,
    last: Option<(RunId, Verdict)>,
    /// Whether the last one approves or requests changes, and so replaces those before it.
    last_stands: bool,
    /// A review whose posting was started. It may have landed.
    draft: Option<Draft>,
    /// Goes up when a worker finds another worker's draft. That tells the other worker not to post it.
    takeovers: u32,
    /// Approvals and requests for changes that have not been dismissed.
    standing: Vec<u64>,
    /// Findings that an earlier review showed in full.
    told: BTreeSet<FindingId>,
    /// The same for suggestions. One that comes to block is shown in full again.
    #[serde(default)]
    suggested: BTreeSet<FindingId>,
    /// What the last one said, if it was a pass.
    #[serde(default)]
    points: BTreeSet<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Draft {
    run: RunId,
    verdict: Verdict,
    findings: BTreeSet<FindingId>,
    #[serde(default)]
    suggestions: BTreeSet<FindingId>,
    #[serde(default)]
    points: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Posted {
    id: u64,
    stands: bool,
}

/// A run's verdict on its pull request, as one worker read it.
pub(crate) struct PullVerdict<'a> {
    pub run: &'a Run,
    pub number: u64,
    /// What the report was made from.
    pub progress: &'a Progress,
    pub report: &'a Report,
}

struct ReviewPoster<'a> {
    post: &'a Post,
    repo: Repo,
    run: &'a Run,
    progress: &'a Progress,
    number: u64,
    reviews: Reviews,
    seen: Seen,
}

impl Post {
    pub(crate) async fn reconcile_review(&self, verdict: &PullVerdict<'_>) -> Result<(), Failure> {
        let PullVerdict { run, report, .. } = *verdict;
        let mut poster = self.review_poster(verdict).await?;
        // A draft that was not read gets no review, and its check says why.
        let is_draft = run.stopped_by() == Some(&Obstacle::Draft);
        if !is_draft && poster.reviews.last != Some((run.id.clone(), report.verdict)) {
            match poster.submit(report).await {
                // The check has the verdict and the findings. The review follows if the conversation is unlocked.
                Err(failure) if is_locked(&failure) => {
                    (poster.reviews.last, poster.reviews.last_stands) = (None, false);
                    poster.save().await?;
                }
                submitted => submitted?,
            }
        }
        if is_draft || !poster.reviews.last_stands { poster.dismiss(report).await } else { Ok(()) }
    }

    /// Dismisses earlier reviews when a new one could not be posted, so that an old approval doesn't stay.
    pub(crate) async fn withdraw_reviews(&self, verdict: &PullVerdict<'_>) -> Result<(), Failure> {
        ignoring_permanent_failure(async { self.review_poster(verdict).await?.dismiss(verdict.report).await }.await)
    }

    /// Loads the record of reviews. If any run left a draft, this first finds out whether it was posted.
    async fn review_poster<'a>(&'a self, verdict: &PullVerdict<'a>) -> Result<ReviewPoster<'a>, Failure> {
        let PullVerdict { run, number, progress, .. } = *verdict;
        let (reviews, seen) = self.table.read(&run.target.key("reviews")).await?;
        let repo = self.repo(&run.target.repository, Persona::Reviewer);
        let mut poster =
            ReviewPoster { post: self, repo, run, progress, number, reviews: reviews.unwrap_or_default(), seen };
        if let Some(draft) = poster.reviews.draft.clone() {
            // The other worker starts the effect and then reads this count. Here the order is the reverse, so at least
            // one of the two sees the other.
            poster.reviews.takeovers += 1;
            poster.save().await?;
            let effect = poster.effect(&draft);
            if let EffectStatus::Landed(posted) = effect.status(poster.find(&effect)).await? {
                poster.record_posted(draft, posted).await?;
            }
        }
        Ok(poster)
    }
}

impl<'a> ReviewPoster<'a> {
    async fn submit(&mut self, report: &Report) -> Result<(), Failure> {
        let points = if report.verdict == Verdict::Approve { points(self.run, report) } else { BTreeSet::new() };
        if self.has_said(&points).await? {
            self.reviews.last = Some((self.run.id.clone(), report.verdict));
            return self.save().await;
        }
        let findings =
            report.findings.iter().filter(|finding| finding.status.stands()).map(|finding| finding.id).collect();
        let suggestions = report.findings_that_are(Status::Suggestion).map(|finding| finding.id).collect();
        let draft = Draft { run: self.run.id.clone(), verdict: report.verdict, findings, suggestions, points };
        self.reviews.draft = Some(draft.clone());
        self.save().await?;
        // Whoever posts after this check sees the saved draft. So an old review never follows a newer one.
        self.check_not_overtaken().await?;
        let effect = self.effect(&draft);
        let posted = effect.once(self.find(&effect), self.create(&effect, report)).await?;
        self.record_posted(draft, posted).await
    }

    /// True if the last review was a pass that made these points, and still shows as one.
    async fn has_said(&self, points: &BTreeSet<String>) -> Result<bool, Failure> {
        let Reviews { last, last_stands, standing, .. } = &self.reviews;
        if points.is_empty() || last.is_none() || !points.is_subset(&self.reviews.points) {
            return Ok(false);
        }
        if !last_stands {
            return Ok(true);
        }
        // Branch rules can have each push dismiss it.
        let is_approval =
            |review: &Review| standing.last() == Some(&review.id) && review.state == ReviewState::Approved;
        Ok(self.repo.reviews(self.number).await?.iter().any(is_approval))
    }

    /// A worker that stood still may have lost its lease, to one with a newer run or a newer verdict of this run.
    async fn check_not_overtaken(&self) -> Result<(), Failure> {
        let table = &self.post.table;
        let mut is_current = self.run.is_live(table).await?;
        if is_current && self.reviews.last.as_ref().is_some_and(|(run, _)| *run == self.run.id) {
            let (then, now) = (self.progress, Progress::load(table, &self.run.id).await?);
            is_current = (&then.decided, &then.halt) == (&now.decided, &now.halt);
        }
        if is_current { Ok(()) } else { Err(Failure::wait(Duration::from_secs(1), "the verdict was superseded")) }
    }

    /// Tries again without inline comments, since one bad position makes GitHub refuse the whole review. The last try
    /// is a plain comment, since an App can't approve or reject its own pull request.
    async fn create(&self, effect: &Effect<'_>, report: &Report) -> Result<Posted, Failure> {
        let stored: Option<Reviews> = self.post.table.get(&self.run.target.key("reviews")).await?;
        if stored.is_none_or(|stored| stored.takeovers != self.reviews.takeovers) {
            return Err(Failure::wait(Duration::from_secs(1), "another worker has taken over this review"));
        }
        let event = match report.verdict {
            _ if self.run.check_name() != Some(GATE_CHECK) => ReviewEvent::Comment,
            // Only an approval is sure to lift a request for changes, so neither is made.
            _ if !self.run.policy.approving_review => ReviewEvent::Comment,
            Verdict::Approve => ReviewEvent::Approve,
            Verdict::RequestChanges => ReviewEvent::RequestChanges,
            Verdict::Hold => ReviewEvent::Comment,
        };
        let suggestions = report.findings_that_are(Status::Suggestion).map(|finding| finding.id);
        let mut told = self.reviews.told.clone();
        told.extend(suggestions.filter(|id| self.reviews.suggested.contains(id)));
        let worded = |event, inline| {
            let (body, comments) = markdown::review(self.run, report, &told, inline);
            let comment = |InlineComment { path, start_line, line, old_side, body, .. }| {
                let side = if old_side { DiffSide::Left } else { DiffSide::Right };
                ReviewComment { path, line, side, start_line, start_side: start_line.and(Some(side)), body }
            };
            let comments = comments.into_iter().map(comment).collect();
            NewReview { commit_id: self.run.head.to_string(), event, body: effect.marked(&body), comments }
        };
        let inline = self.run.policy.findings_as == FindingsAs::Comments;
        let (_, comments) = markdown::review(self.run, report, &told, inline);
        let thread = |InlineComment { path, line, finding, .. }| FindingThread { path, line, finding };
        FindingThread::record(&self.post.table, &self.run.target, &comments.into_iter().map(thread).collect()).await?;
        let mut tries = vec![worded(event, inline), worded(event, false), worded(ReviewEvent::Comment, false)];
        tries.dedup();
        let mut refusal = String::new();
        for review in tries {
            match self.send(&review).await? {
                Created::Yes(created) => {
                    return Ok(Posted { id: created.id, stands: review.event != ReviewEvent::Comment });
                }
                Created::Refused(why) => refusal = why,
            }
            // GitHub has been seen to keep a review that it refused.
            if let Some(posted) = self.find(effect).await? {
                return Ok(posted);
            }
        }
        Err(Failure::permanent(format!("GitHub refused the review: {refusal}")))
    }

    /// A pending review of Gavel's own, which a failed write can leave, makes GitHub refuse every later one.
    async fn send(&self, review: &NewReview) -> Result<Created<Review>, Failure> {
        let created = self.repo.create_review(self.number, review).await?;
        if !matches!(&created, Created::Refused(why) if why.contains("pending review")) {
            return Ok(created);
        }
        let login = self.repo.identity().await?.login;
        for old in self.repo.reviews(self.number).await? {
            if old.state == ReviewState::Pending && old.user.is_some_and(|user| user.login == login) {
                self.repo.delete_pending_review(self.number, old.id).await?;
            }
        }
        // The next try checks again that no other worker has taken over.
        Err(Failure::retry("a pending review of Gavel's own was in the way"))
    }

    async fn find(&self, effect: &Effect<'_>) -> Result<Option<Posted>, Failure> {
        let login = self.repo.identity().await?.login;
        let reviews = self.repo.reviews(self.number).await?;
        let mut submitted = reviews.iter().filter(|review| review.state != ReviewState::Pending);
        Ok(submitted.find(|review| effect.is_in(&review.body, review.user.as_ref(), &login)).map(|review| Posted {
            id: review.id,
            stands: matches!(review.state, ReviewState::Approved | ReviewState::ChangesRequested),
        }))
    }

    async fn record_posted(&mut self, draft: Draft, posted: Posted) -> Result<(), Failure> {
        let reviews = &mut self.reviews;
        reviews.count += 1;
        (reviews.draft, reviews.last, reviews.last_stands) = (None, Some((draft.run, draft.verdict)), posted.stands);
        reviews.standing.extend(posted.stands.then_some(posted.id));
        reviews.told.extend(draft.findings);
        reviews.suggested.extend(draft.suggestions);
        reviews.points = draft.points;
        self.save().await
    }

    /// Dismisses Gavel's earlier approvals and requests for changes, which a comment review doesn't replace.
    async fn dismiss(&mut self, report: &Report) -> Result<(), Failure> {
        if self.reviews.last_stands && !self.reviews.standing.is_empty() {
            self.check_not_overtaken().await?;
        }
        let message = format!("Out of date: Gavel's verdict is now `{}`.", report.verdict);
        while let Some(id) = self.reviews.standing.pop() {
            // It is refused if someone has dismissed it already, or branch rules forbid it. The check still gates.
            ignoring_permanent_failure(self.repo.dismiss_review(self.number, id, &message).await.map(drop))?;
            self.save().await?;
        }
        Ok(())
    }

    fn effect(&self, draft: &Draft) -> Effect<'a> {
        Effect::of(&self.post.table, &("review", &draft.run, draft.verdict, self.reviews.count))
    }

    async fn save(&mut self) -> Result<(), Failure> {
        let key = self.run.target.key("reviews");
        let written = self.post.table.swap(&key, self.seen, &self.reviews, Retention::Record).await?;
        self.seen =
            written.ok_or_else(|| Failure::wait(Duration::from_secs(1), "another worker is posting a review"))?;
        Ok(())
    }
}

/// What a review of this report tells its reader. Its counts and its summary are left out.
fn points(run: &Run, report: &Report) -> BTreeSet<String> {
    let kind = format!("{} {}", run.check_name().unwrap_or_default(), run.policy.approving_review);
    let reasons = report.reasons.iter().map(|reason| reason.code.to_string());
    let findings = report.findings.iter().filter(|finding| finding.status != Status::Fixed);
    reasons.chain(findings.map(|finding| format!("{} {}", finding.id, finding.status))).chain([kind]).collect()
}
