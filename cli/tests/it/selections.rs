//! `review --staged`, `--head`, `--commit` and paths: each reads its own version, and settles nothing beyond it.

use std::os::unix::fs::PermissionsExt;

use gavel_fakes::model::Reply;
use serde_json::json;

use crate::world::{BAD, BUG, GOOD, Runs, World};

fn with_bug_finder() -> World {
    let world = World::with_repository(&[("sum.py", GOOD), ("src/a.py", "a = 1\n"), ("src/b.py", "b = 1\n")]);
    world.finds_the_bug("high");
    world
}

#[test]
fn staged_reads_the_index_and_not_the_working_tree() {
    let world = with_bug_finder();
    world.commit(&[("committed.py", "c = 1\n")]);
    world.write("sum.py", BAD);
    world.git("add sum.py");
    world.write("sum.py", GOOD);
    world.write("untracked.py", "u = 1\n");
    world.write("intended.py", "i = 1\n");
    world.git("add --intent-to-add intended.py");

    let ran = world.run("review --staged --json").exits(1).tells("against HEAD");
    assert_eq!((ran.paths(), &ran.json()["partial"]), (vec!["sum.py".into()], &json!("what is staged")));
    let ran = world.run("review --staged --base main --json").exits(1);
    assert_eq!((ran.paths(), ran.json().get("partial")), (vec!["committed.py".into(), "sum.py".into()], None));
}

#[test]
fn a_hook_reads_what_is_being_committed_however_it_was_chosen() {
    let world = with_bug_finder();
    let hook = world.path(".git/hooks/pre-commit");
    world.write(".git/hooks/pre-commit", format!("#!/bin/sh\n{} review --staged\n", env!("CARGO_BIN_EXE_gavel")));
    std::fs::set_permissions(hook, PermissionsExt::from_mode(0o755)).unwrap();
    let commit = |words: &str| {
        let gavel = world.gavel("");
        let mut git = std::process::Command::new("git");
        git.current_dir(world.path(""))
            .env_clear()
            .envs(gavel.get_envs().filter_map(|(key, value)| Some((key, value?))));
        git.args(["commit", "-m", "Change"]).args(words.split(' ')).output().unwrap()
    };
    world.write("sum.py", BAD);
    world.write("src/a.py", "a = 2\n");
    for words in ["--all", "sum.py"] {
        let output = commit(words);
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains("It subtracts"),
            "{output:?}"
        );
    }
    assert!(commit("src/a.py").status.success());
}

#[test]
fn the_first_commit_can_be_reviewed_before_and_after_it_is_made() {
    let world = World::new();
    world.finds_the_bug("high");
    world.git("init -q -b main");
    world.write("sum.py", BAD);
    world.git("add sum.py");
    world.run("review --staged").exits(1);
    world.commit(&[]);
    world.run("review --commit HEAD").exits(1);
}

#[test]
fn a_conflict_is_never_read_as_a_deletion() {
    let world = with_bug_finder();
    world.commit(&[("sum.py", BAD)]);
    world.git("checkout -q main");
    world.commit(&[("sum.py", "other = 1\n")]);
    world.git("read-tree -m main~1 main topic");
    world.run("review --staged").exits(2).tells("\"sum.py\" is in conflict");
}

#[test]
fn head_and_commit_read_commits_alone() {
    let world = with_bug_finder();
    world.commit(&[("sum.py", BAD)]);
    world.commit(&[("src/a.py", "a = 2\n")]);
    world.git("checkout -q main");
    world.write("src/b.py", "b = 2\n");

    assert_eq!(world.run("review --head topic --json").exits(1).paths(), ["src/a.py", "sum.py"]);
    assert_eq!(world.run("review --commit topic --json").exits(0).paths(), ["src/a.py"]);
    assert_eq!(world.run("review --head topic src --json").exits(0).paths(), ["src/a.py"]);
    world.run("review --commit topic~1").exits(1).prints("Partial:");
    assert_eq!(world.run("review --head topic --base topic~1 --json").paths(), ["src/a.py"]);
    world.run("review --commit nowhere").exits(2).tells("names no commit");
    for words in ["--staged --head topic", "--commit topic --base main", "--diff - src", "--staged --post"] {
        world.run(&format!("review {words}")).exits(2).tells("Usage:");
    }
}

