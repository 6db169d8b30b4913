//! The public port. It serves the webhook and the health check, and bounds what a stranger can make it spend: a
//! connection carries one request and lasts ten seconds at most, and nothing is parsed or stored before its signature
//! is checked.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gavel_intake::{Intake, Response as Answer};
use http::header::CONTENT_TYPE;
use http::{Method, Request, Response};
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::description::WEBHOOK_PATH;
use crate::store::ServerStore;

const HEALTH_PATH: &str = "/health";
/// GitHub gives up on a delivery after this long.
const CONNECTION_TIME: Duration = Duration::from_secs(10);
const STORING_TIME: Duration = Duration::from_secs(5);
/// Half of the usual limit on a process's open files.
const MAX_CONNECTIONS: usize = 512;
const MAX_HEADER_BYTES: usize = 32 * 1024;
/// GitHub sends no larger payload.
const MAX_BODY_BYTES: usize = 25 << 20;
/// Nearly every webhook is smaller than this, and so never depends on the room that larger bodies share.
const SMALL_BODY_BYTES: usize = 128 * 1024;
const SHARED_BODY_BYTES: usize = 2 * MAX_BODY_BYTES;
const BETWEEN_WARNINGS: Duration = Duration::from_mins(1);

const HEALTHY: Answer = Answer { status: 200, message: "ok" };
const BROKEN_OFF: Answer = Answer { status: 400, message: "the body broke off" };
const NOT_FOUND: Answer = Answer { status: 404, message: "not found" };
const TOO_LARGE: Answer = Answer { status: 413, message: "the body is larger than 25 MB" };
const BUSY: Answer = Answer { status: 503, message: "too many large bodies at once; send it again" };
const CANNOT_STORE: Answer = Answer { status: 503, message: "the store can't be written; the server's log says why" };

pub(crate) struct Port {
    listener: TcpListener,
    handler: Arc<Handler>,
    /// Oldest first.
    connections: VecDeque<JoinHandle<()>>,
}

struct Handler {
    intake: Intake,
    store: Arc<ServerStore>,
    /// The path of the public address, which a proxy may or may not take off.
    prefix: String,
    room: Semaphore,
    last_warning: Mutex<Option<Instant>>,
}

impl Port {
    pub fn new(listener: TcpListener, prefix: &str, intake: Intake, store: Arc<ServerStore>) -> Self {
        let room = Semaphore::new(SHARED_BODY_BYTES);
        let handler = Handler { intake, store, prefix: prefix.into(), room, last_warning: Mutex::default() };
        Self { listener, handler: Arc::new(handler), connections: VecDeque::new() }
    }

    pub async fn serve(&mut self) -> ! {
        loop {
            let Ok((stream, _)) = self.listener.accept().await else {
                // The process may be out of files, and closing connections will free some.
                sleep(Duration::from_millis(100)).await;
                continue;
            };
            self.connections.retain(|connection| !connection.is_finished());
            // GitHub's requests end in milliseconds, so the oldest connection is a stalled one.
            if self.connections.len() == MAX_CONNECTIONS {
                self.connections.pop_front().inspect(|oldest| oldest.abort());
            }
            self.connections.push_back(tokio::spawn(self.handler.clone().converse(stream)));
        }
    }

    /// Takes no new connection, and gives those that are open some time to get their answer.
    pub async fn close(self, grace: Duration) {
        drop(self.listener);
        let _ = timeout(grace, futures::future::join_all(self.connections)).await;
    }
}

impl Handler {
    async fn converse(self: Arc<Self>, stream: TcpStream) {
        let service = service_fn(async |request| {
            let Answer { status, message } = self.answer(request).await;
            let response = Response::builder().status(status).header(CONTENT_TYPE, "text/plain");
            Ok::<_, Infallible>(response.body(format!("{message}\n")).expect("the status is valid"))
        });
        let mut http = http1::Builder::new();
        let connection =
            http.keep_alive(false).max_buf_size(MAX_HEADER_BYTES).serve_connection(TokioIo::new(stream), service);
        // A client that stalls or speaks nonsense is only dropped.
        let _ = timeout(CONNECTION_TIME, connection).await;
    }

    async fn answer(&self, request: Request<Incoming>) -> Answer {
        let path = request.uri().path();
        let is_at = |wanted| path == wanted || path.strip_prefix(&self.prefix) == Some(wanted);
        let is_health = matches!(*request.method(), Method::GET | Method::HEAD) && is_at(HEALTH_PATH);
        let is_webhook = request.method() == Method::POST && is_at(WEBHOOK_PATH);
        if is_webhook {
            self.take_webhook(request).await.unwrap_or_else(|refusal| refusal)
        } else if is_health {
            if self.store.is_failing() { CANNOT_STORE } else { HEALTHY }
        } else {
            NOT_FOUND
        }
    }

    async fn take_webhook(&self, request: Request<Incoming>) -> Result<Answer, Answer> {
        let (head, body) = request.into_parts();
        let (body, _room) = self.read(body).await?;
        if self.store.is_failing() {
            return Err(CANNOT_STORE);
        }
        let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
        let request = gavel_intake::Request {
            event: header("x-github-event").unwrap_or_default(),
            delivery: header("x-github-delivery").unwrap_or_default(),
            signature: header("x-hub-signature-256"),
            body: &body,
        };
        let store = async {
            let answer = self.intake.receive(&request).await;
            match answer.status {
                202 => self.store.flush().await,
                401 => self.warn_of_signature(),
                _ => {}
            }
            answer
        };
        timeout(STORING_TIME, store).await.map_err(|_| CANNOT_STORE)
    }

    /// Returns the body with the shared room that it takes up. Room is taken as bytes arrive, not as they are promised.
    async fn read(&self, mut body: Incoming) -> Result<(Vec<u8>, Vec<SemaphorePermit<'_>>), Answer> {
        let (mut bytes, mut room) = (Vec::new(), Vec::new());
        if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
            return Err(TOO_LARGE);
        }
        while let Some(frame) = body.frame().await {
            let chunk = frame.map_err(|_| BROKEN_OFF)?.into_data().unwrap_or_default();
            let size = bytes.len() + chunk.len();
            if size > MAX_BODY_BYTES {
                return Err(TOO_LARGE);
            }
            while size > (room.len() + 1) * SMALL_BODY_BYTES {
                room.push(self.room.try_acquire_many(SMALL_BODY_BYTES as u32).map_err(|_| BUSY)?);
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes, room))
    }

    /// Strangers can't fill the log.
    fn warn_of_signature(&self) {
        let mut last = self.last_warning.lock();
        if last.is_none_or(|at| at.elapsed() > BETWEEN_WARNINGS) {
            *last = Some(Instant::now());
            tracing::warn!(
                "a webhook had a bad signature, as one from `gavel doctor` does. If GitHub sent it, run `gavel setup`"
            );
        }
    }
}
