//! The program, driven through its control API as a shell script drives it.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use axum::body::Bytes;
use gavel_fakes::github::Webhook;
use http::{HeaderMap, Method};
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

const REPO: &str = "/_fake/repos/acme/widgets";

struct Program {
    child: Child,
    urls: Value,
    client: reqwest::Client,
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Program {
    async fn start() -> Self {
        let mut child = Command::new(env!("CARGO_BIN_EXE_gavel-fakes")).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).user_agent("test").build().unwrap();
        let program = Self { child, urls: serde_json::from_str(&line).unwrap(), client };
        program.post("/_fake/apps", json!({ "slug": "gavel" })).await;
        program.post(REPO, json!({ "act": "create" })).await;
        program
    }

    async fn call(&self, method: Method, path: &str, body: Value) -> (u16, Value) {
        let url = format!("{}{path}", self.urls["github"].as_str().unwrap());
        let reply = self.client.request(method, url).json(&body).send().await.unwrap();
        (reply.status().as_u16(), reply.json().await.unwrap_or_default())
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        let (status, reply) = self.call(Method::POST, path, body).await;
        assert_eq!(status, 200, "{path}: {reply}");
        reply
    }

    async fn get(&self, path: &str) -> Value {
        self.call(Method::GET, path, Value::Null).await.1
    }
}

async fn receiver() -> (u16, UnboundedReceiver<(HeaderMap, Bytes)>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (port, (sender, received)) = (listener.local_addr().unwrap().port(), unbounded_channel());
    let hook = axum::routing::post(move |headers, body| async move { sender.send((headers, body)).unwrap() });
    tokio::spawn(async move { axum::serve(listener, axum::Router::new().route("/webhook", hook)).await });
    (port, received)
}

fn git(directory: &Path, arguments: &str) -> String {
    let mut git = Command::new("git");
    git.current_dir(directory).env("GIT_CONFIG_GLOBAL", directory.join("none")).env("GIT_CONFIG_NOSYSTEM", "1");
    let output = git.args(["-c", "user.name=a", "-c", "user.email=a@example.com"]).args(arguments.split(' ')).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

#[tokio::test]
async fn webhooks_are_signed_repeated_dropped_or_spoiled_on_request() {
    let (program, (port, mut received)) = (Program::start().await, receiver().await);
    let secret = program.get("/_fake/apps").await[0]["hook"]["secret"].as_str().unwrap().to_owned();
    let signed = |(headers, body): &(HeaderMap, Bytes)| {
        let webhook = Webhook { event: String::new(), guid: String::new(), body: body.to_vec(), app_id: 0 };
        headers.get("x-hub-signature-256").map(|signature| *signature == webhook.signature(&secret))
    };
    assert_eq!(program.post(REPO, json!({ "act": "open_pull", "by": "author", "files": { "a": "a\n" } })).await, 1);
    program.post("/_fake/deliver", json!({ "port": port, "repeats": 1 })).await;
    let (first, second) = (received.try_recv().unwrap(), received.try_recv().unwrap());
    assert_eq!((signed(&first), &first), (Some(true), &second));
    assert!(first.0["host"] == "gavel.invalid" && first.0["x-github-event"] == "pull_request");

    program
        .post("/_fake/apps/101", json!({ "act": "set_hook", "url": format!("http://127.0.0.1:{port}/webhook") }))
        .await;
    let (pull, comment) = (format!("{REPO}/1"), json!({ "act": "comment", "body": "Hello" }));
    for (sending, expected) in [
        (json!({ "signature": "bad" }), Some(Some(false))),
        (json!({ "signature": "missing" }), Some(None)),
        (json!({ "drop": true }), None),
    ] {
        program.post(&pull, comment.clone()).await;
        program.post("/_fake/deliver", sending).await;
        assert_eq!(received.try_recv().ok().as_ref().map(signed), expected);
    }
    let deliveries = program.get("/_fake/deliveries").await;
    let statuses: Value = deliveries.as_array().unwrap().iter().map(|delivery| delivery["status"].clone()).collect();
    assert_eq!(statuses, json!([200, 200, 200, 200, 0]));

    program.call(Method::PUT, "/_fake/delivery", json!({})).await;
    let head = program.post(&pull, json!({ "act": "push" })).await;
    let pushed = tokio::time::timeout(std::time::Duration::from_secs(20), received.recv()).await.unwrap().unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&pushed.1).unwrap()["after"], head);
    let shown = program.get(&pull).await;
    assert_eq!((&shown["head"], &shown["comments"][2]["body"]), (&head, &json!("Hello")));
}

#[tokio::test]
async fn imported_commits_keep_gits_ids_and_differences() {
    let (program, directory) = (Program::start().await, tempfile::tempdir().unwrap());
    let directory = directory.path();
    git(directory, "init -q");
    std::fs::create_dir(directory.join("src")).unwrap();
    for text in ["one\n", "one\ntwo\n"] {
        std::fs::write(directory.join("src/é"), text).unwrap();
        std::fs::write(directory.join("src.bin"), [0, 10, 255]).unwrap();
        git(directory, "add .");
        git(directory, "commit -qm Change");
    }
    for (revision, branch) in [("HEAD^", "main"), ("HEAD", "topic")] {
        let import = json!({ "act": "import", "directory": directory, "revision": revision, "branch": branch });
        assert_eq!(program.post(REPO, import).await, git(directory, &format!("rev-parse {revision}")));
    }
    program.post(REPO, json!({ "act": "open_pull", "pull": { "branch": "topic" } })).await;
    let tree = program.get("/repos/acme/widgets/git/trees/topic").await;
    assert_eq!(tree["sha"], git(directory, "rev-parse HEAD^{tree}"));
    let compared = program.get("/repos/acme/widgets/compare/main...topic").await;
    assert_eq!(compared["files"][0]["patch"], "@@ -1 +1,2 @@\n one\n+two");
}

#[tokio::test]
async fn faults_are_planned_and_mistakes_are_explained() {
    let program = Program::start().await;
    let fault = json!({ "reply": { "status": 429 } });
    program.post("/_fake/faults", json!({ "method": "GET", "path": "/pulls", "times": 1, "fault": fault })).await;
    assert_eq!(program.get("/repos/acme/widgets/pulls").await["status"], "429");
    assert_eq!(program.get("/repos/acme/widgets/pulls").await, json!([]));
    assert_eq!(program.get("/_fake/calls").await[0]["status"], 429);

    for (path, body, reason) in [
        ("/_fake/repos/acme/gone", json!({ "act": "open_pull" }), "no repository"),
        (REPO, json!({ "act": "open_pull", "pull": { "base": "gone" } }), "no branch gone"),
        (REPO, json!({ "act": "dance" }), "unknown variant"),
        (&format!("{REPO}/7"), json!({ "act": "merge" }), "no #7"),
        ("/_fake/apps/101", json!({ "act": "delete_oldest_key" }), "no key"),
    ] {
        let (status, reply) = program.call(Method::POST, path, body).await;
        assert!(status == 400 && reply["error"].as_str().unwrap().contains(reason), "{reply}");
    }
    let calls = program.client.get(format!("{}/_calls", program.urls["model"].as_str().unwrap())).send().await;
    assert_eq!(calls.unwrap().text().await.unwrap(), "[]");
}
