//! Branches, their rules, and the code on them, cut short wherever GitHub cuts it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::exchange::{Answer, Reply, Request};
use crate::github::diff::FileDiff;
use crate::github::git::{Entry, Files, SUBMODULE, SYMLINK, TREE};
use crate::github::shapes::{View, joined};
use crate::github::state::{DEFAULT_BRANCH, RequiredCheck, Role};

const COMPARED_FILES: usize = 300;
const COMPARED_COMMITS: usize = 250;
const INLINE_CONTENT_BYTES: usize = 1 << 20;

impl View<'_> {
    fn required(&self, branch: &str, classic: bool) -> impl Iterator<Item = &RequiredCheck> {
        self.repo.required.iter().filter(move |check| check.branch == branch && check.classic == classic)
    }

    fn branch(&self, name: &str, commit: Value) -> Value {
        let checks = self.required(name, true).map(|check| json!({ "context": check.name, "app_id": check.app_id }));
        let checks: Vec<_> = checks.collect();
        json!({
            "name": name, "commit": commit, "protected": self.repo.required.iter().any(|check| check.branch == name),
            "protection_url": self.url("/protection"),
            "protection": {
                "enabled": !checks.is_empty(),
                "required_status_checks": {
                    "enforcement_level": if checks.is_empty() { "off" } else { "everyone" },
                    "contexts": checks.iter().map(|check| &check["context"]).collect::<Vec<_>>(), "checks": checks,
                },
            },
        })
    }

    pub(super) fn list_branches(&self, request: &Request) -> Answer {
        let own = self.repo.branches.iter().filter(|(name, _)| !name.contains(':'));
        Ok(request.page(&self.state.url, own, |(name, sha)| {
            self.branch(name, json!({ "sha": sha, "url": self.url(&format!("/commits/{sha}")) }))
        }))
    }

    pub(super) fn get_branch(&self, name: &str) -> Answer {
        let sha = self.repo.branches.get(name).ok_or_else(|| Reply::error(404, "Branch not found"))?;
        let branch = self.branch(name, self.commit(&self.repo.git.commits[sha]));
        Ok(Reply::ok(branch).with("_links", json!({ "self": self.url("/branches"), "html": self.page("/tree") })))
    }

    pub(super) fn get_commit(&self, name: &str) -> Answer {
        let unknown = || Reply::error(422, &format!("No commit found for SHA: {name}"));
        Ok(Reply::ok(self.commit(&self.repo.git.commits[self.repo.resolve(name).ok_or_else(unknown)?])))
    }

    pub(super) fn branch_rules(&self, request: &Request, branch: &str) -> Answer {
        let checks = self.required(branch, false).map(|check| {
            let mut required = json!({ "context": check.name });
            if let Some(app) = check.app_id {
                required["integration_id"] = app.into();
            }
            let parameters =
                json!({ "strict_required_status_checks_policy": false, "required_status_checks": [required] });
            ("required_status_checks", parameters)
        });
        let reviews = self.repo.required_reviews.get(branch).map(|reviews| {
            let parameters = json!({
                "required_approving_review_count": reviews, "dismiss_stale_reviews_on_push": false,
                "require_code_owner_review": false, "require_last_push_approval": false,
                "required_review_thread_resolution": false,
            });
            ("pull_request", parameters)
        });
        Ok(request.page(&self.state.url, checks.chain(reviews), |(kind, parameters)| {
            json!({
                "type": kind, "ruleset_id": 1, "ruleset_source_type": "Repository",
                "ruleset_source": self.repo.full_name(), "parameters": parameters,
            })
        }))
    }

    /// Serves only the filter that Gavel uses.
    pub(super) fn collaborators(&self, request: &Request) -> Answer {
        let can_push = |role: Role| matches!(role, Role::Write | Role::Maintain | Role::Admin);
        let is_wanted = |role: Role| request.param("permission") != Some("push") || can_push(role);
        let listed = self.repo.roles.iter().filter(|(_, role)| **role != Role::None && is_wanted(**role));
        Ok(request.page(&self.state.url, listed, |(login, role)| {
            let permissions = json!({ "pull": true, "push": can_push(*role), "admin": *role == Role::Admin });
            joined(self.state.user(login), json!({ "role_name": role, "permissions": permissions }))
        }))
    }

    pub(super) fn collaborator(&self, login: &str) -> Answer {
        let role = self.repo.role(login);
        let permission = match role {
            Role::Triage => Role::Read,
            Role::Maintain => Role::Write,
            other => other,
        };
        let user = joined(self.state.user(login), json!({ "role_name": role }));
        Ok(Reply::ok(json!({ "permission": permission, "role_name": role, "user": user })))
    }

    pub(super) fn compare(&self, request: &Request, range: &str) -> Answer {
        let ends =
            range.split_once("...").and_then(|(base, head)| self.repo.resolve(base).zip(self.repo.resolve(head)));
        let ((base, head), git) = (ends.ok_or_else(Reply::not_found)?, &self.repo.git);
        let unrelated = || Reply::error(404, &format!("No common ancestor between {base} and {head}."));
        let merge_base = git.merge_base(base, head).ok_or_else(unrelated)?;
        let (ahead, behind) = (git.ahead(base, head), git.ahead(head, base).len());
        let status = match (ahead.len(), behind) {
            (0, 0) => "identical",
            (_, 0) => "ahead",
            (0, _) => "behind",
            _ => "diverged",
        };
        let mut reply = match request.param("per_page").or(request.param("page")) {
            Some(_) => request.page(&self.state.url, &ahead, |commit| self.commit(commit)),
            None => Reply::ok(ahead.iter().take(COMPARED_COMMITS).map(|commit| self.commit(commit)).collect()),
        };
        let mut body = json!({
            "status": status, "ahead_by": ahead.len(), "behind_by": behind, "total_commits": ahead.len(),
            "base_commit": self.commit(&git.commits[base]), "merge_base_commit": self.commit(merge_base),
        });
        body["commits"] = reply.json.take();
        if request.count("page").unwrap_or(1) == 1 {
            body["files"] = git.diff(base, head).iter().take(COMPARED_FILES).map(|file| self.file(file)).collect();
        }
        reply.json = self.linked(body, &format!("/compare/{base}...{head}"), "diff html patch permalink");
        Ok(reply)
    }

    /// A file too large to show has no patch, and counts no lines.
    pub(super) fn file(&self, file: &FileDiff) -> Value {
        let shown = (1..=self.state.settings.patch_bytes).contains(&file.patch.len());
        let (additions, deletions) = if shown { (file.additions, file.deletions) } else { (0, 0) };
        let url = self.url(&format!("/git/blobs/{}", file.sha));
        let mut entry = json!({
            "filename": file.path, "status": file.status, "sha": file.sha, "additions": additions,
            "deletions": deletions, "changes": additions + deletions,
            "blob_url": url, "raw_url": url, "contents_url": url,
        });
        if let Some(previous) = &file.previous_path {
            entry["previous_filename"] = previous.as_str().into();
        }
        if shown {
            entry["patch"] = file.patch.as_str().into();
        }
        entry
    }

    /// The limit cuts only a recursive listing, so that a small one can stand for GitHub's.
    pub(super) fn get_tree(&self, request: &Request, name: &str) -> Answer {
        let git = &self.repo.git;
        let sha = self.repo.resolve(name).map_or(name, |commit| &git.commits[commit].tree);
        let (mut entries, recursive) = (Vec::new(), request.param("recursive").is_some());
        self.walk(git.trees.get(sha).ok_or_else(Reply::not_found)?, "", recursive, &mut entries);
        let limit = if recursive { self.state.settings.tree_entries } else { usize::MAX };
        let tree =
            json!({ "sha": sha, "url": self.url(&format!("/git/trees/{sha}")), "truncated": entries.len() > limit });
        entries.truncate(limit);
        Ok(Reply::ok(tree).with("tree", entries.into()))
    }

    fn walk(&self, tree: &Files, prefix: &str, recursive: bool, entries: &mut Vec<Value>) {
        for (name, Entry { mode, sha }) in tree {
            let path = format!("{prefix}{name}");
            let entry = json!({ "path": path, "mode": mode, "sha": sha });
            entries.push(joined(
                entry,
                match mode.as_str() {
                    TREE => json!({ "type": "tree" }),
                    SUBMODULE => json!({ "type": "commit" }),
                    _ => json!({ "type": "blob", "size": self.repo.git.blobs[sha].len() }),
                },
            ));
            if recursive && mode == TREE {
                self.walk(&self.repo.git.trees[sha], &format!("{path}/"), true, entries);
            }
        }
    }

    pub(super) fn get_blob(&self, request: &Request, sha: &str) -> Answer {
        let bytes = self.repo.git.blobs.get(sha).ok_or_else(Reply::not_found)?;
        if request.wants_raw() {
            return Ok(Reply::raw(bytes));
        }
        let blob = json!({ "sha": sha, "size": bytes.len(), "encoding": "base64", "content": wrapped(bytes) });
        Ok(Reply::ok(self.linked(blob, &format!("/git/blobs/{sha}"), "")))
    }

    pub(super) fn get_contents(&self, request: &Request, path: &str) -> Answer {
        let (git, name) = (&self.repo.git, request.param("ref").unwrap_or(DEFAULT_BRANCH));
        let commit = &git.commits[self.repo.resolve(name).ok_or_else(Reply::not_found)?];
        let root = Entry { mode: TREE.into(), sha: commit.tree.clone() };
        let mut names = path.split('/').filter(|name| !name.is_empty());
        let found = names.try_fold(&root, |entry, name| git.trees.get(&entry.sha)?.get(name));
        let mut entry = found.ok_or_else(Reply::not_found)?;
        if entry.mode == SYMLINK {
            let target = beside(path, &String::from_utf8_lossy(&git.blobs[&entry.sha]));
            entry = commit.files.get(&target).filter(|target| target.mode.starts_with("100")).unwrap_or(entry);
        }
        let described = self.content(path, entry);
        Ok(match (entry.mode.as_str(), git.blobs.get(&entry.sha)) {
            (TREE, _) => {
                let listing = git.trees[&entry.sha].iter();
                Reply::ok(listing.map(|(name, entry)| self.content(&format!("{path}/{name}"), entry)).collect())
            }
            (_, None) => Reply::ok(described).with("submodule_git_url", self.page(".git").into()),
            (_, Some(bytes)) if request.wants_raw() => Reply::raw(bytes),
            (SYMLINK, Some(target)) => Reply::ok(described).with("target", String::from_utf8_lossy(target).into()),
            (_, Some(bytes)) if bytes.len() > INLINE_CONTENT_BYTES => {
                Reply::ok(joined(described, json!({ "encoding": "none", "content": "" })))
            }
            (_, Some(bytes)) => {
                Reply::ok(joined(described, json!({ "encoding": "base64", "content": wrapped(bytes) })))
            }
        })
    }

    fn content(&self, path: &str, Entry { mode, sha }: &Entry) -> Value {
        let kind = match mode.as_str() {
            TREE => "dir",
            SYMLINK => "symlink",
            SUBMODULE => "submodule",
            _ => "file",
        };
        let url = self.url(&format!("/git/blobs/{sha}"));
        json!({
            "type": kind, "name": path.rsplit('/').next(), "path": path.trim_start_matches('/'), "sha": sha,
            "size": self.repo.git.blobs.get(sha).map_or(0, Vec::len), "url": url, "git_url": url, "html_url": url,
            "download_url": null, "_links": { "self": url, "git": url, "html": url },
        })
    }
}

/// Base64 in lines of 60, as GitHub sends it.
fn wrapped(bytes: &[u8]) -> String {
    bytes.chunks(45).map(|line| BASE64_STANDARD.encode(line) + "\n").collect()
}

/// Where a symlink points.
fn beside(link: &str, target: &str) -> String {
    let mut parts: Vec<_> = link.split('/').collect();
    for part in [".."].into_iter().chain(target.split('/')) {
        match part {
            ".." => drop(parts.pop()),
            "." => {}
            name => parts.push(name),
        }
    }
    parts.join("/")
}
