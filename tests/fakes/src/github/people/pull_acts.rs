//! What can be done to an issue or a pull request, as data, so that Rust and the control API share it.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::github::git::Edit;
use crate::github::state::{CommitStatus, InlineComment, Queued, Refusal, State};

#[derive(Deserialize)]
#[serde(tag = "act", rename_all = "snake_case", deny_unknown_fields)]
pub(in crate::github) enum Act {
    Comment {
        body: String,
    },
    EditComment {
        id: u64,
        body: String,
    },
    DeleteComment {
        id: u64,
    },
    Edit {
        body: String,
    },
    Close,
    Reopen,
    Lock,
    Unlock,
    Transfer {
        to: String,
    },
    Push {
        #[serde(default, deserialize_with = "files")]
        files: Vec<Edit>,
    },
    ForcePush {
        #[serde(default, deserialize_with = "files")]
        files: Vec<Edit>,
    },
    Rebase,
    MergeBase {
        #[serde(default, deserialize_with = "files")]
        files: Vec<Edit>,
    },
    Retarget {
        base: String,
    },
    Stack {
        target: String,
    },
    Draft,
    Ready,
    Merge,
    Approve,
    RequestChanges {
        body: String,
    },
    CommentOnLine {
        path: String,
        line: usize,
        body: String,
    },
    Reply {
        thread: u64,
        body: String,
    },
    Dismiss {
        id: u64,
    },
    Enqueue,
    Dequeue,
    Rerun {
        check: String,
    },
    RerunSuite,
    RequestAction {
        check: String,
        identifier: String,
    },
    FailJob {
        name: String,
        log: String,
    },
    SetStatus {
        context: String,
        state: String,
    },
}

/// From a path to its new text, or to `null` to delete it.
pub(in crate::github) fn files<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Edit>, D::Error> {
    let files = BTreeMap::<String, Option<String>>::deserialize(from)?.into_iter();
    Ok(files.map(|(path, text)| text.map_or_else(|| Edit::delete(&path), |text| Edit::write(&path, text))).collect())
}

impl State {
    /// Returns the id or commit that the act made, if any.
    pub fn act(&mut self, repo: usize, number: u64, by: &str, act: Act) -> Result<Value, Refusal> {
        let issue = self.repos[repo].issues.get_mut(&number).ok_or(format!("there is no #{number}"))?;
        match act {
            Act::Comment { body } => return Ok(self.add_comment(repo, number, by, &body)?.id.into()),
            Act::EditComment { id, body } => drop(self.edit_comment(repo, id, by, &body)?),
            Act::DeleteComment { id } => self.delete_comment(repo, id, by)?,
            Act::Edit { body } => {
                let from = std::mem::replace(&mut issue.body, body);
                self.announce(repo, number, by, "edited", json!({ "changes": { "body": { "from": from } } }));
            }
            Act::Close | Act::Merge if issue.closed.is_some() => return Err(format!("#{number} is closed")),
            Act::Close => {
                issue.closed = Some(self.now);
                self.announce(repo, number, by, "closed", json!({}));
            }
            Act::Reopen => {
                issue.closed.take().ok_or(format!("#{number} is open"))?;
                self.repos[repo].catch_up(number);
                self.announce(repo, number, by, "reopened", json!({}));
            }
            Act::Lock | Act::Unlock => {
                issue.locked = matches!(act, Act::Lock);
                let action = if issue.locked { "locked" } else { "unlocked" };
                self.announce(repo, number, by, action, json!({}));
            }
            Act::Transfer { to } => {
                let to = self.repository(&to)?;
                return Ok(self.transfer_issue(repo, number, by, to)?.into());
            }
            act => return self.act_on_pull(repo, number, by, act),
        }
        Ok(Value::Null)
    }

