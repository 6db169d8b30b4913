//! When a blocker is fixed, and when it is open again.

use crate::scene::*;

const RULES: &str = "src/rules.rs";

async fn fixed_by(world: &World, pull: &FakePull, path: &str, text: String) {
    world.model.answers(approve().fixed("F1", path));
    world.pushes(pull, [(path, text)]).await;
    assert_fixed(pull);
    assert_says(world.model.take_reviews()[0].section("earlier"), "\"id\":\"F1\"");
    world.model.answers(approve());
}

fn guarded() -> String {
    cart(&format!("{GUARD}\n    {BUG}"))
}

#[tokio::test]
async fn a_reviewer_confirms_a_line_that_is_rewritten_guarded_or_removed() {
    for text in [cart(FIX), guarded(), cart("")] {
        let world = team("");
        let pull = blocked(&world).await;
        fixed_by(&world, &pull, CART, text).await;
        assert_eq!(pull.review_states(), ["CHANGES_REQUESTED", "APPROVED"]);
    }
}

#[tokio::test]
async fn a_restored_line_confirms_a_fix() {
    let world = team("");
    world.repo.commit("main", [(CART, guarded())]);
    world.model.finds([high(CART, GUARD)]);
    let pull = world.opens([(CART, cart(FIX))]).await;
    assert_blocked(&pull);
    world.model.take_reviews();
    fixed_by(&world, &pull, CART, cart(&format!("{GUARD}\n    {FIX}"))).await;
}

#[tokio::test]
async fn a_fix_may_be_in_another_file_of_code() {
    for path in [RULES, "config/fees.toml"] {
        let world = team("");
        let pull = blocked(&world).await;
        fixed_by(&world, &pull, path, format!("{GUARD}\n")).await;

        pull.push_empty_commit();
        assert!(world.opens([(CART, cart(BUG)), (path, format!("{GUARD}\n"))]).await.gate().passes());
        assert_fixed(&pull);
        assert_no_review_call(&world);
    }
}

#[tokio::test]
async fn putting_lines_in_another_order_can_be_a_fix() {
    let world = team("");
    let reordered = cart("").replace("order.close();", &format!("order.close();\n    {BUG}"));
    fixed_by(&world, &blocked(&world).await, CART, reordered).await;
}

#[tokio::test]
async fn white_space_that_has_meaning_can_be_a_fix() {
    for (path, before, after) in [
        ("sum.py", "        return running_total", "    return running_total"),
        ("query.rs", "run(\"SELECT nameFROM users\");", "run(\"SELECT name FROM users\");"),
        ("site.css", ".card .active { color: red }", ".card.active { color: red }"),
        ("clean.sh", "rm -r $BUILD_DIR /cache", "rm -r $BUILD_DIR/cache"),
    ] {
        let world = team("");
        world.model.finds([high(path, before)]);
        let pull = world.opens([(path, format!("start\n{before}\n"))]).await;
        assert_blocked(&pull);
        world.model.take_reviews();
        fixed_by(&world, &pull, path, format!("start\n{after}\n")).await;
    }
}

#[tokio::test]
async fn a_line_that_only_looks_like_a_comment_can_be_a_fix() {
    for (path, fault, fix) in [
        ("sum.py", "total = (item.price", "    * item.quantity"),
        ("sum.rs", "let total = item.price", "    * item.quantity"),
        ("schema.go", "var schemaText string", "//go:embed schema.sql"),
        ("run.sh", "exec ./server --port 80\r", "exec ./server --port 80"),
    ] {
        let world = team("");
        world.model.finds([high(path, fault)]);
        let pull = world.opens([(path, format!("{fault}\n"))]).await;
        assert_blocked(&pull);
        world.model.take_reviews();
        let text = if fault.ends_with('\r') { format!("{fix}\n") } else { format!("{fault}\n{fix}\n") };
        fixed_by(&world, &pull, path, text).await;
    }
}

#[tokio::test]
async fn making_a_script_executable_can_be_a_fix() {
    let (world, script) = (team(""), "#!/bin/sh -eu\nmake\n");
    world.model.finds([high("run.sh", "#!/bin/sh -eu")]);
    let pull = world.opens([("run.sh", script)]).await;
    world.model.answers(approve().fixed("F1", "run.sh"));
    world.pushes(&pull, [Edit::executable("run.sh", script)]).await;
    assert_fixed(&pull);
}

