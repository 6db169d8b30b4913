//! Records as GitHub's JSON. `tests/contracts/github_shapes.py` holds these to its published schemas.

mod threads;

use gavel_pipeline::Time;
use serde_json::{Value, json};

use super::apps::{App, Installation};
use super::git::Commit;
use super::state::{CheckRun, DEFAULT_BRANCH, Repo, State};

const USER_LINKS: &str = "avatar events followers following gists html organizations received_events repos starred \
    subscriptions";
const REPOSITORY_LINKS: &str = "archive assignees blobs branches clone collaborators comments commits compare \
    contents contributors deployments downloads events forks git git_commits git_refs git_tags hooks issue_comment \
    issue_events issues keys labels languages merges milestones notifications pulls releases ssh stargazers statuses \
    subscribers subscription svn tags teams trees";

pub(super) fn time(time: Time) -> String {
    time.timestamp().strftime("%FT%TZ").to_string()
}

/// An id that depends only on the name.
pub(super) fn id_of(name: &str) -> u64 {
    name.bytes().fold(7, |id, byte| (id * 131 + u64::from(byte)) % 999_999_937)
}

pub(super) fn joined(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}

/// An empty body is `null`.
fn body(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

impl State {
    /// Adds `url`, `node_id`, and a `NAME_url` for each name.
    pub fn linked(&self, mut object: Value, path: &str, names: &str) -> Value {
        if !self.settings.brief {
            let url = format!("{}{path}", self.url);
            for name in names.split_whitespace() {
                object[format!("{name}_url")] = format!("{url}/{name}").into();
            }
            object["node_id"] = format!("N_{}", id_of(path)).into();
            object["url"] = url.into();
        }
        object
    }

    pub fn user(&self, login: &str) -> Value {
        let kind = match login.ends_with("[bot]") {
            true => "Bot",
            false if self.repos.iter().any(|repo| repo.owner == login) => "Organization",
            false => "User",
        };
        let user = json!({ "login": login, "id": id_of(login), "type": kind, "site_admin": false, "gravatar_id": "" });
        self.linked(user, &format!("/users/{}", login.replace("[bot]", "%5Bbot%5D")), USER_LINKS)
    }

    pub fn app_json(&self, app: &App) -> Value {
        json!({
            "id": app.id, "slug": app.slug, "name": app.slug, "client_id": app.client_id(),
            "node_id": format!("A_{}", app.id), "owner": self.user(&app.owner), "description": "",
            // The page has its owner in the path, as on `*.ghe.com`, so a link made from the slug alone is wrong.
            "external_url": self.url, "html_url": format!("{}/apps/{}/{}", self.url, app.owner, app.slug),
            "created_at": time(Time(0)), "updated_at": time(Time(0)),
            "permissions": app.permissions, "events": app.events,
        })
    }

    pub fn installation_json(&self, installation: &Installation) -> Value {
        let (app, owner) = (&self.apps[&installation.app], &installation.owner);
        let object = json!({
            "id": installation.id, "app_id": app.id, "app_slug": app.slug, "account": self.user(owner),
            "target_id": id_of(owner), "target_type": "Organization", "repository_selection": "all",
            "permissions": app.permissions, "events": app.events, "single_file_name": null,
            "created_at": time(Time(0)), "updated_at": time(Time(0)),
            "suspended_at": installation.suspended.map(time),
            "suspended_by": installation.suspended.map(|_| self.user(owner)),
        });
        self.linked(object, &format!("/app/installations/{}", installation.id), "access_tokens html repositories")
    }

    pub fn view(&self, repo: usize) -> View<'_> {
        View { state: self, repo: &self.repos[repo] }
    }
}

#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub state: &'a State,
    pub repo: &'a Repo,
}

