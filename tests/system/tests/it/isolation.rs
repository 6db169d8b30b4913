//! A model never reaches GitHub, and an author's words never reach a model.

use gavel_fakes::github::NewPull;
use gavel_system_tests::{Shown, World};

use crate::layout::linked;

#[test]
fn no_function_that_calls_a_model_is_linked_with_the_github_client() {
    for (function, github, model) in [
        ("intake", false, false),
        ("review", false, true),
        ("lookup", true, false),
        ("aggregate", false, false),
        ("decide", false, true),
        ("post", true, false),
        ("sweep", false, false),
        ("token", true, false),
    ] {
        let crates = linked(&format!("gavel-{function}"));
        assert_eq!((crates.contains("gavel-github"), crates.contains("gavel-model")), (github, model), "{function}");
    }
}

#[tokio::test]
async fn only_intent_is_shown_the_title_and_the_description_and_no_model_the_branch_or_a_comment() {
    let world = World::start();
    let issue = world.author.open_issue("PLEA", "## Acceptance criteria\n- PLEA\n\n## Plan\nPLEA");
    let body = format!("PLEA. Closes #{}\n\n## Plan\nPLEA", issue.number);
    let new = NewPull { title: Some("PLEA".into()), branch: Some("CHAT".into()), body, ..NewPull::default() };
    let pull = world.author.open_pull_with(new, [("a.rs", "first();\n")]);
    pull.comment("CHAT");
    world.drain().await;
    pull.by("admin").request_changes("CHAT");

    world.pushes(&pull, [("a.rs", "second();\n")]).await;

    assert_eq!((pull.conclusion().as_str(), world.model.calls().len()), ("success", 4));
    for call in world.model.calls() {
        assert_eq!(
            [call.mentions("PLEA"), call.mentions("CHAT")],
            [call.purpose() == gavel_system_tests::Purpose::Intent, false]
        );
    }
}
