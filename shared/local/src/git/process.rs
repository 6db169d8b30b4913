//! Starts git and reads what it prints.

use std::path::Path;
use std::process::{Command, Output};

use gavel_pipeline::Failure;

/// Git sets these for a hook. They would point every command away from the directory that was opened.
const LOCATING_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"];

pub(super) fn git(dir: &Path) -> Command {
    let mut command = Command::new("git");
    command.arg("-C").arg(dir).args(["--no-replace-objects", "-c", "core.fsmonitor=false"]);
    for variable in LOCATING_VARIABLES {
        command.env_remove(variable);
    }
    command
}

pub(super) fn not_started(error: std::io::Error) -> Failure {
    Failure::permanent(format!("git could not be run: {error}")).caused_by(error)
}

pub(super) fn succeeded(output: Output) -> Result<Vec<u8>, Failure> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let words: Vec<_> = said.split(char::is_control).filter(|words| !words.is_empty()).collect();
    Err(Failure::permanent(format!("git failed ({}): {}", output.status, words.join("; "))))
}

pub(super) fn run(command: &mut Command) -> Result<Vec<u8>, Failure> {
    succeeded(command.output().map_err(not_started)?)
}

pub(super) fn line(command: &mut Command) -> Result<String, Failure> {
    run(command).map(text)
}

/// `None` if git exits with 1, which is how some commands say that they found nothing.
pub(super) fn optional_line(command: &mut Command) -> Result<Option<String>, Failure> {
    let output = command.output().map_err(not_started)?;
    if output.status.code() == Some(1) { Ok(None) } else { succeeded(output).map(text).map(Some) }
}

fn text(output: Vec<u8>) -> String {
    String::from_utf8_lossy(&output).trim_end_matches('\n').to_owned()
}
