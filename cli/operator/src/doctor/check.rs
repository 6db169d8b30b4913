//! The result of each of the doctor's checks, and how they are printed.

use std::fmt;

use gavel_pipeline::Failure;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Checkup {
    pub healthy: bool,
    pub checks: Vec<Check>,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub name: String,
    pub ok: bool,
    /// What was seen, good or bad.
    pub found: String,
    pub fix: Option<String>,
}

pub(crate) struct Fault {
    pub found: String,
    pub fix: String,
}

/// What was seen, or what is wrong.
pub(crate) type Finding = Result<String, Fault>;

pub(crate) fn fault(found: impl ToString, fix: impl Into<String>) -> Fault {
    Fault { found: found.to_string(), fix: fix.into() }
}

/// The doctor's own call failed, so the part that it was checking may still be healthy.
impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        let fix = "check your connection and, for a stack, your AWS permissions in docs/reference/operator.md";
        fault(format!("could not be checked: {failure}"), fix)
    }
}

impl Check {
    pub(crate) fn new(name: impl Into<String>, finding: Finding) -> Self {
        match finding {
            Ok(found) => Self { name: name.into(), ok: true, found, fix: None },
            Err(Fault { found, fix }) => Self { name: name.into(), ok: false, found, fix: Some(fix) },
        }
    }
}

impl Checkup {
    pub(super) fn of(checks: Vec<Check>) -> Self {
        Self { healthy: checks.iter().all(|check| check.ok), checks }
    }
}

impl fmt::Display for Checkup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Check { name, ok, found, fix } in &self.checks {
            writeln!(f, "{} {name}: {found}", if *ok { "ok    " } else { "FAILED" })?;
            if let Some(fix) = fix {
                writeln!(f, "       fix: {fix}")?;
            }
        }
        match self.checks.iter().filter(|check| !check.ok).count() {
            0 if self.checks.len() == 1 => write!(f, "\nThe check passed."),
            0 => write!(f, "\nAll {} checks passed.", self.checks.len()),
            failed => write!(f, "\n{failed} of {} checks failed.", self.checks.len()),
        }
    }
}
