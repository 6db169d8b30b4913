//! A scripted model with every provider pointed at it.

use std::path::Path;
use std::time::Duration;

use aws_credential_types::Credentials;
use gavel_fakes::model::{Reply, ScriptedModel};
use gavel_model::{Completion, Model, Providers, Request, StopReason};
use gavel_pipeline::Failure;
use serde_json::{Value, json};

pub const ANTHROPIC: &str = "anthropic/claude-sonnet-5-5";
pub const OPENAI: &str = "openai/qwen3-coder";
pub const BEDROCK: &str = "bedrock/global.anthropic.claude-sonnet-5-5";
pub const MODELS: [&str; 3] = [ANTHROPIC, OPENAI, BEDROCK];

pub struct World {
    pub server: ScriptedModel,
    pub providers: Providers,
}

impl World {
    pub async fn start() -> Self {
        let server = ScriptedModel::start(0).await;
        Self { providers: providers(&server.url()), server }
    }

    pub async fn ask(&self, model: &str, request: &Request) -> Result<Completion, Failure> {
        ask(&self.providers, model, request).await
    }

    pub async fn told(&self, model: &str, reply: Reply) -> Result<Completion, Failure> {
        self.server.script(move |_| reply.clone());
        self.ask(model, &request()).await
    }

    /// Keeps the exchanges so far for `tests/contracts/model_shapes.py`.
    pub fn record(&self, name: &str) {
        self.record_with(name, &schema());
    }

    /// For exchanges that sent another schema.
    pub fn record_with(&self, name: &str, schema: &Value) {
        if let Some(dir) = std::env::var_os("GAVEL_RECORD_DIR") {
            let dir = Path::new(&dir).join("model");
            std::fs::create_dir_all(&dir).expect("the record directory can be made");
            let record = json!({"url": self.server.url(), "schema": schema, "exchanges": self.server.exchanges()});
            std::fs::write(dir.join(format!("{name}.json")), record.to_string()).expect("the record can be written");
        }
    }
}

pub fn providers(url: &str) -> Providers {
    let vars = [
        ("ANTHROPIC_BASE_URL", format!("{url}/")),
        ("ANTHROPIC_API_KEY", "anthropic-dummy".to_owned()),
        ("OPENAI_BASE_URL", format!("{url}/v1")),
        ("OPENAI_API_KEY", "openai-dummy".to_owned()),
        ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", url.to_owned()),
    ];
    let credentials = Credentials::new("dummy-id", "dummy-secret", Some("dummy-session".to_owned()), None, "test");
    Providers::from_vars(vars).expect("the URLs are valid").with_aws(credentials, "eu-west-1")
}

pub async fn ask(providers: &Providers, model: &str, request: &Request) -> Result<Completion, Failure> {
    providers.complete(&model.parse().expect("a model's name"), request).await
}

/// The failure of a call that was paid for.
#[track_caller]
pub fn failed(completion: Completion) -> Failure {
    match completion.stop {
        StopReason::Failed(failure) => failure,
        other => panic!("the call ended with {other:?}"),
    }
}

pub fn request() -> Request {
    Request {
        system: "Review the change.".to_owned(),
        user: "+ let private_source = retry(&self.token);".to_owned(),
        cache_points: Vec::new(),
        cache_life: Default::default(),
        schema: Some(schema()),
        effort: None,
        max_tokens: 4000,
        timeout: Duration::from_secs(60),
    }
}

/// Has each kind of keyword that Claude refuses, and a property named like one.
pub fn schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "findings": {"type": "array", "minItems": 0, "maxItems": 20, "items": {"$ref": "#/$defs/finding"}},
            "summary": {"type": "string", "description": "One sentence.", "maxLength": 300},
        },
        "required": ["findings", "summary"],
        "additionalProperties": false,
        "$defs": {"finding": {
            "type": "object",
            "properties": {
                "maximum": {"type": ["integer", "null"], "minimum": 1},
                "severity": {"type": ["string", "null"], "enum": ["high", "low", null]},
                "lines": {"anyOf": [{"type": "array", "items": {"type": "integer"}, "minItems": 2}, {"type": "null"}]},
            },
            "required": ["maximum", "severity", "lines"],
            "additionalProperties": false,
        }},
    })
}
