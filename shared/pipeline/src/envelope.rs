//! What travels on a queue. Every field is bounded, so an envelope can't carry a payload or reach 1 KB.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{Display, IntoStaticStr};

use crate::{FORMAT_VERSION, Failure, PayloadRef};

/// The stages that consume a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    Dispatch,
    Review,
    Lookup,
    Aggregate,
    Decide,
    Post,
}

impl Stage {
    pub const ALL: [Stage; 6] =
        [Stage::Dispatch, Stage::Review, Stage::Lookup, Stage::Aggregate, Stage::Decide, Stage::Post];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

macro_rules! bounded_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, DeserializeFromStr)]
        #[derive(derive_more::Display)]
        pub struct $name(String);

        impl $name {
            /// The same parts always give the same id.
            pub fn of(parts: &impl Serialize) -> Self {
                Self(gavel_ids::digest(parts)[..20].to_owned())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = Failure;

            fn from_str(text: &str) -> Result<Self, Failure> {
                let plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
                if plain && (1..=64).contains(&text.len()) {
                    Ok(Self(text.to_owned()))
                } else {
                    Err(Failure::permanent("an id is 1 to 64 letters, digits or hyphens"))
                }
            }
        }
    };
}

bounded_id!(
    /// One review of one change.
    RunId
);
bounded_id!(
    /// The same for every copy of one event.
    EventId
);
bounded_id!(
    /// One piece of work within a run.
    TaskId
);

impl EventId {
    /// No run exists yet when an event is sent or answered, so its id takes the run's place in an envelope.
    pub fn as_run(&self) -> RunId {
        RunId(self.0.clone())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Envelope {
    pub version: u32,
    pub stage: Stage,
    pub run: RunId,
    pub task: TaskId,
    pub payload_ref: Option<PayloadRef>,
}

impl Envelope {
    pub fn new(stage: Stage, run: RunId, task: TaskId, payload_ref: PayloadRef) -> Self {
        Self { version: FORMAT_VERSION, stage, run, task, payload_ref: Some(payload_ref) }
    }

    /// Asks a stage to look at a run's newest state.
    pub fn nudge(stage: Stage, run: &RunId) -> Self {
        Self { version: FORMAT_VERSION, stage, run: run.clone(), task: TaskId(stage.name().into()), payload_ref: None }
    }

    pub fn payload(&self) -> Result<&PayloadRef, Failure> {
        self.payload_ref
            .as_ref()
            .ok_or_else(|| Failure::permanent(format!("a {} envelope needs a payload", self.stage)))
    }
}
