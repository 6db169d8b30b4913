//! The gate's work, where a server differs from a stack or the shared scenes don't reach.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use gavel_fakes::github::Fault;
use gavel_fakes::model::Reply;
use serde_json::json;

use super::server::{NEVER, Server, conclusion, open, serve};
use crate::stack::Serving;
use crate::world::{BAD, GOOD, World, approval};

#[test]
fn a_repository_whose_reviews_or_reads_hang_holds_up_no_other() {
    let world = World::new();
    let server = Server::of(&world, serve(&world).env("GAVEL_JOBS", "4"));
    world
        .model
        .script(|call| if call.user.contains("slow") { Reply::default().delay(NEVER) } else { Reply::default() });
    world.github.fail("GET", "/repos/acme/unread/", usize::MAX, Fault::Slow(NEVER.as_millis() as u64));
    let probes = world.review_calls().len();
    let stuck: Vec<_> = (0..40).map(|n| open(&world, ["slow", "unread"][n % 2], &format!("slow = {n}\n"))).collect();
    server.deliver_until("their share of calls", || world.review_calls().len() == probes + 3);

    server.expect(&open(&world, "quick", GOOD), "success");
    assert!(stuck.iter().all(|pull| conclusion(pull).is_none()));
    assert!(!server.log().contains("did not answer"), "it waited for a time-out:\n{}", server.log());
    assert_eq!(world.review_calls().len(), probes + 4);
}

#[test]
fn a_merge_queues_commit_is_checked() {
    let world = World::new();
    let (server, pull) = (Server::start(&world), open(&world, "widgets", GOOD));
    server.expect(&pull, "success");
    let (group, repository) = (pull.by("admin").enqueue(), world.github.repository("acme/widgets"));
    server.deliver_until("its check", || repository.check(&group, "gavel").is_some_and(|check| check.passes()));
}

#[test]
fn a_spent_budget_holds_and_the_operators_way_out_on_the_check_works() {
    let world = World::new();
    let settings =
        [("GAVEL_MODEL", "anthropic/claude-sonnet-5-5"), ("ANTHROPIC_API_KEY", "k"), ("GAVEL_RUN_BUDGET", "0")];
    let (server, pull) = (Server::of(&world, serve(&world).envs(settings)), open(&world, "widgets", GOOD));
    server.expect(&pull, "action_required");
    let summary = pull.check("gavel").unwrap().summary;
    assert!(summary.contains("the budget has no room") && !summary.contains("AWS"), "{summary}");

    let command = summary.split('`').find_map(|code| code.strip_prefix("gavel override ")).unwrap();
    assert!(command.ends_with(" --server"), "{command}");
    world.run(&format!("override {command}")).exits(0);
    server.expect(&pull, "success");
}

#[test]
fn the_servers_runs_are_apart_from_local_ones_and_a_stopped_server_takes_no_command() {
    let world = World::new();
    world.finds_the_bug("high");
    let (server, pull) = (Server::start(&world), open(&world, "widgets", BAD));
    server.expect(&pull, "failure");
    let observe = Serving::start(&mut world.gavel("observe --server"), |child| child.stdout.as_mut().unwrap());
    let board = reqwest::Client::builder().no_proxy().build().unwrap().get(format!("{}api/board", observe.url));
    assert!(world.runtime.block_on(async { board.send().await?.text().await }).unwrap().contains("acme/widgets"));
    world.run("runs").exits(0).prints("No runs").tells("--server lists");
    drop(server);

    let run = world.run("runs --server --json").exits(0).json()["runs"][0]["id"].as_str().unwrap().to_owned();
    world.run(&format!("waive F1 fine --run {run} --server")).exits(2).tells("the server is not running");
    // With no place named, an operator's command finds this machine's server.
    world.run("redrive").exits(2).tells("the server is not running");
}

#[test]
fn a_coding_agent_reviews_and_gets_none_of_the_servers_secrets() {
    let world = World::new();
    let turn = |answer| json!({ "is_error": false, "structured_output": answer, "usage": { "input_tokens": 9 } });
    let (review, intent) = (turn(approval([])), turn(json!({ "claims": [], "undisclosed": [], "confidence": 0.9 })));
    let answer = format!("case \"$*\" in *undisclosed*) echo '{intent}' ;; *) echo '{review}' ;; esac");
    world.write("bin/claude", format!("#!/bin/sh\ncat >/dev/null\nenv >>\"$HOME/seen\"\n{answer}\n"));
    fs::set_permissions(world.path("bin/claude"), fs::Permissions::from_mode(0o755)).unwrap();
    let secrets = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "GITHUB_TOKEN"];
    let mut command = serve(&world);
    command.envs(secrets.map(|name| (name, "withheld"))).env("CLAUDE_CODE_OAUTH_TOKEN", "its-own-login");
    command.env("GAVEL_MODEL", "agent/claude").env("PATH", format!("{}:/usr/bin:/bin", world.path("bin").display()));

    Server::of(&world, &mut command).expect(&open(&world, "widgets", GOOD), "success");

    let seen = fs::read_to_string(world.path("../seen")).unwrap();
    assert!(seen.contains("its-own-login") && !seen.contains("withheld") && !seen.contains("GAVEL_"), "{seen}");
}
