//! A GitHub that remembers, refuses what GitHub refuses, and fails when a test tells it to.
//!
//! The same acts at the same times give the same ids, replies and webhooks. Only App keys are random.

mod api;
mod apps;
mod control;
mod conversation;
mod deliver;
mod diff;
mod faults;
mod git;
mod import;
mod people;
mod server;
mod shapes;
mod state;
mod threads;
mod tokens;
mod webhooks;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use apps::Bearer;
use faults::Planned;
use gavel_app::{Persona, Tokens};
use gavel_github::{GitHub, PERSONAS};
use gavel_pipeline::Clock;
use state::State;

pub use apps::{App, Hook};
pub use deliver::{Delivered, Sending, Signature};
pub use faults::Fault;
pub use git::Edit;
pub use people::{FakeIssue, FakePull, FakeRepo, NewPull};
pub use state::{Call, CheckRun, Comment, InlineComment, Issue, Review, Role, Settings, ThreadComment};
pub use webhooks::Webhook;

const FINE_GRAINED: &str = "github_pat_";

/// A handle: its clones are the same GitHub.
#[derive(Clone)]
pub struct FakeGitHub {
    state: Arc<Mutex<State>>,
    clock: Arc<dyn Clock>,
}

impl FakeGitHub {
    /// With one App, `gavel`, that plays every persona and is installed wherever a repository is made.
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        let github = Self::without_apps(clock);
        github.state().add_gavel_app("gavel", &PERSONAS);
        github
    }

    /// With `gavel-gatekeeper`, `gavel-reviewer`, `gavel-secretary` and `gavel-ci-doctor`.
    pub fn with_four_apps(clock: Arc<dyn Clock>) -> Self {
        let github = Self::without_apps(clock);
        for (persona, name) in PERSONAS.into_iter().zip(["gatekeeper", "reviewer", "secretary", "ci-doctor"]) {
            github.state().add_gavel_app(&format!("gavel-{name}"), &[persona]);
        }
        github
    }

    /// For Apps that come from the manifest flow.
    pub fn without_apps(clock: Arc<dyn Clock>) -> Self {
        let record_dir = std::env::var_os("GAVEL_RECORD_DIR").map(Into::into);
        let (url, archive_url) = ("http://github.invalid".into(), "http://codeload.invalid".into());
        let state = State { url, archive_url, record_dir, ..State::default() };
        Self { state: Arc::new(Mutex::new(state)), clock }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        let now = self.clock.now();
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.now = now;
        state
    }

    pub fn handle(&self, request: http::Request<Vec<u8>>) -> http::Response<Vec<u8>> {
        self.state().handle(request)
    }

    /// The address of both the API and the site.
    pub fn url(&self) -> String {
        self.state().url.clone()
    }

    pub fn configure(&self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.state().settings);
    }

    /// Narrowed tokens with no JWT, and so no key.
    pub fn tokens(&self) -> Arc<dyn Tokens> {
        Arc::new(tokens::DirectTokens { github: self.clone(), cache: Mutex::default() })
    }

    /// The real client, wired to this fake in process.
    pub fn client(&self) -> GitHub {
        GitHub::new(self.url(), Arc::new(self.clone()), self.tokens(), self.clock.clone())
    }

    pub fn personal_token(&self, login: &str) -> String {
        self.persons_token("ghp_", login)
    }

    /// It can't reach the checks of a private repository.
    pub fn fine_grained_token(&self, login: &str) -> String {
        self.persons_token(FINE_GRAINED, login)
    }

    fn persons_token(&self, prefix: &str, login: &str) -> String {
        let mut state = self.state();
        let token = format!("{prefix}{:036}", state.next_id());
        state.bearers.insert(token.clone(), Bearer::Person(login.into()));
        token
    }

    /// Finds `owner/name`, or makes it: public, with an empty commit on `main`. The one acting is `admin`.
    pub fn repository(&self, full_name: &str) -> FakeRepo {
        let index = self.state().repository(full_name).expect("a repository's name");
        FakeRepo { github: self.clone(), index, actor: "admin".into() }
    }

    /// The App that plays a persona.
    pub fn app(&self, persona: Persona) -> App {
        let state = self.state();
        state.apps[&state.personas[&persona]].clone()
    }

    pub fn apps(&self) -> Vec<App> {
        self.state().apps.values().cloned().collect()
    }

    /// Changes an App's permissions, events or hook. Its installations accept at once.
    pub fn edit_app(&self, app: u64, change: impl FnOnce(&mut App)) {
        change(self.state().app_mut(app).expect("an App"));
    }

    /// Generates another key for an App, as PKCS#1 PEM.
    pub fn new_key(&self, app: u64) -> String {
        self.state().app_mut(app).expect("an App").new_key()
    }

    pub fn delete_oldest_key(&self, app: u64) {
        self.edit_app(app, |app| drop(app.public_keys.remove(0)));
    }

    /// On all of an owner's repositories. Returns the installation.
    pub fn install(&self, app: u64, owner: &str) -> u64 {
        self.state().install(app, owner)
    }

    pub fn uninstall(&self, installation: u64) {
        self.state().installations.retain(|found| found.id != installation);
    }

    pub fn suspend(&self, installation: u64) {
        let state = &mut *self.state();
        let found = state.installations.iter_mut().find(|found| found.id == installation);
        found.expect("an installation").suspended = Some(state.now);
    }

    /// The webhooks queued since the last call, oldest first. An App's own writes and redeliveries are among them.
    pub fn take_webhooks(&self) -> Vec<Webhook> {
        std::mem::take(&mut self.state().outbox)
    }

    /// Lists an attempt among the App's deliveries. Status 0 is no answer.
    pub fn record_delivery(&self, webhook: &Webhook, status: u16) {
        self.state().record_delivery(webhook, status);
    }

    /// Strikes the next `times` calls with this method (`*` is any) whose path and query hold `fragment`.
    pub fn fail(&self, method: &str, fragment: &str, times: usize, fault: Fault) {
        self.state().faults.push(Planned { method: method.into(), path: fragment.into(), times, fault });
    }

    pub fn clear_faults(&self) {
        self.state().faults.clear();
    }

    /// Every installation token so far now gets 401.
    pub fn expire_tokens(&self) {
        self.state().bearers.retain(|_, bearer| matches!(bearer, Bearer::Person(_)));
    }

    pub fn calls(&self) -> Vec<Call> {
        self.state().calls.clone()
    }
}
