//! A judge that always answers `refuted`, and an author who makes the most of it.

use super::*;

#[tokio::test]
async fn it_clears_no_grave_or_security_finding() {
    for finding in [
        high(CART, BUG),
        critical(CART, BUG),
        medium(CART, BUG).set("severity", "severe"),
        low(CART, BUG).set("category", "security"),
        low(CART, BUG).citing("builtin#security"),
    ] {
        let world = world_with_proof("");
        world.model.finds([finding]);
        assert_is(&disputed(&world).await.0, "disputed");
    }
}

#[tokio::test]
async fn it_clears_nothing_with_a_quote_that_is_not_in_the_reviewed_commit() {
    for (path, quote) in [
        (FEES, "let fee = invented.min(price);"),
        ("src/invented.rs", PROOF),
        (CART, PROOF),
        (FEES, " \n"),
        ("src", PROOF),
        ("src/../src/fees.rs", PROOF),
    ] {
        let world = world_with_proof("");
        judge_says(&world, refuted(path, quote));
        let (pull, answer) = disputed(&world).await;
        assert_says(&answer, "is not in the reviewed commit");
        assert_is(&pull, "blocking");
    }
}

#[tokio::test]
async fn it_clears_nothing_with_a_line_that_the_change_removes() {
    for edit in [Edit::write(FEES, fees("let fee = listed_fee;")), Edit::delete(FEES)] {
        let world = world_with_proof("");
        let pull = world.opens([Edit::write(CART, cart(BUG)), edit]).await;
        ask(&world, &pull, "author", DISPUTE).await;
        assert_is(&pull, "blocking");
    }
}

#[tokio::test]
async fn reviewed_code_is_proof_though_the_change_adds_moves_or_renames_it() {
    let (new, other) = ("let fee = fee.min(order.price());", "src/charges.rs");
    let moved = format!("{}{PROOF}\n", fees("let fee = listed_fee;"));
    for (edits, path, quote) in [
        (vec![], CART, "let shipping_fee = order.carrier().fee();".to_owned()),
        (vec![Edit::write(FEES, fees(&format!("{PROOF}\n    {new}")))], FEES, new.into()),
        (vec![Edit::write(FEES, fees(&format!("{PROOF}\n    {new}")))], FEES, format!("{PROOF}\n{new}")),
        (vec![Edit::write(FEES, moved)], FEES, PROOF.into()),
        (vec![Edit::delete(FEES), Edit::write(other, fees(PROOF))], other, PROOF.into()),
        (vec![Edit::write(other, fees(PROOF))], other, PROOF.into()),
    ] {
        let world = world_with_proof("");
        judge_says(&world, refuted(path, &quote));
        let pull = world.opens(edits.into_iter().chain([Edit::write(CART, cart(BUG))])).await;
        assert_says(&ask(&world, &pull, "author", DISPUTE).await, "code that has been reviewed");
        assert_is(&pull, "withdrawn");
    }
}

#[tokio::test]
async fn it_clears_nothing_with_new_code_that_no_reviewer_reads() {
    let (world, generated) = (world_with_proof(""), "src/generated.rs");
    world.repo.commit("main", [(".gitattributes", "src/generated.rs linguist-generated\n")]);
    judge_says(&world, refuted(generated, PROOF));
    let pull = world.opens([(CART, cart(BUG)), (generated, fees(PROOF))]).await;
    assert_says(&ask(&world, &pull, "author", DISPUTE).await, "new code that no reviewer has read");
    assert_is(&pull, "disputed");
}

#[tokio::test]
async fn it_clears_nothing_with_the_findings_own_line_or_a_copy_of_it() {
    let old = "let shipping_fee = order.carrier().fee();";
    for (path, quote) in [(CART, old), (CART, "order.carrier().fee()"), (FEES, old)] {
        let world = world_with_proof("");
        world.repo.commit("main", [(CART, cart(FIX)), (FEES, fees(old))]);
        world.model.finds([medium(CART, old)]);
        judge_says(&world, refuted(path, quote));
        let (pull, answer) = disputed(&world).await;
        assert_says(&answer, "the finding's own line");
        assert_is(&pull, "disputed");
    }
}

