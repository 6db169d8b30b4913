//! The keys `approvals` and `fast_track`. `properties.rs` holds their decision against the reference model.

use gavel_verdict::{Facts, Policy};

use crate::build::*;

#[test]
fn an_entry_that_would_mislead_is_a_mistake_with_its_line() {
    for (text, line, words) in [
        ("\n[[fast_track]]\npaths = ['docs']", 2, "needs `approvals = 1`"),
        ("approvals = 1\n[[fast_track]]\nmax_lines = 5", 2, "needs `paths` or `authors`"),
        ("approvals = 1\n[[fast_track]]\nauthors = ['a']\npaths = []", 4, "`paths` is empty"),
        ("approvals = 1\n[[fast_track]]\npaths = ['a']\nauthors = []", 4, "lists logins"),
        ("approvals = 1\n[[fast_track]]\nauthors = ['acme/team']", 3, "lists logins"),
        ("approvals = 1\n[[fast_track]]\npath = ['a']", 3, "unknown key"),
        ("approvals = 11", 1, "at most 10"),
        ("[[rules]]\napprovals = -1", 2, "invalid value"),
    ] {
        let error = Policy::read(text.as_bytes()).unwrap_err();
        assert!(error.line == Some(line) && error.message.contains(words), "{text}: {error}");
    }
}

#[test]
fn facts_that_lack_a_size_or_a_pusher_fit_only_an_entry_that_asks_for_neither() {
    let fits = |keys: &str| {
        let policy = format!("approvals = 1\n[[fast_track]]\npaths = ['src']\n{keys}");
        verdict(&answered([go()]), &policy) == MERGE
    };
    assert_eq!(["", "max_lines = 50", "authors = ['bot']"].map(fits), [true, false, false]);
}

#[test]
fn one_person_counts_once_however_they_are_spelled() {
    let approved_by = |logins: [&str; 2]| -> Facts {
        with(answered([go()]), |facts| facts.people.as_mut().unwrap().approvals = logins.map(act).into())
    };
    assert_eq!(
        account(&approved_by(["Lead", "lead"]), "approvals = 2"),
        ["the pull request needs 2 approvals, and has 1"]
    );
    assert_eq!(verdict(&approved_by(["lead", "member"]), "approvals = 2"), MERGE);
}
