//! The GraphQL queries that are served: a branch's merge queue, and the token's user. Errors come with a 200.

use serde_json::{Value, json};

use super::exchange::{Answer, Caller, Reply, Request};
use crate::github::apps::allows;
use crate::github::state::State;

const PAGE: usize = 100;

impl State {
    pub(super) fn viewer(&self, request: &Request) -> Answer {
        let login = match &request.caller {
            Caller::Person(login) => login.clone(),
            Caller::Installation(scope) => self.apps[&scope.app].login(),
            Caller::Anonymous | Caller::App(_) => return Err(Reply::error(401, "Requires authentication")),
        };
        Ok(Reply::ok(json!({ "data": { "viewer": { "login": login } } })))
    }

    pub(super) fn merge_queue(&self, request: &Request) -> Answer {
        let error = |kind: &str, message: &str| {
            Reply::ok(json!({ "data": { "repository": null }, "errors": [{ "type": kind, "message": message }] }))
        };
        match &request.caller {
            Caller::Anonymous | Caller::App(_) => return Err(Reply::error(401, "Requires authentication")),
            Caller::Installation(scope) if !allows(&scope.permissions, "merge_queues", "read") => {
                return Err(error("FORBIDDEN", "Resource not accessible by integration"));
            }
            _ if !request.text("query").contains("mergeQueue(") => {
                return Err(error("UNPROCESSABLE", "The fake serves only the merge queue"));
            }
            _ => {}
        }
        let variable = |name: &str| request.body["variables"][name].as_str().unwrap_or_default();
        let repo = self.visible_repo(&request.caller, variable("owner"), variable("name"));
        let repo = &self.repos[repo.ok_or_else(|| error("NOT_FOUND", "Could not resolve to a Repository"))?];
        let queue = repo.queues.get(variable("branch")).map(|queue| {
            let start = variable("after").parse().unwrap_or(0).min(queue.len());
            let nodes = queue.iter().enumerate().skip(start).take(PAGE).map(|(index, entry)| {
                json!({
                    "position": index + 1,
                    "pullRequest": { "number": entry.number, "headRefOid": repo.pulls[&entry.number].head },
                    "headCommit": { "oid": entry.head_commit }, "baseCommit": { "oid": entry.base_commit },
                })
            });
            let page = json!({ "hasNextPage": start + PAGE < queue.len(), "endCursor": (start + PAGE).to_string() });
            json!({ "entries": { "pageInfo": page, "nodes": nodes.collect::<Value>() } })
        });
        Ok(Reply::ok(json!({ "data": { "repository": { "mergeQueue": queue } } })))
    }
}
