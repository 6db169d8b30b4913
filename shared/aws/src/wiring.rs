//! What each function must be connected to. Wiring that is incomplete or crossed is refused before any event.

use std::collections::BTreeMap;

use gavel_pipeline::{Failure, Stage};

const DEAD_LETTERS: &str = "GAVEL_DEAD_LETTERS";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Intake,
    Dispatch,
    Review,
    Lookup,
    Aggregate,
    Decide,
    Post,
    Token,
    Sweep,
}

impl Function {
    pub(crate) fn consumes(self) -> Option<Stage> {
        match self {
            Function::Dispatch => Some(Stage::Dispatch),
            Function::Review => Some(Stage::Review),
            Function::Lookup => Some(Stage::Lookup),
            Function::Aggregate => Some(Stage::Aggregate),
            Function::Decide => Some(Stage::Decide),
            Function::Post => Some(Stage::Post),
            Function::Intake | Function::Token | Function::Sweep => None,
        }
    }

    fn sends_to(self) -> &'static [Stage] {
        match self {
            Function::Intake => &[Stage::Dispatch],
            Function::Dispatch => &[Stage::Dispatch, Stage::Review, Stage::Lookup, Stage::Aggregate, Stage::Post],
            Function::Review => &[Stage::Dispatch, Stage::Lookup, Stage::Aggregate, Stage::Post],
            Function::Lookup => &[Stage::Dispatch, Stage::Review],
            Function::Aggregate => &[Stage::Decide, Stage::Post],
            Function::Decide => &[Stage::Post],
            Function::Post => &[Stage::Dispatch, Stage::Post],
            Function::Token => &[],
            Function::Sweep => &Stage::ALL,
        }
    }

    fn settings(self) -> &'static [&'static str] {
        match self {
            Function::Intake => &["GAVEL_TABLE", "GAVEL_WEBHOOK_SECRET"],
            Function::Dispatch => &["GAVEL_TABLE", "GAVEL_TOKEN_FUNCTION", "GAVEL_MODEL"],
            Function::Review | Function::Decide => &["GAVEL_TABLE", "GAVEL_MODEL_SECRET", "GAVEL_MODEL"],
            Function::Aggregate => &["GAVEL_TABLE"],
            Function::Lookup | Function::Post | Function::Sweep => &["GAVEL_TABLE", "GAVEL_TOKEN_FUNCTION"],
            Function::Token => &["GAVEL_GRANT", "GAVEL_APP_SECRET"],
        }
    }
}

#[derive(Debug)]
pub(crate) struct Wiring {
    pub queues: BTreeMap<Stage, String>,
    pub dead_letters: Option<String>,
}

impl Wiring {
    pub fn read(function: Function, variable: impl Fn(&str) -> Option<String>) -> Result<Self, Failure> {
        let required = |name: &str| variable(name).ok_or_else(|| missing(name));
        for name in ["GAVEL_STACK"].iter().chain(function.settings()) {
            required(name)?;
        }
        let mut names_by_url = BTreeMap::new();
        let mut queue = |name: String| {
            let url = required(&name)?;
            match names_by_url.insert(url.clone(), name.clone()) {
                Some(other) => Err(Failure::permanent(format!("{other} and {name} name the same queue"))),
                None => Ok(url),
            }
        };
        let mut queues = BTreeMap::new();
        for stage in Stage::ALL {
            if function.sends_to().contains(&stage) || function.consumes() == Some(stage) {
                queues.insert(stage, queue(format!("GAVEL_QUEUE_{}", stage.name().to_uppercase()))?);
            }
        }
        let dead_letters = function.consumes().map(|_| queue(DEAD_LETTERS.into())).transpose()?;
        Ok(Self { queues, dead_letters })
    }
}

pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub(crate) fn missing(name: &str) -> Failure {
    Failure::permanent(format!("the setting {name} is missing"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every variable holds its own name, except `changed`.
    fn read(function: Function, changed: &str, value: Option<&str>) -> Result<Wiring, String> {
        let variable = |name: &str| if name == changed { value.map(String::from) } else { Some(name.to_owned()) };
        Wiring::read(function, variable).map_err(|failure| failure.message)
    }

    #[test]
    fn a_function_knows_only_its_own_queues() {
        let wiring = read(Function::Review, "", None).unwrap();
        assert!(wiring.queues.keys().eq(&[
            Stage::Dispatch,
            Stage::Review,
            Stage::Lookup,
            Stage::Aggregate,
            Stage::Post
        ]));
        assert_eq!(wiring.dead_letters.as_deref(), Some(DEAD_LETTERS));
        let wiring = read(Function::Token, "GAVEL_TABLE", None).unwrap();
        assert!(wiring.queues.is_empty() && wiring.dead_letters.is_none());
    }

    #[test]
    fn a_missing_setting_is_named() {
        for name in ["GAVEL_STACK", "GAVEL_TABLE", "GAVEL_MODEL_SECRET", "GAVEL_QUEUE_POST", DEAD_LETTERS] {
            assert_eq!(read(Function::Decide, name, None).unwrap_err(), format!("the setting {name} is missing"));
        }
    }

    #[test]
    fn queues_that_overlap_are_refused() {
        for name in ["GAVEL_QUEUE_POST", DEAD_LETTERS] {
            let refusal = read(Function::Decide, name, Some("GAVEL_QUEUE_DECIDE")).unwrap_err();
            assert_eq!(refusal, format!("GAVEL_QUEUE_DECIDE and {name} name the same queue"));
        }
    }
}
