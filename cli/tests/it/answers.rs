//! Answers as models really write them: a little broken, with other paths and escapes, or with doubtful new code.

use gavel_fakes::model::Reply;
use serde_json::{Value, json};

use crate::world::{BAD, BUG, GOOD, World, approval, finding};

const PATTERN: &str = r"digits = re.compile(r'\d')";

fn broken_answers() -> Vec<String> {
    let whole = approval([finding("critical", "sum.py", BUG)]).to_string();
    vec![
        whole.replace("instead.\"}", "instead.\",}"),
        whole.replace("It subtracts", r"It subtracts \d"),
        whole.replace("It subtracts", "It\nsubtracts"),
        whole.replace(BUG, PATTERN),
        whole[..whole.find("stead").unwrap()].to_owned(),
        format!("Here is my review: {whole}\n</think>"),
        format!("Here is my review: {whole}\n</think>\nI hope that helps."),
    ]
}

fn answered_first_with(first: String) -> World {
    let world = World::with_repository(&[("sum.py", GOOD)]);
    world.write("sum.py", format!("{BAD}{PATTERN}\n"));
    let mut first = Some(Reply::text(first));
    world.model.script(move |_| first.take().unwrap_or_default());
    world
}

#[test]
fn a_blocker_in_slightly_broken_json_outlives_a_second_answer_that_approves() {
    for first in broken_answers() {
        let world = answered_first_with(first.clone());
        assert_eq!(world.run("review --json").json()["findings"][0]["status"], "blocking", "{first}");
        assert_eq!(world.review_calls().len(), 2);
    }
}

#[test]
fn a_blocker_that_cannot_be_read_holds_the_change_however_often_it_is_reviewed() {
    let world = answered_first_with("- severity: critical\n  problem: it subtracts".into());
    for _ in 0..2 {
        world.run("review").exits(3).prints("No description of this finding can be read");
    }
}

#[test]
fn decide_keeps_the_blocker_of_a_discarded_vote() {
    let world = World::new();
    world.write("good.json", approval([]).to_string());
    world.write("one.toml", "quorum = 1");
    for broken in broken_answers() {
        world.write("broken.json", broken);
        world.run("decide good.json broken.json --config one.toml").exits(1);
    }
    world.write("broken.json", r#"{"error": {"description": "rate limited"}}"#);
    world.run("decide good.json broken.json --config one.toml").exits(3);
}

fn report_of(path: &str, text: &str, finding: Value) -> Value {
    let world = World::with_repository(&[]);
    world.write(path, text);
    world.model.script(move |_| Reply::json(approval([finding.clone()])));
    world.run("review --json").exits(1).json()["findings"][0].take()
}

#[test]
fn a_windows_path_and_a_notebooks_unescaped_line_are_verified() {
    assert_eq!(report_of("src/app.py", BAD, finding("high", r"src\app.py", BUG))["path"], "src/app.py");
    let line = r#""open(\"a.csv\", \"w\")\n","#;
    assert_eq!(report_of("a.ipynb", line, finding("high", "a.ipynb", r#"open("a.csv", "w")"#))["quote"], line);
}

#[test]
fn the_report_has_only_new_code_that_is_safe_to_commit() {
    for (new, offered) in [
        ("    verify(n)", json!("\tverify(n)")),
        ("\tverify(n)\n\tcharge(n)", Value::Null),
        ("\tverify(n)\n\t# ... existing code ...", Value::Null),
    ] {
        let mut found = finding("high", "pay.py", "\tcheck(n)");
        found["replacement"] = json!(new);
        assert_eq!(
            report_of("pay.py", "def pay(n):\n\tcheck(n)\n\tcharge(n)\n", found)["replacement"]["new_text"],
            offered
        );
    }
}

#[test]
fn a_search_finds_a_windows_path_and_a_directory_in_brackets() {
    let world = World::with_repository(&[("src/app.py", "needle = 1\n"), ("app/[slug]/page.tsx", "needle(2)\n")]);
    world.write("sum.py", GOOD);
    let searches =
        [r"src\app.py", "app/[slug]/*.tsx"].map(|path| json!({"kind": "search", "text": "needle", "path": path}));
    let mut first = Some(Reply::json(json!({"look_ups": searches})));
    world.model.script(move |_| first.take().unwrap_or_default());
    world.run("review").exits(0);
    let served = &world.review_calls()[1].user;
    assert!(served.contains("needle = 1") && served.contains("needle(2)"), "{served}");
}

#[test]
fn a_whole_stream_with_no_finish_reason_takes_one_call() {
    let world = World::with_repository(&[]);
    world.write("sum.py", GOOD);
    let text = json!({"choices": [{"delta": {"content": approval([]).to_string()}}], "usage": {"prompt_tokens": 1300}});
    world.model.script(move |_| Reply::events([text.clone(), json!("[DONE]")]));
    world.run("review").exits(0);
    assert_eq!(world.review_calls().len(), 1);
}
