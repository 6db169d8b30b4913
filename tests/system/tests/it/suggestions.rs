//! A reviewer's replacement lines become a one-click suggestion, and only if committing it is safe.

use gavel_fakes::github::InlineComment;
use gavel_system_tests::{Finding, Shown, World, approve, high};

const BEFORE: &str = "def total(a, b):\n    check(a)\n    return 0\n";
const AFTER: &str = "def total(a, b):\n    if a:\n        b = 0\n    return a - b\n";

async fn comment_on(path: &str, before: &str, after: &str, finding: Finding) -> InlineComment {
    let world = World::start();
    world.repo.commit("main", [(path, before)]);
    world.model.answers(approve().with(finding));
    let mut comments = world.opens([(path, after)]).await.only_review().comments;
    assert_eq!(comments.len(), 1);
    comments.remove(0)
}

async fn replacing(quote: &str, replacement: &str) -> InlineComment {
    comment_on("a.py", BEFORE, AFTER, high("a.py", quote).set("replacement", replacement)).await
}

#[tokio::test]
async fn replacement_lines_that_fit_the_diff_are_a_one_click_suggestion() {
    for (quote, new) in [("    return a - b", "    return a + b\n"), ("return a - b", "return a + b")] {
        let comment = replacing(quote, new).await;

        assert!(comment.body.contains("\n```suggestion\n    return a + b\n```\n"), "{}", comment.body);
        assert_eq!((comment.start_line, comment.line), (None, 4));
    }
}

#[tokio::test]
async fn a_suggestion_spans_every_quoted_line_changed_or_not() {
    let comment = replacing("def total(a, b):\n    if a:", "def total(a, b):\n    if not a:").await;

    assert!(comment.body.contains("```suggestion\ndef total(a, b):\n    if not a:\n```"), "{}", comment.body);
    assert_eq!((comment.start_line, comment.line), (Some(1), 2));
}

#[tokio::test]
async fn a_doubtful_replacement_makes_no_suggestion_and_the_fix_stays_in_words() {
    let cut = format!("    return {}", "a + ".repeat(500));
    for (why, quote, new) in [
        ("prose", "return a - b", "Add the two instead."),
        ("a fence", "return a - b", "```python\n    return a + b\n```"),
        ("a row's prefix", "return a - b", "+ 4 |     return a + b"),
        ("a diff", "return a - b", "-    return a - b\n+    return a + b"),
        ("part of a line", "a - b", "a + b"),
        ("unknown indentation", "return a - b", "if b:\n    return a + b"),
        ("no change", "return a - b", "    return a - b"),
        ("nothing", "return a - b", ""),
        ("a removed line", "check(a)", "    check(a, b)"),
        ("cut by the schema's bound", "return a - b", &cut),
        ("a hidden character", "return a - b", "    return a + b # \u{202e}"),
        ("a marker", "return a - b", "    return '<!-- gavel:0 -->'"),
    ] {
        let comment = replacing(quote, new).await;

        assert!(!comment.body.contains("suggestion"), "{why}: {}", comment.body);
        assert!(comment.body.contains("**Fix:** Correct the line."), "{why}");
    }
}

#[tokio::test]
async fn no_suggestion_is_made_from_masked_text() {
    for new in ["db_password = 'Plum.Tree47'.strip()", "connect(Plum.Tree47)", "db_password = '[masked]'"] {
        let finding = high("a.py", "db_password = 'Plum.Tree47'").set("replacement", new);
        let comment = comment_on("a.py", "", "db_password = 'Plum.Tree47'\n", finding).await;

        assert!(!comment.body.contains("suggestion") && !comment.body.contains("Plum"), "{}", comment.body);
    }
}

#[tokio::test]
async fn a_quote_that_reaches_past_the_hunk_makes_no_suggestion() {
    let file = |last: &str| format!("one()\ntwo()\nthree()\nfour()\nfive()\n{last}\n");
    let quote = file("six(0)");
    let finding = high("a.py", &quote).set("replacement", file("six(1)"));

    let comment = comment_on("a.py", &file("six()"), &quote, finding).await;

    assert_eq!((comment.body.contains("suggestion"), comment.start_line, comment.line), (false, None, 6));
}

#[tokio::test]
async fn a_fence_in_the_replacement_cannot_close_the_suggestion() {
    let finding = high("a.md", "```\nmake tset\n```").set("replacement", "```sh\nmake test\n```");

    let comment = comment_on("a.md", "", "```\nmake tset\n```\n", finding).await;

    assert!(comment.body.contains("````suggestion\n```sh\nmake test\n```\n````\n"), "{}", comment.body);
}

#[tokio::test]
async fn a_fix_in_words_and_fenced_code_is_not_a_fence_inside_a_fence() {
    let fix = "Add them:\n```suggestion\n    return a + b\n```\nThen test it.";

    let comment = comment_on("a.py", BEFORE, AFTER, high("a.py", "return a - b").set("suggested_fix", fix)).await;

    let shown = "**Fix:** Add them:\n\n```\n    return a + b\n```\n\nThen test it.";
    assert!(comment.body.contains(shown), "{}", comment.body);
}

#[tokio::test]
async fn a_repaired_quote_takes_the_replacement_that_came_with_it() {
    let world = World::start();
    world.model.reviews(|call| {
        let (quote, new) = if call.is_repair() { ("        b = 0", "        b = 1") } else { ("c = 0", "c = 1") };
        approve().with(high("a.py", quote).set("replacement", new))
    });

    let pull = world.opens([("a.py", AFTER)]).await;

    assert!(pull.only_review().comments[0].body.contains("```suggestion\n        b = 1\n```"));
    let expected = serde_json::json!({ "from_line": 3, "to_line": 3, "new_text": "        b = 1" });
    assert_eq!(pull.report()["findings"][0]["replacement"], expected);
}
