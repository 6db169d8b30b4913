//! The first start, later ones, and those that are refused.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use gavel_app::Persona;
use gavel_fakes::github::Fault;
use gavel_fakes::model::Reply;
use serde_json::json;

use super::server::{Server, URL, directory, open, serve, serve_at};
use crate::stack::Stack;
use crate::world::{GOOD, Runs, World};

fn hook(world: &World) -> String {
    world.github.app(Persona::Gatekeeper).hook.unwrap().url
}

#[test]
fn the_first_start_stores_the_keys_and_prints_the_steps_and_later_ones_only_serve() {
    let world = World::new();
    let first = Server::of(&world, serve(&world).env_remove("GAVEL_MODEL").env("ANTHROPIC_API_KEY", "model-key"));
    for step in ["/installations/new", "required_status_checks"] {
        assert!(first.log().contains(step), "{}", first.log());
    }
    assert_eq!((hook(&world), world.review_calls().len()), (format!("{URL}/webhook"), 2), "each model is tried once");
    drop(first);

    world.github.fail("*", "/", usize::MAX, Fault::status(503));
    let later = Server::of(&world, serve(&world).env_remove("GAVEL_MODEL"));
    assert!(!later.log().contains("installations") && world.review_calls().len() == 2, "{}", later.log());
    world.github.clear_faults();
    later.expect(&open(&world, "widgets", GOOD), "success");
    assert!(
        world
            .model
            .exchanges()
            .iter()
            .all(|exchange| exchange.headers.values().any(|value| value.ends_with("model-key")))
    );
}

#[test]
fn only_the_owner_can_read_the_servers_files_even_after_a_careless_restore() {
    let world = World::new();
    let paths =
        || fs::read_dir(directory(&world)).unwrap().map(|entry| entry.unwrap().path()).chain([directory(&world)]);
    for _ in 0..2 {
        let server = Server::of(&world, serve(&world).env("OPENAI_API_KEY", "model-key"));
        assert!(["apps.json", "webhook.json", "models.json"].iter().all(|key| paths().any(|path| path.ends_with(key))));
        for path in paths() {
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
        }
        drop(server);
        paths().for_each(|path| fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap());
    }
}

#[test]
fn a_model_that_does_not_work_stops_the_first_start_and_the_next_takes_a_better_key() {
    let world = World::new();
    world.model.script(|_| Reply::status(503));
    serve(&world).env("OPENAI_API_KEY", "doubtful").ran().exits(2).tells("FAILED model openai/scripted");
    assert!(!directory(&world).join("apps.json").exists());

    world.model.script(|_| Reply::default());
    let _server = Server::of(&world, serve(&world).env("OPENAI_API_KEY", "good"));
    assert_eq!(fs::read_to_string(directory(&world).join("models.json")).unwrap(), r#"{"openai":"good"}"#);
}

#[test]
fn a_new_public_address_is_given_to_github() {
    let world = World::new();
    drop(Server::start(&world));
    let server = Server::of(&world, &mut serve_at(&world, "https://tunnel.invalid/gavel/"));
    assert_eq!(hook(&world), "https://tunnel.invalid/gavel/webhook");
    server.expect(&open(&world, "widgets", GOOD), "success");
}

#[test]
fn a_second_server_on_the_same_directory_is_refused_and_changes_nothing() {
    let world = World::new();
    let first = Server::start(&world);
    let description = fs::read(directory(&world).join("description.json")).unwrap();
    serve_at(&world, "https://other.invalid").ran().exits(2).tells("another server is running in");
    assert_eq!(fs::read(directory(&world).join("description.json")).unwrap(), description);
    first.expect(&open(&world, "widgets", GOOD), "success");
}

#[test]
fn a_wrong_call_says_what_to_change() {
    let world = World::new();
    serve(&world).env_remove("GAVEL_MODEL").ran().exits(2).tells("no model is configured");
    serve(&world).env("GAVEL_RUN_BUDGET", "lots").ran().exits(2).tells("GAVEL_RUN_BUDGET");
    serve(&world).env("GAVEL_MODEL", "agent/codex").env("PATH", "").ran().exits(2).tells("is not on PATH");
    serve_at(&world, "http://gavel.invalid").ran().exits(2).tells("must be https");
    let taken = world.model.url().replace("http://", "");
    world.run(&format!("serve --url {URL} --listen {taken}")).exits(2).tells("--listen chooses another");
    world.run("runs --server").exits(2).tells("there is no server in");
}

#[test]
fn a_move_to_a_stack_that_has_an_app_or_another_github_leaves_the_server_running() {
    let (world, stack) = (World::new(), Stack::new());
    let server = Server::start(&world);
    let move_it = || stack.gavel("move").env("GAVEL_STATE_DIR", world.state()).ran().exits(2);
    move_it().tells("deploy the stack with that GITHUB_API_URL");
    stack.put_secret("apps", &json!({ "gatekeeper": { "id": 7, "slug": "other", "keys": [] } }));
    move_it().tells("the stack has an App already");
    server.expect(&open(&world, "widgets", GOOD), "success");
}
