//! `review --dry-run` foretells a real review, and leaves no trace.

use serde_json::json;

use crate::pulls::{URL, with_pull};
use crate::world::{BAD, DIFF, GOOD, Runs, World};

#[test]
fn it_needs_no_key_asks_no_model_and_stores_nothing() {
    let world = World::with_repository(&[("sum.py", GOOD), (".github/gavel.toml", "exempt = ['vendor/']")]);
    world.commit(&[("sum.py", BAD), ("vendor/a.py", "a = 1\n"), ("blob.xyz", "\0")]);
    world.write(".env", "KEY=1\n");
    let ran = world.gavel("review --dry-run").env_remove("GAVEL_MODEL").ran().exits(0).tells("no model is configured");
    ran.prints(&format!("Base: {}", &world.git("rev-parse main")[..12]))
        .prints("Would be sent\n  sum.py\n")
        .prints("  vendor/a.py: exempt by policy\n  .env: left out, as an untracked credential file\n")
        .prints("would hold\n  blob.xyz: it is binary")
        .prints("code (anthropic/claude-sonnet-5-5): 1 call\nLikely cost: $0.02 to $0.1");
    let mut poor = world.gavel("review --dry-run --model anthropic/claude-sonnet-5-5");
    poor.env("GAVEL_RUN_BUDGET", "0.05").ran().prints("holds if it needs over $0.05");
    world.gavel("review --dry-run --diff -").fed(DIFF).exits(0).prints("Likely cost: unknown");
    assert!(world.model.calls().is_empty() && !world.state().exists());
}

#[test]
fn it_counts_the_calls_that_a_review_then_makes_and_none_that_are_remembered() {
    let world = World::with_repository(&[]);
    for file in 0..5 {
        world.write(&format!("{file}/a.py"), format!("value_{file} = 1\n").repeat(1_500));
    }
    let foretold = world.gavel("review --dry-run --json").env("GAVEL_RUN_BUDGET", "0").ran().exits(0).json();
    world.run("review").exits(0);
    let calls = world.review_calls();
    let sent = calls.iter().map(|call| call.system.len() + call.user.len()).sum::<usize>() as f64 / 4.0;
    assert_eq!(foretold["calls"], calls.len());
    assert!((1.0..1.1).contains(&(foretold["input_tokens"].as_f64().unwrap() / sent)), "{foretold}");

    let stored = std::fs::read(world.state().join("gavel.db")).unwrap();
    let again = world.run("review --dry-run --json").exits(0).json();
    assert_eq!((&again["calls"], &again["files"][0]["status"]), (&json!(0), &json!("remembered")));
    assert!(stored == std::fs::read(world.state().join("gavel.db")).unwrap());
}

#[test]
fn it_reads_a_pull_request_too() {
    let (world, _) = with_pull();
    assert_eq!(world.run(&format!("review --pr {URL} --dry-run --json")).exits(0).paths(), ["sum.py"]);
    assert!(!world.state().exists());
}
