//! The queues, the model, GitHub and its webhooks, as the stages meet them.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use gavel_app::{DeliveryAttempt, DeliveryPage, Redelivery};
use gavel_fakes::github::{FakeGitHub, Fault, Webhook};
use gavel_github::Transport;
use gavel_model::{Completion, Model, ModelId, Request};
use gavel_pipeline::{Envelope, Failure, Queue, Time};
use gavel_system_tests::{Answer, Call, MemoryQueue, Purpose, Reply, approve, high, medium};

use crate::chaos::{Chaos, Mishap, Port, seconds};
use crate::locked;
use crate::look_ups::curiosity;
use crate::oracle::Oracle;
use crate::people::Line;

/// How long after a push GitHub's API may still show the head before it.
const API_LAG: Duration = Duration::from_secs(30);
/// At the least. A new token that is refused too means that the App has lost the repository.
const TOKEN_LIFE: Duration = Duration::from_mins(15);
const SILENCE: Duration = Duration::from_mins(5);

pub struct Shaky {
    pub chaos: Arc<Chaos>,
    pub oracle: Arc<Oracle>,
    pub queue: MemoryQueue,
    pub github: FakeGitHub,
    /// Webhooks on their way, each with when it arrives.
    pub webhooks: Mutex<Vec<(Time, Webhook)>>,
    /// Webhooks that `intake` did not accept.
    pub undelivered: Mutex<Vec<Webhook>>,
    /// In half of the seeds, reviewers ask for look-ups.
    is_curious: bool,
    tokens_expired: Mutex<Time>,
}

impl Shaky {
    pub fn new(chaos: Arc<Chaos>, oracle: Arc<Oracle>, github: FakeGitHub) -> Self {
        let (queue, (webhooks, undelivered, tokens_expired)) =
            (MemoryQueue::new(chaos.clock.clone()), Default::default());
        if chaos.strikes(Mishap::TokenTooNew) {
            let (seconds, status) = (fastrand::u64(1..=9), fastrand::choice([401, 403, 404]).expect("a status"));
            github.configure(|settings| (settings.new_token_seconds, settings.new_token_status) = (seconds, status));
        }
        Self { chaos, oracle, queue, github, webhooks, undelivered, is_curious: fastrand::bool(), tokens_expired }
    }

    /// When each copy of one message arrives.
    fn arrivals(&self) -> Vec<Time> {
        let copies = 1 + usize::from(self.chaos.strikes(Mishap::Repeated));
        let delay = || if self.chaos.strikes(Mishap::Delayed) { seconds(0..=90) } else { Duration::ZERO };
        (0..copies).map(|_| self.chaos.now() + delay()).collect()
    }

    pub fn send_webhooks(&self, webhooks: Vec<Webhook>) {
        for webhook in webhooks {
            if self.chaos.strikes(Mishap::WebhookLost) {
                locked(&self.undelivered).push(webhook);
            } else {
                locked(&self.webhooks).extend(self.arrivals().into_iter().map(|at| (at, webhook.clone())));
            }
        }
    }

    pub fn refusal(&self, port: Port) -> Result<(), Failure> {
        if self.chaos.strikes(Mishap::Failed(port)) {
            Err(Failure::retry(format!("{port:?} answered 503")))
        } else if self.chaos.strikes(Mishap::Throttled(port)) {
            Err(Failure::retry_after(seconds(1..=600), format!("{port:?} answered 429")))
        } else {
            Ok(())
        }
    }

    fn lost_reply(&self, port: Port) -> Result<(), Failure> {
        let lost = self.chaos.strikes(Mishap::LandedButFailed(port));
        if lost { Err(Failure::retry(format!("{port:?} did not answer"))) } else { Ok(()) }
    }

    /// It finds every bug that it is shown, is right about earlier ones, and says `approve` all the same.
    fn review(&self, call: &Call) -> Reply {
        if self.chaos.strikes(Mishap::Garbage) {
            return "Looks good to me. APPROVE".into();
        }
        let lines: Vec<Line> = call.section("change").split_whitespace().filter_map(Line::parse).collect();
        let bugs = lines.iter().filter(|line| line.is_bug());
        let finding = |bug: &Line| if bug.is_grave() { high } else { medium }(&bug.path(), &bug.0);
        let found = bugs.map(finding).fold(approve(), Answer::with);
        let found = call.findings("earlier").iter().fold(found, |answer, asked| {
            let [id, path, quote] = ["id", "path", "quote"].map(|name| asked[name].as_str().unwrap_or_default());
            if call.shows(quote) { answer.open_at(id, path, quote) } else { answer.fixed(id, path) }
        });
        let asks = curiosity(call, &lines, &found).filter(|_| self.is_curious);
        let text = asks.as_ref().unwrap_or(&found).0.to_string();
        if self.chaos.strikes(Mishap::StreamBroken) {
            let streamed =
                &text[..outside_description(&text, text.floor_char_boundary(fastrand::usize(..=text.len())))];
            self.chaos.note(|| format!("the stream ends after {streamed}"));
            return Reply::Broken(streamed.into(), Failure::retry("the reply was cut short"));
        }
        match asks {
            Some(_) => self.oracle.asked_for_look_ups(&self.chaos.running(), call),
            None => self.oracle.was_read(&lines),
        }
        Reply::Text(text)
    }
}

/// A finding whose description is cut short is in other words, so it is a second finding that needs its own waiver.
/// The oracle knows of one finding for each bug, so a stream never breaks there.
fn outside_description(answer: &str, cut: usize) -> usize {
    const START: &str = r#""description":""#;
    let is_inside = answer[..cut].rsplit_once(START).is_some_and(|(_, words)| !words.contains('"'));
    if is_inside { cut + answer[cut..].find('"').expect("a whole answer") + 1 } else { cut }
}