impl View<'_> {
    pub fn url(&self, rest: &str) -> String {
        format!("{}/repos/{}{rest}", self.state.url, self.repo.full_name())
    }

    pub fn page(&self, rest: &str) -> String {
        format!("{}/{}{rest}", self.state.url, self.repo.full_name())
    }

    pub fn linked(&self, object: Value, rest: &str, names: &str) -> Value {
        self.state.linked(object, &format!("/repos/{}{rest}", self.repo.full_name()), names)
    }

    pub fn repository(&self) -> Value {
        self.repository_of(&self.repo.owner)
    }

    /// With another owner, their fork.
    fn repository_of(&self, owner: &str) -> Value {
        let (repo, fork) = (self.repo, owner != self.repo.owner);
        let full_name = format!("{owner}/{}", repo.name);
        let core = json!({
            "id": if fork { id_of(&full_name) } else { repo.id }, "name": repo.name, "full_name": full_name,
            "owner": self.state.user(owner), "private": repo.private, "fork": fork, "default_branch": DEFAULT_BRANCH,
        });
        if self.state.settings.brief {
            return core;
        }
        let mut object = joined(
            core,
            json!({
                "html_url": format!("{}/{full_name}", self.state.url), "has_issues": !repo.issues_off, "topics": [],
                "visibility": if repo.private { "private" } else { "public" },
            }),
        );
        let mut fill = |names: &str, value: Value| names.split(' ').for_each(|name| object[name] = value.clone());
        fill("description homepage language license mirror_url", Value::Null);
        fill("archived disabled has_discussions has_downloads has_pages has_projects has_wiki", false.into());
        fill("forks forks_count network_count open_issues open_issues_count size", 0.into());
        fill("stargazers_count subscribers_count watchers watchers_count", 0.into());
        fill("created_at pushed_at updated_at", time(repo.created).into());
        self.state.linked(object, &format!("/repos/{full_name}"), REPOSITORY_LINKS)
    }

    /// The open pull requests with this head. Those from forks are never named.
    pub fn pulls_at(&self, sha: &str) -> Vec<Value> {
        let repo = json!({ "id": self.repo.id, "name": self.repo.name, "url": self.url("") });
        let pulls = self.repo.pulls.iter().filter(|(number, _)| self.repo.is_open(**number));
        let pulls = pulls.filter(|(_, pull)| pull.head == sha && !pull.branch.contains(':')).map(|(number, pull)| {
            json!({
                "id": self.repo.issues[number].id, "number": number, "url": self.url(&format!("/pulls/{number}")),
                "head": { "ref": pull.branch, "sha": pull.head, "repo": repo },
                "base": { "ref": pull.base, "sha": pull.base_sha, "repo": repo },
            })
        });
        pulls.collect()
    }

    pub fn check_run(&self, run: &CheckRun) -> Value {
        let path = format!("/check-runs/{}", run.id);
        let object = json!({
            "id": run.id, "name": run.name, "head_sha": run.head_sha, "external_id": run.external_id,
            "status": run.status, "conclusion": run.conclusion,
            "started_at": time(run.started), "completed_at": run.completed.map(time),
            "output": {
                "title": body(&run.title), "summary": body(&run.summary), "text": body(&run.text),
                "annotations_count": run.annotations.len(), "annotations_url": self.url(&format!("{path}/annotations")),
            },
            "check_suite": { "id": id_of(&run.head_sha) + run.app_id, "head_sha": run.head_sha },
            "app": self.state.app_json(&self.state.apps[&run.app_id]), "pull_requests": self.pulls_at(&run.head_sha),
        });
        self.linked(object, &path, "details html")
    }

    pub fn commit(&self, commit: &Commit) -> Value {
        let person = json!({ "name": commit.author, "email": "git@example.com", "date": time(commit.time) });
        let object = |kind: &str, sha: &str| json!({ "sha": sha, "url": self.url(&format!("/git/{kind}/{sha}")) });
        let user = self.state.user(&commit.author);
        let whole = json!({
            "sha": commit.sha, "author": user, "committer": user,
            "parents": commit.parents.iter().map(|sha| object("commits", sha)).collect::<Value>(),
            "commit": {
                "author": person, "committer": person, "message": commit.message, "comment_count": 0,
                "tree": object("trees", &commit.tree), "url": self.url(&format!("/git/commits/{}", commit.sha)),
            },
        });
        self.linked(whole, &format!("/commits/{}", commit.sha), "comments html")
    }

    /// A commit as webhooks show it.
    pub fn head_commit(&self, sha: &str) -> Value {
        let commit = &self.repo.git.commits[sha];
        let person = json!({ "name": commit.author, "email": "git@example.com" });
        json!({
            "id": sha, "tree_id": commit.tree, "message": commit.message, "timestamp": time(commit.time),
            "author": person, "committer": person,
        })
    }
}
