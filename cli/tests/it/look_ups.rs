//! Reviewers that search and read the rest of the repository.

use gavel_fakes::model::{Call, Reply};
use serde_json::{Value, json};

use crate::world::{GOOD, Runs, World, approval, finding};

const RENAMED: &str = "def add_up(a, b):\n    return a + b\n";
const CALLER: &str = "from sum import total\n\nprint(total(price, tax))\n";
const CALL: &str = "print(total(price, tax))";

fn asking(look_ups: Value) -> Reply {
    Reply::json(json!({"look_ups": look_ups, "findings": [], "verdict": "abstain", "confidence": 0, "summary": ""}))
}

fn search(text: &str) -> Value {
    json!({"kind": "search", "text": text, "path": null, "from_line": null, "to_line": null})
}

fn has_looked(call: &Call) -> bool {
    call.user.contains("<asked-")
}

/// A function is renamed, and its caller in `bill.py` is not. The reviewer searches if it may, and reports what it sees.
fn renamed() -> World {
    let world = World::with_repository(&[("sum.py", GOOD), ("bill.py", CALLER)]);
    world.write("sum.py", RENAMED);
    world.model.script(|call| match call.structured {
        true if call.system.contains("look_ups") && !has_looked(call) => asking(json!([search("total(")])),
        true => Reply::json(approval(call.user.contains(CALL).then(|| finding("high", "bill.py", CALL)))),
        false => Reply::default(),
    });
    world
}

/// From then on the reviewer says that F1 is fixed, with a quote that proves nothing.
fn claims_a_fix(world: &World) {
    let mut answer = approval([]);
    answer["earlier_findings"] = json!([{"id": "F1", "status": "fixed", "path": "bill.py", "quote": "nonsense"}]);
    world.model.script(move |_| Reply::json(answer.clone()));
}

#[test]
fn a_change_that_breaks_a_caller_in_an_untouched_file_is_blocked_after_a_search() {
    let world = renamed();
    world.run("review").exits(1).prints("bill.py:3").prints(CALL).prints("2 model calls");

    let [first, second] = &world.review_calls()[..] else { panic!("two calls") };
    assert!(!first.user.contains(CALL) && second.user.starts_with(&first.user) && second.system == first.system);
    world.run("explain").exits(0).prints("Served search \"total(\"").prints("bill.py:");
    let served = &world.run("explain --json").json()["answers"][0]["turns"][0]["served"];
    assert!(served["results"][0]["excerpts"].to_string().contains(CALL), "{served}");
}

#[test]
fn the_same_change_gives_the_same_prompts_in_another_store() {
    let prompts = |world: World| {
        world.run("review").exits(1);
        Vec::from_iter(world.review_calls().into_iter().map(|call| call.body))
    };
    assert_eq!(prompts(renamed()), prompts(renamed()));
}

#[test]
fn a_diff_has_look_ups_in_a_checkout_that_it_applies_to() {
    let world = renamed();
    let diff = world.git("diff") + "\n";
    world.git("checkout -q .");
    assert_eq!(world.gavel("review --json --diff -").fed(&diff).exits(1).json()["findings"][0]["path"], "bill.py");

    let elsewhere = World::with_repository(&[("other.py", GOOD)]);
    elsewhere.gavel("review --diff -").fed(&diff).exits(0).prints("without look-ups: the diff does not apply");
    let report = World::new().gavel("review --json --diff -").fed(&diff).exits(0).json();
    assert_eq!(report["without_look_ups"], "the diff came without its repository");
}

#[test]
fn the_policy_can_turn_look_ups_off() {
    let world = renamed();
    std::fs::write(world.path("../off.toml"), "look_ups = false").unwrap();
    assert_eq!(world.run("review --json --config ../off.toml").exits(0).json().get("without_look_ups"), None);
    let [only] = &world.review_calls()[..] else { panic!("one call") };
    assert!(!only.body.to_string().contains("look_ups"));
}

