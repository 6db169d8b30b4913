//! A directory, a home, a scripted model and a fake GitHub. The command sees nothing else of this machine.

use std::fmt;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use gavel_fakes::github::FakeGitHub;
use gavel_fakes::model::{Call, Reply, ScriptedModel};
use gavel_pipeline::SystemClock;
use regex::Regex;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;

pub const GOOD: &str = "def total(a, b):\n    return a + b\n";
pub const BAD: &str = "def total(a, b):\n    return a - b  # the sum\n";
pub const BUG: &str = "return a - b  # the sum";
pub const DIFF: &str = "diff --git a/sum.py b/sum.py\n--- a/sum.py\n+++ b/sum.py\n@@ -1,2 +1,2 @@\n def total(a, b):\n\
    -    return a + b\n+    return a - b  # the sum\n";

pub fn finding(severity: &str, path: &str, quote: &str) -> Value {
    json!({
        "severity": severity, "category": "implementation", "in_scope": true, "path": path, "line": 1, "quote": quote,
        "cited_principle": "builtin#correctness", "description": "It subtracts.", "suggested_fix": "Add instead.",
    })
}

/// The earlier findings that a call asks about.
pub fn questions(call: &Call) -> Vec<Value> {
    let asked = call.user.lines().skip_while(|line| !line.starts_with("<earlier-")).skip(1);
    asked.map_while(|line| serde_json::from_str(line).ok()).collect()
}

/// An approval with these findings, which also says that whatever it was asked about is fixed.
pub fn all_fixed(call: &Call, findings: impl IntoIterator<Item = Value>) -> Reply {
    let mut answer = approval(findings);
    let fixed = |asked: &Value| json!({ "id": asked["id"], "status": "fixed", "path": asked["path"] });
    answer["earlier_findings"] = questions(call).iter().map(fixed).collect();
    Reply::json(answer)
}

pub fn approval(findings: impl IntoIterator<Item = Value>) -> Value {
    json!({"findings": Vec::from_iter(findings), "verdict": "approve", "confidence": 0.9, "summary": "Fine."})
}

pub struct World {
    pub model: ScriptedModel,
    pub github: FakeGitHub,
    pub runtime: Runtime,
    top: TempDir,
}

impl World {
    pub fn new() -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let (model, github) = (runtime.block_on(ScriptedModel::start(0)), FakeGitHub::new(Arc::new(SystemClock)));
        runtime.block_on(github.serve(0));
        let world = Self { model, github, runtime, top: TempDir::new().unwrap() };
        fs::create_dir(world.path("")).unwrap();
        world
    }

    /// With these files committed on `main`, and `topic` checked out.
    pub fn with_repository(files: &[(&str, &str)]) -> Self {
        let world = Self::new();
        world.git("init -q -b main");
        world.commit(files);
        world.git("checkout -q -b topic");
        world
    }

    /// The model approves, beside a finding of this severity wherever the change has the bug. Elsewhere it is fixed.
    pub fn finds_the_bug(&self, severity: &'static str) {
        self.model.script(move |call| match call.structured {
            true if call.user.contains(&format!("|     {BUG}")) => {
                Reply::json(approval([finding(severity, "sum.py", BUG)]))
            }
            true => all_fixed(call, []),
            false => Reply::default(),
        });
    }

    pub fn review_calls(&self) -> Vec<Call> {
        self.model.calls().into_iter().filter(|call| call.structured && !call.is_intent()).collect()
    }

    /// Within the working directory.
    pub fn path(&self, path: &str) -> PathBuf {
        self.top.path().join("widgets").join(path)
    }

    pub fn state(&self) -> PathBuf {
        self.top.path().join("state")
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub fn git(&self, words: &str) -> String {
        let output = self.program("git").args(words.split(' ')).output().unwrap();
        assert!(output.status.success(), "git {words}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        files.iter().for_each(|(path, content)| self.write(path, content));
        self.git("add --all");
        self.git("commit -q --allow-empty -m Change");
        self.git("rev-parse HEAD")
    }

    pub fn gavel(&self, words: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_gavel"));
        command.args(words.split(' ')).env("GAVEL_STATE_DIR", self.state()).env("GAVEL_MODEL", "openai/scripted");
        command.env("OPENAI_BASE_URL", self.model.url()).env("ANTHROPIC_BASE_URL", self.model.url());
        command.env("GITHUB_API_URL", self.github.url()).env("AWS_EC2_METADATA_DISABLED", "true");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, words: &str) -> Ran {
        self.gavel(words).ran()
    }

    fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.top.path()).env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_COUNT", "2");
        for (index, (key, value)) in [("user.name", "maintainer"), ("user.email", "m@example.com")].iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        command
    }
}

pub trait Runs {
    fn fed(&mut self, input: &str) -> Ran;

    fn ran(&mut self) -> Ran {
        self.fed("")
    }
}

impl Runs for Command {
    fn fed(&mut self, input: &str) -> Ran {
        let mut child = self.spawn().unwrap();
        // A command may end without reading its input.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        Ran::of(child)
    }
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self}");
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in the result:\n{self}");
        self
    }

    #[track_caller]
    pub fn tells(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} on standard error:\n{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }

    /// The paths in a report or a dry run.
    pub fn paths(&self) -> Vec<String> {
        self.json()["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap().into()).collect()
    }

    pub fn run_id(&self) -> String {
        self.json()["run"]["id"].as_str().unwrap().to_owned()
    }
}

/// For snapshots, without what differs from run to run.
impl fmt::Display for Ran {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("exit {}\n--- stdout\n{}--- stderr\n{}", self.code, self.stdout, self.stderr);
        let varying = [
            (r"\b[0-9a-f]{20}\b", "[RUN]"),
            (r"\d{4}-\d\d-\d\d [\d:]{8} UTC", "[TIME]"),
            (r"\b[0-9a-f]{12}\b", "[COMMIT]"),
            (r"\d+ tokens in and \d+ out", "[TOKENS]"),
            (r"127\.0\.0\.1:\d+", "[HOST]"),
        ];
        let hide = |text: String, (shape, name)| Regex::new(shape).unwrap().replace_all(&text, name).into_owned();
        f.write_str(&varying.into_iter().fold(text, hide))
    }
}
