//! The spec and the plan. An approval names the digest of a text, so it lapses when the text changes.

use gavel_github::Repo;
use gavel_ids::{Digest, digest};
use gavel_pipeline::{Failure, Key, Retention};
use gavel_records::{ChangeSeen, Event, Pull, SpecOrPlan, Stated, scope};
use gavel_verdict::{About, Act, Deciders, Policy, Rights, count};

use crate::Dispatch;
use crate::sync::sections::{has_list, linked_issue, section, tasks, visible, without_section};
use crate::sync::stated::stated;

#[derive(Clone, Default)]
pub struct DocumentText {
    pub digest: Digest,
    /// Why it can't be approved.
    pub faults: Vec<String>,
    for_reviewers: String,
}

#[derive(Clone, Default)]
pub struct Texts {
    pub spec: DocumentText,
    pub plan: DocumentText,
    /// The number of the issue or pull request whose body holds the plan.
    pub plan_thread: u64,
    pub stated: Stated,
}

impl DocumentText {
    pub fn plan(body: &str) -> Self {
        let whole = section(body, "Plan");
        let text = visible(&whole);
        let none =
            text.is_empty().then(|| "neither the linked issue nor the description has a `## Plan` section".into());
        Self { digest: digest(&("plan", whole)), faults: none.into_iter().collect(), for_reviewers: text }
    }

    /// Reads the spec from an issue's body. The plan is left out, since it is written after the spec is approved.
    pub fn spec(body: &str) -> Self {
        let spec = without_section(body, "Plan");
        let (criteria, checklist) =
            (visible(&section(&spec, "Acceptance criteria")), tasks(&section(&spec, "Checklist")));
        let faults = [
            (!has_list(&criteria), "the issue has no list under `## Acceptance criteria`"),
            (checklist.is_empty(), "the issue has no task list under `## Checklist`"),
            (checklist.contains(&false), "the issue's checklist is not complete"),
        ];
        let faults = faults.into_iter().filter(|(is_so, _)| *is_so).map(|(_, fault)| fault.to_owned()).collect();
        Self { digest: digest(&("spec", spec)), faults, for_reviewers: criteria }
    }
}

/// A person's comment is open while it has an unticked task-list item.
pub async fn open_comments(repo: &Repo, issue: u64) -> Result<Option<String>, Failure> {
    let comments = repo.issue_comments(issue).await?;
    let by_people = comments.iter().filter(|comment| comment.user.as_ref().is_some_and(|user| !user.is_bot));
    let open = by_people.filter(|comment| tasks(&comment.body).contains(&false)).count();
    Ok((open > 0).then(|| format!("the issue has {} with an unticked box", count(open, "open comment"))))
}

fn thread_key(event: &Event, number: u64, sort: String) -> Key {
    Key::new(format!("thread#{}#{number}", scope(&event.repository)), sort)
}

fn spec_or_plan(
    seen_change: &ChangeSeen,
    text: &DocumentText,
    approvals: Vec<Act>,
    before: &SpecOrPlan,
    rights: &Rights,
) -> SpecOrPlan {
    let is_approved = approvals.iter().any(|act| rights.allow(act));
    let is_outdated = text.digest != before.digest && !before.approvals.is_empty();
    SpecOrPlan {
        digest: text.digest.clone(),
        changed: if text.digest == before.digest { before.changed.clone() } else { Some(seen_change.clone()) },
        faults: text.faults.clone(),
        outdated: if is_outdated {
            before.approvals.iter().map(|act| act.who.clone()).collect()
        } else {
            before.outdated.clone()
        },
        approvals,
        lapsed_text: if is_approved { String::new() } else { last_approved(before) },
        approved_text: if is_approved { text.for_reviewers.clone() } else { String::new() },
    }
}

fn last_approved(text: &SpecOrPlan) -> String {
    // One of the two is empty.
    format!("{}{}", text.approved_text, text.lapsed_text)
}

