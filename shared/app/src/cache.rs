//! Saves minting a token for every call. A token is reused only for the very request that it was minted for.

use std::collections::HashMap;
use std::time::Duration;

use gavel_pipeline::{Clock, Failure, SystemClock};
use parking_lot::Mutex;

use crate::{Token, TokenRequest};

/// A cached token is reused only if it will outlast the longest task that uses one.
const SHORTEST_LIFE: Duration = Duration::from_mins(11);

#[derive(Default)]
pub struct TokenCache(Mutex<HashMap<TokenRequest, Token>>);

impl TokenCache {
    pub async fn get_or_mint(
        &self,
        request: &TokenRequest,
        mint: impl Future<Output = Result<Token, Failure>>,
    ) -> Result<Token, Failure> {
        let needed_until = SystemClock.now() + SHORTEST_LIFE;
        let is_fresh = |token: &Token| token.expires > needed_until;
        if let Some(token) = self.0.lock().get(request).filter(|token| is_fresh(token)) {
            return Ok(token.clone());
        }
        let token = mint.await?;
        let mut tokens = self.0.lock();
        tokens.retain(|_, token| is_fresh(token));
        tokens.insert(request.clone(), token.clone());
        Ok(token)
    }

    pub fn forget(&self, request: &TokenRequest) {
        self.0.lock().remove(request);
    }
}
