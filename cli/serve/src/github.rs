//! How the stages reach GitHub from a server.

use std::sync::Arc;

use async_trait::async_trait;
use gavel_app::{Token, TokenCache, TokenRequest, Tokens};
use gavel_github::{HttpTransport, Transport};
use gavel_pipeline::{Failure, SystemClock};
use gavel_token::{AllowedOwners, Minter};
use http::{Method, Request, Response};

use crate::store::ServerStore;
use crate::{Description, Directory};

/// Tokens minted with the keys in a server's directory.
pub struct CachedTokens {
    pub minter: Arc<Minter>,
    cache: TokenCache,
}

impl CachedTokens {
    pub fn new(directory: &Directory, description: &Description, transport: Arc<HttpTransport>) -> Self {
        let owners = description.settings.get("GAVEL_ALLOWED_OWNERS").map(|list| AllowedOwners::from_list(list));
        let (url, keys) = (description.api_url(), Arc::new(directory.clone()));
        let minter = Minter::new(url, transport, keys, owners.unwrap_or_default(), Arc::new(SystemClock));
        Self { minter: Arc::new(minter), cache: TokenCache::default() }
    }
}

#[async_trait]
impl Tokens for CachedTokens {
    async fn token(&self, request: &TokenRequest) -> Result<Token, Failure> {
        self.cache.get_or_mint(request, self.minter.token(request)).await
    }

    fn forget(&self, request: &TokenRequest) {
        self.cache.forget(request);
    }
}

/// `post` records each write before it makes it. This puts that record on the disk first, or a power cut could lose
/// the record and have the write made twice.
pub(crate) struct FlushBeforeWrites {
    pub store: Arc<ServerStore>,
    pub transport: Arc<HttpTransport>,
}

#[async_trait]
impl Transport for FlushBeforeWrites {
    async fn send(&self, request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>, Failure> {
        if request.method() != Method::GET {
            self.store.flush().await;
        }
        self.transport.send(request).await
    }
}