#[tokio::test]
async fn moving_other_code_can_be_a_fix() {
    let (world, import, helper) = (team(""), "from helpers import shout", "def shout(text): ...\n");
    world.model.finds([high("app.py", import)]);
    let pull = world.opens([("app.py", import), ("helpres.py", helper)]).await;
    world.model.answers(approve().fixed("F1", "helpers.py"));
    world.pushes(&pull, [Edit::delete("helpres.py"), Edit::write("helpers.py", helper)]).await;
    assert_fixed(&pull);
}

#[tokio::test]
async fn a_lock_file_an_empty_file_a_rename_or_a_move_into_an_exempt_file_can_be_a_fix() {
    for (path, edits) in [
        ("Cargo.lock", vec![Edit::write("Cargo.lock", "version = 4\n")]),
        ("src/__init__.py", vec![Edit::write("src/__init__.py", "")]),
        ("src/till.rs", vec![Edit::delete(CART), Edit::write("src/till.rs", cart(BUG))]),
        ("testdata/cart.rs", vec![Edit::delete(CART), Edit::write("testdata/cart.rs", cart(BUG))]),
    ] {
        let world = team("exempt = ['testdata/']");
        let pull = blocked(&world).await;
        world.model.answers(approve().fixed("F1", path));
        world.pushes(&pull, edits).await;
        assert_fixed(&pull);
    }
}

#[tokio::test]
async fn a_change_in_the_base_can_be_a_fix_for_as_long_as_the_base_has_it() {
    let world = team("branches = ['release']");
    world.repo.set_branch("release", "main");
    let pull = blocked(&world).await;
    world.model.answers(approve().fixed("F1", RULES));
    for (path, is_fixed) in [("src/other.rs", false), (RULES, true)] {
        world.repo.commit("main", [(path, format!("{GUARD}\n"))]);
        pull.rebase();
        world.drain().await;
        if is_fixed { assert_fixed(&pull) } else { assert_blocked(&pull) }
    }

    world.repo.commit("release", [("NEWS", "Out.\n")]);
    let backport = world
        .author
        .open_pull_with(NewPull { base: Some("release".into()), ..NewPull::default() }, [(CART, cart(BUG))]);
    world.drain().await;
    assert_blocked(&backport);
}

#[tokio::test]
async fn a_fix_that_is_only_a_comment_is_refused_out_loud() {
    let world = team("");
    let pull = blocked(&world).await;
    world.model.answers(approve().fixed("F1", CART));
    world.pushes(&pull, [(CART, cart(&format!("{BUG} // nolint: overflow")))]).await;
    pull.assert_gate(
        "failure",
        "**F1** still blocks: a reviewer called it fixed in src/cart.rs, but apart from comments",
    );
    assert_says(&pull.listed("findings", "note")[0], "Edit the code itself, dispute the finding, or have it waived");
}

#[tokio::test]
async fn the_named_file_must_differ_from_every_version_on_which_the_finding_was_open() {
    let (world, rewritten) = (team(""), "let total = price - 1 * shipping_fee;");
    let pull = blocked(&world).await;
    world.model.answers(approve().open_at("F1", CART, rewritten));
    world.pushes(&pull, [(CART, cart(rewritten))]).await;
    world.model.answers(approve().fixed("F1", CART));
    for (round, line) in [(1, rewritten), (2, BUG)] {
        world.pushes(&pull, [(CART, cart(line)), (RULES, filler("RULE", round))]).await;
        assert_blocked(&pull);
    }
}

#[tokio::test]
async fn an_empty_change_is_not_asked_about_and_settles_nothing() {
    let world = team("");
    let pull = blocked(&world).await;
    world.pushes(&pull, [Edit::delete(CART)]).await;
    assert_fixed(&pull);
    world.pushes(&pull, [(CART, cart(BUG))]).await;
    assert_blocked(&pull);
    assert_no_review_call(&world);
}

#[tokio::test]
async fn silence_leaves_a_blocker_open_though_its_quote_has_gone() {
    let world = team("");
    let pull = blocked(&world).await;
    world.pushes(&pull, [(CART, cart(FIX))]).await;
    assert_blocked(&pull);
    world.model.take_reviews();

    pull.push_empty_commit();
    world.drain().await;
    assert_no_review_call(&world);
    fixed_by(&world, &pull, CART, cart(FIX) + "// Fees are added.\n").await;
}