#[test]
fn a_pass_of_some_paths_does_not_stand_when_the_files_that_it_searched_have_changed() {
    let world = renamed();
    world.write("bill.py", "from sum import add_up\n\nprint(add_up(price, tax))\n");
    world.run("review sum.py").exits(0);
    world.git("checkout -q bill.py");
    world.run("review").exits(1).prints(CALL);
}

#[test]
fn a_caller_that_is_cut_escaped_or_newly_exempt_is_not_fixed() {
    let long = format!("{CALL}; {}\n", "pad(1); ".repeat(80)).into_bytes();
    let latin = [CALL.as_bytes(), b"  # caf\xe9\n"].concat();
    let plain = format!("{CALL}\n").into_bytes();
    for (caller, policy) in [(long, ""), (latin, ""), (plain, "exempt = ['bill.py']")] {
        let world = renamed();
        world.git("stash -q");
        world.write("bill.py", caller);
        world.commit(&[]);
        world.git("branch -f main");
        world.git("stash pop -q");
        world.run("review").exits(1);

        world.write("../policy.toml", policy);
        claims_a_fix(&world);
        world.run("review --config ../policy.toml").exits(1);
    }
}

#[test]
fn a_diff_gets_no_exempt_or_credential_file_served_by_renaming_or_copying_it() {
    let world = World::with_repository(&[("private/a.txt", "canary\n"), (".netrc", "canary\n"), ("sum.py", GOOD)]);
    world.write("../policy.toml", "exempt = ['private/**']");
    world.write("sum.py", RENAMED);
    let mut diff = world.git("diff") + "\n";
    world.git("checkout -q .");
    for (verb, from, to) in
        [("copy", "private/a.txt", "b.txt"), ("rename", "b.txt", "c.txt"), ("copy", ".netrc", "d.txt")]
    {
        diff += &format!("diff --git a/{from} b/{to}\nsimilarity index 100%\n{verb} from {from}\n{verb} to {to}\n");
    }
    let read = |path| json!({"kind": "read", "path": path});
    let look_ups = json!([search("cana"), read("c.txt"), read("d.txt"), read("sum.py")]);
    world.model.script(move |call| if has_looked(call) { Reply::json(approval([])) } else { asking(look_ups.clone()) });
    world.gavel("review --config ../policy.toml --diff -").fed(&diff).exits(3);
    let calls = world.review_calls();
    assert!(calls.iter().any(|call| call.user.contains("Lines 1-2 of 2")), "look-ups were served");
    assert!(calls.iter().all(|call| !call.user.contains("canary")));
}

#[test]
fn a_committed_credential_file_is_never_served_and_utf16_is_named_as_not_searched() {
    let world = World::with_repository(&[(".netrc", "machine h login u password hunter2\n")]);
    world.write("wide.ps1", Vec::from_iter("\u{feff}login u".encode_utf16().flat_map(u16::to_le_bytes)));
    world.commit(&[]);
    world.git("branch -f main");
    world.write("sum.py", GOOD);
    let look_ups = json!([search("login"), {"kind": "read", "path": ".netrc"}]);
    world.model.script(move |call| if has_looked(call) { Reply::json(approval([])) } else { asking(look_ups.clone()) });
    world.run("review").exits(0);
    let served = world.review_calls().remove(1).user;
    assert!(!served.contains("machine h") && served.contains("1 file, such as wide.ps1"), "{served}");
}

#[test]
fn a_pass_stands_when_a_file_that_it_read_only_grows() {
    let world = World::with_repository(&[("bill.py", CALLER)]);
    world.write("sum.py", GOOD);
    let look_ups = json!([{"kind": "read", "path": "bill.py", "from_line": 1, "to_line": 2}]);
    world.model.script(move |call| if has_looked(call) { Reply::json(approval([])) } else { asking(look_ups.clone()) });
    world.run("review").exits(0);
    world.write("bill.py", format!("{CALLER}done()\n"));
    world.git("commit -q -m Grow bill.py");
    world.git("branch -f main");
    world.run("review").exits(0);
    assert_eq!(world.review_calls().len(), 2);
}
