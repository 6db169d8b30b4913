//! As much of a deployed stack as `setup` and `observe` touch, on loopback: its secrets, and its table to read.
//! The table holds the runs of the world's local reviews.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use gavel_local::SqliteStore;
use gavel_pipeline::{Item, Key, Store};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::world::{Ran, World};

pub const WEBHOOK_URL: &str = "https://gavel.invalid/hook";

type Secrets = Arc<Mutex<BTreeMap<String, String>>>;

pub struct Stack {
    pub world: World,
    url: String,
    secrets: Secrets,
}

impl Stack {
    pub fn new() -> Self {
        let world = World::new();
        let listener = world.runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let stack = Self { url: format!("http://{}", listener.local_addr().unwrap()), secrets: Arc::default(), world };
        let (secrets, table) = (stack.secrets.clone(), stack.world.state().join("gavel.db"));
        let router = Router::new().fallback(move |headers: HeaderMap, body: String| async move {
            let action = headers["x-amz-target"].to_str().unwrap().rsplit('.').next().unwrap();
            let (status, reply) = answer(action, &body.parse().unwrap(), &secrets, &table).await;
            (status, Json(reply))
        });
        stack.world.runtime.spawn(axum::serve(listener, router).into_future());
        let description = json!({
            "webhook_url": WEBHOOK_URL, "table": "runs", "alarm_topic": "", "queues": {},
            "functions": { "token-read": "Gavel-token-read" },
            "secrets": { "apps": "Gavel/apps", "webhook": "Gavel/webhook", "models": "Gavel/models" },
            "settings": {
                "GAVEL_MODEL": "anthropic/scripted",
                "ANTHROPIC_BASE_URL": stack.world.model.url(),
                "GITHUB_API_URL": stack.world.github.url(),
            },
        });
        stack.put_secret("description", &description);
        stack
    }

    /// `null` while it has no value.
    pub fn secret(&self, name: &str) -> Value {
        self.secrets.lock().unwrap().get(&format!("Gavel/{name}")).map(|json| json.parse().unwrap()).unwrap_or_default()
    }

    pub fn put_secret(&self, name: &str, value: &Value) {
        self.secrets.lock().unwrap().insert(format!("Gavel/{name}"), value.to_string());
    }

    /// The operator's machine has no runs of its own.
    pub fn gavel(&self, words: &str) -> Command {
        let mut command = self.world.gavel(&format!("{words} --stack Gavel"));
        command.env("GAVEL_STATE_DIR", self.world.path("no-runs")).env("AWS_ENDPOINT_URL", &self.url);
        command.envs([("AWS_REGION", "us-east-1"), ("AWS_ACCESS_KEY_ID", "test"), ("AWS_SECRET_ACCESS_KEY", "test")]);
        command
    }

    /// What a browser would show, after any redirects.
    pub fn browse(&self, request: impl FnOnce(Client) -> RequestBuilder) -> String {
        let request = request(Client::builder().no_proxy().build().unwrap());
        self.world.runtime.block_on(async { request.send().await.unwrap().text().await.unwrap() })
    }
}

async fn answer(action: &str, request: &Value, secrets: &Secrets, table: &Path) -> (StatusCode, Value) {
    let text = |pointer: &str| request.pointer(pointer).unwrap().as_str().unwrap().to_owned();
    let sort = |pointer: &str| text(pointer).strip_prefix('#').unwrap().to_owned();
    let refused = |kind: &str| (StatusCode::BAD_REQUEST, json!({ "__type": kind }));
    let reply = match action {
        "GetSecretValue" => match secrets.lock().unwrap().get(&text("/SecretId")) {
            Some(value) => json!({ "SecretString": value }),
            None => return refused("ResourceNotFoundException"),
        },
        "PutSecretValue" => {
            secrets.lock().unwrap().insert(text("/SecretId"), text("/SecretString"));
            json!({})
        }
        "GetItem" => {
            let key = Key { partition: text("/Key/pk/S"), sort: sort("/Key/sk/S") };
            let item = SqliteStore::open(table).unwrap().get(&key).await.unwrap();
            item.map_or(json!({}), |item| json!({ "Item": row((key.sort, item)) }))
        }
        "Query" => {
            let partition = text("/ExpressionAttributeValues/:partition/S");
            let prefix = sort("/ExpressionAttributeValues/:prefix/S");
            let items = SqliteStore::open(table).unwrap().list(&partition, &prefix).await.unwrap();
            json!({ "Items": items.into_iter().map(row).collect::<Value>() })
        }
        _ => return refused("AccessDeniedException"),
    };
    (StatusCode::OK, reply)
}

fn row((sort, item): (String, Item)) -> Value {
    json!({
        "sk": { "S": format!("#{sort}") },
        "data": { "B": BASE64_STANDARD.encode(item.data) },
        "revision": { "N": item.revision.to_string() },
        "expires": { "N": item.expires.seconds().to_string() },
    })
}

/// A command that serves a page. It is ended if the test does not wait for it.
pub struct Serving {
    pub url: String,
    child: Option<Child>,
}

impl Serving {
    pub fn start(command: &mut Command, prints_to: impl FnOnce(&mut Child) -> &mut dyn Read) -> Self {
        let mut serving = Self { url: String::new(), child: Some(command.spawn().unwrap()) };
        // A byte at a time, so that what follows the address stays in the pipe.
        let mut lines = BufReader::with_capacity(1, prints_to(serving.child.as_mut().unwrap())).lines();
        let address = |line: String| line.find("http://127.0.0.1").map(|at| line[at..].to_owned());
        match lines.find_map(|line| address(line.unwrap())) {
            Some(url) => serving.url = url,
            None => panic!("no address was printed:\n{}", serving.ends()),
        }
        serving
    }

    pub fn ends(mut self) -> Ran {
        Ran::of(self.child.take().unwrap())
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