#[test]
fn the_oldest_commit_of_a_shallow_clone_is_not_taken_for_the_first() {
    let world = with_bug_finder();
    let head = world.commit(&[("sum.py", BAD)]);
    world.git(&format!("clone -q --depth 1 file://{} ../shallow", world.path("").display()));
    let mut review = world.gavel(&format!("review --commit {head}"));
    review.current_dir(world.path("../shallow")).ran().exits(2).tells("git fetch --deepen");
}

#[test]
fn paths_are_read_from_the_working_directory_and_a_mistyped_one_is_refused() {
    let world = with_bug_finder();
    world.write("sum.py", BAD);
    world.write("src/new.py", "n = 1\n");
    world.git("rm -q src/b.py");
    let within = |words: &str| world.gavel(&format!("review --json {words}")).current_dir(world.path("src")).ran();

    assert_eq!(within(".").exits(0).paths(), ["src/b.py", "src/new.py"]);
    assert_eq!(within("b.py").exits(0).paths(), ["src/b.py"]);
    assert_eq!(within("n*.py ../sum.py").exits(1).paths(), ["src/new.py", "sum.py"]);
    assert_eq!(within(&world.path("sum.py").display().to_string()).exits(1).paths(), ["sum.py"]);
    within("a.py").exits(0).tells("no file has changed");
    for mistake in ["sum.py", "*.rs", "HEAD~1"] {
        within(mistake).exits(2).tells("neither in the change nor tracked");
    }
    within("../..").exits(2).tells("outside the repository");
}

#[test]
fn a_partial_review_says_so_and_settles_nothing_about_the_rest() {
    let world = with_bug_finder();
    world.write("sum.py", BAD);
    world.commit(&[]);
    world.commit(&[("src/a.py", "a = 2\n")]);
    world.run("review").exits(1);

    world.model.script(|_| Reply::default());
    world.write("src/b.py", "b = 2\n");
    world.git("add src/b.py");
    for words in ["src", "--staged", "--commit HEAD"] {
        let ran = world.run(&format!("review {words}")).exits(0).prints("settles nothing about the rest");
        assert!(!ran.stdout.contains("Fixed") && !ran.stdout.contains("nothing to fix."), "{ran}");
    }
    world.run("explain").prints("Partial:");
    let last = world.review_calls().pop().unwrap().user;
    assert!(!last.contains(BUG), "{last}");

    // A blocker that had been taken for reverted would not outlast a rewording.
    world.write("sum.py", "def total(a, b):\n    return b - a\n");
    world.run("review").exits(1).prints("Round 2");
}

#[test]
fn a_blocker_passes_between_selections_with_its_code() {
    let world = with_bug_finder();
    world.write("sum.py", BAD);
    world.run("review sum.py").exits(1);

    world.model.script(|_| Reply::default());
    world.write("sum.py", format!("{BAD}x = 1\n"));
    world.git("add sum.py");
    world.run("review --staged").exits(1).prints(BUG);
    world.commit(&[]);
    for words in ["review", "review --head HEAD", "review --commit HEAD"] {
        world.run(words).exits(1).prints(BUG);
    }
}

#[test]
fn threshold_and_model_take_the_place_of_the_policys() {
    let policy = "threshold = 'critical'\n[[reviewers]]\nname = 'code'\nmodel = ['openai/unlisted']\n";
    let world = World::with_repository(&[("sum.py", GOOD), (".github/gavel.toml", policy)]);
    world.finds_the_bug("high");
    world.write("sum.py", BAD);
    world.gavel("review --model openai/named").env_remove("GAVEL_MODEL").ran().exits(0);
    world.run("review --model openai/named --threshold high").exits(1);
    assert_eq!(Vec::from_iter(world.review_calls().into_iter().map(|call| call.model)), ["named"]);

    let mut floored = world.gavel("review --model openai/named --threshold critical");
    floored.env("GAVEL_LAXEST_THRESHOLD", "medium").ran().exits(1);
    world.run("review --threshold grave").exits(2).tells("critical");
    world.run("review --model gpt").exits(2).tells("--model");
}

