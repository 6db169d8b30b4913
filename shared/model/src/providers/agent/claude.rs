//! Claude Code, as `claude --print`.

use std::io;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use tokio::process::Command;

use super::Agent;
use crate::providers::reply::claude_stop;
use crate::providers::{anthropic, claude_schema};
use crate::{Completion, Request, Stop};

pub(super) const AGENT: Agent = Agent {
    program: "claude",
    prefixes: &["ANTHROPIC_", "CLAUDE_", "AWS_", "CLOUD_ML_", "GOOGLE_APPLICATION_CREDENTIALS"],
    prepare,
    read,
};

#[derive(Deserialize)]
struct Turn {
    is_error: bool,
    #[serde(default)]
    result: String,
    structured_output: Option<Value>,
    stop_reason: Option<String>,
    #[serde(default)]
    usage: anthropic::Tokens,
}

fn prepare(command: &mut Command, request: &Request, files: &Path) -> io::Result<String> {
    let system = files.join("system.txt");
    std::fs::write(&system, &request.system)?;
    command.args(["--print", "--output-format", "json", "--tools", "", "--strict-mcp-config", "--safe-mode"]);
    command.args(["--disable-slash-commands", "--no-session-persistence", "--system-prompt-file"]).arg(system);
    if let Some(schema) = &request.schema {
        command.arg("--json-schema").arg(claude_schema::adapt(schema).to_string());
    }
    // Without this, `@path` in a diff attaches that file, with no tool involved.
    command.env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
    command.env("CLAUDE_CODE_MAX_OUTPUT_TOKENS", request.max_tokens.to_string());
    Ok(request.user.clone())
}

fn read(output: &[u8]) -> Option<Completion> {
    let turn = serde_json::from_slice::<Turn>(output).ok().filter(|turn| !turn.is_error)?;
    // A structured answer arrives as a call to a built-in tool, whatever stop reason that leaves.
    let (text, stop) = match turn.structured_output {
        Some(answer) => (answer.to_string(), Stop::Finished),
        None => (turn.result, claude_stop(turn.stop_reason.as_deref())),
    };
    Some(Completion { text, stop, usage: turn.usage.into() })
}
