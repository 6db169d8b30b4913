//! GitHub's API. A call passes through planned faults, then its credential, then its route's permission.

mod app;
mod archives;
mod checks;
mod code;
mod exchange;
mod issues;
mod manifest;
mod pulls;
mod queue;

use serde_json::json;

use super::FINE_GRAINED;
use super::apps::{Bearer, allows};
use super::faults::Fault;
use super::state::{Call, Role, State};
use exchange::{Answer, Caller, Reply, Request};

impl State {
    pub fn handle(&mut self, request: http::Request<Vec<u8>>) -> http::Response<Vec<u8>> {
        let mut request = Request::read(request);
        request.fault = self.take_fault(&request.method, &request.target);
        let reply = if let Some(Fault::Reply { status, message, headers }) = &request.fault {
            headers.iter().fold(Reply::error(*status, message), |reply, (name, value)| reply.header(name, value))
        } else {
            let (Ok(reply) | Err(reply)) = self.route(&mut request);
            self.record(|| exchange::recorded(&request, &reply));
            match request.fault {
                Some(Fault::LandedButFailed | Fault::LeftPending) => Reply::error(502, "Server Error"),
                _ => reply,
            }
        };
        let Request { method, path, target, .. } = request;
        let write = method != "GET" && !path.ends_with("/graphql") && !path.ends_with("/access_tokens");
        self.calls.push(Call { method, path: target, status: reply.status, write });
        reply.into_response()
    }

    fn route(&mut self, request: &mut Request) -> Answer {
        let segments = request.segments();
        let segments: Vec<&str> = segments.iter().map(String::as_str).collect();
        match (request.method.as_str(), &segments[..]) {
            ("POST", ["settings", "apps", "new"] | ["organizations", _, "settings", "apps", "new"]) => {
                return self.register_manifest(request);
            }
            ("GET", ["_logs", job]) => return self.download_log(request, number(job)?),
            ("GET", ["_archives", repo, commit]) => return self.download_archive(request, number(repo)?, commit),
            _ if request.header("user-agent").is_none() => return Err(Reply::error(403, "A User-Agent is required")),
            _ => request.caller = self.authenticate(request)?,
        }
        if let ["repos", owner, name, ..] = segments[..]
            && let Some(repo) = self.find_renamed_repo(owner, name)
        {
            let rest = request.target.strip_prefix(&format!("/repos/{owner}/{name}")).unwrap_or_default();
            return Ok(self.moved(request, repo, rest));
        }
        let mut segments = segments;
        let (owner, name);
        if let ["repositories", id, ..] = segments[..] {
            let repo = self.repos.iter().find(|repo| id.parse() == Ok(repo.id)).ok_or_else(Reply::not_found)?;
            (owner, name) = (repo.owner.clone(), repo.name.clone());
            segments.splice(..2, ["repos", &owner, &name]);
        }
        match (request.method.as_str(), &segments[..]) {
            ("POST", ["app-manifests", code, "conversions"]) => self.convert_manifest(code),
            ("POST", ["graphql"]) if request.text("query").contains("viewer {") => self.viewer(request),
            ("POST", ["graphql"]) => self.merge_queue(request),
            ("GET", ["installation", "repositories"]) => self.installation_repositories(request),
            (_, ["app", rest @ ..]) => self.route_app(request, rest),
            ("GET", ["repos", owner, name, "installation"]) => self.repository_installation(request, owner, name),
            (_, ["repos", owner, name, rest @ ..]) => {
                // Any token reads a public repository's issues, which matters once an issue is transferred.
                let reads_issue = request.method == "GET" && matches!(rest, ["issues", _, ..]);
                let public = self.visible_repo(&Caller::Anonymous, owner, name).filter(|_| reads_issue);
                let repo = self.visible_repo(&request.caller, owner, name).or(public).ok_or_else(Reply::not_found)?;
                self.route_repo(request, repo, rest)
            }
            _ => Err(Reply::not_found()),
        }
    }

    /// GitHub redirects to a repository's id, with 301 for a read and 307 for a write.
    fn moved(&self, request: &Request, repo: usize, rest: &str) -> Reply {
        let location = format!("{}/repositories/{}{rest}", self.url, self.repos[repo].id);
        let status = if request.method == "GET" { 301 } else { 307 };
        Reply::error(status, "Moved Permanently").with("url", location.as_str().into()).header("location", &location)
    }

    fn authenticate(&self, request: &Request) -> Result<Caller, Reply> {
        let Some(header) = request.header("authorization") else { return Ok(Caller::Anonymous) };
        let credential = header.strip_prefix("Bearer ").or(header.strip_prefix("token ")).unwrap_or_default();
        match self.bearers.get(credential) {
            Some(Bearer::Person(login)) => Ok(Caller::Person(login.clone())),
            Some(Bearer::Installation(scope)) if self.now + self.paused < scope.replicated => {
                Err(Reply::error(self.settings.new_token_status, "The token is not known here yet"))
            }
            Some(Bearer::Installation(scope)) if scope.expires > self.now => {
                match self.installations.iter().find(|found| found.id == scope.installation) {
                    Some(found) if found.suspended.is_none() => Ok(Caller::Installation(scope.clone())),
                    Some(_) => Err(Reply::error(403, "This installation has been suspended")),
                    None => Err(Reply::error(401, "Bad credentials")),
                }
            }
            None if credential.contains('.') => {
                self.verify_jwt(credential).map(Caller::App).map_err(|why| Reply::error(401, why))
            }
            _ => Err(Reply::error(401, "Bad credentials")),
        }
    }

