//! Answers `token`'s calls. What a caller says about a repository is checked against what GitHub says.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use gavel_app::{
    DeliveryPage, Description, Grant, Persona, Redelivery, Token, TokenCall, TokenFunction, TokenReply, TokenRequest,
    Tokens,
};
use gavel_github::{AppInfo, Created, Transport, token_permissions};
use gavel_pipeline::{Clock, Failure, Repository};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::Value;

use crate::apps::{Apps, Session};
use crate::{AllowedOwners, AppSecrets, describe};

pub struct Minter {
    apps: Apps,
    /// If the operator lists none, this is set on first use to the App's own owner.
    owners: OnceLock<AllowedOwners>,
}

impl Minter {
    pub fn new(
        api_url: impl Into<String>,
        transport: Arc<dyn Transport>,
        secrets: Arc<dyn AppSecrets>,
        owners: AllowedOwners,
        clock: Arc<dyn Clock>,
    ) -> Self {
        let apps = Apps { secrets, api_url: api_url.into(), transport, clock };
        Self { apps, owners: if owners.is_empty() { OnceLock::new() } else { owners.into() } }
    }

    /// Returns `Err` if the event is not a token call. Fail the invocation then, or a queue would count it as done.
    pub async fn answer(&self, function: TokenFunction, event: &Value) -> Result<TokenReply, Failure> {
        let call = TokenCall::deserialize(event)
            .map_err(|_| Failure::permanent("the token function takes direct calls only, and no queue events"))?;
        let needed = call.function();
        let reply = match &call {
            _ if needed != function => Err(Failure::permanent(format!(
                "the {function} token function refuses a call meant for the {needed} one"
            ))),
            TokenCall::Mint(request) => self.token(request).await.map(TokenReply::Token),
            TokenCall::Deliveries { cursor } => self.deliveries(cursor.as_deref()).await.map(TokenReply::Deliveries),
            TokenCall::Redeliver { id } => self.redeliver(*id).await.map(|()| TokenReply::Redelivered),
            TokenCall::Describe => self.describe().await.map(TokenReply::Described),
        };
        Ok(reply.inspect_err(|failure| tracing::warn!(%failure, ?call, "call failed")).unwrap_or_else(Into::into))
    }

    pub async fn describe(&self) -> Result<Description, Failure> {
        describe::personas(&self.apps, self.owners().await?).await
    }

    /// For `gavel setup`, which holds the keys that it stores. It can't be called on a deployed function.
    pub async fn gatekeeper(&self) -> Result<AppInfo, Failure> {
        self.apps.acting_as(Persona::Gatekeeper, |session| async move { session.app.app().await }).await
    }

    /// Tells GitHub where to send webhooks and what to sign them with. Also for `gavel setup` alone.
    pub async fn set_hook(&self, url: &str, secret: &SecretString) -> Result<(), Failure> {
        let set = |session: Session| async move { session.app.update_hook_config(Some(url), Some(secret)).await };
        self.apps.acting_as(Persona::Gatekeeper, set).await.map(drop)
    }

    async fn owners(&self) -> Result<&AllowedOwners, Failure> {
        if let Some(owners) = self.owners.get() {
            return Ok(owners);
        }
        let app = self.gatekeeper().await?;
        let owner = app.owner.ok_or_else(|| Failure::permanent("no account owns the App: set GAVEL_ALLOWED_OWNERS"))?;
        Ok(self.owners.get_or_init(|| AllowedOwners::from_list(&owner)))
    }
}

#[async_trait]
impl Tokens for Minter {
    async fn token(&self, request: &TokenRequest) -> Result<Token, Failure> {
        let owners = self.owners().await?;
        owners.check(&request.repository.name)?;
        let persona = if request.grant == Grant::Read { Persona::Gatekeeper } else { request.persona };
        let token = self.apps.acting_as(persona, |session| mint(session, request, owners)).await?;
        tracing::info!(repository = request.repository.name, ?persona, grant = ?request.grant, "token minted");
        Ok(token)
    }
}

#[async_trait]
impl Redelivery for Minter {
    async fn deliveries(&self, cursor: Option<&str>) -> Result<DeliveryPage, Failure> {
        self.apps.acting_as(Persona::Gatekeeper, |session| async move { session.app.deliveries(cursor).await }).await
    }

    async fn redeliver(&self, id: u64) -> Result<(), Failure> {
        self.apps.acting_as(Persona::Gatekeeper, |session| async move { session.app.redeliver(id).await }).await
    }
}

async fn mint(session: Session, request: &TokenRequest, owners: &AllowedOwners) -> Result<Token, Failure> {
    let (Repository { id, name, .. }, slug) = (&request.repository, &session.slug);
    let installation = installation(&session, &request.repository).await?;
    let permissions = token_permissions(request.persona, request.grant);
    let token = match session.app.access_token(installation, *id, &permissions).await? {
        Created::Yes(token) => token,
        Created::Refused(why) => return Err(Failure::permanent(format!("{slug} got no token for {name}: {why}"))),
    };
    // The token is minted by id, but only the name was checked. So check the name that GitHub gives for that id.
    match token.repositories.as_slice() {
        [only] if only.id == *id => owners.check(&only.full_name)?,
        _ => return Err(Failure::permanent(format!("GitHub did not narrow the token to {name}"))),
    }
    Ok(Token { secret: token.token, expires: token.expires_at, app_id: session.id, login: format!("{slug}[bot]") })
}

/// A webhook names the gatekeeper's installation. Another App has its own.
async fn installation(session: &Session, repository: &Repository) -> Result<u64, Failure> {
    if session.is_gatekeeper && repository.installation != 0 {
        return Ok(repository.installation);
    }
    let absent = || Failure::permanent(format!("the App {} is not installed on {}", session.slug, repository.name));
    Ok(session.app.installation_for(&repository.name).await?.ok_or_else(absent)?.id)
}
