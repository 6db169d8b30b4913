//! One bug, its fix, and the people around them.

pub use gavel_fakes::github::{Edit, FakeIssue, FakePull, NewPull, Role};
use gavel_pipeline::{Clock, EventId, RunId};
use gavel_records::{Audit, Command, Event, EventKind, Target};
pub use gavel_system_tests::*;

pub const CART: &str = "src/cart.rs";
pub const BUG: &str = "let total = price - shipping_fee;";
pub const FIX: &str = "let total = price + shipping_fee;";
pub const GUARD: &str = "assert!(price >= shipping_fee);";
pub const WAIVE: &str = "/gavel waive F1 refunds are negative";
pub const OVERRIDE: &str = "/gavel override I read it myself";

/// A function with `line` in the middle.
pub fn cart(line: &str) -> String {
    format!(
        "use crate::money::Cents;\n\npub fn checkout(order: &Order) -> Cents {{\n    let price = order.price();\n    \
         let shipping_fee = order.carrier().fee();\n    {line}\n    audit::record(order.id());\n    \
         metrics::count(\"checkout\");\n    order.close();\n    Cents::new(total)\n}}\n"
    )
}

/// Lines that are like no others.
pub fn filler(name: &str, lines: usize) -> String {
    (0..lines).map(|index| format!("pub const {name}_{index}: usize = {};\n", index * 37)).collect()
}

/// `maintainer` and `colleague` have write access, and `admin` is one.
pub fn team(policy: &str) -> World {
    staffed(World::start(), policy)
}

pub fn staffed(world: World, policy: &str) -> World {
    world.policy(policy);
    world.repo.grant("maintainer", Role::Write);
    world.repo.grant("colleague", Role::Write);
    world
}

/// A pull request with the blocker F1. From then on the reviewer misses the bug, and says nothing of F1.
pub async fn blocked(world: &World) -> FakePull {
    world.model.finds([high(CART, BUG)]);
    let pull = world.opens([(CART, cart(BUG))]).await;
    assert_blocked(&pull);
    world.model.answers(approve());
    world.model.take_reviews();
    pull
}

/// A pull request that is held, since its reviewer abstains.
pub async fn held(world: &World) -> FakePull {
    world.model.answers(abstain());
    let pull = world.opens([(CART, cart(FIX))]).await;
    assert_eq!(pull.conclusion(), "action_required");
    world.model.take_reviews();
    pull
}

pub async fn described(world: &World, body: &str) -> FakePull {
    let pull = world.author.open_pull_with(NewPull { body: body.into(), ..NewPull::default() }, [(CART, cart(FIX))]);
    world.drain().await;
    pull
}

/// As `F1 blocking`.
#[track_caller]
pub fn findings(pull: &FakePull) -> Vec<String> {
    let both = pull.listed("findings", "id").into_iter().zip(pull.listed("findings", "status"));
    both.map(|(id, status)| format!("{id} {status}")).collect()
}

#[track_caller]
pub fn assert_blocked(pull: &FakePull) {
    assert_eq!((pull.conclusion(), findings(pull)), ("failure".into(), vec!["F1 blocking".into()]));
}

#[track_caller]
pub fn assert_fixed(pull: &FakePull) {
    assert_eq!((pull.conclusion(), findings(pull)), ("success".into(), vec!["F1 fixed".into()]));
}

/// `codes` are all of its reasons.
#[track_caller]
pub fn assert_waits_for(pull: &FakePull, codes: &[&str]) {
    assert_eq!(pull.listed("reasons", "code"), codes);
    assert_eq!((pull.conclusion().as_str(), &pull.report()["next"]), ("action_required", &"human".into()));
}

#[track_caller]
pub fn assert_says(text: &str, words: &str) {
    // Word joiners keep `#1` and `@name` from becoming links.
    assert!(text.replace('\u{2060}', "").contains(words), "{words:?} is not in:\n{text}");
}

#[track_caller]
pub fn assert_no_review_call(world: &World) {
    assert_eq!(world.model.take_reviews().len(), 0, "review calls");
}

/// Comments, and returns Gavel's one answer.
pub async fn ask(world: &World, thread: &FakeIssue, who: &str, comment: &str) -> String {
    let before = gavel_comments(thread).len();
    world.clock.advance(std::time::Duration::from_secs(1));
    thread.by(who).comment(comment);
    world.drain().await;
    let mut answers = gavel_comments(thread).split_off(before);
    assert_eq!(answers.len(), 1, "{comment} got {answers:?}");
    answers.remove(0)
}

/// The first comment of the thread that Gavel started on a finding.
#[track_caller]
pub fn thread_of(pull: &FakePull, finding: &str) -> u64 {
    let title = format!("**{finding}**");
    pull.thread_comments().iter().find(|comment| comment.inline.body.starts_with(&title)).expect("a thread").id
}

/// Replies in a thread, and returns Gavel's one answer there.
pub async fn ask_in_thread(world: &World, pull: &FakePull, thread: u64, who: &str, comment: &str) -> String {
    world.clock.advance(std::time::Duration::from_secs(1));
    let asked = pull.by(who).reply(thread, comment);
    world.drain().await;
    let mut answers = pull.thread_comments();
    answers.retain(|one| one.id > asked && one.in_reply_to == Some(thread));
    assert_eq!(answers.len(), 1, "{comment} got {answers:?}");
    answers.remove(0).inline.body
}

pub async fn audits(world: &World, thread: &FakeIssue) -> Vec<Audit> {
    Audit::list(&world.table, &Target::pull(&world.repo.repository(), thread.number)).await.expect("the audits")
}

pub fn run_of(pull: &FakePull) -> RunId {
    serde_json::from_value(pull.report()["run"]["id"].clone()).expect("a run's id")
}

/// Gives a command as the operator, and returns its answer.
pub async fn order(world: &World, run: &RunId, command: Command) -> String {
    world.clock.advance(std::time::Duration::from_secs(1));
    let at = world.clock.now();
    let kind = EventKind::Order { run: run.clone(), who: "author".into(), command };
    let event = Event { id: EventId::of(&(&kind, at)), repository: world.repo.repository(), at, kind };
    event.send(&world.table, &*world.queue).await.expect("the order is sent");
    world.drain().await;
    world.table.result(&event.answer_key()).await.expect("the store").expect("an answer")
}
