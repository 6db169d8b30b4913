//! Claude Code, as `claude --print`.

use std::io;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use tokio::process::Command;

use super::program::Agent;
use crate::providers::draft::Draft;
use crate::providers::fitted::Fitted;
use crate::providers::{anthropic, schema};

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
    usage: Value,
}

fn prepare(command: &mut Command, call: &Fitted, files: &Path) -> io::Result<String> {
    let system = files.join("system.txt");
    std::fs::write(&system, &*call.system())?;
    command.args(["--print", "--output-format", "json", "--tools", "", "--strict-mcp-config", "--safe-mode"]);
    command.args(["--disable-slash-commands", "--no-session-persistence", "--system-prompt-file"]).arg(system);
    if let Some(schema) = call.schema() {
        command.arg("--json-schema").arg(schema::for_claude(schema).to_string());
    }
    // Without this, `@path` in a diff attaches that file, with no tool involved.
    command.env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
    command.env("CLAUDE_CODE_MAX_OUTPUT_TOKENS", call.max_tokens().to_string());
    command.envs(call.effort().map(|effort| ("CLAUDE_CODE_EFFORT_LEVEL", effort.name())));
    Ok(call.request.user.clone())
}

fn read(output: &[u8]) -> Option<Draft> {
    let turn = match serde_json::from_slice(output).ok()? {
        // With `verbose` in the user's settings, every message of the turn is listed.
        Value::Array(messages) => messages.into_iter().rfind(|message| message["type"] == "result")?,
        result => result,
    };
    let turn = Turn::deserialize(turn).ok()?;
    // A structured answer arrives as a call to a built-in tool, so the stop reason may say `tool_use`.
    let (text, stop_reason) = match turn.structured_output {
        Some(answer) => (answer.to_string(), Some("end_turn".to_owned())),
        None => (turn.result, turn.stop_reason),
    };
    let error = turn.is_error.then(|| "The turn failed.".into());
    let mut draft = Draft { text, stop_reason, error, ..Draft::default() };
    anthropic::read_usage(&mut draft.usage, &turn.usage);
    Some(draft)
}
