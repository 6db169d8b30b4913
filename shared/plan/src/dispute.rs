//! Opens a dispute, or joins the one that the repository already has for that finding and that code.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use gavel_change::Change;
use gavel_ids::digest;
use gavel_pipeline::{Failure, Retention};
use gavel_records::{
    AppealTask, Assignment, Claims, Dispute, DisputeState, Disputer, LOOK_UP_BYTES, Origin, Progress, Run, finding_key,
};
use gavel_verdict::{Act, Facts, Finding, FindingId, Reading, Reviewer, Status, decide};

use crate::rulings::MOST_LOST;
use crate::{Planner, change_of};

/// By then the judge's task has ended in one way or another, so an open dispute has lost its message.
const ABANDONED: Duration = Duration::from_hours(24);
/// Keeps a record small, however often its dispute is repeated.
const KEPT_WAITING: usize = 100;
const PIECE_BYTES: usize = 24_000;
const SHOWN_BYTES: usize = 40_000;
const LISTED_PATHS: usize = 100;

impl Planner {
    /// Returns the dispute, or why there can be none. If it is open, the judge's task has been sent.
    ///
    /// The caller of a local run must have its store's disputes to itself, since an open one is taken to be abandoned.
    pub async fn dispute(
        &self,
        run: &Run,
        id: FindingId,
        act: Act,
        disputer: Option<Disputer>,
    ) -> Result<Result<Dispute, String>, Failure> {
        let table = &self.table;
        let Some(published) = Progress::load(table, &run.id).await?.facts else {
            return Ok(Err("the review of this head has not finished".into()));
        };
        let facts: Facts = table.load(&published.facts).await?;
        let mut findings = match disputable(&facts, run, id) {
            Ok(findings) => findings,
            Err(why) => return Ok(Err(why)),
        };
        let Some(change) = change_of(table, run).await? else {
            return Ok(Err("this head was not read, or was read too long ago; have it reviewed again first".into()));
        };

        // A line that is at fault in several places has one id, and each place gets a ruling of its own.
        let lead = findings.iter().copied().find(|one| one.appeal.is_none()).unwrap_or(findings[0]);
        findings.retain(|one| one.code == lead.code);
        let (key, all) = (finding_key(&lead.reported), Dispute::list(table, &run.target, "").await?);
        let (earlier, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|old| old.covers.finding == key);
        let is_own = earlier.iter().any(|old| old.covers.is_about(lead));
        if let Some(copy) = others.iter().find(|old| !is_own && old.is_lost() && old.is_about_copy_of(lead)) {
            let path = &copy.finding.reported.path;
            return Ok(Err(format!(
                "this code has had its one ruling, in {path}, so only a fix or a waiver clears {id}"
            )));
        }
        let on_this_code: Vec<_> = earlier.iter().filter(|dispute| dispute.covers.is_about(lead)).collect();
        // Only after a refutation is there a further ruling, on a description that no judge has seen.
        let is_all_judged = findings.iter().all(|one| on_this_code.iter().any(|dispute| dispute.covers.includes(one)));
        let is_final =
            |last: &&&Dispute| is_all_judged || last.is_lost() || !matches!(last.state, DisputeState::Ruled(..));
        let name = match on_this_code.last().filter(is_final) {
            Some(last) => last.name.clone(),
            None => format!("{key}#{}#{:03}", lead.code, on_this_code.len()),
        };
        let is_unjudged = |one: &&Finding| !on_this_code.iter().any(|old| old.name != name && old.covers.includes(one));
        let descriptions: BTreeSet<&str> =
            findings.iter().copied().filter(is_unjudged).map(|one| one.reported.description.as_str()).collect();
        let is_started = |old: &Dispute| old.name == name && !matches!(old.state, DisputeState::Failed(_));
        if !earlier.iter().any(is_started) && earlier.iter().filter(|old| old.is_lost()).count() >= MOST_LOST {
            return Ok(Err(format!("{id} has stood on {MOST_LOST} appeals, so only a fix or a waiver clears it now")));
        }

        let reviewer = run.policy.panel().into_iter().find(|one| one.name == lead.reviewer).unwrap_or_default();
        // With no role, a reviewer that names no model gets the strong one.
        let judge = Reviewer { model: reviewer.model, effort: reviewer.effort, ..Reviewer::default() };
        let shown = shown(&change, &facts, lead);
        let task = AppealTask {
            dispute: name.clone(),
            models: self.settings.models(&judge),
            effort: self.settings.efforts.choose(judge.effort),
            look_up_bytes: if run.policy.look_ups { LOOK_UP_BYTES } else { 0 },
            prompt: gavel_ask::appeal_prompt(&lead.reported, &Vec::from_iter(descriptions.clone()), &shown, &act.why),
        };
        let descriptions = descriptions.iter().map(digest).collect();
        let new = Dispute {
            name,
            finding: Finding { appeal: None, waivers: Vec::new(), ..lead.clone() },
            covers: Claims { finding: key, code: lead.code.clone(), descriptions },
            act,
            run: run.id.clone(),
            task: table.save(&Assignment::Judge(task), Retention::Source).await?,
            opened: table.now(),
            paid_failures: 0,
            waiting: Vec::new(),
            state: DisputeState::Open,
        };
        self.open_or_join(run, new, disputer).await.map(Ok)
    }