#[tokio::test]
async fn an_abstaining_reviewer_confirms_nothing() {
    let world = team("");
    let pull = blocked(&world).await;
    world.model.answers(abstain().fixed("F1", CART));
    world.pushes(&pull, [(CART, cart(FIX))]).await;
    assert_blocked(&pull);
}

#[tokio::test]
async fn returning_to_a_remembered_version_asks_about_the_blocker_once() {
    for confirms in [true, false] {
        let world = team("");
        let pull = world.opens([(CART, cart(FIX))]).await;
        world.model.finds([high(CART, BUG)]);
        world.pushes(&pull, [(CART, cart(BUG))]).await;
        world.model.take_reviews();

        world.model.answers(if confirms { approve().fixed("F1", CART) } else { approve().still_open("F1") });
        world.pushes(&pull, [(CART, cart(FIX))]).await;
        assert_eq!(world.model.take_reviews().len(), 1);
        pull.push_empty_commit();
        world.drain().await;
        if confirms {
            assert_fixed(&pull)
        } else {
            assert_blocked(&pull)
        }
        assert_no_review_call(&world);
    }
}

#[tokio::test]
async fn an_undone_fix_reopens_its_blocker() {
    let renamed = cart("let sum = price - shipping_fee;");
    for (fix, undone) in [
        (cart(FIX), cart(BUG)),
        (guarded(), cart(BUG) + "\n"),
        (cart(FIX), cart(&format!("{FIX}\n    {BUG}"))),
        (cart(FIX), renamed),
    ] {
        let world = team("");
        let pull = blocked(&world).await;
        fixed_by(&world, &pull, CART, fix).await;
        world.pushes(&pull, [(CART, undone)]).await;
        assert_blocked(&pull);
    }
}

#[tokio::test]
async fn dropping_a_fix_in_another_file_reopens_its_blocker() {
    let world = team("");
    let pull = blocked(&world).await;
    fixed_by(&world, &pull, RULES, format!("{GUARD}\n")).await;
    world.pushes(&pull, [Edit::delete(RULES)]).await;
    assert_blocked(&pull);
}

#[tokio::test]
async fn a_claim_remembered_with_another_file_does_not_cover_new_code() {
    let world = team("");
    let pull = blocked(&world).await;
    world.model.answers(approve().fixed("F1", CART));
    world.pushes(&pull, [(CART, cart(FIX)), (RULES, filler("RULE", 3))]).await;
    assert_fixed(&pull);
    world.model.answers(approve());
    world.pushes(&pull, [(CART, cart("let sum = price - shipping_fee;"))]).await;
    assert_blocked(&pull);
}

#[tokio::test]
async fn a_fix_stands_through_work_on_other_files_without_being_asked_about() {
    let world = team("");
    let pull = blocked(&world).await;
    fixed_by(&world, &pull, CART, guarded()).await;
    world.pushes(&pull, [(RULES, format!("{FIX}\n"))]).await;
    assert_fixed(&pull);
    assert_eq!(world.model.take_reviews()[0].section("earlier"), "");
}

#[tokio::test]
async fn a_merged_fix_does_not_block_whoever_next_touches_the_line() {
    let world = team("");
    let pull = blocked(&world).await;
    fixed_by(&world, &pull, CART, guarded()).await;
    pull.merge();
    let next = world.opens([(CART, cart(&format!("{GUARD}\n    {BUG} // In cents.")))]).await;
    assert_eq!(next.conclusion(), "success");
}

#[tokio::test]
async fn a_blocker_that_stays_because_its_reviewer_failed_says_so_and_a_retry_clears_it() {
    let world = team("");
    world.model.finds([high("a.py", "total = 1")]);
    let pull = world.opens([("a.py", "total = 1\n"), ("notes.md", "Sums.\n")]).await;
    world.model.reviews(|call| if call.reviewer() == "code" { Reply::refusal("cyber") } else { approve().into() });

    world.pushes(&pull, [Edit::delete("a.py")]).await;

    pull.assert_gate("failure", "no reviewer could say whether the earlier blockers are fixed");
    pull.assert_gate("failure", "`/gavel retry`");
    world.model.answers(approve().fixed("F1", "a.py"));
    ask(&world, &pull, "author", "/gavel retry").await;
    assert_eq!(pull.conclusion(), "success");
}
