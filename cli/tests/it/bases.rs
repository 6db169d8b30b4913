//! An empty change passes, so it must never come from the wrong base or the wrong repository.

use crate::world::{BAD, BUG, GOOD, Runs, World};

/// `main` is checked out, and is one faulty commit ahead of where it was at first.
fn ahead_on_main(remotes: &[&str]) -> World {
    let world = World::with_repository(&[("sum.py", GOOD)]);
    world.finds_the_bug("high");
    world.git("checkout -q main");
    for remote in remotes {
        world.git(&format!("remote add {remote} ../{remote}"));
    }
    world.commit(&[("sum.py", BAD)]);
    world
}

#[test]
fn the_base_is_on_the_only_remote_whatever_its_name_and_its_branchs() {
    for (remote, branch) in [("work", "main"), ("upstream", "master"), ("origin", "develop"), ("origin", "trunk")] {
        let world = ahead_on_main(&[remote]);
        world.git(&format!("update-ref refs/remotes/{remote}/{branch} HEAD~"));
        for words in ["review", "review --head refs/heads/main"] {
            world.run(words).exits(1).tells(&format!("against {remote}/{branch}"));
        }
    }
}

#[test]
fn of_several_remotes_the_base_is_on_the_one_that_main_tracks() {
    let world = ahead_on_main(&["mirror", "work"]);
    world.git("update-ref refs/remotes/mirror/main HEAD");
    world.git("update-ref refs/remotes/work/main HEAD~");
    world.run("review").exits(2).tells("no remote's copy of main was found");
    world.git("branch --set-upstream-to work/main");
    world.run("review").exits(1).tells("against work/main");
}

#[test]
fn the_rules_for_a_branch_apply_to_its_copy_on_any_remote() {
    let world = ahead_on_main(&["work"]);
    world.git("update-ref refs/remotes/work/release HEAD~");
    world.write("rules.toml", "threshold = 'critical'\n[[rules]]\nbranches = ['release']\nthreshold = 'high'");
    world.run("review --base work/release --config rules.toml").exits(1);
}

#[test]
fn nothing_is_approved_as_empty_against_a_base_that_may_hold_the_work() {
    let fork = ahead_on_main(&["origin", "upstream"]);
    fork.git("update-ref refs/remotes/origin/main HEAD");
    fork.git("update-ref refs/remotes/upstream/main HEAD~");
    for (world, doubt) in [
        (ahead_on_main(&[]), "it holds the work itself"),
        (ahead_on_main(&["origin"]), "no remote's copy of main"),
        (fork, "it has commits that upstream/main lacks"),
    ] {
        for words in ["review", "review --head HEAD", "review --head refs/heads/main", "review sum.py"] {
            world.run(words).exits(2).tells(doubt).tells("--base REF");
        }
        world.run("review --base HEAD~").exits(1);
        world.run("review --base HEAD").exits(0);
    }
}

#[test]
fn a_directory_that_the_checkout_around_it_does_not_follow_is_refused() {
    let world = ahead_on_main(&[]);
    world.commit(&[(".gitignore", "ignored/\n"), ("ignored-not/a.py", "")]);
    world.git("checkout -q -b other");
    for path in ["ignored/jj/.jj/repo", "ignored/jj/src/a.py", "ignored/copy/a.py", "jj/.jj/.gitignore"] {
        world.write(path, "*\n");
    }
    let within = |directory, words| world.gavel(words).current_dir(world.path(directory)).ran();
    for (directory, cause) in
        [("ignored/jj/src", "workspace of jj"), ("jj", "workspace of jj"), ("ignored/copy", "ignores it")]
    {
        for words in ["review", "review --staged", "review --head HEAD"] {
            within(directory, words).exits(2).tells(cause).tells("--diff -");
        }
    }
    // A colocated workspace is the checkout itself.
    world.write(".jj/.gitignore", "*\n");
    within("ignored-not", "review").exits(0);
}

#[test]
fn before_the_first_commit_the_base_is_the_empty_tree() {
    let world = World::new();
    world.finds_the_bug("high");
    world.git("init -q -b main");
    world.write("sum.py", BAD);
    for words in ["review", "review sum.py"] {
        world.run(words).exits(1).tells("against the empty tree").prints(BUG);
    }
    world.run("review --head HEAD").exits(2).tells("names no commit");
}

#[test]
fn a_policy_that_is_not_pushed_is_said_to_differ_from_the_remotes() {
    let world = ahead_on_main(&["origin"]);
    world.git("update-ref refs/remotes/origin/main HEAD");
    world.commit(&[(".github/gavel.toml", "threshold = 'high'")]);
    world.run("review").tells("the policy comes from origin/main, where it differs");
}
