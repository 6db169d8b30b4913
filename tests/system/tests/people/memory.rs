//! What a remembered pass depends on, and who may confirm a fix.

use gavel_pipeline::Stage;

use crate::scene::*;

const OLD: &str = "def total(order):\n    return order.price\n";
const RENAMED: &str = "def grand_total(order):\n    return order.price\n";
const CALL: &str = "print(grand_total(basket))";

/// The reviewer faults the call unless it is shown the function too.
async fn rename_and_caller(world: &World, tail: &str) -> FakePull {
    world.repo.commit("main", [("a.py", OLD.to_owned() + &filler("A", 12))]);
    world.model.reviews(|call| match call.shows(CALL) && !call.shows("def grand_total(order)") {
        true => approve().with(high("b.py", CALL)),
        false => approve(),
    });
    let pull =
        world.opens([("a.py", RENAMED.to_owned() + &filler("A", 12) + tail), ("b.py", format!("{CALL}\n"))]).await;
    assert_eq!((pull.conclusion().as_str(), world.model.take_reviews().len()), ("success", 1));
    pull
}

#[tokio::test]
async fn reverting_a_rename_has_its_caller_read_again() {
    for tail in ["", "LIMIT = 3\n"] {
        let world = team("");
        let pull = rename_and_caller(&world, tail).await;
        world.pushes(&pull, [("a.py", OLD.to_owned() + &filler("A", 12) + tail)]).await;
        assert_blocked(&pull);
    }
}

#[tokio::test]
async fn a_new_pull_request_with_only_the_caller_is_read_again() {
    let world = team("");
    rename_and_caller(&world, "").await;
    assert_blocked(&world.opens([("b.py", format!("{CALL}\n"))]).await);
}

#[tokio::test]
async fn a_rebase_is_read_only_if_it_alters_what_the_reviewer_is_shown() {
    for (first_line, near_line, calls) in [("mod tax;\n", "", 0), ("", "mod tax;", 1)] {
        let world = team("");
        let file = |first: &str, near: &str, line| format!("{first}{}{near}\n{}", filler("LIMIT", 200), cart(line));
        world.repo.commit("main", [(CART, file("", "", ""))]);
        let pull = world.opens([(CART, file("", "", FIX))]).await;
        world.model.take_reviews();

        world.repo.commit("main", [(CART, file(first_line, near_line, ""))]);
        world.author.commit("rebased", [(CART, file(first_line, near_line, FIX))]);
        world.author.set_branch(&pull.branch(), "rebased");
        world.drain().await;

        assert_eq!((pull.conclusion().as_str(), world.model.take_reviews().len()), ("success", calls));
    }
}

#[tokio::test]
async fn reading_again_keeps_the_findings_of_the_first_answer() {
    let world = team("threshold = \"critical\"");
    world.model.finds([high(CART, BUG)]);
    world.opens([(CART, cart(BUG)), ("src/fees.rs", "pub fn fee() {}\n".into())]).await.close();
    world.policy("");
    world.model.answers(approve());
    world.model.take_reviews();
    assert_blocked(&world.opens([(CART, cart(BUG))]).await);
    assert_eq!(world.model.take_reviews().len(), 1);
}

#[tokio::test]
async fn identical_pull_requests_at_once_get_one_answer_between_them() {
    let world = team("");
    world.pause(Stage::Review);
    let pulls = [world.opens([(CART, cart(BUG))]).await, world.opens([(CART, cart(BUG))]).await];
    let is_second = std::sync::atomic::AtomicBool::new(false);
    world.model.reviews(move |_| match is_second.swap(true, std::sync::atomic::Ordering::Relaxed) {
        true => approve().with(high(CART, BUG)),
        false => approve(),
    });
    world.resume(Stage::Review);
    world.drain().await;
    assert_eq!(
        (pulls.map(|pull| pull.conclusion()), world.model.take_reviews().len()),
        (["success".into(), "success".into()], 1)
    );
}

