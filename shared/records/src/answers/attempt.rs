//! One answer, as the model gave it.

use serde::{Deserialize, Serialize};

use crate::Call;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub text: String,
    /// Why the text is not a whole answer, if the provider said so.
    pub stopped: Option<String>,
    pub cut_off: bool,
    /// The models before this one in the fallback order, each with its failure.
    pub passed_over: Vec<String>,
    pub call: Call,
}
