//! `eval` sends a model nothing that `review` would withhold today, though the past changes predate the policy.

use gavel_fakes::model::Reply;
use serde_json::json;

use crate::world::{World, approval};

const MARKER: &str = "marker_7f3a";
const SHOWN: &str = "marker_in_plain_sight";

/// One change edits every kind of withheld file, and its reviewer searches for what they hold.
fn assert_withholds(branch: &str, command: &str) {
    let secret = format!("value = '{MARKER}'\n");
    let world = World::new();
    world.git(&format!("init -q -b {branch}"));
    let base = world.commit(&[
        ("AGENTS.md", "Follow @private/rules.md\n"),
        ("private/rules.md", &secret),
        ("private/old.py", &format!("{secret}moved = True\n")),
        ("private/still.py", &secret),
        (".env", &secret),
        ("lib.py", &format!("{SHOWN} = 1\n")),
    ]);
    world.git("mv private/old.py moved.py");
    let head = world.commit(&[
        ("app.py", "start()\n"),
        ("private/new.py", &format!("new = '{MARKER}'\n")),
        ("private/rules.md", &secret.repeat(2)),
        ("made.py", "generated_text = 1\n"),
    ]);
    world.commit(&[
        (".github/gavel.toml", "exempt = ['/private/']\n"),
        (".gitattributes", "made.py linguist-generated\n"),
        ("AGENTS.md", "Be brief.\n"),
    ]);
    let labels = json!({"repo": "acme/widgets", "merge_base_sha": base, "head_sha": head, "accepted": []});
    world.write("../labels.json", labels.to_string());
    let look_ups = json!([{"kind": "search", "text": "marker_"}, {"kind": "read", "path": "private/still.py"}]);
    let asks = json!({"look_ups": look_ups, "findings": [], "verdict": "abstain"});
    world.model.script(move |call| {
        Reply::json(if call.user.contains("start()") && !call.user.contains(SHOWN) {
            asks.clone()
        } else {
            approval([])
        })
    });

    let ran = world.run(command).exits(0);

    let sent: Vec<_> = world.model.calls().into_iter().map(|call| call.system + &call.user).collect();
    assert!(sent.iter().any(|prompt| prompt.contains("start()") && prompt.contains(SHOWN)), "{ran}");
    for text in sent.iter().chain([&ran.stdout, &ran.stderr]) {
        assert!(!text.contains(MARKER) && !text.contains("generated_text"), "{text}");
    }
}

#[test]
fn the_trial_follows_the_repositorys_policy() {
    assert_withholds("main", "eval --history --yes --json");
}

#[test]
fn labelled_changes_follow_their_clones_policy() {
    assert_withholds("main", "eval ../labels.json --clones .. --json");
}

#[test]
fn with_no_default_branch_the_policy_is_that_of_the_commit_that_is_checked_out() {
    assert_withholds("stable", "eval --history --yes --json");
}

#[test]
fn a_policy_that_cannot_be_read_stops_it_before_any_call() {
    let world = World::with_repository(&[]);
    world.git("checkout -q main");
    world.commit(&[("app.py", "start()\n"), (".github/gavel.toml", "exempt = [")]);
    world.run("eval --history --yes").exits(2).tells("gavel.toml on main");
    assert_eq!(world.model.calls(), []);
}
