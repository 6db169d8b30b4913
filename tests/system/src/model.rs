//! A model that says what the test tells it to, and remembers what it was asked.
//! Until it is told otherwise, it approves everything and drafts one plain summary.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use gavel_ask::prompt;
use gavel_model::{Completion, Model, ModelId, Request, StopReason, Usage};
use gavel_pipeline::Failure;
use serde_json::{Value, json};

use crate::{Answer, Finding, approve, locked};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Review,
    Intent,
    Summary,
    Diagnosis,
    Appeal,
}

#[derive(Clone, Debug)]
pub struct Call {
    /// As `provider/name`.
    pub model: String,
    pub request: Request,
}

impl Call {
    pub fn purpose(&self) -> Purpose {
        match self.request.system.as_str() {
            prompt::SUMMARY => Purpose::Summary,
            prompt::DIAGNOSIS => Purpose::Diagnosis,
            gavel_ask::APPEAL => Purpose::Appeal,
            system if system.starts_with(prompt::INTENT.trim()) => Purpose::Intent,
            _ => Purpose::Review,
        }
    }

    /// Empty unless it is a review.
    pub fn reviewer(&self) -> &str {
        let named = self.request.system.split_once("\nYou are the `");
        named.and_then(|(_, rest)| rest.split('`').next()).unwrap_or_default()
    }

    pub fn is_repair(&self) -> bool {
        !self.section("answer").is_empty()
    }

    /// How many batches of look-ups were asked for before this call.
    pub fn batches(&self) -> usize {
        self.request.user.matches("\n<asked-").count()
    }

    /// The marked text of that name: `change`, `earlier`, `known`, `intent`, `answer`, `served`, `notes` or `log`. Empty if there is none.
    pub fn section(&self, name: &str) -> &str {
        let inside = || {
            let (_, rest) = self.request.user.split_once(&format!("<{name}-"))?;
            let (mark, rest) = rest.split_once('\n')?;
            Some(rest.split_once(&format!("</{name}-{mark}"))?.0)
        };
        inside().unwrap_or_default()
    }

    /// The findings in its `earlier` or its `known` section.
    pub fn findings(&self, section: &str) -> Vec<Value> {
        self.section(section).lines().map(|line| serde_json::from_str(line).expect("a finding")).collect()
    }

    /// Whether the change that it was given holds this text.
    pub fn shows(&self, text: &str) -> bool {
        self.section("change").contains(text)
    }

    /// Whether any part of the prompt holds this text.
    pub fn mentions(&self, text: &str) -> bool {
        self.request.system.contains(text) || self.request.user.contains(text)
    }
}

#[derive(Clone, Debug)]
pub enum Reply {
    Text(String),
    /// Text that ran into the token limit.
    CutOff(String),
    /// A failure that costs nothing.
    Fails(Failure),
    /// A call that is paid for, with the text that came before it failed.
    Broken(String, Failure),
}

impl Reply {
    pub fn refusal(category: &str) -> Self {
        Reply::Broken(String::new(), Failure::permanent(format!("refused to answer ({category})")))
    }

    /// The stream ends when a `high` finding has only its severity.
    pub fn broken_in_a_finding() -> Self {
        Reply::Broken(r#"{"findings":[{"severity":"high","categ"#.into(), Failure::retry("the reply was cut short"))
    }

    pub fn timeout() -> Self {
        Reply::Broken(String::new(), Failure::retry("sent nothing for 300 seconds"))
    }

    /// Counts four bytes as a token. A call that failed is taken to have thought for 5,000.
    pub fn complete(self, request: &Request) -> Result<Completion, Failure> {
        let (text, stop, thinking) = match self {
            Reply::Text(text) => (text, StopReason::Finished, 0),
            Reply::CutOff(text) => (text, StopReason::CutOff, 0),
            Reply::Broken(text, failure) => (text, StopReason::Failed(failure), request.max_tokens.min(5000)),
            Reply::Fails(failure) => return Err(failure),
        };
        let input = (request.system.len() + request.user.len()) as u64 / 4;
        let output = text.len() as u64 / 4 + u64::from(thinking);
        Ok(Completion { usage: Usage { input, output, ..Usage::default() }, text, stop })
    }
}

impl From<Answer> for Reply {
    fn from(answer: Answer) -> Self {
        answer.0.into()
    }
}

impl From<Value> for Reply {
    fn from(json: Value) -> Self {
        Reply::Text(json.to_string())
    }
}

impl From<&str> for Reply {
    fn from(text: &str) -> Self {
        Reply::Text(text.into())
    }
}

impl From<Failure> for Reply {
    fn from(failure: Failure) -> Self {
        Reply::Fails(failure)
    }
}

type Script = Arc<dyn Fn(&Call) -> Reply + Send + Sync>;

#[derive(Default)]
pub struct ScriptedModel {
    scripts: Mutex<Vec<(Purpose, Script)>>,
    calls: Mutex<Vec<Call>>,
}

impl ScriptedModel {
    /// From now on, every reviewer replies with this.
    pub fn answers(&self, reply: impl Into<Reply>) {
        let reply = reply.into();
        self.reviews(move |_| reply.clone());
    }

    /// From now on, a reviewer reports each of these whose quote it is shown. It says `approve` all the same.
    pub fn finds(&self, findings: impl IntoIterator<Item = Finding>) {
        let findings: Vec<_> = findings.into_iter().collect();
        self.reviews(move |call| {
            let shown = findings.iter().filter(|finding| call.shows(finding.0["quote"].as_str().unwrap_or_default()));
            shown.cloned().fold(approve(), Answer::with)
        });
    }

    pub fn reviews<R: Into<Reply>>(&self, script: impl Fn(&Call) -> R + Send + Sync + 'static) {
        self.on(Purpose::Review, script);
    }

    pub fn on<R: Into<Reply>>(&self, purpose: Purpose, script: impl Fn(&Call) -> R + Send + Sync + 'static) {
        locked(&self.scripts).push((purpose, Arc::new(move |call| script(call).into())));
    }

    /// Oldest first, with those that failed.
    pub fn calls(&self) -> Vec<Call> {
        locked(&self.calls).clone()
    }

    pub fn calls_for(&self, purpose: Purpose) -> Vec<Call> {
        self.calls().into_iter().filter(|call| call.purpose() == purpose).collect()
    }

    /// The reviews asked for since this was last called. It forgets every call.
    pub fn take_reviews(&self) -> Vec<Call> {
        let reviews = self.calls_for(Purpose::Review);
        locked(&self.calls).clear();
        reviews
    }

    fn reply(&self, call: &Call) -> Reply {
        let purpose = call.purpose();
        let script = locked(&self.scripts).iter().rfind(|script| script.0 == purpose).map(|script| script.1.clone());
        match (script, purpose) {
            (Some(script), _) => script(call),
            (None, Purpose::Review) => approve().into(),
            (None, Purpose::Intent) => crate::as_said().into(),
            (None, Purpose::Summary) => "The change is small.".into(),
            (None, Purpose::Appeal) => json!({ "ruling": "stands", "reason": "It is as described." }).into(),
            (None, Purpose::Diagnosis) => json!({ "cause": "A test failed.", "quote": "", "suggested_fix": "" }).into(),
        }
    }
}

#[async_trait]
impl Model for ScriptedModel {
    async fn complete(&self, model: &ModelId, request: &Request) -> Result<Completion, Failure> {
        let call = Call { model: model.to_string(), request: request.clone() };
        let reply = self.reply(&call);
        locked(&self.calls).push(call);
        reply.complete(request)
    }
}
