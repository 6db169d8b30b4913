//! The few reads that only GraphQL offers.

use gavel_pipeline::Failure;
use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Repo;
use crate::api::{Call, Caller};

#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    data: Value,
    #[serde(default)]
    errors: Vec<GraphQlError>,
}

#[derive(Deserialize)]
struct GraphQlError {
    r#type: Option<String>,
    message: String,
}

impl Repo {
    /// The login that the token writes under. Unlike `GET /user`, this also answers a token of GitHub Actions.
    pub async fn viewer(&self) -> Result<String, Failure> {
        let data = self.graphql("the token's user", "query { viewer { login } }", json!({})).await?;
        let login = data["viewer"]["login"].as_str().map(str::to_owned);
        login.ok_or_else(|| Failure::retry("GitHub's reply says nothing of the token's user"))
    }

    /// GraphQL reports its errors, throttling included, with a 200.
    pub(crate) async fn graphql(&self, subject: &str, query: &str, variables: Value) -> Result<Value, Failure> {
        let call = Call::write(Method::POST, "/graphql", json!({ "query": query, "variables": variables }));
        let reply = self.send(&call).await?;
        let Answer { data, errors } = reply.json()?;
        let Some(error) = errors.first() else { return Ok(data) };
        let message = format!("GitHub could not show {subject}: {}", error.message);
        Err(match error.r#type.as_deref() {
            Some("RATE_LIMITED" | "RATE_LIMIT") => Failure::retry_after(reply.throttled_wait(), message),
            // A time-out or an internal error has no type.
            None | Some("INTERNAL" | "SERVICE_UNAVAILABLE") => Failure::retry(message),
            Some(_) => Failure::permanent(message),
        })
    }
}
