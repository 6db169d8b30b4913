//! The one place that hides credentials, for reviews, checks, pages and logs.

mod json;
mod private_key;
mod random;
mod secrets;
mod shapes;
mod text;

pub use json::{mask_answer, mask_value};
pub use secrets::Secrets;
pub use text::{mask, mask_lines};

pub const MASK: &str = "[masked]";

/// True if something in the text has been hidden.
pub fn is_masked(text: &str) -> bool {
    text.contains(MASK)
}
