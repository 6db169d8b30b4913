//! Shell scripts stand in for the agents.

use std::os::unix::fs::symlink;
use std::time::Duration;

use gavel_model::{Completion, Effort, Providers, Request, StopReason, Usage};
use gavel_pipeline::Failure;
use serde_json::json;
use tempfile::TempDir;

use crate::world::{ask, failed, request};

/// A home in which both agents are installed.
struct Machine(TempDir);

impl Machine {
    fn with_agents_that(script: &str) -> Self {
        let home = tempfile::tempdir().expect("a directory");
        for agent in ["claude", "codex"] {
            symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/agent.sh"), home.path().join(agent))
                .expect("a link");
        }
        std::fs::write(home.path().join("script"), script).expect("the script is written");
        Self(home)
    }

    async fn ask(&self, model: &str, request: &Request) -> Result<Completion, Failure> {
        let home = self.0.path().display().to_string();
        let path = format!("{home}:/usr/bin:/bin");
        let secrets = ["GITHUB_TOKEN", "GH_TOKEN", "SSH_AUTH_SOCK", "CODEX_GITHUB_TOKEN", "CLAUDE_GH_PAT", "NPM_TOKEN"];
        let own = [("HOME", &*home), ("PATH", &path), ("ANTHROPIC_API_KEY", "a"), ("OPENAI_API_KEY", "o")];
        let vars = secrets.map(|name| (name, "withheld")).into_iter().chain(own);
        ask(&Providers::from_vars(vars)?.with_agents(), model, request).await
    }

    fn saw(&self, what: &str) -> String {
        std::fs::read_to_string(self.0.path().join(what)).expect("the agent ran")
    }
}

fn codex_turn(first_item: &str) -> String {
    let item = |kind, text| json!({"type": "item.completed", "item": {"type": kind, "text": text}});
    let usage = json!({"input_tokens": 30, "cached_input_tokens": 20, "output_tokens": 5});
    let end = json!({"type": "turn.completed", "usage": usage});
    format!("echo '{}'; echo '{}'; echo '{end}'", item(first_item, "First."), item("agent_message", "Last."))
}

#[tokio::test]
async fn claude_answers_with_no_tools_no_files_and_no_credentials_but_its_own() {
    let usage = json!({"input_tokens": 10, "cache_read_input_tokens": 20, "output_tokens": 5});
    let turn = json!({"is_error": false, "stop_reason": "tool_use", "structured_output": {"a": 1}, "usage": usage});
    let machine = Machine::with_agents_that(&format!("echo '{turn}'"));
    let request = Request { user: "a long diff\n".repeat(50_000), effort: Some(Effort::High), ..request() };

    let answer = machine.ask("agent/claude:opus", &request).await.unwrap();

    assert_eq!((answer.text.as_str(), answer.stop), (r#"{"a":1}"#, StopReason::Finished));
    assert_eq!(answer.usage, Usage { input: 10, cache_read: 20, output: 5, ..Usage::default() });
    assert_eq!((machine.saw("input"), machine.saw("files")), (request.user, String::new()));
    let (arguments, env) = (machine.saw("arguments"), machine.saw("env"));
    assert!(arguments.contains("--tools\n\n--strict-mcp-config") && arguments.ends_with("--model=opus\n"));
    assert!(env.contains("ANTHROPIC_API_KEY=a") && env.contains("CLAUDE_CODE_DISABLE_ATTACHMENTS=1"), "{env}");
    assert!(env.contains("CLAUDE_CODE_EFFORT_LEVEL=high"), "{env}");
    assert!(!env.contains("withheld") && !env.contains("OPENAI") && !env.contains("CARGO"), "{env}");
}

#[tokio::test]
async fn codex_answers_unless_it_used_a_tool() {
    let machine = Machine::with_agents_that(&codex_turn("reasoning"));
    let answer = machine.ask("agent/codex", &request()).await.unwrap();
    let usage = Usage { input: 10, cache_read: 20, output: 5, ..Usage::default() };
    assert_eq!(answer, Completion { text: "Last.".to_owned(), stop: StopReason::Finished, usage });
    assert!(machine.saw("arguments").contains("--disable\nshell_tool\n"));
    assert!(machine.saw("input").starts_with(&request().system) && !machine.saw("env").contains("withheld"));

    let machine = Machine::with_agents_that(&codex_turn("command_execution"));
    assert_eq!(machine.ask("agent/codex", &request()).await.unwrap().stop, StopReason::Other("tool_use".to_owned()));
}

#[tokio::test]
async fn claude_answers_a_user_whose_settings_make_it_verbose() {
    let result = json!({"type": "result", "is_error": false, "structured_output": {"a": 1}});
    let messages = json!([{"type": "system"}, {"type": "assistant", "result": "no"}, result]);
    let answer =
        Machine::with_agents_that(&format!("echo '{messages}'")).ask("agent/claude", &request()).await.unwrap();
    assert_eq!((answer.text.as_str(), answer.stop), (r#"{"a":1}"#, StopReason::Finished));
}

#[tokio::test]
async fn agents_get_their_models_default_effort_and_codex_gives_up_on_a_dead_connection() {
    let machine = Machine::with_agents_that("true");
    for (model, seen_in, setting) in [
        ("agent/claude", "env", "CLAUDE_CODE_EFFORT_LEVEL=high"),
        ("agent/claude:haiku", "env", "CLAUDE_CODE_EFFORT_LEVEL=medium"),
        ("agent/codex", "arguments", r#"model_reasoning_effort="medium""#),
        ("agent/codex", "arguments", "--disable\nunbounded_connection_retries\n"),
    ] {
        machine.ask(model, &request()).await.unwrap_err();
        assert!(machine.saw(seen_in).contains(setting), "{model}: {setting}");
    }
}

#[tokio::test]
async fn an_agent_that_exits_0_has_not_thereby_answered() {
    for (model, script, cause) in [
        ("agent/claude", "true".to_owned(), "gave no answer"),
        ("agent/claude", r#"echo '{"is_error": true, "result": "private_source"}'"#.to_owned(), "gave no answer"),
        ("agent/codex", r#"echo '{"type": "turn.failed"}'"#.to_owned(), "gave no answer"),
        ("agent/codex", "exec yes".to_owned(), "more than 8 MiB"),
        ("agent/sh", "true".to_owned(), "not an agent"),
    ] {
        let failure = Machine::with_agents_that(&script).ask(model, &request()).await.unwrap_err();
        assert!(failure.is_permanent() && failure.message.contains(cause), "{failure}");
        assert!(!failure.message.contains("private_source"));
    }
}

#[tokio::test]
async fn an_agent_that_fails_after_using_tokens_is_paid_for_and_gives_no_text() {
    let turn = json!({"is_error": true, "result": "private_source", "usage": {"input_tokens": 30}});
    for (model, script) in
        [("agent/claude", format!("echo '{turn}'")), ("agent/codex", format!("{}; exit 1", codex_turn("reasoning")))]
    {
        let completion = Machine::with_agents_that(&script).ask(model, &request()).await.unwrap();
        assert_eq!((completion.text.as_str(), completion.usage.prompt()), ("", 30));
        let failure = failed(completion);
        assert!(failure.is_permanent() && failure.message.contains("gave no answer"), "{failure}");
    }
}

#[tokio::test]
async fn an_agent_that_hangs_is_given_up_on() {
    let request = Request { timeout: Duration::from_millis(200), ..request() };
    let failure = failed(Machine::with_agents_that("exec sleep 60").ask("agent/claude", &request).await.unwrap());
    assert!(!failure.is_permanent() && failure.message.contains("did not answer"), "{failure}");
}
