//! A client for one repository, persona and grant. A call is repeated only when its token is refused.

use std::sync::Arc;

use async_trait::async_trait;
use gavel_app::{Grant, Persona, Token, TokenRequest, Tokens};
use gavel_pipeline::{Clock, Failure, Repository, Time};
use http::StatusCode;
use secrecy::SecretString;

use crate::Transport;
use crate::api::{Api, Call, Caller, segments};
use crate::reply::Reply;

#[derive(Clone)]
pub struct GitHub {
    api: Api,
    tokens: Arc<dyn Tokens>,
}

impl GitHub {
    pub fn new(
        base_url: impl AsRef<str>,
        transport: Arc<dyn Transport>,
        tokens: Arc<dyn Tokens>,
        clock: Arc<dyn Clock>,
    ) -> Self {
        Self { api: Api::new(base_url.as_ref(), transport, clock), tokens }
    }

    pub fn repo(&self, repository: &Repository, persona: Persona, grant: Grant) -> Repo {
        Repo { github: self.clone(), request: TokenRequest { repository: repository.clone(), persona, grant } }
    }
}

#[derive(Clone)]
pub struct Repo {
    github: GitHub,
    request: TokenRequest,
}

/// The App and the login that GitHub shows as the author of this client's writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub app_id: u64,
    pub login: String,
}

impl Repo {
    pub async fn identity(&self) -> Result<Identity, Failure> {
        let Token { app_id, login, .. } = self.github.tokens.token(&self.request).await?;
        Ok(Identity { app_id, login })
    }

    /// The address of one of the repository's web pages, such as `pull/7`.
    pub fn page_url(&self, page: &str) -> String {
        self.github.api.page_url(&format!("{}/{page}", self.target().name))
    }

    pub fn client(&self) -> GitHub {
        self.github.clone()
    }

    pub(crate) fn target(&self) -> &Repository {
        &self.request.repository
    }

    pub(crate) fn path(&self, rest: impl AsRef<str>) -> String {
        format!("/repos/{}{}", segments(&self.target().name), rest.as_ref())
    }

    pub(crate) fn at(&self, rest: impl AsRef<str>) -> Call {
        Call::get(self.path(rest))
    }

    async fn attempt(&self, call: &Call) -> Result<Reply, Failure> {
        let token = self.github.tokens.token(&self.request).await?;
        match token.app_id {
            0 => self.github.api.send(call, &token.secret).await,
            _ => self.github.api.send_with_token(call, &token.secret, token.expires).await,
        }
    }
}

impl Caller for Repo {
    async fn send(&self, call: &Call) -> Result<Reply, Failure> {
        let reply = self.attempt(call).await?;
        if reply.status() != StatusCode::UNAUTHORIZED {
            return Ok(reply);
        }
        self.github.tokens.forget(&self.request);
        let reply = self.attempt(call).await?;
        // Retrying can't help a person's token. An App's token was just minted, so a later one may work.
        if reply.status() == StatusCode::UNAUTHORIZED && self.identity().await?.app_id != 0 {
            return Err(Failure::retry(reply.failure().message));
        }
        Ok(reply)
    }
}

/// A person's own token, or none for anonymous calls. Its identity is App 0 with an empty login.
pub struct PersonalToken(pub Option<SecretString>);

#[async_trait]
impl Tokens for PersonalToken {
    async fn token(&self, _request: &TokenRequest) -> Result<Token, Failure> {
        let secret = self.0.clone().unwrap_or_default();
        Ok(Token { secret, expires: Time(u64::MAX), app_id: 0, login: String::new() })
    }
}
