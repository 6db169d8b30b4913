//! Reads one response, streamed or whole, within the call's limits of silence, time and size.
//! A stream that ends early is never an answer.

use std::io::Cursor;
use std::pin::pin;

use futures::{Stream, StreamExt, stream};
use gavel_pipeline::Failure;
use gavel_verdict::count;
use http::header::CONTENT_TYPE;
use parking_lot::Mutex;
use reqwest::Response;
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::time::{Instant, timeout_at};

use super::draft::{Dialect, Draft};
use super::fitted::Fitted;
use super::rejection::{CallError, Rejection};

/// Several times the longest answer that any model gives.
pub(super) const MAX_REPLY_MIB: usize = 8;
/// A stream wraps each token in a few hundred bytes.
const MAX_STREAM_MIB: usize = 64;

/// When a server last sent part of an answer, to any call.
pub(super) type LastHeard = Mutex<Option<Instant>>;

/// Why a response was not read to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{self:?}")]
pub(super) enum Break {
    Silent,
    OutOfTime,
    EndedEarly,
    TooLarge,
}

impl Break {
    pub fn failure(self, call: &Fitted) -> Failure {
        let model = call.model;
        match self {
            Self::Silent => Failure::retry(format!(
                "{model} did not answer, and sent nothing for {}: if it is only slow, raise \
                 GAVEL_TIMEOUT_SECONDS or --timeout",
                count(call.silence.as_secs() as usize, "second")
            )),
            Self::OutOfTime => Failure::retry(format!(
                "{model} did not answer in the time that a call has: lower GAVEL_EFFORT or GAVEL_SHARD_BYTES"
            )),
            Self::EndedEarly => Failure::retry(format!(
                "the reply of {model} was cut short: if that repeats, look for a proxy that closes long responses"
            )),
            Self::TooLarge => Failure::permanent(format!(
                "the reply of {model} is larger than {MAX_REPLY_MIB} MiB: check the base URL, or choose another model"
            )),
        }
    }
}

pub(super) struct Receiver<'a> {
    pub call: &'a Fitted<'a>,
    pub last_heard: &'a LastHeard,
    pub dialect: &'a Dialect,
    /// The credential that was sent, which an error may repeat.
    pub secret: Option<&'a str>,
    pub started: Instant,
}

