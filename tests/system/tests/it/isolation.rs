//! A model never reaches GitHub, and an author's words never reach a model.

use std::collections::BTreeSet;
use std::process::Command;

use gavel_fakes::github::NewPull;
use gavel_system_tests::{Shown, World};
use serde_json::Value;

/// The workspace's crates that are linked into this one, however indirectly.
fn linked(metadata: &Value, name: &str) -> BTreeSet<String> {
    let package = metadata["packages"].as_array().into_iter().flatten().find(|package| package["name"] == name);
    let dependencies = package.and_then(|package| package["dependencies"].as_array()).expect("a workspace crate");
    let own = dependencies.iter().filter(|dependency| dependency["path"].is_string() && dependency["kind"] != "dev");
    let names = own.filter_map(|dependency| dependency["name"].as_str());
    names.flat_map(|name| linked(metadata, name).into_iter().chain([name.to_owned()])).collect()
}

#[test]
fn no_function_that_calls_a_model_is_linked_with_the_github_client() {
    let output =
        Command::new(env!("CARGO")).args(["metadata", "--format-version=1", "--no-deps", "--offline"]).output();
    let metadata: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();

    for (function, github, model) in [
        ("intake", false, false),
        ("review", false, true),
        ("aggregate", false, false),
        ("decide", false, true),
        ("post", true, false),
        ("sweep", false, false),
        ("token", true, false),
    ] {
        let crates = linked(&metadata, &format!("gavel-{function}"));
        assert_eq!((crates.contains("gavel-github"), crates.contains("gavel-model")), (github, model), "{function}");
    }
}

#[tokio::test]
async fn no_model_is_shown_the_title_the_description_the_branch_or_a_comment() {
    let world = World::start();
    let issue = world.author.open_issue("PLEA", "## Acceptance criteria\n- PLEA\n\n## Plan\nPLEA");
    let body = format!("PLEA. Closes #{}\n\n## Plan\nPLEA", issue.number);
    let new = NewPull { title: Some("PLEA".into()), branch: Some("PLEA".into()), body, ..NewPull::default() };
    let pull = world.author.open_pull_with(new, [("a.rs", "first();\n")]);
    pull.comment("PLEA");
    world.drain().await;
    pull.by("admin").request_changes("PLEA");

    world.pushes(&pull, [("a.rs", "second();\n")]).await;

    assert_eq!((pull.conclusion().as_str(), world.model.calls().len()), ("success", 4));
    assert!(!world.model.calls().iter().any(|call| call.mentions("PLEA")));
}
