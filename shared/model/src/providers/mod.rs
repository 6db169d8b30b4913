//! The real [`Model`](crate::Model): sends a call to the provider that the model's name gives, and ends it within its timeout.
//!
//! Endpoints and keys come only from the operator. No failure's message repeats a key or a prompt.

mod activity;
mod agent;
mod anthropic;
mod bedrock;
mod capabilities;
mod complete;
mod draft;
mod endpoint;
mod fitted;
mod keys;
mod lessons;
mod openai;
mod receive;
mod rejection;
mod routes;
mod schema;
mod thinking;
mod whole_prompt;
mod words;

pub use self::activity::Activity;
pub use self::agent::installed_agents;
pub use self::keys::Keys;
pub use self::routes::Providers;
pub use self::thinking::has_thinking_tag;