    fn act_on_pull(&mut self, repo: usize, number: u64, by: &str, act: Act) -> Result<Value, Refusal> {
        let found = &mut self.repos[repo];
        let pull = found.pulls.get_mut(&number).ok_or(format!("#{number} is not a pull request"))?;
        let (branch, head, base) = (pull.branch.clone(), pull.head.clone(), pull.base.clone());
        let base_tip = found.branches[&base].clone();
        match act {
            Act::Push { files } => return Ok(self.commit_to(repo, by, &branch, &base, files)?.into()),
            Act::ForcePush { files } => {
                let parent = found.git.merge_base(&base_tip, &head).map(|commit| commit.sha.clone());
                let files = found.git.edited(found.git.commits[&head].files.clone(), files);
                let sha = self.commit(repo, by, parent.into_iter().collect(), files);
                self.move_branch(repo, by, &branch, &sha);
                return Ok(sha.into());
            }
            Act::Rebase => {
                let files = found.git.merged(&base_tip, &head);
                let sha = self.commit(repo, by, vec![base_tip], files);
                // GitHub is known to point the reviews of the old head at the new one.
                let reviews = self.repos[repo].pulls.get_mut(&number).into_iter().flat_map(|pull| &mut pull.reviews);
                reviews.filter(|review| review.commit_id == head).for_each(|review| review.commit_id.clone_from(&sha));
                self.move_branch(repo, by, &branch, &sha);
                return Ok(sha.into());
            }
            Act::MergeBase { files } => {
                let files = found.git.edited(found.git.merged(&base_tip, &head), files);
                let sha = self.commit(repo, by, vec![head, base_tip], files);
                self.move_branch(repo, by, &branch, &sha);
                return Ok(sha.into());
            }
            Act::Retarget { base: to } => {
                found.branches.get(&to).ok_or(format!("there is no branch {to}"))?;
                let changes = json!({ "base": { "ref": { "from": base }, "sha": { "from": pull.base_sha } } });
                pull.base = to;
                found.catch_up(number);
                self.announce(repo, number, by, "edited", json!({ "changes": changes }));
            }
            Act::Stack { target } => {
                pull.stack_base = Some(target);
                self.announce(repo, number, by, "stacked", json!({}));
            }
            Act::Draft | Act::Ready => {
                pull.draft = matches!(act, Act::Draft);
                let action = if pull.draft { "converted_to_draft" } else { "ready_for_review" };
                self.announce(repo, number, by, action, json!({}));
            }
            Act::Merge => {
                let sha = self.merge_commit(repo, by, base_tip, head);
                self.repos[repo].pulls.entry(number).and_modify(|pull| pull.merge_commit = Some(sha.clone()));
                self.act(repo, number, by, Act::Close)?;
                self.move_branch(repo, by, &base, &sha);
                return Ok(sha.into());
            }
            Act::Approve => return self.review_as(repo, number, by, "APPROVED", ""),
            Act::RequestChanges { body } => return self.review_as(repo, number, by, "CHANGES_REQUESTED", &body),
            Act::CommentOnLine { path, line, body } => {
                let mut review = self.new_review(repo, number, by, "COMMENTED", "");
                review.comments.push(InlineComment { path, start_line: None, line, side: "RIGHT".into(), body });
                self.submit_review(repo, number, review)?;
                return Ok(self.repos[repo].thread_comments.last().map(|comment| comment.id).into());
            }
            Act::Reply { thread, body } => return Ok(self.reply(repo, thread, by, &body)?.into()),
            Act::Dismiss { id } => drop(self.dismiss_review(repo, number, id, by)?),
            Act::Enqueue => {
                let ahead = found.queues.get(&base).and_then(|queue| queue.last());
                let base_commit = ahead.map_or(base_tip, |entry| entry.head_commit.clone());
                let sha = self.merge_commit(repo, by, base_commit.clone(), head);
                let entry = Queued { number, base_commit, head_commit: sha.clone() };
                self.emit(repo, by, "merge_group", "checks_requested", self.merge_group(repo, &base, &entry));
                self.repos[repo].queues.entry(base).or_default().push(entry);
                return Ok(sha.into());
            }
            Act::Dequeue => {
                let queue = found.queues.get_mut(&base).ok_or(format!("{base} has no merge queue"))?;
                let place = queue.iter().position(|entry| entry.number == number);
                let entry = queue.remove(place.ok_or(format!("#{number} is not queued"))?);
                let mut fields = self.merge_group(repo, &base, &entry);
                fields["reason"] = "dequeued".into();
                self.emit(repo, by, "merge_group", "destroyed", fields);
            }
            Act::Rerun { check } => self.rerun(repo, by, &head, &check, None)?,
            Act::RequestAction { check, identifier } => self.rerun(repo, by, &head, &check, Some(&identifier))?,
            Act::RerunSuite => self.rerun_suite(repo, by, &head)?,
            Act::SetStatus { context, state } => {
                let (id, creator, created) = (self.next_id(), by.into(), self.now);
                self.repos[repo].statuses.push(CommitStatus { id, sha: head, context, state, creator, created });
            }
            Act::FailJob { name, log } => return Ok(self.fail_job(repo, number, by, &name, log).into()),
            _ => return self.act(repo, number, by, act),
        }
        Ok(Value::Null)
    }

    fn review_as(
        &mut self,
        repo: usize,
        number: u64,
        by: &str,
        state: &'static str,
        body: &str,
    ) -> Result<Value, Refusal> {
        let review = self.new_review(repo, number, by, state, body);
        Ok(self.submit_review(repo, number, review)?.id.into())
    }

    fn merge_commit(&mut self, repo: usize, by: &str, onto: String, head: String) -> String {
        let files = self.repos[repo].git.merged(&onto, &head);
        self.commit(repo, by, vec![onto, head], files)
    }

    fn merge_group(&self, repo: usize, base: &str, Queued { number, base_commit, head_commit }: &Queued) -> Value {
        json!({ "merge_group": {
            "head_sha": head_commit,
            "head_ref": format!("refs/heads/gh-readonly-queue/{base}/pr-{number}-{base_commit}"),
            "base_sha": base_commit, "base_ref": format!("refs/heads/{base}"),
            "head_commit": self.view(repo).head_commit(head_commit),
        } })
    }
}
