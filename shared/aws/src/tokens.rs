//! Calls to one `token` function.

use std::sync::Arc;

use async_trait::async_trait;
use gavel_app::{
    DeliveryPage, Description, Redelivery, Token, TokenCache, TokenCall, TokenReply, TokenRequest, Tokens,
};
use gavel_pipeline::Failure;

use crate::Clients;

pub struct LambdaTokens {
    clients: Arc<Clients>,
    function: String,
    cache: TokenCache,
}

impl LambdaTokens {
    pub fn new(clients: Arc<Clients>, function: impl Into<String>) -> Self {
        Self { clients, function: function.into(), cache: TokenCache::default() }
    }

    pub async fn describe(&self) -> Result<Description, Failure> {
        let reply = self.call(&TokenCall::Describe).await?;
        if let TokenReply::Described(description) = reply { Ok(description) } else { Err(reply.into_failure()) }
    }

    async fn call(&self, call: &TokenCall) -> Result<TokenReply, Failure> {
        let payload = serde_json::to_vec(call).expect("a call is plain data");
        let reply = self.clients.lambda().invoke(&self.function, payload).await?;
        if reply.function_error.is_some() {
            return Err(Failure::retry("the token function crashed or timed out; its log says why"));
        }
        // The parser's own message could quote a token.
        serde_json::from_slice(&reply.payload)
            .map_err(|_| Failure::permanent("the token function's reply can't be read"))
    }
}

#[async_trait]
impl Tokens for LambdaTokens {
    async fn token(&self, request: &TokenRequest) -> Result<Token, Failure> {
        let mint = async {
            let reply = self.call(&TokenCall::Mint(request.clone())).await?;
            if let TokenReply::Token(token) = reply { Ok(token) } else { Err(reply.into_failure()) }
        };
        self.cache.get_or_mint(request, mint).await
    }

    fn forget(&self, request: &TokenRequest) {
        self.cache.forget(request);
    }
}

#[async_trait]
impl Redelivery for LambdaTokens {
    async fn deliveries(&self, cursor: Option<&str>) -> Result<DeliveryPage, Failure> {
        let reply = self.call(&TokenCall::Deliveries { cursor: cursor.map(Into::into) }).await?;
        if let TokenReply::Deliveries(page) = reply { Ok(page) } else { Err(reply.into_failure()) }
    }

    async fn redeliver(&self, id: u64) -> Result<(), Failure> {
        let reply = self.call(&TokenCall::Redeliver { id }).await?;
        if let TokenReply::Redelivered = reply { Ok(()) } else { Err(reply.into_failure()) }
    }
}
