//! Reading a policy as people save it, and naming each mistake with its line.

use gavel_verdict::{Mode, Policy, PolicyError, Role, Severity};

use crate::build::policy;

fn error(text: &str) -> PolicyError {
    Policy::read(text.as_bytes()).expect_err(text)
}

#[test]
fn an_empty_policy_is_the_default_with_code_docs_and_intent() {
    assert_eq!(policy("# nothing\n"), Policy::default());
    let roles: Vec<_> = policy("").panel().iter().map(|reviewer| reviewer.ready_role()).collect();
    assert_eq!(roles, [Some(Role::Code), Some(Role::Docs), Some(Role::Intent)]);
}

#[test]
fn line_ends_a_byte_order_mark_and_letter_case_change_nothing() {
    let clean = "mode = 'shadow'\nthreshold = 'high'\n[[reviewers]]\nname = 'a'\nrole = 'qa'\ninstructions = '''\nOne.\nTwo.'''\n";
    let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n").replace("shadow", "Shadow").replace("high", "HIGH"));
    assert_eq!(policy(&saved), policy(clean));
    assert_eq!((policy(clean).mode, policy(clean).threshold), (Mode::Shadow, Some(Severity::High)));
}

#[test]
fn a_misspelling_gets_the_nearest_choice() {
    assert_eq!(error("\ntreshold = 'low'").to_string(), "line 2: unknown key `treshold`; did you mean `threshold`?");
    for (text, nearest) in [
        ("Quorum = 1", "quorum"),
        ("[[reviewer]]\nname = 'code'", "reviewers"),
        ("[[reviewers]]\nname = 'code'\nrequierd = true", "required"),
        ("[[rules]]\npath = ['a']", "paths"),
        ("threshold = 'hihg'", "high"),
    ] {
        assert_eq!(error(text).hint, Some(format!("did you mean `{nearest}`?")));
    }
    assert_eq!(error("quorum = 'two'").hint, None);
}

#[test]
fn every_mistake_names_its_line() {
    const CODE: &str = "[[reviewers]]\nname = 'code'\n";
    let after_code = |rest: &str| format!("{CODE}{rest}");
    for (text, why) in [
        ("threshold = ", "quoted"),
        ("quorum = 1\nquorum = 2", "duplicate"),
        ("quorum = -1", "-1"),
        ("quorum = 0", "at least 1"),
        ("max_rounds = 0", "at least 1"),
        ("min_confidence = 80", "from 0 to 1"),
        ("min_confidence = nan", "from 0 to 1"),
        ("mention = 'claude'", "one name"),
        ("mention = '@a please merge'", "one name"),
        ("mention_for = ['a']", "needs a `mention`"),
        ("mention = '@a'\nmention_for = ['org/team']", "lists logins"),
        ("authority = ['a.md',\n'../b.md']", "one file's path"),
        ("authority = ['docs/*.md']", "one file's path"),
        ("exempt = ['a[']", "invalid"),
        ("[[reviewers]]\nrole = 'qa'\nname = 'a b'", "letters, digits"),
        ("[[reviewers]]\nrole = 'qa'\nname = ''", "letters, digits"),
        ("[[reviewers]]\nname = 'speed'", "needs `instructions`"),
        (&after_code("[[reviewers]]\nname = 'Code'"), "two reviewers"),
        (&after_code("model = 3"), "a model such as"),
        (&after_code("model = 'a/b,'"), "is empty"),
        (&after_code("command = 'sh'"), "unknown key `command`"),
        (&after_code("base_url = 'x'"), "unknown key `base_url`"),
        (&after_code("[[rules]]\n[[rules]]\nquorum = 2"), "only 1 reviewer"),
        ("[[rules]]\napprovers = ['@org/team']", "not teams"),
    ] {
        for text in [format!("# é\n{text}"), format!("\u{feff}# é\r\n{}", text.replace('\n', "\r\n"))] {
            let error = error(&text);
            assert!(error.message.contains(why), "{text}: {error}");
            assert_eq!(error.line, Some(text.lines().count()), "{text}: {error}");
        }
    }
}

#[test]
fn values_at_their_limits_are_accepted() {
    let read =
        policy("quorum = 1\nmax_rounds = 1\nmin_confidence = 1\nmention = '@agent[bot]'\n[[reviewers]]\nname = 'code'");
    assert_eq!((read.quorum, read.max_rounds, read.min_confidence, read.panel().len()), (Some(1), 1, 1.0, 1));
    assert_eq!(policy(&"#".repeat(200_000)), Policy::default());
}

#[test]
fn a_file_too_large_or_not_in_utf8_is_refused() {
    assert_eq!(error(&"#".repeat(200_001)).to_string(), "the file is larger than 200000 bytes");
    assert!(Policy::read(b"\xff\xfeq\0").unwrap_err().message.contains("UTF-8"));
}

#[test]
fn models_are_one_name_or_a_fallback_order() {
    let models =
        |value: &str| policy(&format!("[[reviewers]]\nname = 'code'\nmodel = {value}")).reviewers.remove(0).model;
    assert_eq!([models("'a/x, b/y'"), models("['a/x', 'b/y']")], [["a/x", "b/y"]; 2]);
}