    /// Stricter than GitHub, where a narrowed token still reads other public repositories.
    fn visible_repo(&self, caller: &Caller, owner: &str, name: &str) -> Option<usize> {
        self.find_repo(owner, name).or_else(|| self.find_renamed_repo(owner, name)).filter(|repo| {
            match (caller, &self.repos[*repo]) {
                (Caller::Anonymous, repo) => !repo.private,
                (Caller::Person(login), repo) => repo.role(login) > Role::None,
                (Caller::Installation(scope), repo) => self.reaches(scope, repo),
                (Caller::App(_), _) => false,
            }
        })
    }

    fn route_repo(&mut self, request: &Request, repo: usize, path: &[&str]) -> Answer {
        let access = if request.method == "GET" { "read" } else { "write" };
        let permission = self.permission_for(repo, path).ok_or_else(Reply::not_found)?;
        let is_fine_grained = request.header("authorization").is_some_and(|header| header.contains(FINE_GRAINED));
        let login = match &request.caller {
            Caller::Installation(scope) if allows(&scope.permissions, permission, access) => {
                self.apps[&scope.app].login()
            }
            Caller::Installation(_) => return Err(Reply::error(403, "Resource not accessible by integration")),
            Caller::Person(_) if permission == "checks" && self.repos[repo].private && is_fine_grained => {
                return Err(Reply::error(403, "Resource not accessible by personal access token"));
            }
            Caller::Person(login) => login.clone(),
            _ if access == "read" && !matches!(path, ["collaborators" | "actions", ..]) => String::new(),
            _ => return Err(Reply::error(401, "Requires authentication")),
        };
        let view = self.view(repo);
        match (request.method.as_str(), path) {
            ("GET", []) => Ok(Reply::ok(view.repository())),
            // Only PR-Agent asks for this, in the benchmark.
            ("GET", ["languages"]) => Ok(Reply::ok(json!({}))),
            ("GET", ["branches"]) => view.list_branches(request),
            ("GET", ["branches", name @ ..]) => view.get_branch(&name.join("/")),
            ("GET", ["rules", "branches", name @ ..]) => view.branch_rules(request, &name.join("/")),
            ("GET", ["collaborators"]) => view.collaborators(request),
            ("GET", ["collaborators", login, "permission"]) => view.collaborator(login),
            ("GET", ["compare", range @ ..]) => view.compare(request, &range.join("/")),
            ("GET", ["git", "trees", name @ ..]) => view.get_tree(request, &name.join("/")),
            ("GET", ["git", "blobs", sha]) => view.get_blob(request, sha),
            ("GET", ["tarball", name]) => view.link_to_archive(name),
            ("GET", ["contents", path @ ..]) => view.get_contents(request, &path.join("/")),
            ("GET", ["pulls"]) => view.list_pulls(request),
            ("GET", ["pulls", "comments", id]) => view.get_thread_comment(number(id)?).map(Reply::ok),
            (_, ["pulls", pull, rest @ ..]) => self.route_pull(request, repo, number(pull)?, &login, rest),
            (_, ["issues", rest @ ..]) => self.route_issues(request, repo, &login, rest),
            ("GET", ["commits", sha, "check-runs"]) => view.list_check_runs(request, sha),
            ("GET", ["commits", sha, "statuses"]) => view.list_statuses(request, sha),
            ("GET", ["commits", name @ ..]) => view.get_commit(&name.join("/")),
            ("POST", ["check-runs"]) => self.write_check_run(request, repo, None),
            ("PATCH", ["check-runs", id]) => self.write_check_run(request, repo, Some(number(id)?)),
            ("GET", ["actions", "jobs", job, "logs"]) => view.job_log(number(job)?),
            _ => Err(Reply::not_found()),
        }
    }

    /// `None` for a comment that is gone.
    fn permission_for(&self, repo: usize, path: &[&str]) -> Option<&'static str> {
        let repo = &self.repos[repo];
        let of_thread = |number: Option<u64>| match number {
            Some(number) if repo.pulls.contains_key(&number) => "pull_requests",
            _ => "issues",
        };
        Some(match path {
            ["pulls", ..] => "pull_requests",
            ["check-runs", ..] | ["commits", _, "check-runs"] => "checks",
            ["commits", _, "statuses"] => "statuses",
            ["issues", "comments", id] => {
                of_thread(Some(repo.comments.iter().find(|found| id.parse() == Ok(found.id))?.number))
            }
            ["issues", number, "comments"] => of_thread(number.parse().ok()),
            ["issues", ..] => "issues",
            ["actions", ..] => "actions",
            [] | ["rules" | "collaborators", ..] => "metadata",
            _ => "contents",
        })
    }
}

fn number(text: &str) -> Result<u64, Reply> {
    text.parse().map_err(|_| Reply::not_found())
}

/// A 422 whose `errors` are objects, as most are.
fn invalid(message: impl AsRef<str>) -> Reply {
    Reply::error(422, "Validation Failed").with("errors", json!([{ "code": "custom", "message": message.as_ref() }]))
}
