//! Trying `approvals` and the fast track before they gate: on a local review, on stored runs and on the history.

use gavel_fakes::model::Reply;
use serde_json::json;

use crate::world::{World, approval, finding};

const POLICY: &str = "approvals = 1\nthreshold = 'medium'\n[[fast_track]]\npaths = ['/ui/']\nmax_lines = 5\n\
    [[fast_track]]\nauthors = ['dependabot[bot]']\n";

#[test]
fn replay_says_which_stored_runs_would_be_on_the_fast_track() {
    let world = World::with_repository(&[]);
    world.write("../fast.toml", POLICY);
    let runs = ["ui/button.py", "api.py"].map(|path| {
        world.write(path, "draw()\n");
        let review = world.run("review --json").exits(0);
        assert_eq!(review.json().get("fast_track"), None);
        review.run_id()
    });
    let replay = world.run(&format!("replay {} --config ../fast.toml", runs.join(" "))).exits(0);
    replay.prints("api.py is outside the paths").prints("1 of 2 changes would be on the fast track.");
}

#[test]
fn a_local_review_tells_what_github_will_want_and_a_partial_one_promises_nothing() {
    let world = World::with_repository(&[(".github/gavel.toml", POLICY)]);
    world.write("ui/button.py", "draw()\n");
    world.run("review").exits(0).prints("On the fast track: it is clean, and fits entry 1");
    world.write("api.py", "serve()\n");
    world.run("review").exits(0).prints("the pull request needs 1 approval").prints("api.py is outside the paths");
    assert_eq!(world.run("review ui --json").exits(0).json().get("fast_track"), None);
}

#[test]
fn the_trial_gives_the_share_that_would_skip_a_person_and_lists_those_later_blamed() {
    let world = World::with_repository(&[]);
    world.git("checkout -q main");
    world.write("../fast.toml", POLICY);
    let bad = world.commit(&[("ui/menu.py", "open(None)\n")]);
    world.commit(&[("ui/button.py", "draw()\n")]);
    world.commit(&[("api.py", "serve()\n")]);
    world.write("deps.py", "version = 2\n");
    world.git("add --all");
    world.git("commit -q -m Bump --author=bot<1+dependabot[bot]@users.noreply.github.com>");
    world.write("ui/menu.py", "open(menu)\n");
    world.write("../message", format!("Fix a crash in the menu, a regression from {bad}"));
    world.git("commit -q --all -F ../message");
    // The trial reviews at `low`, where this would block. Under the policy's own threshold the change is clean.
    world.model.script(|call| {
        Reply::json(approval(call.user.contains("draw()").then(|| finding("low", "ui/button.py", "draw()"))))
    });

    let trial = "eval --history --yes --config ../fast.toml";
    let skipped = &world.run(&format!("{trial} --json")).exits(0).json()["fast_track"];
    assert_eq!(
        json!([skipped["ordinary"]["count"], skipped["ordinary"]["of"], skipped["later_blamed"]]),
        json!([2, 3, [bad]])
    );
    world.run(trial).exits(0).prints("ordinary changes: 67%").prints(&format!("1 of 1\n    {}", &bad[..9]));
    assert_eq!(world.run("eval --history --yes --json").exits(0).json().get("fast_track"), None);
}
