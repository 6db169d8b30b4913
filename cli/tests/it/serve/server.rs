//! A server with the fake GitHub's App. Its public address is never dialled: the fake sends straight to its port.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use gavel_app::Persona;
use gavel_fakes::github::{FakePull, Sending};
use regex::Regex;

use crate::world::World;

pub const URL: &str = "https://gavel.invalid";
pub const NEVER: Duration = Duration::from_mins(10);

pub struct Server<'a> {
    world: &'a World,
    child: Child,
    pub port: u16,
}

pub fn directory(world: &World) -> PathBuf {
    world.state().join("server")
}

/// The App and its key are used only by a first start.
pub fn serve_at(world: &World, url: &str) -> Command {
    let app = world.github.app(Persona::Gatekeeper).id;
    if !world.path("app.pem").exists() {
        world.write("app.pem", world.github.new_key(app));
    }
    let mut command = world.gavel(&format!("serve --url {url} --listen 127.0.0.1:0 --app-id {app} --app-key app.pem"));
    command.envs([("GAVEL_ALLOWED_OWNERS", "acme"), ("GAVEL_SETTLE_SECONDS", "0")]);
    command
}

pub fn serve(world: &World) -> Command {
    serve_at(world, URL)
}

pub fn open(world: &World, repository: &str, code: &str) -> FakePull {
    world.github.repository(&format!("acme/{repository}")).by("author").open_pull([("sum.py", code)])
}

pub fn conclusion(pull: &FakePull) -> Option<String> {
    pull.check("gavel")?.conclusion
}

impl<'a> Server<'a> {
    pub fn start(world: &'a World) -> Self {
        Self::of(world, &mut serve(world))
    }

    pub fn of(world: &'a World, command: &mut Command) -> Self {
        let log = File::create(world.path("log")).unwrap();
        let child = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        let (mut server, address) = (Self { world, child, port: 0 }, Regex::new(r" on 127.0.0.1:(\d+),").unwrap());
        server.wait("it listens", || address.is_match(&server.log()));
        server.port = address.captures(&server.log()).unwrap()[1].parse().unwrap();
        server
    }

    /// All that this process has printed.
    pub fn log(&self) -> String {
        fs::read_to_string(self.world.path("log")).unwrap()
    }

    /// Returns the status of each webhook.
    pub fn deliver(&self) -> Vec<u16> {
        let sending = Sending { port: Some(self.port), ..Sending::default() };
        let delivered = self.world.runtime.block_on(self.world.github.deliver(&sending)).unwrap();
        delivered.into_iter().map(|one| one.status).collect()
    }

    #[track_caller]
    pub fn deliver_until(&self, what: &str, is_so: impl Fn() -> bool) {
        self.wait(what, || {
            self.deliver();
            is_so()
        });
    }

    /// Waits for the check and the review.
    #[track_caller]
    pub fn expect(&self, pull: &FakePull, wanted: &str) {
        self.deliver_until(wanted, || conclusion(pull).as_deref() == Some(wanted) && !pull.reviews().is_empty());
    }

    /// Gives up sooner than the shortest claim expires.
    #[track_caller]
    pub fn wait(&self, what: &str, is_so: impl Fn() -> bool) {
        let started = Instant::now();
        while !is_so() {
            assert!(started.elapsed() < Duration::from_mins(1), "never: {what}\n{}", self.log());
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Returns the exit code, and the whole log.
    pub fn terminate(mut self) -> (Option<i32>, String) {
        let kill = format!("kill -TERM {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        (self.child.wait().unwrap().code(), self.log())
    }
}

/// Kills it, as `kill -9` does.
impl Drop for Server<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
