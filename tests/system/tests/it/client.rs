//! The real GitHub client against the fake, over HTTP on loopback.

#![allow(clippy::unwrap_used)]

mod app;
mod archives;
mod failures;
mod reading;
mod writing;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use gavel_app::{Grant, Persona};
use gavel_fakes::github::{FakeGitHub, FakePull, FakeRepo};
use gavel_github::{Created, GitHub, HttpTransport, Repo, Transport};
use gavel_pipeline::{Clock, Failure, Time};
use tokio::sync::mpsc::Sender;

struct TestClock(AtomicU64);

impl Clock for TestClock {
    fn now(&self) -> Time {
        Time(self.0.load(Ordering::Relaxed))
    }
}

/// The real transport, without its pauses.
#[derive(Default)]
struct Hurried(HttpTransport);

#[async_trait::async_trait]
impl Transport for Hurried {
    async fn send(&self, request: http::Request<Vec<u8>>) -> Result<http::Response<Vec<u8>>, Failure> {
        self.0.send(request).await
    }

    async fn download(
        &self,
        request: http::Request<Vec<u8>>,
        chunks: &Sender<Vec<u8>>,
    ) -> Result<http::Response<Vec<u8>>, Failure> {
        self.0.download(request, chunks).await
    }

    async fn pause(&self, _span: Duration) {}
}

struct Site {
    clock: Arc<TestClock>,
    fake: FakeGitHub,
    repo: FakeRepo,
    client: GitHub,
}

impl Site {
    async fn start() -> Self {
        Self::with(FakeGitHub::new).await
    }

    async fn with(make: fn(Arc<dyn Clock>) -> FakeGitHub) -> Self {
        let clock = Arc::new(TestClock(1_800_000_000_000.into()));
        let fake = make(clock.clone());
        let client = GitHub::new(fake.serve(0).await, Arc::new(Hurried::default()), fake.tokens(), clock.clone());
        Self { repo: fake.repository("acme/widgets"), clock, fake, client }
    }

    fn wait(&self, span: Duration) {
        self.clock.0.fetch_add(span.as_millis() as u64, Ordering::Relaxed);
    }

    fn reader(&self) -> Repo {
        self.client.repo(&self.repo.repository(), Persona::Gatekeeper, Grant::Read)
    }

    fn writer(&self, persona: Persona) -> Repo {
        self.client.repo(&self.repo.repository(), persona, Grant::Write)
    }

    /// Changes line 10 of the 20 in `list.txt`, so that its one hunk covers lines 7 to 13.
    fn pull(&self) -> FakePull {
        let lines: String = (1..=20).map(|line| format!("line {line}\n")).collect();
        self.repo.commit("main", [("list.txt", lines.as_str())]);
        self.repo.by("author").open_pull([("list.txt", lines.replace("line 10", "ten"))])
    }

    fn calls_to(&self, fragment: &str) -> Vec<u16> {
        self.fake.calls().iter().filter(|call| call.path.contains(fragment)).map(|call| call.status).collect()
    }
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(created: Created<T>, reason: &str) {
    assert!(matches!(&created, Created::Refused(why) if why.contains(reason)), "{created:?} lacks {reason:?}");
}
