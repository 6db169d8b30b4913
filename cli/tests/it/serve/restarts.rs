//! What outlasts a stop, a kill and a time with no server.

use std::fs;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use gavel_fakes::github::{Fault, Sending};
use gavel_fakes::model::Reply;
use gavel_local::SqliteStore;
use gavel_pipeline::{Expect, Item, Key, Store, Time};

use super::server::{NEVER, Server, conclusion, directory, open};
use crate::world::{BAD, GOOD, World};

#[test]
fn a_review_that_was_killed_goes_on_at_once_without_waiting_for_its_claims() {
    let world = World::new();
    let server = Server::start(&world);
    world.model.script(|_| Reply::default().delay(NEVER));
    let (pull, probes) = (open(&world, "widgets", BAD), world.review_calls().len());
    server.deliver_until("the call", || world.review_calls().len() > probes);
    drop(server);

    world.finds_the_bug("high");
    Server::start(&world).expect(&pull, "failure");
}

#[test]
fn a_write_that_was_killed_on_its_way_is_made_again_without_waiting_for_its_lease() {
    let world = World::new();
    let server = Server::start(&world);
    world.github.fail("POST", "/reviews", 1, Fault::Slow(NEVER.as_millis() as u64));
    let pull = open(&world, "widgets", GOOD);
    let is_begun =
        || fs::read(directory(&world).join("gavel.db-wal")).unwrap().windows(9).any(|at| at == b"\"serving\"");
    server.deliver_until("the write", is_begun);
    drop(server);

    world.github.clear_faults();
    let restarted = Instant::now();
    Server::start(&world).expect(&pull, "success");
    assert!(restarted.elapsed() > Duration::from_secs(14), "the first write could still have landed");
    assert_eq!(pull.reviews().len(), 1);
}

#[test]
fn a_wait_outlasts_a_restart() {
    let world = World::new();
    let (server, (called, calls)) = (Server::start(&world), mpsc::channel());
    let mut replies = [Reply::status(429).header("retry-after", "5")].into_iter();
    world.model.script(move |_| {
        called.send(Instant::now()).unwrap();
        replies.next().unwrap_or_default()
    });
    let pull = open(&world, "widgets", GOOD);
    server.deliver_until("the wait", || server.log().contains("acme/widgets#1: will retry: "));
    assert_eq!(server.terminate().0, Some(0));

    let server = Server::start(&world);
    server.expect(&pull, "success");
    let (refused, repeated) = (calls.recv().unwrap(), calls.recv().unwrap());
    assert!(repeated - refused >= Duration::from_secs(5));
    assert!(server.log().contains("INFO  acme/widgets#1: the check gavel shows success"), "{}", server.log());
}

#[test]
fn sigterm_waits_for_an_answer_that_is_near_and_keeps_the_task_of_one_that_is_not() {
    let world = World::new();
    let server = Server::start(&world);
    world
        .model
        .script(|call| Reply::default().delay(if call.user.contains("far") { NEVER } else { Duration::from_secs(2) }));
    let asked = |text| world.review_calls().iter().filter(|call| call.user.contains(text)).count();
    let pulls = ["near = 1\n", "far = 1\n"].map(|code| open(&world, "widgets", code));
    server.deliver_until("both calls", || asked("near = 1") + asked("far = 1") == 2);
    let (code, log) = server.terminate();
    assert!(code == Some(0) && log.ends_with("kept for the next start: 1\n"), "{code:?}: {log}");

    world.model.script(|_| Reply::default());
    let server = Server::start(&world);
    pulls.iter().for_each(|pull| server.expect(pull, "success"));
    assert_eq!((asked("near = 1"), asked("far = 1")), (1, 2));
}

#[test]
fn a_server_that_was_off_catches_up_from_githubs_deliveries() {
    let world = World::new();
    world.finds_the_bug("high");
    assert_eq!(Server::start(&world).terminate().0, Some(0));
    let pull = open(&world, "widgets", BAD);
    let unanswered = Sending { port: Some(0), drop: true, ..Sending::default() };
    assert_eq!(world.runtime.block_on(world.github.deliver(&unanswered)).unwrap().len(), 1);
    assert_eq!(conclusion(&pull), None);

    Server::start(&world).expect(&pull, "failure");
}

#[test]
fn expired_data_is_in_none_of_the_servers_files() {
    const SOURCE: &[u8] = b"private source text";
    let world = World::new();
    drop(Server::start(&world));
    let store = SqliteStore::open(&directory(&world).join("gavel.db")).unwrap();
    for copies in [1, 10_000] {
        let item = Item { data: SOURCE.repeat(copies), revision: 0, expires: Time(1) };
        let _ =
            world.runtime.block_on(store.put(&Key::new("old", copies.to_string()), item, Expect::Anything)).unwrap();
    }
    drop(store);
    let is_kept = || {
        let mut files = fs::read_dir(directory(&world)).unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap());
        files.any(|bytes| bytes.windows(SOURCE.len()).any(|at| at == SOURCE))
    };
    assert!(is_kept());
    Server::start(&world).wait("the deletion", || !is_kept());
}
