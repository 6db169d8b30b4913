//! Codex, as `codex exec`. It has no one switch for its tools, so a turn that used any is not an answer.

use std::io;
use std::path::Path;

use serde_json::Value;
use tokio::process::Command;

use super::program::Agent;
use crate::Usage;
use crate::providers::draft::Draft;
use crate::providers::fitted::Fitted;

pub(super) const AGENT: Agent = Agent { program: "codex", prefixes: &["OPENAI_", "CODEX_"], prepare, read };

/// The features that give the model a tool or run a command.
const FEATURES: &str = "shell_tool unified_exec view_image apps plugins hooks browser_use computer_use \
    image_generation multi_agent multi_agent_v2 code_mode_host goals sleep_tool tool_suggest";
const SETTINGS: [&str; 3] = [r#"web_search="disabled""#, "agents.enabled=false", r#"approval_policy="never""#];
/// The kinds of item in a turn that are not a tool's use.
const SPEECH: [&str; 3] = ["agent_message", "reasoning", "error"];

fn prepare(command: &mut Command, call: &Fitted, files: &Path) -> io::Result<String> {
    command.args(["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-user-config"]);
    command.args(["--sandbox", "read-only"]).args(SETTINGS.iter().flat_map(|setting| ["--config", setting]));
    command.args(FEATURES.split(' ').flat_map(|feature| ["--disable", feature]));
    // Otherwise it never gives up on a dead connection.
    command.args(["--disable", "unbounded_connection_retries"]);
    if let Some(effort) = call.effort() {
        command.arg("--config").arg(format!(r#"model_reasoning_effort="{effort}""#));
    }
    if let Some(schema) = call.schema() {
        let file = files.join("schema.json");
        std::fs::write(&file, schema.to_string())?;
        command.arg("--output-schema").arg(file);
    }
    Ok(format!("{}\n\n{}", call.system(), call.request.user))
}

fn read(output: &[u8]) -> Option<Draft> {
    let events: Vec<Value> = serde_json::Deserializer::from_slice(output).into_iter().collect::<Result<_, _>>().ok()?;
    let tokens = &events.iter().find(|event| event["type"] == "turn.completed")?["usage"];
    let count = |name: &str| tokens[name].as_u64().unwrap_or(0);
    let items = || events.iter().filter_map(|event| event.get("item"));
    let text = items().rfind(|item| item["type"] == "agent_message")?["text"].as_str()?.to_owned();
    let only_spoke = items().all(|item| SPEECH.iter().any(|kind| item["type"] == *kind));
    let (cache_read, cache_write) = (count("cached_input_tokens"), count("cache_write_input_tokens"));
    let input = count("input_tokens").saturating_sub(cache_read).saturating_sub(cache_write);
    Some(Draft {
        text,
        stop_reason: Some(if only_spoke { "end_turn" } else { "tool_use" }.to_owned()),
        usage: Usage { input, cache_read, cache_write, output: count("output_tokens"), ..Usage::default() },
        ..Draft::default()
    })
}
