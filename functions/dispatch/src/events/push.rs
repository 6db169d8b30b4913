//! A push by someone other than the author. They become a writer of the files that it edited, and of no others.

use gavel_github::{Edited, Repo};
use gavel_pipeline::Failure;
use gavel_records::{Approval, Event, Hint, Pull, Run, Sealed, Target};

use crate::Dispatch;
use crate::context::push_new;
use crate::sync::writers::{Contribution, attribution_id, commits_by, if_readable};

impl Dispatch {
    /// Records what a push edited. It comes before the pull request is read again.
    pub(crate) async fn note_push(&self, event: &Event, number: u64, pusher: &str, hint: &Hint) -> Result<(), Failure> {
        let (target, login) = (Target::pull(&event.repository, number), pusher.to_lowercase());
        let (pull, push) = (Pull::load(&self.table, &target).await?, attribution_id(&login, &event.id.to_string()));
        if pull.contributors.contains(&login) || pull.attributed.contains(&push) {
            return Ok(());
        }
        // Count the pusher as an author of the whole change if it is a bot, which decides nothing anyway, or if the
        // event is from an earlier release, which doesn't say where the push started.
        let read = match login.ends_with("[bot]") || hint.before.is_empty() {
            true => None,
            false => if_readable(self.read_push(&self.repo(&event.repository), &pull, &login, hint).await)?,
        };
        let Some((edited, mut contribution)) = read else {
            return Pull::update(&self.table, &target, |pull| _ = pull.contributors.insert(login.clone()))
                .await
                .map(drop);
        };
        contribution.attribution_ids.push(push.clone());
        let carried = self.carried_approval(&target, &pull, pusher, hint, &edited).await?;
        let was_reviewed = !Run::on_head(&self.table, &event.repository, &hint.head).await?.is_empty();
        let update = Pull::update(&self.table, &target, |pull| {
            let is_late = !pull.attributed.contains(&push) && (was_reviewed || pull.head != hint.before);
            contribution.add_to(pull);
            if is_late && !pull.contributors.contains(&login) {
                pull.late_edits.entry(login.clone()).or_default().extend(edited.paths.iter().cloned());
            }
            if let Some(approval) = &carried
                && pull.approvals.iter().any(|old| old.act == approval.act && !old.withdrawn)
            {
                push_new(&mut pull.approvals, approval);
            }
        });
        update.await.map(drop)
    }

    /// A rebase or a squash puts the pusher's name on other people's code. So the commits from before the push are
    /// read now, and those after it count only for what the push edited.
    async fn read_push(
        &self,
        repo: &Repo,
        pull: &Pull,
        login: &str,
        hint: &Hint,
    ) -> Result<(Edited, Contribution), Failure> {
        let edited = repo.edited(&hint.base_branch, &hint.before, &hint.head, &self.table).await?;
        let (before, _) = repo.commits_ahead(&edited.merge_base_before, &hint.before).await?;
        let (after, _) = repo.commits_ahead(&edited.merge_base_after, &hint.head).await?;
        let mut contribution = self.contribution_of(repo, &hint.base_branch, pull, login.into(), &before).await?;
        contribution.paths = contribution.paths.filter(|_| before.complete).map(|paths| &paths | &edited.paths);
        contribution.attribution_ids.extend(commits_by(login, &after).map(|commit| attribution_id(login, &commit.sha)));
        Ok((edited, contribution))
    }

    /// Carries the pusher's own approval to the new head, since they have seen what they pushed. It still won't cover
    /// the files that they edited.
    async fn carried_approval(
        &self,
        target: &Target,
        pull: &Pull,
        pusher: &str,
        hint: &Hint,
        edited: &Edited,
    ) -> Result<Option<Approval>, Failure> {
        let sealed = Sealed::of_change(&self.table, target, &edited.merge_base_before, &hint.before).await?;
        let carries = |approval: &&Approval| {
            let is_of_it = (&approval.head, &approval.merge_base) == (&hint.before, &edited.merge_base_before)
                || sealed.iter().any(|sealed| sealed.same_heads.contains(&approval.range()));
            is_of_it && approval.act.who == pusher && !approval.withdrawn && !approval.act.may_be_on_own_code()
        };
        Ok(pull.approvals.iter().rfind(carries).map(|approval| Approval {
            head: hint.head.clone(),
            merge_base: edited.merge_base_after.clone(),
            ..approval.clone()
        }))
    }
}
