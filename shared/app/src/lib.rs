//! Gavel's GitHub App: its stored keys, and the ports through which other functions get its tokens.

mod cache;
mod secret;
mod token;
mod token_call;

pub use cache::TokenCache;
pub use secret::{AppKeys, AppSecret, Secret};
pub use token::{DeliveryAttempt, DeliveryPage, Grant, Persona, Redelivery, Token, TokenRequest, Tokens};
pub use token_call::{
    AppDescription, Description, InstallationDescription, InstalledRepository, TokenCall, TokenFunction, TokenReply,
};