#[tokio::test]
async fn identical_pull_requests_at_once_both_own_the_blocker_of_their_one_answer() {
    let world = team("");
    world.model.finds([high(CART, BUG)]);
    let pulls = ["author", "colleague"].map(|who| world.repo.by(who).open_pull([(CART, cart(BUG))]));
    world.drain().await;
    world.model.answers(approve());

    for (pull, fee) in pulls.iter().zip(["shipping_fee", "packing_fee"]) {
        assert_blocked(pull);
        world.pushes(pull, [(CART, cart(&format!("let sum = price - {fee};")))]).await;
        assert_blocked(pull);
    }
}

#[tokio::test]
async fn a_superseded_run_that_finds_a_fixed_blocker_again_reopens_it() {
    let world = team("");
    let pull = blocked(&world).await;
    let guarded = |tail: &str| [(CART, cart(&format!("{GUARD}\n    {BUG}")) + tail)];
    world.model.answers(approve().fixed("F1", CART));
    world.pushes(&pull, guarded("")).await;
    assert_fixed(&pull);

    world.model.finds([high(CART, BUG)]);
    world.pause(Stage::Aggregate);
    world.pushes(&pull, guarded("mod tax;\n")).await;
    world.model.answers(approve());
    world.pushes(&pull, guarded("mod tax;\nmod vat;\n")).await;
    world.resume(Stage::Aggregate);
    world.drain().await;
    assert_blocked(&pull);
}

#[tokio::test]
async fn prose_never_fixes_code() {
    let said = "The total is now right.";
    for edits in [
        vec![("NOTES.md", format!("{said}\n"))],
        vec![("NOTES.md", format!("{said}\n")), ("src/other.rs", filler("OTHER", 2))],
        vec![(CART, cart(&format!("// {said}\n    {BUG}")))],
        vec![(CART, cart(&format!("{BUG} // {said}")))],
        vec![(CART, cart(BUG).replace("close();", &format!("close(); //{said}")))],
        vec![("NOTES.txt", format!("{said}\n"))],
    ] {
        let world = team("");
        let pull = blocked(&world).await;
        world.model.answers(approve().fixed("F1", "NOTES.md").fixed("F1", CART).fixed("F1", "NOTES.txt"));
        world.pushes(&pull, edits).await;
        assert_blocked(&pull);
        let calls = world.model.take_reviews();
        assert!(calls.iter().all(|call| call.reviewer() == "code" || call.section("earlier").is_empty()));
    }
}

#[tokio::test]
async fn a_blocker_in_a_remembered_shard_is_asked_about_beside_what_has_changed() {
    let world = World::with(|setup| setup.settings.shard_bytes = 4_000);
    let others = (0..12).map(|index| (format!("tools/part_{index}.rs"), filler("PART", 30)));
    world.model.finds([high(CART, BUG)]);
    let pull = world.opens(others.chain([(CART.into(), cart(BUG))])).await;
    world.model.take_reviews();

    world.model.answers(approve().fixed("F1", "tools/part_7.rs"));
    world.pushes(&pull, [("tools/part_7.rs", filler("PART", 30) + GUARD)]).await;

    assert_fixed(&pull);
    let calls = world.model.take_reviews();
    let asked: Vec<_> = calls.iter().filter(|call| !call.section("earlier").is_empty()).collect();
    assert_eq!((calls.len(), asked.len()), (2, 1));
    assert!(asked[0].shows(BUG) && asked[0].shows(GUARD));
    assert_eq!(asked[0].findings("earlier")[0]["changed_since"], serde_json::json!(["tools/part_7.rs"]));
}

#[tokio::test]
async fn any_open_beats_any_fixed_and_another_reviewer_speaks_for_one_that_has_left_the_panel() {
    let world = team("");
    let pull = blocked(&world).await;
    world.policy("[[reviewers]]\nname = \"security\"");
    world.model.answers(approve().fixed("F1", CART).still_open("F1"));
    world.pushes(&pull, [(CART, cart(FIX))]).await;
    assert_says(world.model.take_reviews()[0].section("earlier"), "F1");
    assert_blocked(&pull);
}