impl Receiver<'_> {
    /// `Ok` for any reply that the provider charges for, even one that broke off.
    pub async fn receive(
        &self,
        sent: impl Future<Output = reqwest::Result<Response>>,
        unreachable: impl FnOnce(reqwest::Error) -> Failure,
    ) -> Result<Draft, CallError> {
        let mut draft = Draft::default();
        let ended = match self.wait(sent, true).await {
            Ok(response) => self.read(response.map_err(unreachable)?, &mut draft).await?,
            Err(broke) => Err(broke),
        };
        let rejection = draft.error.take().map(|error| Rejection::in_body(error).hiding(self.secret));
        let failure = match (rejection, ended) {
            // Anthropic reports the prompt's tokens as a stream starts, before it knows whether it has room for the call.
            (Some(rejection), _) if !draft.is_charged_for() || (rejection.is_busy() && draft.output_bytes() == 0) => {
                return Err(rejection.into());
            }
            (Some(rejection), _) => rejection.failure(self.call),
            (None, Err(broke)) => broke.failure(self.call),
            (None, Ok(())) => return Ok(draft),
        };
        Ok(draft.interrupted(failure, self.call, self.started.elapsed()))
    }

    async fn read(&self, response: Response, draft: &mut Draft) -> Result<Result<(), Break>, CallError> {
        let (status, headers, model) = (response.status(), response.headers().clone(), self.call.model);
        if !status.is_success() {
            let body = self.body(response).await.unwrap_or_default();
            return Err(Rejection::new(status, headers, &body).hiding(self.secret).into());
        }
        // A server may ignore `stream`.
        if headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
            return Ok(self.read_stream(response, draft).await);
        }
        let json = match self.body(response).await.map(|body| serde_json::from_slice::<Value>(&body)) {
            Ok(Ok(json)) => json,
            Ok(Err(error)) if error.is_eof() => return Ok(Err(Break::EndedEarly)),
            Ok(Err(_)) => {
                return Err(Failure::retry(format!("the reply of {model} is not JSON: check the base URL")).into());
            }
            Err(broke) => return Ok(Err(broke)),
        };
        draft.error = error_in(&json);
        draft.is_complete = true;
        if !(self.dialect.read_body)(draft, &json) && draft.error.is_none() {
            let failure =
                Failure::permanent(format!("the reply of {model} is not in its API's shape: check the base URL"));
            if !draft.is_charged_for() {
                return Err(failure.into());
            }
            draft.interruption = Some(failure);
        }
        draft.infer_stop_reason(self.call.request);
        self.call.activity.add(draft.output_bytes());
        Ok(Ok(()))
    }

    async fn read_stream(&self, response: Response, draft: &mut Draft) -> Result<(), Break> {
        let mut events = pin!(SseByteStream::new(self.chunks(response, MAX_STREAM_MIB)));
        while let Some(event) = events.next().await {
            let event = event.map_err(|error| match error {
                sse_stream::Error::Body(cause) => cause.downcast_ref().copied().unwrap_or(Break::EndedEarly),
                _ => Break::EndedEarly,
            })?;
            match event.data.as_deref().map(str::trim) {
                None | Some("") => continue,
                Some("[DONE]") => draft.is_complete = true,
                Some(data) => self.read_event(data, draft)?,
            }
            if draft.is_complete || draft.error.is_some() {
                break;
            }
        }
        if draft.is_complete && draft.stop_reason.is_none() && draft.output_bytes() == 0 {
            draft.set_no_choices();
        }
        draft.infer_stop_reason(self.call.request);
        if draft.is_complete && draft.stop_reason.is_some() { Ok(()) } else { Err(Break::EndedEarly) }
    }

    /// An event that can't be read may have held part of the answer, so it is not skipped.
    fn read_event(&self, data: &str, draft: &mut Draft) -> Result<(), Break> {
        let json: Value = serde_json::from_str(data).map_err(|_| Break::EndedEarly)?;
        let before = draft.output_bytes();
        draft.error = error_in(&json);
        (self.dialect.read_event)(draft, &json);
        self.call.activity.add(draft.output_bytes() - before);
        if draft.output_bytes() > MAX_REPLY_MIB << 20 { Err(Break::TooLarge) } else { Ok(()) }
    }

    async fn body(&self, response: Response) -> Result<Vec<u8>, Break> {
        let (mut chunks, mut body) = (pin!(self.chunks(response, MAX_REPLY_MIB)), Vec::new());
        while let Some(chunk) = chunks.next().await {
            body.append(chunk?.get_mut());
        }
        Ok(body)
    }

    fn chunks(&self, response: Response, most_mib: usize) -> impl Stream<Item = Result<Cursor<Vec<u8>>, Break>> {
        stream::try_unfold((response, 0), move |(mut response, received)| async move {
            let chunk = self.wait(response.chunk(), received == 0).await?.map_err(|_| Break::EndedEarly)?;
            let Some(chunk) = chunk else { return Ok(None) };
            if response.status().is_success() {
                *self.last_heard.lock() = Some(Instant::now());
            }
            let received = received + chunk.len();
            if received > most_mib << 20 {
                Err(Break::TooLarge)
            } else {
                Ok(Some((Cursor::new(chunk.into()), (response, received))))
            }
        })
    }

    /// A local server may answer one call at a time. So the limit on silence starts again for a queued call
    /// whenever the server sends something to another call.
    async fn wait<T>(&self, next: impl Future<Output = T>, may_be_queued: bool) -> Result<T, Break> {
        let (mut next, mut since) = (pin!(next), Instant::now());
        loop {
            // A time-out never fires while the next chunk is always ready.
            if Instant::now() >= self.call.deadline {
                return Err(Break::OutOfTime);
            }
            let until = since + self.call.silence;
            if let Ok(value) = timeout_at(until.min(self.call.deadline), &mut next).await {
                return Ok(value);
            }
            if until < self.call.deadline {
                since = self.last_heard.lock().filter(|heard| may_be_queued && *heard > since).ok_or(Break::Silent)?;
            }
        }
    }
}

fn error_in(json: &Value) -> Option<Value> {
    json.get("error").filter(|error| !error.is_null()).cloned()
}
