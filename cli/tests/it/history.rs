//! `explain`, `replay` and `waive`, over the runs that `review` left.

use std::sync::Arc;

use gavel_fakes::model::Reply;
use gavel_local::SqliteStore;
use gavel_pipeline::{SystemClock, Table};
use gavel_records::Planned;
use insta::assert_snapshot;

use crate::world::{BAD, BUG, DIFF, GOOD, Runs, World, approval, finding};

fn blocked(severity: &'static str) -> (World, String) {
    let world = World::with_repository(&[("sum.py", GOOD), (".github/gavel.toml", "exempt = ['*.csv']")]);
    world.finds_the_bug(severity);
    world.write("sum.py", BAD);
    world.write("data.csv", "1\n");
    let run = world.run("review --json").exits(1).run_id();
    (world, run)
}

#[test]
fn explain_shows_each_fallback_and_attempt_with_credentials_masked() {
    let world = World::new();
    world.run("explain").exits(2).tells("no recent run");
    let mut first = Some(Reply::text(r#"{"quote": "password = \"correct-horse\"", "findings": ["#));
    world.model.script(move |call| match (call.model.as_str(), call.structured) {
        ("down", _) => Reply::status(503),
        _ => first.take().unwrap_or_else(|| Reply::json(approval([finding("high", "sum.py", BUG)]))),
    });
    let review = || world.gavel("review --diff - --json").env("GAVEL_MODEL", "openai/down,openai/up").fed(DIFF);
    let run = review().run_id();
    assert_snapshot!(world.run("explain"));

    review();
    world.run("explain").prints("(remembered from an earlier run)").prints("It subtracts.\",");
    let explained = world.run(&format!("explain {run} --json")).exits(0);
    assert_eq!(explained.json()["answers"][0]["remembered"], false);
    assert!(!explained.stdout.contains("correct-horse"));
    world.run("explain absent").exits(2).tells("there is no run absent");
}

#[test]
fn a_verdict_outlives_its_raw_text() {
    let (world, run) = blocked("high");
    let store = SqliteStore::open(&world.state().join("gavel.db")).unwrap();
    let table = Table::new(Arc::new(store), Arc::new(SystemClock));
    world.runtime.block_on(async {
        let planned = Planned::find(&table, &run.parse().unwrap()).await.unwrap().unwrap();
        table.store.delete(&planned.plan.chunk_key(0)).await.unwrap();
    });
    world
        .run("explain")
        .exits(0)
        .prints("Changes requested")
        .prints("code said approve")
        .prints("raw text has expired");
}

#[test]
fn replay_shows_what_would_flip_and_what_it_cannot_know() {
    let (world, run) = blocked("medium");
    let calls = world.model.calls().len();
    world.run(&format!("replay {run}")).exits(0).prints("stays request_changes");
    world.write("../lax.toml", "threshold = 'high'\nexempt = ['*.csv']");
    let replayed = world.run(&format!("replay {run} --config ../lax.toml --json")).json();
    assert!(replayed[0]["flipped"] == true && replayed[0]["after"] == "approve" && replayed[0]["caveats"][0].is_null());
    world
        .gavel(&format!("replay {run} --config ../lax.toml"))
        .env("GAVEL_LAXEST_THRESHOLD", "low")
        .ran()
        .prints("stays");

    world.write("../panel.toml", "threshold = 'high'\n[[reviewers]]\nname = 'code'\n[[reviewers]]\nname = 'security'");
    assert_snapshot!(world.run(&format!("replay {run} --config ../panel.toml")));
    assert_eq!(world.model.calls().len(), calls);
    world.run("explain").prints("Changes requested");
}

#[test]
fn a_waiver_changes_the_verdict_with_no_call_and_lapses_with_its_code() {
    let (world, _) = blocked("high");
    let calls = world.model.calls().len();
    assert_snapshot!(world.gavel("waive f1").arg("Subtraction is meant").env_remove("GAVEL_MODEL").ran());
    world.run("review").exits(0);
    assert_eq!(world.model.calls().len(), calls);
    world.run("explain").prints("maintainer: waive F1 (Subtraction is meant)");

    world.write("sum.py", BAD.replace("(a, b)", "(b, a)"));
    world.run("review").exits(1);
}

#[test]
fn a_waiver_needs_a_reason_a_real_finding_and_the_right_branch() {
    let (world, run) = blocked("high");
    world.gavel("waive F1").arg(" ").ran().exits(2).tells("needs a reason");
    world.run("waive F9 typo").exits(2).tells("no finding F9");
    world.run("waive F1 why --stack Gavel").exits(2).tells("--run RUN");
    world.git("checkout -q -b other");
    world.run("waive F1 why").exits(2).tells("--run RUN");
    world.run(&format!("waive F1 why --run {run}")).exits(0);
}
