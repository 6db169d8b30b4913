//! A coding agent on this machine, used as a plain model.
//!
//! The prompt holds a stranger's diff, so the agent runs with its tools off, in an empty directory, and sees only
//! the variables that it needs to reach its own vendor. The program and its arguments are fixed here.

mod claude;
mod codex;
mod program;

use std::io;
use std::process::Stdio;

use gavel_pipeline::Failure;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::time::{Instant, timeout_at};

use self::program::Agent;
use super::draft::Draft;
use super::fitted::Fitted;
use super::receive::{Break, MAX_REPLY_MIB};
use crate::env::{self, Vars};
use crate::{ModelId, Provider};

const AGENTS: [Agent; 2] = [claude::AGENT, codex::AGENT];

/// Finds the agents on `PATH`, without running them.
pub fn installed_agents() -> Vec<ModelId> {
    let path = env::var("PATH");
    let installed = AGENTS.iter().filter(|agent| agent.find(path.as_deref()).is_some());
    installed.map(|agent| ModelId::new(Provider::Agent, agent.program)).collect()
}

pub(super) async fn send(vars: &Vars, call: &Fitted<'_>) -> Result<Draft, Failure> {
    let (model, started) = (call.model, Instant::now());
    let (name, choice) = model.name().split_once(':').unwrap_or((model.name(), ""));
    let agent = AGENTS.iter().find(|agent| agent.program == name).ok_or_else(|| {
        Failure::permanent(format!("{model} is not an agent: write agent/claude or agent/codex, then :MODEL if needed"))
    })?;
    let path = vars.iter().find(|(variable, _)| variable.eq_ignore_ascii_case("PATH")).map(|(_, path)| path.as_str());
    let program = agent.find(path).ok_or_else(|| Failure::permanent(format!("{model} needs `{name}` on PATH")))?;
    let mut command = Command::new(program);
    command.env_clear().envs(vars.iter().filter(|(variable, _)| agent.sees(variable)));
    let (until, limit) = match started + call.silence {
        until if until < call.deadline => (until, Break::Silent),
        _ => (call.deadline, Break::OutOfTime),
    };
    let Ok(output) = timeout_at(until, run(agent, command, choice, call)).await else {
        return Ok(Draft::default().interrupted(limit.failure(call), call, started.elapsed()));
    };
    let (output, succeeded) = output.map_err(|error| {
        let message = format!("{model} failed: {error}");
        let is_disk_full = error.kind() == io::ErrorKind::StorageFull;
        if is_disk_full { Failure::retry(message) } else { Failure::permanent(message) }.caused_by(error)
    })?;
    // What it printed may quote the prompt, so none of it is shown.
    let failure = Failure::permanent(format!(
        "{model} gave no answer: check that `{name}` is current, online, logged in and has quota"
    ));
    match (agent.read)(&output) {
        Some(draft) if succeeded && draft.error.is_none() => Ok(draft),
        Some(Draft { usage, .. }) if usage.prompt() > 0 => {
            Ok(Draft { usage, interruption: Some(failure), ..Draft::default() })
        }
        _ => Err(failure),
    }
}

/// Returns the standard output, and whether the run succeeded. Dropping the future kills the program.
async fn run(agent: &Agent, mut command: Command, choice: &str, call: &Fitted<'_>) -> io::Result<(Vec<u8>, bool)> {
    let (empty, files) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let input = (agent.prepare)(&mut command, call, files.path())?;
    if !choice.is_empty() {
        command.arg(format!("--model={choice}"));
    }
    command.current_dir(empty.path()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.kill_on_drop(true).spawn()?;
    let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
    let write = async move { Ok(stdin.write_all(input.as_bytes()).await.is_ok()) };
    let read = async move {
        let mut output = Vec::new();
        let limit = MAX_REPLY_MIB << 20;
        if stdout.take(limit as u64 + 1).read_to_end(&mut output).await? > limit {
            return Err(io::Error::other(format!("it printed more than {MAX_REPLY_MIB} MiB")));
        }
        Ok(output)
    };
    let (took_prompt, output) = tokio::try_join!(write, read)?;
    Ok((output, child.wait().await?.success() && took_prompt))
}
