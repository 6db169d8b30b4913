//! `review --pr` and `wait`.

use std::io::{BufRead, BufReader};
use std::time::{Duration, Instant};

use gavel_app::{Grant, Persona};
use gavel_fakes::github::{FakePull, Fault};
use gavel_fakes::model::Reply;
use gavel_github::{Conclusion, NewCheckRun};
use gavel_verdict::{Code, Next, Reason, Report, Verdict};
use insta::assert_snapshot;
use serde_json::json;

use crate::world::{BAD, GOOD, Ran, Runs, World, approval, finding};

pub const URL: &str = "https://github.com/acme/widgets/pull/1";

pub fn with_pull() -> (World, FakePull) {
    let world = World::new();
    let repo = world.github.repository("acme/widgets");
    repo.commit("main", [("sum.py", GOOD), (".github/gavel.toml", "threshold = 'high'")]);
    let pull = repo.by("author").open_pull([("sum.py", BAD)]);
    (world, pull)
}

fn check(world: &World, pull: &FakePull, conclusion: Option<Conclusion>, verdict: Verdict) {
    named_check(world, pull, "gavel", conclusion, verdict);
}

fn named_check(world: &World, pull: &FakePull, name: &str, conclusion: Option<Conclusion>, verdict: Verdict) {
    let repository = world.github.repository("acme/widgets").repository();
    let repo = world.github.client().repo(&repository, Persona::Gatekeeper, Grant::Write);
    let report = Report::bare(verdict, Next::Rework, vec![Reason::new(Code::BlockingFinding, "as reported")]);
    let check = NewCheckRun {
        name: name.into(),
        head_sha: pull.head().into(),
        conclusion,
        title: "Reviewing".into(),
        summary: "A summary".into(),
        text: format!("```json\n{}\n```", serde_json::to_string(&report).unwrap()),
        ..NewCheckRun::default()
    };
    world.runtime.block_on(repo.create_check_run(&check)).unwrap().accepted().unwrap();
}

#[test]
fn a_pull_request_is_reviewed_under_its_default_branchs_policy_and_nothing_is_written() {
    let (world, _) = with_pull();
    world.finds_the_bug("medium");
    world.github.fail("GET", "/pulls/1", 1, Fault::throttled(403, 1));
    world.run(&format!("review --pr {URL}")).exits(0).prints("Suggestions").tells("trying again");
    world.write("strict.toml", "threshold = 'low'");
    world.run("review --pr acme/widgets#1 --config strict.toml").exits(1);
    assert!(world.github.calls().iter().all(|call| !call.write));
}

#[test]
fn a_pull_request_is_read_from_its_base_branchs_real_tip() {
    let world = World::new();
    let repo = world.github.repository("acme/widgets");
    let clean = repo.commit("main", [("sum.py", GOOD)]);
    repo.commit("main", [("sum.py", BAD)]);
    repo.by("author").open_pull([("more.py", "x = 1\n")]);
    world.run(&format!("review --pr {URL}")).exits(0);

    repo.set_branch("main", &clean);
    world.finds_the_bug("high");

    world.run(&format!("review --pr {URL}")).exits(1).prints("It subtracts");
}

#[test]
fn the_host_in_the_address_is_never_called() {
    let ((world, _), (elsewhere, _)) = (with_pull(), with_pull());
    let review = format!("review --pr {}/acme/widgets/pull/1", elsewhere.github.url());
    world.gavel(&review).env("GITHUB_TOKEN", world.github.personal_token("admin")).ran().exits(0);
    assert_eq!(elsewhere.github.calls(), []);
}

#[test]
fn a_pull_request_that_is_not_there_exits_2() {
    let (world, _) = with_pull();
    assert_snapshot!(world.run("review --pr acme/widgets#9"));
    world.run("wait --pr acme/widgets#9").exits(2);
}

#[test]
fn wait_follows_a_push_to_the_verdict_on_the_new_head() {
    let (world, pull) = with_pull();
    check(&world, &pull, Some(Conclusion::Success), Verdict::Approve);
    pull.push([("more.py", "x = 1\n")]);
    check(&world, &pull, None, Verdict::Approve);

    let mut child = world.gavel(&format!("wait --pr {URL} --json")).spawn().unwrap();
    let waiting = BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(waiting.contains("Reviewing"), "{waiting}");
    check(&world, &pull, Some(Conclusion::Failure), Verdict::RequestChanges);
    let report = Ran::of(child).exits(1).json();
    assert_eq!(
        (report["next"].as_str(), report["reasons"][0]["message"].as_str()),
        (Some("rework"), Some("as reported"))
    );
}

#[test]
fn the_conclusion_rules_over_the_report() {
    let (world, pull) = with_pull();
    for (conclusion, code) in [(Conclusion::Success, 0), (Conclusion::Failure, 1), (Conclusion::ActionRequired, 3)] {
        check(&world, &pull, Some(conclusion), Verdict::Approve);
        let report = world.run(&format!("wait --pr {URL} --json")).exits(code).json();
        assert_eq!(report["verdict"] == "approve", code == 0);
    }
}