/// The spec's criteria and the plan under their headings, each as `text` gives it.
pub fn approved(pull: &Pull, text: fn(&SpecOrPlan) -> String) -> String {
    let texts = [("Acceptance criteria", text(&pull.spec)), ("Plan", text(&pull.plan))];
    texts.iter().filter(|(_, text)| !text.is_empty()).map(|(title, text)| format!("{title}:\n{text}\n")).collect()
}

impl Dispatch {
    pub(crate) async fn read_intent(
        &self,
        event: &Event,
        live: &gavel_github::Pull,
        policy: &Policy,
        pull: &mut Pull,
    ) -> Result<Texts, Failure> {
        let (repo, number, description) = (self.repo(&event.repository), live.number, &live.body);
        let linked = linked_issue(description, &event.repository.name);
        let mut texts = Texts { plan: DocumentText::plan(description), plan_thread: number, ..Texts::default() };
        let mut issue = None;
        if let Some(linked) = linked {
            // Record the link before reading the issue, so that an edit in between still syncs this pull request.
            self.table.put(&thread_key(event, linked, format!("pull#{number}")), &number, Retention::Record).await?;
            issue = repo.issue(linked).await?.filter(|issue| !issue.is_pull);
        }
        match &issue {
            None => texts.spec.faults.push(match linked {
                Some(linked) => format!("#{linked} is no issue of this repository; it may have been transferred"),
                None => "the description links no issue, as in `Closes #12`".into(),
            }),
            Some(issue) => {
                texts.spec = DocumentText::spec(&issue.body);
                if policy.spec_gate {
                    texts.spec.faults.extend(open_comments(&repo, issue.number).await?);
                }
                if let Some(plan) = Some(DocumentText::plan(&issue.body)).filter(|plan| plan.faults.is_empty()) {
                    (texts.plan, texts.plan_thread) = (plan, issue.number);
                }
            }
        }
        pull.issue = issue.as_ref().map(|issue| issue.number);
        let spec = self.text_approvals(event, pull.issue, &texts.spec).await?;
        let plan = self.text_approvals(event, Some(texts.plan_thread), &texts.plan).await?;
        // Whoever approved on the issue may have written a commit that someone else pushed.
        let approvers: Vec<_> = spec.iter().chain(&plan).filter(|act| !act.operator).map(|act| &act.who).collect();
        self.writers(&repo, number, pull, approvers).await?.add_to(pull);
        let seen_change = ChangeSeen { at: self.table.now(), event: event.id.clone() };
        // Reviewers are given a spec or a plan only if someone who wrote none of the code has approved it.
        let authorship = pull.authorship();
        let rights = Deciders::new(policy, &pull.base_branch, &[], &authorship).rights(About::Spec(None));
        pull.spec = spec_or_plan(&seen_change, &texts.spec, spec, &pull.spec, &rights);
        pull.plan = spec_or_plan(&seen_change, &texts.plan, plan, &pull.plan, &rights);
        texts.stated = Stated { approved: approved(pull, last_approved), ..stated(live, issue.as_ref()) };
        Ok(texts)
    }

    /// The approvals of this exact text on the issue or pull request numbered `thread`. A text with faults has none.
    pub(crate) async fn text_approvals(
        &self,
        event: &Event,
        thread: Option<u64>,
        text: &DocumentText,
    ) -> Result<Vec<Act>, Failure> {
        let Some(thread) = thread.filter(|_| text.faults.is_empty()) else { return Ok(Vec::new()) };
        let key = thread_key(event, thread, format!("signed#{}#", text.digest));
        self.table.list(&key.partition, &key.sort).await
    }

    /// Records an approval under the issue or pull request that holds the text. The caller then syncs the pull requests
    /// that link to it.
    pub(crate) async fn record_text_approval(
        &self,
        event: &Event,
        thread: u64,
        text: &DocumentText,
        act: Act,
    ) -> Result<(), Failure> {
        let key = thread_key(event, thread, format!("signed#{}#{}", text.digest, event.id));
        self.table.put(&key, &act, Retention::Record).await
    }

    pub(crate) async fn linked_pulls(&self, event: &Event, issue: u64) -> Result<Vec<u64>, Failure> {
        self.table.list(&thread_key(event, issue, String::new()).partition, "pull#").await
    }
}
