//! What a round costs depends on its change, and not on how much has gone before.

use fastrand::Rng;

use crate::scene::*;

#[tokio::test]
async fn in_ten_shards_or_more_an_edit_to_one_file_rereads_at_most_two() {
    let (world, mut rng) = (World::with(|setup| setup.settings.shard_bytes = 6_000), Rng::with_seed(1));
    let path = |index: usize| format!("src/area_{}/part_{index}.rs", index % 5);
    let mut lines: Vec<usize> = (0..60).map(|_| rng.usize(5..40)).collect();
    let pull = world.opens((0..55).map(|index| (path(index), filler("PART", lines[index])))).await;
    assert!(world.model.take_reviews().len() >= 10);

    // The last five files join the change.
    for index in (0..60).step_by(5).chain(55..60) {
        lines[index] = if rng.bool() { lines[index] + rng.usize(1..4) } else { lines[index] - 1 };
        world.pushes(&pull, [(path(index), filler("PART", lines[index]))]).await;
        assert!((1..=2).contains(&world.model.take_reviews().len()), "{}", path(index));
    }
}

/// The prompts' bytes, the store's items and GitHub's calls.
async fn cost_of(world: &World, act: impl AsyncFnOnce()) -> (usize, usize, usize) {
    let (_, _, calls_before) = (world.model.take_reviews(), world.store.take_touched(), world.github.calls().len());
    act().await;
    let bytes = world.model.take_reviews().iter().map(|call| call.request.user.len()).sum();
    (bytes, world.store.take_touched(), world.github.calls().len() - calls_before)
}

#[tokio::test]
async fn round_100_costs_what_round_10_does() {
    let world = team("max_rounds = 1000");
    world.github.configure(|settings| settings.brief = true);
    let (pull, mut costs) = (blocked(&world).await, Vec::new());
    world.model.answers(approve().open_at("F1", CART, BUG));
    for round in 2..=100 {
        let file = cart(BUG) + &format!("const TRY: u32 = {};\n", 100 + round);
        costs.push(cost_of(&world, async || world.pushes(&pull, [(CART, file)]).await).await);
    }
    assert_blocked(&pull);
    // Each commit of the change is looked up in the index: one query, and one small item.
    let (bytes, items, calls) = costs[8];
    assert_eq!(costs[98], (bytes, items + 2 * 90, calls));
}

#[tokio::test]
async fn a_run_reads_none_of_the_findings_and_disputes_of_other_changes() {
    let (world, mut costs) = (team(""), Vec::new());
    for index in 0..6 {
        let (path, line) = (format!("src/old_{index}.rs"), format!("let old_{index} = price - fee;"));
        world.model.finds([medium(&path, &line)]);
        let old = world.opens([(path, line + "\n")]).await;
        ask(&world, &old, "author", "/gavel dispute F1 It is meant").await;
        old.close();
        world.drain().await;
        let opens = async || world.opens([(format!("src/new_{index}.rs"), filler("NEW", 3))]).await.close();
        costs.push(cost_of(&world, opens).await.1);
        world.drain().await;
    }
    assert_eq!(costs[5], costs[0]);
}