#[test]
fn no_verdict_in_time_is_a_hold() {
    let (world, pull) = with_pull();
    world.run(&format!("wait --pr {URL} --timeout 0")).exits(3).prints("has no check from Gavel yet");
    check(&world, &pull, Some(Conclusion::Success), Verdict::Approve);
    check(&world, &pull, Some(Conclusion::Cancelled), Verdict::Approve);
    world.run(&format!("wait --pr {URL} --timeout 0")).exits(3);
    pull.close();
    world.run(&format!("wait --pr {URL}")).exits(3).prints("closed with no verdict");
}

#[test]
fn wait_with_ci_also_waits_for_the_other_required_checks_and_names_those_that_failed() {
    let (world, pull) = with_pull();
    let wait = |code| world.run(&format!("wait --pr {URL} --ci --timeout 0 --json")).exits(code);
    let report = |name, conclusion| named_check(&world, &pull, name, conclusion, Verdict::Approve);
    report("gavel", Some(Conclusion::Success));
    report("optional", Some(Conclusion::Failure));
    wait(0).tells("main requires no other check");

    let repo = world.github.repository("acme/widgets");
    ["gavel", "tests"].into_iter().for_each(|name| repo.require_check("main", name, None));
    repo.protect("main", "jenkins", None);
    wait(3).prints("these have not finished: jenkins, tests");
    report("tests", None);
    pull.set_status("jenkins", "pending");
    wait(3).prints("these have not finished: jenkins, tests");

    report("tests", Some(Conclusion::Failure));
    pull.set_status("jenkins", "error");
    let red = wait(1).json();
    let names = Vec::from_iter(red["reasons"][0]["because"].as_array().unwrap().iter().map(|why| &why["message"]));
    assert_eq!(
        json!([red["next"], red["reasons"][0]["code"], names]),
        json!(["rework", "failed_check", ["jenkins", "tests"]])
    );
    world.run(&format!("wait --pr {URL} --ci")).exits(1).prints("jenkins").prints("made those checks fail");
    assert!(!world.run(&format!("wait --pr {URL}")).exits(0).stdout.contains("merge"));

    report("tests", Some(Conclusion::Success));
    pull.set_status("jenkins", "success");
    wait(0);

    repo.require_check("main", "optional", Some(424_242));
    wait(3).prints("these have not finished: optional");
}

#[test]
fn wait_keeps_to_a_rate_limit() {
    let (world, pull) = with_pull();
    check(&world, &pull, Some(Conclusion::Success), Verdict::Approve);
    let reads = || world.github.calls().iter().filter(|call| !call.write).count();
    world.github.fail("GET", "/pulls/1", 1, Fault::throttled(429, 600));
    world.run(&format!("wait --pr {URL} --timeout 60")).exits(3);
    assert_eq!(reads(), 1);

    world.github.fail("GET", "/pulls/1", 1, Fault::throttled(429, 2));
    let started = Instant::now();
    world.run(&format!("wait --pr {URL}")).exits(0);
    assert!(started.elapsed() >= Duration::from_secs(2));
}

#[test]
fn wait_with_a_fine_grained_token_says_which_token_works() {
    let (world, pull) = with_pull();
    world.github.repository("acme/widgets").make_private();
    check(&world, &pull, Some(Conclusion::Success), Verdict::Approve);
    let wait = |token: String| world.gavel(&format!("wait --pr {URL}")).env("GITHUB_TOKEN", token).ran();
    wait(world.github.fine_grained_token("admin")).exits(2).tells("a classic token with the `repo` scope");
    wait(world.github.personal_token("admin")).exits(0);
}

#[cfg(unix)]
#[test]
fn with_no_token_set_gh_is_asked_for_its_token_for_the_server_that_is_called() {
    let (world, pull) = with_pull();
    world.github.repository("acme/widgets").make_private();
    check(&world, &pull, Some(Conclusion::Success), Verdict::Approve);
    // `sh auth token …` runs the script named `auth`, so no newly written file has to be executed.
    std::os::unix::fs::symlink("/bin/sh", world.path("gh")).unwrap();
    let wait = || {
        let mut command = world.gavel(&format!("wait --pr {URL}"));
        command.env("PATH", world.path(""));
        command
    };
    let (host, token) = (world.github.url().replace("http://", ""), world.github.personal_token("admin"));
    world.write("auth", format!("[ \"$*\" = 'token --hostname {host}' ] && echo {token}"));
    let signed_in = wait().ran().exits(0).tells("gh's token");
    assert!(!signed_in.to_string().contains(&token));
    wait().env("GITHUB_TOKEN", "wrong").ran().exits(2).tells("401");

    world.write("auth", "echo 'not logged in'; exit 1");
    wait().ran().exits(2).tells("`gh auth login`");
}

#[test]
fn a_search_in_a_pull_requests_repository_finds_a_broken_caller() {
    let world = World::new();
    let repo = world.github.repository("acme/widgets");
    repo.commit("main", [("price.py", "def total(items):\n"), ("cart.py", "total(cart)\n")]);
    repo.by("author").open_pull([("price.py", "def total(items, tax):\n")]);
    world.model.script(|call| match call.user.contains("total(cart)") {
        true => Reply::json(approval([finding("high", "cart.py", "total(cart)")])),
        false => Reply::json(json!({ "look_ups": [{ "kind": "search", "text": "total(" }] })),
    });

    world.run(&format!("review --pr {URL}")).exits(1).prints("cart.py").prints("total(cart)");
}
