//! Comments: the secretary's answers and mentions, and the CI doctor's one comment.

use gavel_app::Persona;
use gavel_github::{Created, Repo};
use gavel_ids::digest;
use gavel_pipeline::{Failure, Repository, Retention};
use gavel_records::{Diagnosis, GATE_CHECK, Run};
use gavel_render::markdown;
use gavel_verdict::{Code, Next, Report};

use crate::context::{LEASE, Post};
use crate::effect::Effect;

/// A deleted diagnosis comment is posted again, up to this many times on one pull request.
const MOST_DOCTOR_COMMENTS: u32 = 20;

impl Post {
    /// Answers where the command was given or, if that thread takes no reply, in the conversation.
    pub(crate) async fn reply(
        &self,
        effect: &Effect<'_>,
        repository: &Repository,
        number: u64,
        review_thread: Option<u64>,
        body: &str,
    ) -> Result<(), Failure> {
        let repo = self.repo(repository, Persona::Secretary);
        let Some(thread) = review_thread else { return comment(&repo, effect, number, body).await.map(drop) };
        let find = async {
            let (login, comments) = (repo.identity().await?.login, repo.thread_comments(number).await?);
            match comments.iter().find(|comment| effect.is_in(&comment.body, comment.user.as_ref(), &login)) {
                Some(comment) => Ok(Some(comment.id)),
                None => find_comment(&repo, effect, number).await,
            }
        };
        let write = async {
            let body = effect.marked(body);
            match repo.reply_in_thread(number, thread, &body).await? {
                Some(reply) => Ok(reply.id),
                None => Ok(repo.create_comment(number, &body).await?.accepted()?.id),
            }
        };
        effect.once(find, write).await.map(drop)
    }

    /// Mentions the agent once per round, so a retry, a rebase or an empty commit doesn't start it again. There is no
    /// mention if the head was not reviewed: the blockers are then from an earlier round, and a push can't clear them.
    pub(crate) async fn mention_agent(&self, run: &Run, number: u64, report: &Report) -> Result<(), Failure> {
        let must_rework = report.next == Next::Rework && run.check_name() == Some(GATE_CHECK);
        let Some(agent) = run.policy.agent_for(&run.author).filter(|_| must_rework) else { return Ok(()) };
        let unread = [
            Code::Draft,
            Code::StrangersFork,
            Code::BudgetSpent,
            Code::OverLimit,
            Code::PolicyUnreadable,
            Code::Failure,
        ];
        if report.reasons.iter().any(|reason| unread.contains(&reason.code)) {
            return Ok(());
        }
        let round = report.run.as_ref().map(|note| note.round);
        let effect = Effect::of(&self.table, &("mention", run.target.key("").partition, round));
        let repo = self.repo(&run.target.repository, Persona::Secretary);
        comment(&repo, &effect, number, &markdown::mention(agent, report, &run.policy)).await.map(drop)
    }

    pub(crate) async fn diagnose(&self, run: &Run, diagnosis: Diagnosis) -> Result<(), Failure> {
        let Some(number) = run.target.number() else { return Ok(()) };
        let key = Run::head_key(&run.target.repository, &run.head, format!("diagnosis#{}", digest(&diagnosis.job)));
        let newest =
            |old: Option<Diagnosis>| Ok(old.filter(|old| old.job_id > diagnosis.job_id).unwrap_or(diagnosis.clone()));
        self.table.update(&key, Retention::Source, newest).await?;
        let write = async {
            if !run.is_live(&self.table).await? {
                return Ok(());
            }
            let body = markdown::diagnoses(&run.head, &self.table.list(&key.partition, "diagnosis#").await?);
            let repo = self.repo(&run.target.repository, Persona::CiDoctor);
            for deleted in 0..MOST_DOCTOR_COMMENTS {
                let effect = Effect::of(&self.table, &("doctor", run.target.key("").partition, deleted));
                let id = comment(&repo, &effect, number, &body).await?;
                if let Created::Yes(_) = repo.update_comment(id, &effect.marked(&body)).await? {
                    break;
                }
            }
            Ok(())
        };
        self.table.exclusively(&run.target.key("doctor"), LEASE, write).await
    }
}

async fn comment(repo: &Repo, effect: &Effect<'_>, number: u64, body: &str) -> Result<u64, Failure> {
    let write = async { Ok(repo.create_comment(number, &effect.marked(body)).await?.accepted()?.id) };
    effect.once(find_comment(repo, effect, number), write).await
}

async fn find_comment(repo: &Repo, effect: &Effect<'_>, number: u64) -> Result<Option<u64>, Failure> {
    let (login, comments) = (repo.identity().await?.login, repo.issue_comments(number).await?);
    let own = comments.iter().find(|comment| effect.is_in(&comment.body, comment.user.as_ref(), &login));
    Ok(own.map(|comment| comment.id))
}
