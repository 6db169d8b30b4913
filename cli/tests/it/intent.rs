//! `gavel review --intent`, with which an agent passes the task that it was given.

use gavel_fakes::model::Reply;
use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::pulls::{URL, with_pull};
use crate::world::*;

const TASK: &str = "Make total() take any number of values.\nAdd a test for none.\n";
const REVIEW: &str = "review --intent ../task.md";

fn with_task() -> World {
    let world = World::with_repository(&[("sum.py", GOOD)]);
    world.write("../task.md", TASK);
    world.write("sum.py", "def total(*values):\n    return sum(values)\n");
    world
}

fn intent_says(world: &World, status: &str, earlier: Value) {
    let answer = json!({
        "claims": [
            { "quote": "take any number of values", "status": "met", "reason": "It takes *values." },
            { "quote": "Add a test for none", "status": status, "reason": "No test is added." },
        ],
        "undisclosed": [],
        "read_first": [{ "path": "sum.py", "line": 1, "quote": "def total(*values):", "reason": "Callers that name a or b" }],
        "earlier_findings": earlier,
        "summary": "total() now sums any number of values.",
    });
    world.model.script_all(move |call| if call.is_intent() { Reply::json(answer.clone()) } else { Reply::default() });
}

fn intent_calls(world: &World) -> Vec<String> {
    world.model.calls().into_iter().filter(|call| call.is_intent()).map(|call| call.user).collect()
}

#[test]
fn a_part_of_the_task_that_is_left_out_blocks_until_a_review_with_the_task_finds_it_done() {
    let world = with_task();
    intent_says(&world, "unmet", json!([]));
    assert_snapshot!(world.run(REVIEW).exits(1));
    world.write("test_sum.py", "assert total() == 0\n");
    world.run("review").exits(1).tells("stays open until a review with --intent");
    assert_eq!(intent_calls(&world).len(), 1);

    intent_says(&world, "met", json!([{ "id": "F1", "status": "fixed", "path": "test_sum.py" }]));
    world.run(REVIEW).exits(0).prints("Fixed");
    world.write("test_sum.py", "assert total() == 0\nassert total(1) == 1\n");
    world.run("review").exits(0);
    assert!(world.review_calls().iter().all(|call| !call.user.contains("Add a test")));
}

#[test]
fn with_no_text_there_is_no_call_and_a_pull_request_has_its_own() {
    let world = with_task();
    assert_eq!(world.run("review --json").exits(0).json().get("brief"), None);
    assert_eq!(intent_calls(&world).len(), 0);

    let (world, pull) = with_pull();
    pull.edit_body("Makes it subtract. <!-- hidden -->");
    world.run(&format!("review --pr {URL}")).exits(0);
    let [only] = &intent_calls(&world)[..] else { panic!("not one call") };
    assert!(only.contains("Makes it subtract.") && !only.contains("hidden"), "{only}");
}

#[test]
fn a_task_as_people_save_it_gives_the_same_result_or_an_error_that_names_the_cause() {
    let world = with_task();
    world.gavel("review --intent -").fed(TASK).exits(0);
    world.write("../task.md", format!("\u{feff}{}", TASK.replace('\n', "\r\n")));
    world.run(REVIEW).exits(0);
    assert_eq!(intent_calls(&world).len(), 1);

    let wide: Vec<u8> = TASK.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (content, cause) in
        [(wide, "not UTF-8"), (b" \n".into(), "is empty"), (vec![b'x'; 30_001], "more than 30000 bytes")]
    {
        world.write("../task.md", content);
        world.run(REVIEW).exits(2).tells(cause);
    }
    world.write("../off.toml", "intent = false");
    world.gavel("review --intent - --config ../off.toml").fed(TASK).exits(2).tells("no reviewer for --intent");
}

#[test]
fn a_review_of_some_paths_cannot_call_a_thing_absent() {
    let world = with_task();
    world.write("test_sum.py", "assert total() == 0\n");
    intent_says(&world, "unmet", json!([]));
    world.run(&format!("{REVIEW} sum.py")).exits(0).prints("Can't tell");
    assert!(intent_calls(&world)[0].contains("not shown: \"test_sum.py\""));
}

#[test]
fn a_waived_claim_stays_waived_with_no_text_and_excuses_no_other_change() {
    let world = with_task();
    intent_says(&world, "unmet", json!([]));
    world.run(REVIEW).exits(1);
    world.run("waive F1 later").exits(0);
    world.run("review").exits(0).prints("Waived");
    world.commit(&[]);
    world.git("branch -f main");

    world.write("other.py", "class Range: pass\n");
    assert!(!world.run("review").exits(0).stdout.contains("Waived"));
    world.run(REVIEW).exits(1);
    world.git("checkout -q -b another");
    world.write("other.py", "class Span: pass\n");
    world.run(REVIEW).exits(1);
}

#[test]
fn with_no_text_each_branch_has_what_its_own_last_review_left() {
    let world = with_task();
    world.commit(&[]);
    intent_says(&world, "unmet", json!([]));
    world.run(REVIEW).exits(1);
    world.git("checkout -q -b mended");
    world.commit(&[("test_sum.py", "assert total() == 0\n")]);
    intent_says(&world, "met", json!([{ "id": "F1", "status": "fixed", "path": "test_sum.py" }]));
    world.run(REVIEW).exits(0);

    world.git("checkout -q topic");
    world.run("review").exits(1);
    world.run(REVIEW).exits(1);
    world.run("review --head mended").exits(0);
}