    async fn open_or_join(&self, run: &Run, new: Dispute, disputer: Option<Disputer>) -> Result<Dispute, Failure> {
        let is_over = |old: &Dispute| match old.state {
            // A repeat of the command that failed is not a second try.
            DisputeState::Failed(_) => disputer.as_ref().is_none_or(|disputer| !old.waiting.contains(disputer)),
            DisputeState::Open => run.origin == Origin::Local || old.opened + ABANDONED < new.opened,
            _ => false,
        };
        let join = |stored: Option<Dispute>| {
            let mut dispute = match stored {
                Some(old) if !is_over(&old) => old,
                // Those who waited may not have been answered yet. Nobody is answered twice.
                Some(Dispute { paid_failures, waiting, .. }) => Dispute { paid_failures, waiting, ..new.clone() },
                None => new.clone(),
            };
            dispute.waiting.extend(disputer.clone().filter(|disputer| !dispute.waiting.contains(disputer)));
            dispute.waiting.drain(..dispute.waiting.len().saturating_sub(KEPT_WAITING));
            Ok(dispute)
        };
        let dispute = self.table.update(&Dispute::key(&run.target, &new.name), Retention::Record, join).await?;
        if dispute.state == DisputeState::Open {
            self.queue.send(&[dispute.envelope()]).await?;
        }
        Ok(dispute)
    }
}

/// The findings with that id that count against the change, or would without their appeal. There is at least one.
fn disputable<'a>(facts: &'a Facts, run: &Run, id: FindingId) -> Result<Vec<&'a Finding>, String> {
    if !run.policy.appeals {
        return Err("the policy has `appeals = false`".into());
    }
    let statuses = facts.findings.iter().zip(decide(facts, &run.policy).statuses);
    let (findings, others): (Vec<_>, Vec<_>) = statuses
        .filter(|(finding, _)| finding.id == id)
        .partition(|(_, status)| status.stands() || *status == Status::Withdrawn);
    match (findings.is_empty(), others.first()) {
        (false, _) => Ok(findings.into_iter().map(|(finding, _)| finding).collect()),
        (true, Some((_, status))) => Err(format!("{id} has the status `{status}`, so it does not block")),
        (true, None) => Err(format!("this review has no finding {id}")),
    }
}

/// The finding's own piece of the change, and as many others as fit. Only files that reviewers read are shown.
fn shown(change: &Change, facts: &Facts, finding: &Finding) -> String {
    let routed = facts.parts.iter().filter(|part| matches!(part.reading, Reading::Routed(_)));
    let read: HashSet<&String> = routed.filter_map(|part| part.names.first()).collect();
    let mut files: Vec<_> = change.files.iter().filter(|file| read.contains(&file.path)).collect();
    files.sort_by_key(|file| !file.names().any(|name| name == finding.reported.path));
    let (mut shown, mut left_out) = (String::new(), Vec::new());
    for file in files {
        let mut pieces = if shown.len() < SHOWN_BYTES { file.pieces(PIECE_BYTES) } else { Vec::new() };
        if shown.is_empty() && pieces.len() > 1 {
            let is_its = |excerpt: &gavel_change::FileChange| excerpt.locate(&finding.reported.quote, None).is_some();
            pieces.rotate_left(file.excerpts(PIECE_BYTES).iter().position(is_its).unwrap_or(0));
        }
        let mut is_whole = !pieces.is_empty();
        for piece in pieces {
            let fits = shown.is_empty() || shown.len() + piece.text.len() <= SHOWN_BYTES;
            shown.extend(fits.then(|| piece.text + "\n"));
            is_whole &= fits;
        }
        left_out.extend((!is_whole).then_some(file.path.as_str()));
    }
    left_out.truncate(LISTED_PATHS);
    if left_out.is_empty() {
        shown
    } else {
        format!("{shown}Also changed, not shown in full: {}\n", left_out.join(", "))
    }
}