/// The model searches for `version`, and then approves.
fn with_searcher(world: World) -> World {
    let search = json!({"kind": "search", "text": "version", "path": null, "from_line": null, "to_line": null});
    let asking = json!({"look_ups": [search], "findings": [], "verdict": "abstain", "confidence": 0, "summary": ""});
    world.model.script(move |call| match call.structured && !call.user.contains("<asked-") {
        true => Reply::json(asking.clone()),
        false => Reply::default(),
    });
    world
}

#[test]
fn look_ups_see_the_version_that_is_reviewed() {
    let versions = ["base", "first", "second", "staged", "edited", "untracked"];
    for (words, seen) in [
        ("--commit HEAD~1", "first"),
        ("--head HEAD~1 a.py", "first"),
        ("--head HEAD", "second"),
        ("--staged", "staged"),
        ("--staged a.py", "staged"),
        ("a.py", "edited"),
        ("a.py new.py", "edited untracked"),
    ] {
        let world = with_searcher(World::with_repository(&[("b.py", "version = 'base'\n")]));
        for version in &versions[1..5] {
            world.write("a.py", format!("a = {}\n", version.len() + usize::from(version.as_bytes()[1])));
            world.write("b.py", format!("version = '{version}'\n"));
            match *version {
                "edited" => world.write("new.py", "version = 'untracked'\n"),
                "staged" => _ = world.git("add --all"),
                _ => _ = world.commit(&[]),
            }
        }
        world.run(&format!("review {words}")).exits(0);
        let prompt = world.review_calls().pop().unwrap().user;
        let served = prompt.split_once("<asked-").unwrap().1;
        let found = Vec::from_iter(versions.into_iter().filter(|version| served.contains(&format!("'{version}'"))));
        assert_eq!(found.join(" "), seen, "{words}: {served}");
    }
}

#[test]
fn look_ups_work_before_the_first_commit() {
    let world = with_searcher(World::new());
    world.git("init -q -b main");
    world.write("a.py", "version = 1\n");
    world.git("add a.py");
    assert_eq!(world.run("review --staged --json").exits(0).json().get("without_look_ups"), None);
    assert!(world.review_calls()[1].user.split_once("<asked-").unwrap().1.contains("version = 1"));
}

#[test]
fn a_named_file_that_was_renamed_keeps_its_blocker() {
    let rest = String::from_iter((0..20).map(|line| format!("step({line})\n")));
    let world = World::with_repository(&[("sum.py", &format!("{GOOD}{rest}"))]);
    world.finds_the_bug("high");
    world.write("sum.py", format!("{BAD}{rest}"));
    world.run("review").exits(1);
    world.git("mv sum.py total.py");
    world.model.script(|_| Reply::default());
    world.run("review total.py").exits(1).prints("It subtracts.");
}

#[test]
fn a_named_path_that_would_not_be_read_is_refused() {
    let world = with_bug_finder();
    world.write(".gitignore", "generated\n");
    world.write("generated/sum.py", BAD);
    world.write("src/a.py", "a = 2\n");
    world.write("new/c.py", "c = 1\n");
    std::os::unix::fs::symlink("src", world.path("link")).unwrap();
    for paths in ["generated/sum.py", "link/a.py", "src/a.py scr/*.py"] {
        world.run(&format!("review {paths}")).exits(2);
    }
    assert_eq!(world.run("review --json src/b.py new/*.py").exits(0).paths(), ["new/c.py"]);
}

#[test]
fn during_a_merge_the_commits_that_it_brings_in_are_not_reviewed() {
    let world = with_bug_finder();
    world.commit(&[("mine.py", "m = 1\n")]);
    world.git("checkout -q main");
    world.commit(&[("theirs.py", "t = 1\n")]);
    world.git("checkout -q topic");
    world.git("merge -q --no-commit main");
    for words in ["review --json", "review --json --staged"] {
        assert_eq!(world.run(words).exits(0).paths(), ["mine.py"], "{words}");
    }
}
