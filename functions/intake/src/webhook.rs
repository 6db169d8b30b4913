//! Reduces a webhook to the little that Gavel needs. It drops bots' reviews, edited comments and Gavel's own.

use gavel_pipeline::{EventId, Repository, Time};
use gavel_records::{Commented, Event, EventKind, GATE_CHECK, Hint, Reviewed};
use serde_json::Value;

/// The JSON pointer of a field that the payload lacks.
pub struct Missing(pub &'static str);

struct Payload<'a>(&'a Value);

pub fn event(name: &str, delivery: &str, payload: &Value, now: Time) -> Result<Option<Event>, Missing> {
    let fields = Payload(payload);
    let Some(kind) = fields.kind(name)? else { return Ok(None) };
    let repository = Repository {
        installation: fields.number("/installation/id")?,
        id: fields.number("/repository/id")?,
        name: fields.text("/repository/full_name")?,
    };
    // The id comes from the signed body, since headers can be replaced. Two presses of Re-run can be identical.
    let press = matches!(kind, EventKind::Rerun { .. }).then_some(delivery);
    // A late command or approval is about the pull request as it was when it was written. GitHub rounds
    // that time down, which errs towards refusing: any slack would let a quick push slip under the command.
    let written = match kind {
        EventKind::Comment(_) => fields.time("/comment/created_at"),
        EventKind::Review(Reviewed { approves: true, .. }) => fields.time("/review/submitted_at"),
        _ => None,
    };
    let at = written.map_or(now, |written| now.min(written));
    Ok(Some(Event { id: EventId::of(&(payload, press)), repository, at, kind }))
}

impl Payload<'_> {
    fn kind(&self, name: &str) -> Result<Option<EventKind>, Missing> {
        let action = self.text("/action").unwrap_or_default();
        let on_pull = self.0["issue"]["pull_request"].is_object();
        Ok(Some(match (name, action.as_str()) {
            (
                "pull_request",
                "opened" | "reopened" | "synchronize" | "edited" | "ready_for_review" | "converted_to_draft"
                | "stacked" | "unlocked" | "closed",
            ) => EventKind::Pull {
                number: self.number("/pull_request/number")?,
                hint: Some(self.hint("/pull_request/head/sha", "/pull_request/base/ref")?),
                pusher: self.text("/sender/login").ok().filter(|_| action == "synchronize"),
            },
            // No open pull request has a new branch as its base, and GitHub closes or retargets those of a deleted one.
            ("push", _) if self.0["created"] != true && self.0["deleted"] != true => {
                let name = self.text("/ref")?;
                let Some(branch) = name.strip_prefix("refs/heads/") else { return Ok(None) };
                EventKind::BranchMoved { branch: branch.into(), tip: Some(self.text("/after")?.into()) }
            }
            ("pull_request_review", "submitted" | "dismissed") if self.is_person("/review/user/type") => {
                let state = self.text("/review/state")?.to_lowercase();
                if state == "commented" {
                    return Ok(None);
                }
                EventKind::Review(Reviewed {
                    number: self.number("/pull_request/number")?,
                    review: self.number("/review/id")?,
                    login: self.text("/review/user/login")?,
                    approves: action == "submitted" && state == "approved",
                    requests_changes: action == "submitted" && state == "changes_requested",
                    commit: self.text("/review/commit_id").unwrap_or_default().into(),
                    base_branch: self.text("/pull_request/base/ref")?,
                    base_sha: self.text("/pull_request/base/sha")?.into(),
                })
            }
            ("issue_comment", "created") if self.may_hold_command(on_pull) => EventKind::Comment(Commented {
                number: self.number("/issue/number")?,
                on_pull,
                login: self.text("/comment/user/login")?,
                is_bot: !self.is_person("/comment/user/type"),
                body: self.text("/comment/body")?,
                description: self.text("/issue/body").unwrap_or_default(),
                review_thread: None,
            }),
            ("pull_request_review_comment", "created") if self.may_hold_command(true) => {
                EventKind::Comment(Commented {
                    number: self.number("/pull_request/number")?,
                    on_pull: true,
                    login: self.text("/comment/user/login")?,
                    is_bot: !self.is_person("/comment/user/type"),
                    body: self.text("/comment/body")?,
                    description: String::new(),
                    review_thread: Some(
                        self.number("/comment/in_reply_to_id").or_else(|_| self.number("/comment/id"))?,
                    ),
                })
            }
            ("issue_comment", _) | ("issues", "edited" | "deleted" | "transferred") if !on_pull => {
                EventKind::Issue { number: self.number("/issue/number")? }
            }
            ("check_run", "rerequested" | "requested_action")
                if self.text("/check_run/name")?.starts_with(GATE_CHECK) =>
            {
                EventKind::Rerun { head: self.text("/check_run/head_sha")?.into(), login: self.text("/sender/login")? }
            }
            ("check_suite", "rerequested") => EventKind::Rerun {
                head: self.text("/check_suite/head_sha")?.into(),
                login: self.text("/sender/login")?,
            },
            ("merge_group", "checks_requested" | "destroyed") => EventKind::Group {
                hint: self.hint("/merge_group/head_sha", "/merge_group/base_ref")?,
                destroyed: action == "destroyed",
            },
            ("workflow_job", "completed") if self.0["workflow_job"]["conclusion"] == "failure" => {
                EventKind::JobFailed {
                    head: self.text("/workflow_job/head_sha")?.into(),
                    job: self.number("/workflow_job/id")?,
                    name: self.text("/workflow_job/name")?,
                }
            }
            _ => return Ok(None),
        }))
    }

    fn hint(&self, head: &'static str, base: &'static str) -> Result<Hint, Missing> {
        let base_branch = self.text(base)?;
        // A merge group gives a full ref, and a pull request a branch's own name.
        let base_branch = base_branch
            .strip_prefix("refs/heads/")
            .filter(|_| base.starts_with("/merge_group"))
            .unwrap_or(&base_branch);
        Ok(Hint {
            head: self.text(head)?.into(),
            base_branch: base_branch.into(),
            default_branch: self.text("/repository/default_branch")?,
            draft: self.0["pull_request"]["draft"] == true,
            closed: self.0["pull_request"]["state"] == "closed",
            before: self.text("/before").unwrap_or_default().into(),
            opened: self.0["action"] == "opened",
        })
    }

    fn may_hold_command(&self, on_pull: bool) -> bool {
        let body = self.text("/comment/body").unwrap_or_default();
        let starts_a_line = |text: &str| body.lines().any(|line| line.starts_with(text));
        match self.is_person("/comment/user/type") {
            true => body.contains("/gavel"),
            // Gavel's own comments hold a model's text, and in Actions it may post under the author's login.
            false => on_pull && starts_a_line("/gavel") && !starts_a_line("<!-- gavel:"),
        }
    }

    fn is_person(&self, kind: &'static str) -> bool {
        self.text(kind).is_ok_and(|kind| kind == "User")
    }

    fn text(&self, pointer: &'static str) -> Result<String, Missing> {
        self.0.pointer(pointer).and_then(Value::as_str).map(str::to_owned).ok_or(Missing(pointer))
    }

    fn number(&self, pointer: &'static str) -> Result<u64, Missing> {
        self.0.pointer(pointer).and_then(Value::as_u64).ok_or(Missing(pointer))
    }

    fn time(&self, pointer: &'static str) -> Option<Time> {
        self.text(pointer).ok()?.parse::<jiff::Timestamp>().ok()?.as_millisecond().try_into().ok().map(Time)
    }
}
