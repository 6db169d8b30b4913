//! A reviewer's answer. Prose is never searched for a verdict, and a field that is unclear never softens a finding.

mod intent;
pub(crate) mod json;
mod look_up;
mod parsed;
mod read;
mod salvage;
mod schema;
mod shapes;

pub use intent::{IntentAnswer, MOST_SPOTS, intent_schema};
pub use look_up::{Excerpt, LookUp, LookUpResult, MAX_LOOK_UPS, read_look_ups};
pub use parsed::{Answer, EarlierFinding, Shapes, Standing};
pub use read::InvalidAnswer;
pub use salvage::salvage;
pub use schema::{answer_schema, look_ups_schema, without_look_ups};