#[async_trait]
impl Queue for Shaky {
    async fn send(&self, envelopes: &[Envelope]) -> Result<(), Failure> {
        let send = async {
            // A batch can fail halfway.
            for envelope in envelopes {
                self.chaos.note(|| format!("send {} {}", envelope.stage, envelope.run));
                self.oracle.sent(&self.chaos.running(), envelope);
                self.refusal(Port::Queue)?;
                for arrival in self.arrivals() {
                    self.queue.send(std::slice::from_ref(envelope)).await?;
                    self.queue.waiting().last_mut().expect("it was just sent").visible = arrival;
                }
            }
            self.lost_reply(Port::Queue)
        };
        self.chaos.around(Port::Queue, send).await
    }

    async fn dead_letter(&self, envelope: &Envelope) -> Result<(), Failure> {
        let send = async {
            self.chaos.note(|| "dead-letters".into());
            self.refusal(Port::Queue)?;
            self.queue.dead_letter(envelope).await
        };
        self.chaos.around(Port::Queue, send).await
    }
}

#[async_trait]
impl Model for Shaky {
    async fn complete(&self, model: &ModelId, request: &Request) -> Result<Completion, Failure> {
        let call = Call { model: model.to_string(), request: request.clone() };
        let complete = async {
            self.chaos.note(|| format!("asks {model}"));
            self.refusal(Port::Model)?;
            if self.chaos.strikes(Mishap::ModelRetired) {
                return Err(Failure::permanent("Model answered 404"));
            }
            let _paying = self.oracle.pays(&self.chaos.running());
            if call.purpose() != Purpose::Summary {
                self.oracle.judge_prompt(&self.chaos.running(), &call);
            }
            self.chaos.sleep(seconds(0..=request.timeout.as_secs().min(30))).await;
            self.lost_reply(Port::Model)?;
            let reply = if self.chaos.strikes(Mishap::ModelRefused) {
                Reply::refusal("cyber")
            } else if self.chaos.strikes(Mishap::ModelSilent) {
                self.chaos.sleep(request.timeout.saturating_sub(Duration::from_secs(30)).min(SILENCE)).await;
                Reply::timeout()
            } else if call.purpose() == Purpose::Review {
                self.review(&call)
            } else if call.purpose() == Purpose::Intent {
                gavel_system_tests::as_said().into()
            } else if call.purpose() == Purpose::Appeal {
                self.judge(&call)
            } else {
                "A summary.".into()
            };
            reply.complete(request)
        };
        self.chaos.around(Port::Model, complete).await
    }
}

#[async_trait]
impl Transport for Shaky {
    async fn send(&self, request: http::Request<Vec<u8>>) -> Result<http::Response<Vec<u8>>, Failure> {
        let exchange = async {
            let (strikes, is_write) = (|mishap| self.chaos.strikes(mishap), request.method() != http::Method::GET);
            let is_lagging = self.chaos.now().since(self.oracle.last_push(request.uri().path())) < API_LAG;
            let is_review = is_write && request.uri().path().ends_with("/reviews");
            let fault = match () {
                () if strikes(Mishap::Failed(Port::GitHub)) => Some(Fault::status(fastrand::u16(502..=504))),
                () if strikes(Mishap::Throttled(Port::GitHub)) => Some(Fault::throttled(429, fastrand::u64(1..=300))),
                () if is_write && strikes(Mishap::LandedButFailed(Port::GitHub)) => Some(Fault::LandedButFailed),
                () if is_review && strikes(Mishap::ReviewLeftPending) => Some(Fault::LeftPending),
                () if is_lagging && strikes(Mishap::StaleHead) => {
                    locked(&self.oracle.people).lag(request.uri().path());
                    Some(Fault::StaleHead)
                }
                () => None,
            };
            if let Some(fault) = fault {
                self.github.fail("*", "", 1, fault);
            }
            if self.chaos.now().since(*locked(&self.tokens_expired)) > TOKEN_LIFE && strikes(Mishap::TokenExpired) {
                *locked(&self.tokens_expired) = self.chaos.now();
                self.github.expire_tokens();
            }
            let call = format!("{} {}", request.method(), request.uri().path());
            let reply = self.github.handle(request);
            self.chaos.note(|| format!("{call}: {}", reply.status()));
            if is_write {
                let worker = self.chaos.running().clone();
                self.oracle.judge_writes(&worker);
            }
            Ok(reply)
        };
        self.chaos.around(Port::GitHub, exchange).await
    }

    async fn pause(&self, span: Duration) {
        self.chaos.sleep(span).await;
    }
}

#[async_trait]
impl Redelivery for Shaky {
    /// Lists the undelivered as one new lost webhook, so that they never wait for a later try.
    async fn deliveries(&self, _cursor: Option<&str>) -> Result<DeliveryPage, Failure> {
        let at = self.chaos.now();
        let lost = DeliveryAttempt { id: at.0, guid: at.0.to_string(), at, is_first: true, succeeded: false };
        let attempts = if locked(&self.undelivered).is_empty() { Vec::new() } else { vec![lost] };
        Ok(DeliveryPage { attempts, older: None })
    }

    async fn redeliver(&self, _id: u64) -> Result<(), Failure> {
        let webhooks = std::mem::take(&mut *locked(&self.undelivered));
        self.send_webhooks(webhooks);
        Ok(())
    }
}
