//! Risk, and GitHub's Approve button.

use crate::scene::*;

async fn critical_change(world: &World) -> FakePull {
    world.policy("[[rules]]\npaths = [\"src/\"]\nrisk = \"critical\"");
    let pull = world.opens([(CART, cart(FIX))]).await;
    assert_waits_for(&pull, &["pull_approval"]);
    world.model.take_reviews();
    pull
}

async fn approved(world: &World) -> (FakePull, u64) {
    let pull = critical_change(world).await;
    let review = pull.by("maintainer").approve();
    world.drain().await;
    assert_eq!(pull.conclusion(), "success");
    (pull, review)
}

#[tokio::test]
async fn each_risk_asks_for_its_own_approvals() {
    for (switch, risk, needs) in [
        ("", "low", &[][..]),
        ("", "medium", &["plan_approval"]),
        ("", "high", &["plan_approval", "pull_approval"]),
        ("", "critical", &["pull_approval"]),
        ("plan_gate = false", "medium", &[]),
        ("plan_gate = false", "high", &["pull_approval"]),
        ("plan_gate = false", "critical", &["pull_approval"]),
    ] {
        let world = team(&format!("{switch}\n[[rules]]\npaths = [\"src/\"]\nrisk = \"{risk}\""));
        let pull = described(&world, "## Plan\nAdd the fee.").await;
        world.model.take_reviews();
        for done in 0..needs.len() {
            assert_waits_for(&pull, &needs[done..]);
            match needs[done] {
                "plan_approval" => pull.by("maintainer").comment("/gavel approve plan"),
                _ => pull.by("maintainer").approve(),
            };
            world.drain().await;
        }
        assert_eq!(pull.conclusion(), "success", "{switch} {risk}");
        assert_no_review_call(&world);
        assert_eq!(world.opens([("tools/a.rs", "fn a() {}\n")]).await.conclusion(), "success");
    }
}

#[tokio::test]
async fn the_gates_own_files_need_a_person_whatever_the_policy_says() {
    let world = team("exempt = [\"*\"]\nplan_gate = false\n[[rules]]\nrisk = \"low\"");
    world.repo.commit("main", [("CLAUDE.md", "# Rules\nBe exact.\n")]);
    for path in [POLICY, "AGENTS.md", "src/AGENTS.md", ".github/workflows/ci.yml", "CODEOWNERS", ".github/CODEOWNERS"] {
        assert_waits_for(&world.opens([(path, "# Changed\n")]).await, &["pull_approval"]);
    }
    let renamed = world.opens([Edit::delete("CLAUDE.md"), Edit::write("old.md", "# Rules\nBe exact.\n")]).await;
    assert_waits_for(&renamed, &["pull_approval"]);
}

#[tokio::test]
async fn only_a_permitted_outsider_to_the_change_can_approve() {
    let world = team("[[rules]]\nrisk = \"critical\"\napprovers = [\"maintainer\", \"colleague\", \"passerby\"]");
    let pull = world.opens([(CART, cart(FIX))]).await;
    pull.by("colleague").push([(CART, cart(GUARD))]);
    for who in ["passerby", "colleague", "admin"] {
        pull.by(who).approve();
        world.drain().await;
        assert_waits_for(&pull, &["pull_approval"]);
    }
    pull.by("maintainer").approve();
    world.drain().await;
    assert_eq!((pull.conclusion(), audits(&world, &pull).await.len()), ("success".into(), 4));
}

#[tokio::test]
async fn an_approval_clears_no_blocker() {
    let world = team("");
    let pull = blocked(&world).await;
    pull.by("admin").approve();
    world.drain().await;
    assert_blocked(&pull);
}

#[tokio::test]
async fn withdrawing_an_approval_takes_the_pass_back() {
    for is_dismissed in [true, false] {
        let world = team("");
        let (pull, review) = approved(&world).await;
        pull.by("passerby").request_changes("I object.");
        world.drain().await;
        assert_eq!(pull.conclusion(), "success");

        if is_dismissed {
            pull.by("admin").dismiss(review);
        } else {
            pull.by("maintainer").request_changes("Wait.");
        }
        world.drain().await;
        assert_waits_for(&pull, &["pull_approval"]);
        assert!(!pull.review_states().contains(&"APPROVED"));
        assert_no_review_call(&world);
    }
}

#[tokio::test]
async fn approvals_and_withdrawals_may_arrive_in_any_order() {
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        for ends_approved in [true, false] {
            let world = team("");
            let pull = critical_change(&world).await.by("maintainer");
            let first = pull.approve();
            if ends_approved {
                pull.dismiss(first);
                pull.approve();
            } else {
                pull.approve();
                pull.request_changes("Wait.");
            }
            let webhooks = world.github.take_webhooks();
            for index in order.into_iter().chain([0]) {
                world.stages.receive(&webhooks[index]).await;
                world.drain().await;
            }
            assert_eq!(pull.gate().passes(), ends_approved, "{order:?}");
        }
    }
}

#[tokio::test]
async fn a_withdrawal_whose_webhook_is_lost_is_seen_at_the_next_event() {
    let world = team("");
    let (pull, review) = approved(&world).await;
    pull.by("maintainer").dismiss(review);
    world.lose_webhooks();
    pull.edit_body("Ready.");
    world.drain().await;
    assert_waits_for(&pull, &["pull_approval"]);
}

#[tokio::test]
async fn an_approval_follows_its_change_through_a_rebase_and_lapses_with_it() {
    let world = team("");
    let (pull, review) = approved(&world).await;
    world.repo.commit("main", [("other.rs", "fn other() {}\n")]);
    pull.rebase();
    world.drain().await;
    assert_eq!(pull.conclusion(), "success");

    pull.push([(CART, cart(BUG))]);
    world.drain().await;
    assert_waits_for(&pull, &["pull_approval"]);
    assert!(pull.reviews().iter().any(|one| one.id == review && one.state == "APPROVED"));
}

#[tokio::test]
async fn a_review_that_github_points_at_a_new_head_is_not_an_approval_of_it() {
    let world = team("");
    world.repo.commit("main", [(CART, cart(BUG))]);
    let (pull, review) = approved(&world).await;
    world.repo.commit("main", [(CART, cart(GUARD))]);
    pull.rebase();
    world.drain().await;
    assert!(pull.reviews().iter().any(|one| one.id == review && one.commit_id == pull.head()));
    assert_waits_for(&pull, &["pull_approval"]);
}

#[tokio::test]
async fn an_approval_that_races_a_push_is_of_the_head_that_was_seen() {
    let world = team("");
    let pull = critical_change(&world).await;
    pull.by("maintainer").approve();
    world.pushes(&pull, [(CART, cart(BUG))]).await;
    assert_waits_for(&pull, &["pull_approval"]);
}

#[tokio::test]
async fn an_approval_for_one_base_does_not_count_for_another() {
    let world = team("branches = [\"release\"]\n[[rules]]\nrisk = \"critical\"");
    world.repo.set_branch("release", "main");
    let pull = world.opens([(CART, cart(FIX))]).await;
    pull.by("maintainer").approve();
    world.drain().await;
    pull.retarget("release");
    world.drain().await;
    assert_waits_for(&pull, &["pull_approval"]);
}