#[tokio::test]
async fn a_change_that_only_resembles_a_finding_is_blocked_only_by_open_on_a_changed_line() {
    let other = |line: &str| filler("LIMIT", 5) + line + "\n";
    for (answer, is_blocked) in [
        (approve(), false),
        (approve().fixed("F1", CART), false),
        (approve().still_open("F1"), false),
        (approve().open_at("F1", CART, BUG), true),
    ] {
        let world = team("");
        blocked(&world).await;
        world.model.answers(answer);
        let pull = world.repo.by("colleague").open_pull([(CART, other(BUG))]);
        world.drain().await;
        assert_eq!(world.model.take_reviews()[0].findings("earlier")[0]["from_another_change"], true);
        assert_eq!(findings(&pull), if is_blocked { vec!["F1 blocking"] } else { vec![] });
    }
}

#[tokio::test]
async fn only_a_merge_into_a_gated_branch_ends_a_finding() {
    for (base, is_asked) in [("scratch", true), ("main", false)] {
        let world = team("");
        world.repo.set_branch("scratch", "main");
        world.model.finds([high(CART, BUG)]);
        let pull =
            world.author.open_pull_with(NewPull { base: Some(base.into()), ..NewPull::default() }, [(CART, cart(BUG))]);
        world.drain().await;
        world.model.answers(approve().fixed("F1", "src/rules.rs"));
        world.pushes(&pull, [("src/rules.rs", GUARD)]).await;
        pull.merge();
        world.drain().await;
        world.model.answers(approve());
        world.model.take_reviews();

        let stranger = world.repo.by("colleague").open_pull([(CART, cart(BUG) + &filler("LIMIT", 9) + BUG)]);
        world.drain().await;
        assert_eq!(world.model.take_reviews()[0].section("earlier").contains("F1"), is_asked);
        assert!(stranger.gate().passes());
        if is_asked {
            assert_blocked(&world.opens([(CART, cart(&BUG.replace('-', " -")))]).await);
        }
    }
}

#[tokio::test]
async fn a_branch_that_is_used_again_owns_its_findings_until_they_have_merged() {
    for is_merged in [false, true] {
        let world = team("");
        let pull = blocked(&world).await;
        ask(&world, &pull, "maintainer", WAIVE).await;
        if is_merged {
            drop(pull.merge())
        } else {
            pull.close()
        }
        world.drain().await;
        world.author.set_branch(&pull.branch(), "main");
        let same_branch = NewPull { branch: Some(pull.branch()), ..NewPull::default() };
        let next = world.author.open_pull_with(same_branch, [("src/till.rs", "let sum = price - shipping_fee;\n")]);
        world.drain().await;
        assert_eq!(next.gate().passes(), is_merged);
    }
}

#[tokio::test]
async fn a_change_owns_the_findings_of_the_commits_that_it_contains() {
    let world = team("");
    let pull = blocked(&world).await;
    world.author.set_branch("renamed", &pull.branch());
    world.author.commit("renamed", [(CART, cart("let sum = price - shipping_fee;"))]);
    let renamed = world.author.open_pull_from("renamed", "main");
    world.drain().await;
    assert_blocked(&renamed);
}

#[tokio::test]
async fn many_blockers_are_asked_about_once_each_and_in_batches() {
    let world = World::with(|setup| setup.settings.shard_bytes = 4_000);
    let file = |value: &str| {
        String::from_iter((0..200).map(|index| format!("let weight_{index} = scale({index}) - {value};\n")))
    };
    world.model.reviews(|call| {
        let rows = call.section("change").lines().filter_map(|row| row.split_once(" | "));
        rows.fold(approve(), |answer, (_, text)| answer.with(high(CART, text)))
    });
    let pull = world.opens([(CART, file("1"))]).await;
    pull.assert_gate("failure", "200 blockers");
    world.model.take_reviews();

    world.model.answers(approve());
    world.pushes(&pull, [(CART, file("tare"))]).await;

    let batches: Vec<_> = world.model.take_reviews().iter().map(|call| call.findings("earlier").len()).collect();
    assert_eq!((batches.iter().sum::<usize>(), batches.iter().max()), (200, Some(&30)));
}
