//! A pull request goes in, and a verdict that code computed comes out.

use gavel_system_tests::{Shown, World, approve, high};

#[tokio::test]
async fn an_approving_model_cannot_pass_its_own_blocker() {
    let world = World::start();
    world.model.answers(approve().with(high("src/auth.rs", "retry(&self.token)")));

    let pull = world.opens([("src/auth.rs", "retry(&self.token)\n")]).await;

    pull.assert_gate("failure", "");
    assert_eq!(pull.only_review().state, "CHANGES_REQUESTED");
    assert_eq!(pull.listed("findings", "status"), ["blocking"]);
    assert_eq!(pull.listed("reviewers", "model_verdict"), ["approve"]);
}

#[tokio::test]
async fn a_clean_answer_is_approved_with_one_app_or_four() {
    for (four_apps, reviewer) in [(false, "gavel[bot]"), (true, "gavel-reviewer[bot]")] {
        let world = World::with(|setup| setup.four_apps = four_apps);

        let pull = world.opens([("src/auth.rs", "renew()\n")]).await;

        pull.assert_gate("success", "");
        assert_eq!((pull.only_review().state, pull.only_review().author.as_str()), ("APPROVED", reviewer));
    }
}
