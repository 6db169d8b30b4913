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
    let finding = high("a.py", "one()\ntwo()").set("replacement", "one()\ntwo(2)");

    let comment = comment_on("a.py", "one()\n", "one()\ntwo()\n", finding).await;

    assert!(comment.body.contains("```suggestion\none()\ntwo(2)\n```"), "{}", comment.body);
    assert_eq!((comment.start_line, comment.line), (Some(1), 2));
}

#[tokio::test]
async fn a_suggestion_never_spans_a_removed_row() {
    let quote = "def total(a, b):\n    if a:";
    let trimmed = replacing(quote, "def total(a, b):\n    if not a:").await;
    assert!(trimmed.body.contains("```suggestion\n    if not a:\n```"), "{}", trimmed.body);
    assert_eq!((trimmed.start_line, trimmed.line), (None, 2));

    let plain = replacing(quote, "def total(c, b):\n    if c:").await;
    assert!(
        plain.body.contains("Replace lines 1 to 2 with:\n\n```\ndef total(c, b):\n    if c:\n```"),
        "{}",
        plain.body
    );
}

#[tokio::test]
async fn a_replacement_that_would_double_or_delete_code_is_not_offered() {
    let file = "fn pay(n: u32) {\n    if n > 1 {\n        log(n);\n        charge(n);\n        mail(n);\n    }\n}\n";
    let calls = "        log(n);\n        charge(n);\n        mail(n);";
    for (why, quote, new) in [
        ("the next line", "log(n);", "        check(n);\n        charge(n);"),
        ("the line before", "mail(n);", "        charge(n);\n        send(n);"),
        ("the next line, edited", "log(n);", "        check(n);\n        charge(n, tax);"),
        ("the next line, joined", "log(n);", "        if is_allowed_today(n) { charge(n); }"),
        ("a closing brace", "mail(n);", "        send(n);\n    }"),
        ("a closing brace, joined", "mail(n);", "        send(n); }"),
        ("a marked gap", calls, "        check(n);\n        // ... existing code ..."),
        ("a gap in words", calls, "        check(n);\n        // the rest is unchanged"),
        ("a bare gap", calls, "        check(n);\n        ..."),
        ("a gap in a call", "charge(n);", "        charge_once(...);"),
    ] {
        let comment = comment_on("a.rs", "", file, high("a.rs", quote).set("replacement", new)).await;

        assert!(!comment.body.contains("```"), "{why}: {}", comment.body);
    }
}

#[tokio::test]
async fn a_suggestion_keeps_its_lines_indentation() {
    let file = "all:\n\tcc main.c\n";
    for (quote, new, offered) in [
        ("\tcc main.c", "    cc -O2 main.c", Some("\tcc -O2 main.c")),
        ("    cc main.c", "    cc -O2 main.c", Some("\tcc -O2 main.c")),
        ("\tcc main.c", "    cc -O2 main.c\n    strip a.out", None),
        ("all:\n\tcc main.c", "all: main.c\n    cc main.c", None),
    ] {
        let comment = comment_on("Makefile", "", file, high("Makefile", quote).set("replacement", new)).await;

        assert_eq!(suggested(&comment), offered, "{new:?}");
    }
}

fn suggested(comment: &InlineComment) -> Option<&str> {
    Some(comment.body.split_once("```suggestion\n")?.1.split_once("\n```")?.0)
}

/// The reviewer means to edit one of the lines that it quotes, and makes the slips that models make.
#[tokio::test]
async fn committing_any_suggestion_changes_only_the_quoted_lines_and_repeats_no_neighbour() {
    const CALLS: [&str; 9] = ["open", "charge", "mail", "audit", "flush", "retry", "lock", "sum", "wait"];
    let (mut random, mut offered) = (fastrand::Rng::with_seed(22), 0);
    for _ in 0..150 {
        let indent = random.choice(["\t", "    "]).unwrap();
        let mut lines = Vec::from_iter(CALLS.map(|call| format!("{indent}{call}(&{call}_of_{});", random.u8(..))));
        random.shuffle(&mut lines);
        lines = [vec!["fn main() {".into()], lines, vec!["}".into()]].concat();
        let first = random.usize(1..=CALLS.len());
        let last = CALLS.len().min(first + random.usize(..3));
        let edited = random.usize(first..=last);
        let was = |(at, line): (usize, &String)| match at == edited || random.u8(..3) == 0 {
            true => format!("{indent}before_{at}();"),
            false => line.clone(),
        };
        let before = Vec::from_iter(lines.iter().enumerate().map(was));
        let mut meant = lines.clone();
        meant[edited] = meant[edited].replace(';', "?;");

        let overshoot = |random: &mut fastrand::Rng| random.choice([0, 0, 0, 0, 1, 2]).unwrap();
        let (from, to) = (first.saturating_sub(overshoot(&mut random)), last + overshoot(&mut random));
        let mut new = meant[from..=to.min(meant.len() - 1)].to_vec();
        let other = random.usize(first..=last);
        if other != edited && random.bool() {
            new[other - from] = format!("{indent}{}", random.choice(["// ...", "// as before", "..."]).unwrap());
        }
        let new = new.join("\n").replace(indent, random.choice([indent, indent, indent, "\t", "    ", ""]).unwrap());
        let finding = high("a.rs", &lines[first..=last].join("\n")).set("replacement", new.as_str());
        let text = |lines: &[String]| lines.join("\n") + "\n";

        let comment = comment_on("a.rs", &text(&before), &text(&lines), finding).await;

        let Some(suggestion) = suggested(&comment) else { continue };
        let range = comment.start_line.unwrap_or(comment.line) - 1..comment.line;
        assert!(first <= range.start && range.end <= last + 1, "{range:?} for {new}");
        lines.splice(range, suggestion.lines().map(String::from));
        assert_eq!(lines, meant, "{new}");
        offered += 1;
    }
    assert!(offered >= 20, "only {offered} were offered");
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
