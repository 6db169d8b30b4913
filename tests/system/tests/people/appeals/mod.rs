//! Disputes: a false finding, and the code outside the change that shows it.

mod evasion;
mod failures;
mod lapses;
mod repeats;
mod rulings;

use serde_json::{Value, json};

use crate::scene::*;

const FEES: &str = "src/fees.rs";
const PROOF: &str = "let fee = listed_fee.min(order.price());";
const DISPUTE: &str = "/gavel dispute F1 The fee is capped in fees.rs";

fn fees(line: &str) -> String {
    let (above, below) = (filler("ABOVE", 6), filler("BELOW", 6));
    format!("{above}pub fn fee(order: &Order) -> Cents {{\n    {line}\n    Cents::new(fee)\n}}\n{below}")
}

/// The proof is on `main`, and the judge quotes it whatever it is asked.
fn world_with_proof(policy: &str) -> World {
    let world = team(policy);
    world.repo.commit("main", [(FEES, fees(PROOF))]);
    world.model.finds([medium(CART, BUG)]);
    judge_says(&world, refuted(FEES, PROOF));
    world
}

fn judge_says(world: &World, reply: impl Into<Reply>) {
    let reply = reply.into();
    world.model.on(Purpose::Appeal, move |_| reply.clone());
}

fn stands() -> Value {
    json!({ "ruling": "stands", "path": CART, "quote": BUG, "reason": "Nothing caps the fee.", "look_ups": [] })
}

fn looks_up(text: &str) -> Value {
    json!({ "ruling": "stands", "path": "", "quote": "", "reason": "", "look_ups": [{ "kind": "search", "text": text }] })
}

fn judge_calls(world: &World) -> usize {
    world.model.calls_for(Purpose::Appeal).len()
}

/// The author opens a pull request with F1, and disputes it.
async fn disputed(world: &World) -> (FakePull, String) {
    let pull = world.opens([(CART, cart(BUG))]).await;
    let answer = ask(world, &pull, "author", DISPUTE).await;
    (pull, answer)
}

#[track_caller]
fn assert_is(pull: &FakePull, status: &str) {
    let conclusion = match status {
        "withdrawn" | "waived" => "success",
        "blocking" => "failure",
        _ => "action_required",
    };
    assert_eq!((pull.conclusion(), findings(pull)), (conclusion.into(), vec![format!("F1 {status}")]));
}
