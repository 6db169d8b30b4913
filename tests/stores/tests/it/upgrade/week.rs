//! A team's week, which ends with work on every queue. Each release writes its fixture from this.

use gavel_pipeline::Stage;
use serde_json::json;

use super::scene::*;

const FEES: &str = "src/fees.rs";
const PROOF: &str = "let fee = listed_fee.min(order.price());";
pub const CALLER: &str = "let due = checkout_total(order);";

pub struct Week {
    pub world: World,
    /// F1 is fixed, and F2 is open.
    pub half_fixed: FakePull,
    pub withdrawn: FakePull,
    pub lost_appeal: FakePull,
    pub breaks_caller: FakePull,
    /// Its blocker has been received, and `aggregate` has not seen it.
    pub answered: FakePull,
    /// Its reviewer has not been asked yet, and nor has the judge of the next.
    pub unasked: FakePull,
    pub in_dispute: FakePull,
}

/// A file of that name with a fault of its own.
pub fn faulty(name: &str) -> (String, String) {
    let name = name.to_uppercase();
    (path(&name), format!("{}{}\n{}", filler(&format!("{name}_A"), 5), fault(&name), filler(&format!("{name}_B"), 5)))
}

pub fn path(name: &str) -> String {
    format!("src/{}.rs", name.to_lowercase())
}

pub fn fault(name: &str) -> String {
    format!("let {} = price - fee;", name.to_lowercase())
}

async fn blocked_on(world: &World, name: &str) -> FakePull {
    world.model.finds([medium(&path(name), &fault(name))]);
    world.opens([faulty(name)]).await
}

pub fn judge_refutes(world: &World) {
    world.model.on(Purpose::Appeal, |_| refuted(FEES, PROOF));
}

pub async fn week() -> Week {
    let world = team("");
    world.repo.commit("main", [(FEES, format!("{PROOF}\n")), ("src/bill.rs", format!("{CALLER}\n"))]);
    world.repo.set_branch("release", &world.repo.tip("main"));

    world.model.finds([high(CART, BUG), medium(&path("open"), &fault("open"))]);
    let half_fixed = world.opens([(CART.to_owned(), cart(BUG)), faulty("open")]).await;
    let fixed = json!([{ "id": "F1", "status": "fixed", "path": CART, "quote": FIX }]);
    world.model.answers(approve().set("earlier_findings", fixed));
    world.pushes(&half_fixed, [(CART, cart(FIX))]).await;

    let lost_appeal = blocked_on(&world, "lost").await;
    ask(&world, &lost_appeal, "author", "/gavel dispute F1 It is meant").await;
    judge_refutes(&world);
    let withdrawn = blocked_on(&world, "withdrawn").await;
    ask(&world, &withdrawn, "author", "/gavel dispute F1 It is capped").await;
    let merged = blocked_on(&world, "merged").await;
    ask(&world, &merged, "maintainer", WAIVE).await;
    merged.merge();
    world.drain().await;

    world.model.reviews(|call| match call.batches() {
        0 => look_up([search("checkout_total")]),
        _ => approve().with(high("src/bill.rs", CALLER)),
    });
    let breaks_caller = world.opens([("src/total.rs", "pub fn checkout_total() {}\n")]).await;

    let in_dispute = blocked_on(&world, "disputed").await;
    world.pause(Stage::Aggregate);
    let answered = blocked_on(&world, "answered").await;
    world.pause(Stage::Review);
    let unasked = blocked_on(&world, "unasked").await;
    world.clock.advance(std::time::Duration::from_secs(1));
    in_dispute.comment("/gavel dispute F1 It is capped");
    world.drain().await;
    [Stage::Aggregate, Stage::Review].into_iter().for_each(|stage| world.resume(stage));
    Week { world, half_fixed, withdrawn, lost_appeal, breaks_caller, answered, unasked, in_dispute }
}
