//! Issues, pull requests, comments and reviews as GitHub's JSON.

use serde_json::{Value, json};

use super::{View, body, joined, time};
use crate::github::state::{Comment, Review, Role, ThreadComment};

impl View<'_> {
    fn association(&self, login: &str) -> &'static str {
        let merged = |number| self.repo.pulls.get(number).is_some_and(|pull| pull.merge_commit.is_some());
        match self.repo.roles.get(login) {
            Some(Role::Admin) => "MEMBER",
            Some(role) if *role > Role::None => "COLLABORATOR",
            _ if self.repo.issues.iter().any(|(number, issue)| issue.author == login && merged(number)) => {
                "CONTRIBUTOR"
            }
            _ => "NONE",
        }
    }

    /// What an issue and a pull request share.
    fn conversation(&self, number: u64, kind: &str) -> Value {
        let issue = &self.repo.issues[&number];
        json!({
            "id": issue.id, "number": number, "title": issue.title, "body": body(&issue.body),
            "user": self.state.user(&issue.author), "author_association": self.association(&issue.author),
            "state": if issue.closed.is_some() { "closed" } else { "open" },
            "created_at": time(issue.created), "updated_at": time(issue.updated), "closed_at": issue.closed.map(time),
            "html_url": self.page(&format!("/{kind}/{number}")), "locked": issue.locked, "active_lock_reason": null,
            "assignee": null, "assignees": [], "labels": [], "milestone": null,
        })
    }

    fn comment_count(&self, number: u64) -> usize {
        self.repo.comments.iter().filter(|comment| comment.number == number).count()
    }

    fn reactions(&self) -> Value {
        let names = ["total_count", "+1", "-1", "laugh", "confused", "heart", "hooray", "eyes", "rocket"];
        joined(names.into_iter().map(|name| (name, 0)).collect(), json!({ "url": self.url("/reactions") }))
    }

    pub fn issue(&self, number: u64) -> Value {
        let is_pull = self.repo.pulls.contains_key(&number);
        let mut issue = self.conversation(number, if is_pull { "pull" } else { "issues" });
        issue["comments"] = self.comment_count(number).into();
        issue["reactions"] = self.reactions();
        if is_pull {
            let (url, page) = (self.url(&format!("/pulls/{number}")), self.page(&format!("/pull/{number}")));
            issue["pull_request"] = json!({
                "url": url, "html_url": page, "diff_url": format!("{page}.diff"), "patch_url": format!("{page}.patch"),
            });
        }
        self.linked(issue, &format!("/issues/{number}"), "comments events labels repository")
    }

    /// As lists show it.
    pub fn listed_pull(&self, number: u64) -> Value {
        let (repo, pull) = (self.repo, &self.repo.pulls[&number]);
        let end = |branch: &str, sha: &str| {
            let (owner, name) = branch.split_once(':').unwrap_or((&repo.owner, branch));
            json!({
                "label": format!("{owner}:{name}"), "ref": name, "sha": sha,
                "user": self.state.user(owner), "repo": self.repository_of(owner),
            })
        };
        let url = self.url(&format!("/pulls/{number}"));
        let links = "self html issue comments review_comments review_comment commits statuses".split(' ');
        let links = links.filter(|_| !self.state.settings.brief).map(|name| (name, json!({ "href": url })));
        let mut object = joined(
            self.conversation(number, "pull"),
            json!({
                "draft": pull.draft, "merge_commit_sha": pull.merge_commit,
                "merged_at": pull.merge_commit.as_ref().and(repo.issues[&number].closed).map(time),
                "auto_merge": null, "requested_reviewers": [], "requested_teams": [],
                "_links": links.collect::<Value>(),
            }),
        );
        object["head"] = end(&pull.branch, &pull.head);
        object["base"] = end(&pull.base, &pull.base_sha);
        if let Some(branch) = &pull.stack_base {
            object["stack"] = json!({ "base": { "ref": branch, "sha": repo.resolve(branch) } });
        }
        let names = "comments commits diff issue patch review_comment review_comments statuses";
        let mut object = self.linked(object, &format!("/pulls/{number}"), names);
        if let Some(url) = object.get_mut("issue_url") {
            *url = self.url(&format!("/issues/{number}")).into();
        }
        object
    }

    pub fn pull(&self, number: u64) -> Value {
        let (git, pull) = (&self.repo.git, &self.repo.pulls[&number]);
        let files = git.diff(&pull.base_sha, &pull.head);
        joined(
            self.listed_pull(number),
            json!({
                "commits": git.ahead(&pull.base_sha, &pull.head).len(), "changed_files": files.len(),
                "additions": files.iter().map(|file| file.additions).sum::<usize>(),
                "deletions": files.iter().map(|file| file.deletions).sum::<usize>(),
                "comments": self.comment_count(number),
                "review_comments": pull.reviews.iter().map(|review| review.comments.len()).sum::<usize>(),
                "merged": pull.merge_commit.is_some(), "merged_by": null, "mergeable": null,
                "mergeable_state": "unknown", "maintainer_can_modify": false,
            }),
        )
    }

    pub fn comment(&self, comment: &Comment) -> Value {
        let Comment { id, number, author, .. } = comment;
        let app = self.state.apps.values().find(|app| app.login() == *author);
        let object = json!({
            "id": id, "user": self.state.user(author), "author_association": self.association(author),
            "body": comment.body, "created_at": time(comment.created), "updated_at": time(comment.updated),
            "html_url": self.page(&format!("/issues/{number}#issuecomment-{id}")), "reactions": self.reactions(),
            "performed_via_github_app": app.map(|app| self.state.app_json(app)),
        });
        self.linked(object, &format!("/issues/comments/{id}"), "issue")
    }

    pub fn thread_comment(&self, comment: &ThreadComment) -> Value {
        let ThreadComment { id, number, author, inline, .. } = comment;
        let (url, pull) = (self.url(&format!("/pulls/comments/{id}")), self.url(&format!("/pulls/{number}")));
        let page = self.page(&format!("/pull/{number}#discussion_r{id}"));
        let mut object = json!({
            "id": id, "node_id": format!("PRRC_{id}"), "pull_request_review_id": comment.review, "body": inline.body,
            "user": self.state.user(author), "author_association": self.association(author),
            "created_at": time(comment.created), "updated_at": time(comment.created), "reactions": self.reactions(),
            "commit_id": comment.commit_id, "original_commit_id": comment.commit_id, "diff_hunk": "",
            "path": inline.path, "line": inline.line, "original_line": inline.line, "side": inline.side,
            "start_line": inline.start_line, "original_start_line": inline.start_line,
            "start_side": inline.start_line.map(|_| &inline.side), "position": 1, "original_position": 1,
            "url": url, "html_url": page, "pull_request_url": pull,
            "_links": { "self": { "href": url }, "html": { "href": page }, "pull_request": { "href": pull } },
        });
        comment.in_reply_to.inspect(|thread| object["in_reply_to_id"] = (*thread).into());
        object
    }

    pub fn review(&self, number: u64, review: &Review) -> Value {
        let page = self.page(&format!("/pull/{number}#pullrequestreview-{}", review.id));
        let pull = self.url(&format!("/pulls/{number}"));
        json!({
            "id": review.id, "node_id": format!("PRR_{}", review.id), "user": self.state.user(&review.author),
            "author_association": self.association(&review.author), "state": review.state, "body": review.body,
            "commit_id": review.commit_id, "submitted_at": time(review.submitted), "html_url": page,
            "pull_request_url": pull, "_links": { "html": { "href": page }, "pull_request": { "href": pull } },
        })
    }
}