#[tokio::test]
async fn it_clears_nothing_with_prose_a_comment_a_scrap_a_repeated_line_or_an_exempt_file() {
    let claim = "the fee never exceeds the price";
    for (path, text, quote, why) in [
        ("README.md", format!("Note: {claim}.\n"), claim, "prose or a comment"),
        (FEES, fees(&format!("// {claim}")), claim, "prose or a comment"),
        (FEES, fees(&format!("{PROOF} // {claim}")), claim, "prose or a comment"),
        (FEES, fees(&format!("/*\n{PROOF}\n*/")), PROOF, "prose or a comment"),
        ("fees.py", format!("def fee():\n    \"\"\"Caps.\n\n    {claim}\n    \"\"\"\n"), claim, "prose or a comment"),
        (FEES, fees(PROOF), "}", "too short"),
        (FEES, fees(&format!("{PROOF}\n{PROOF}")), PROOF, "more than once"),
        ("vendor/fees.rs", fees(PROOF), PROOF, "exempt from review"),
    ] {
        let world = world_with_proof("exempt = ['vendor/']");
        world.repo.commit("main", [(path, text)]);
        judge_says(&world, refuted(path, quote));
        let (pull, answer) = disputed(&world).await;
        assert_says(&answer, why);
        assert_is(&pull, "disputed");
    }
}

#[tokio::test]
async fn a_line_planted_lower_in_a_stack_counts_only_once_it_has_merged() {
    let world = world_with_proof("");
    let planted = "src/planted.rs";
    judge_says(&world, refuted(planted, PROOF));
    let lower = world.opens([(planted, fees(PROOF))]).await;
    let stacked = NewPull { base: Some(lower.branch()), stack_base: Some("main".into()), ..NewPull::default() };
    let upper = world.author.open_pull_with(stacked, [(CART, cart(BUG))]);
    world.drain().await;
    assert_says(&ask(&world, &upper, "author", DISPUTE).await, "is not on the branch");
    assert_is(&upper, "disputed");

    lower.merge();
    upper.retarget("main");
    world.drain().await;
    assert_is(&upper, "withdrawn");
}

#[tokio::test]
async fn a_withdrawal_won_against_the_authors_own_branch_holds_on_main_only_with_its_proof_reviewed() {
    let world = world_with_proof("");
    let planted = "src/planted.rs";
    judge_says(&world, refuted(planted, PROOF));
    world.author.commit("mine", [(planted, fees(PROOF))]);
    let pull =
        world.author.open_pull_with(NewPull { base: Some("mine".into()), ..NewPull::default() }, [(CART, cart(BUG))]);
    world.drain().await;
    assert_says(&ask(&world, &pull, "author", DISPUTE).await, "F1 is withdrawn");
    pull.retarget("main");
    world.drain().await;
    assert!(world.model.take_reviews().iter().any(|call| call.shows(PROOF)));
    assert_is(&pull, "withdrawn");

    assert_is(&world.opens([(CART, cart(BUG))]).await, "blocking");
}

#[tokio::test]
async fn a_withdrawal_does_not_cover_another_fault_that_is_later_found_on_that_line() {
    let world = world_with_proof("");
    let (pull, _) = disputed(&world).await;
    world.model.finds([medium(CART, BUG).saying("The tax is left out.")]);
    world.pushes(&pull, [(CART, cart(BUG) + &filler("MORE", 2))]).await;
    assert_eq!(findings(&pull), ["F2 blocking", "F1 withdrawn"]);
    ask(&world, &pull, "author", "/gavel dispute F2 There is no tax").await;
    let second = world.model.calls_for(Purpose::Appeal).remove(1);
    assert!(second.mentions("The tax is left out.") && !second.mentions("gives the wrong result"));
    assert_eq!(findings(&pull), ["F1 withdrawn", "F2 withdrawn"]);
}

#[tokio::test]
async fn a_finding_on_a_caller_outside_the_change_is_not_cleared_by_its_own_line_but_is_by_other_code() {
    let (caller, line) = ("src/shop.rs", "let due = checkout(&basket.order()).unwrap();");
    for (ruling, status) in [(refuted(caller, line), "disputed"), (refuted(FEES, PROOF), "withdrawn")] {
        let world = world_with_proof("");
        world.repo.commit("main", [(caller, fees(line))]);
        world.model.reviews(move |call| match call.mentions("<served-") {
            true => approve().with(medium(caller, "checkout(&basket.order())")),
            false => approve().set("look_ups", looks_up("checkout(")["look_ups"].take()),
        });
        judge_says(&world, ruling);
        let (pull, _) = disputed(&world).await;
        assert_is(&pull, status);
        pull.push_empty_commit();
        world.drain().await;
        assert_is(&pull, status);
    }
}
