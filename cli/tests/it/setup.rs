//! `init`, `config check`, `schema` and `completions`.

use std::fs;

use insta::assert_snapshot;

use crate::world::{Runs, World};

#[test]
fn init_writes_a_valid_policy_at_the_top_and_never_overwrites() {
    let world = World::with_repository(&[("src/a.py", "")]);
    world.run("config check").exits(0).prints("the defaults apply");
    world.gavel("init").current_dir(world.path("src")).ran().exits(0);
    world.run("config check").exits(0).prints("is valid: 3 reviewers (code, docs, intent), 0 rules");

    let starter = fs::read_to_string(world.path(".github/gavel.toml")).unwrap();
    let is_setting = |line: &&str| line.contains(" = ") || line.contains("[[");
    let uncommented: Vec<_> = starter.lines().filter(is_setting).map(|line| line.trim_start_matches("# ")).collect();
    world.gavel("config check -").fed(&uncommented.join("\n")).exits(0).prints("4 reviewers");

    world.write(".github/gavel.toml", "quorum = 1");
    world.run("init").exits(2).tells("exists already");
    assert_eq!(fs::read_to_string(world.path(".github/gavel.toml")).unwrap(), "quorum = 1");
}

#[test]
fn init_departs_from_the_defaults_only_in_its_threshold() {
    let world = World::with_repository(&[("src/a.py", "")]);
    world.run("init").exits(0);
    let only_threshold = world.gavel("config check --json -").fed("threshold = 'medium'").exits(0).json();
    assert_eq!(world.run("config check --json").exits(0).json()["policy"], only_threshold["policy"]);
    assert_eq!(gavel_verdict::Policy::default().threshold_for(&[], "main"), gavel_verdict::Severity::Low);
}

#[test]
fn a_mistake_is_reported_with_its_line_and_the_nearest_key() {
    let world = World::new();
    world.write("gavel.toml", "mode = 'gate'\n\n[[reviewers]]\nname = 'code'\nrequierd = true\n");
    assert_snapshot!(world.run("config check gavel.toml"));
    world.gavel("config check -").fed("[[reviewers]]\nname = 'code'\nmodel = 'gpt'").exits(2).tells("provider/name");
    world.run("config check absent.toml").exits(2);
}

#[test]
fn each_schema_describes_its_document() {
    let world = World::new();
    for (document, key) in [("answer", "confidence"), ("report", "next"), ("config", "threshold")] {
        assert!(world.run(&format!("schema {document}")).exits(0).json()["properties"][key].is_object(), "{document}");
    }
}

#[test]
fn completions_know_the_commands() {
    let world = World::new();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        world.run(&format!("completions {shell}")).exits(0).prints("replay");
    }
}
