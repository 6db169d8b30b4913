//! What becomes of one blocker. Each case starts from `FAULTY`, with a finding on `FAULT`, and lists the later rounds.

use gavel_verdict::{Fix, Policy, Status, status};

use crate::branch::Said::{Fixed, FixedButAbstains, Nothing, Open, Silent};
use crate::branch::{BLOCKS, Branch, FAULT, FAULTY, GUARD, GUARDED, PATH, Said, Tree};

const CHECKED: &str = "let total = (price * count).saturating_sub(discount);";
const REWRITTEN: Tree =
    &[(PATH, "fn pay() {\n    let total = (price * count).saturating_sub(discount);\n    charge(card, total);\n}\n")];
const RENAMED: Tree = &[(PATH, "fn pay() {\n    let sum = price * count - discount;\n    charge(card, sum);\n}\n")];
const REFLOWED: &str =
    "fn pay() {\n    let total = price\n        * count\n        - discount;\n    charge(card, total);\n}\n";
const MOVED: Tree = &[("billing.rs", FAULTY[0].1)];
const UNRELATED: (&str, &str) = ("log.rs", "fn log_in_colour() {}\n");
const GUARD_FIXES_IT: Said = Fixed(PATH, GUARD);

#[derive(Debug, PartialEq)]
enum State<'a> {
    /// It blocks, and its quote is at this line of its own file.
    OpenAt(u32),
    /// It blocks, and its code has become this line, without spaces, of this file.
    Became(&'a str, &'a str),
    /// This quote, in this file, is its fix.
    FixedBy(&'a str, &'a str),
    Reverted,
}
use State::{Became, FixedBy, OpenAt, Reverted};

type Case<'a> = (&'a str, &'a [(Tree<'a>, &'a [Said])], State<'a>);

fn check(cases: &[Case]) {
    for (name, rounds, expected) in cases {
        let mut branch = Branch::blocked();
        let closed: Vec<_> = rounds.iter().map(|(tree, said)| branch.review(tree, said)).collect();
        let [finding] = &closed[rounds.len() - 1].findings[..] else { panic!("{name}: expected one finding") };
        let state = match (&finding.fix, branch.ledger.entries[0].trails.last()) {
            (Some(Fix::Reverted), _) => Reverted,
            (Some(Fix::Gone), _) => panic!("{name}: only a line that was looked up can be gone"),
            (Some(Fix::Confirmed { path, quote }), _) => FixedBy(path, quote),
            (None, Some(trail)) => Became(&trail.path, &trail.line),
            (None, None) => OpenAt(finding.reported.line.unwrap_or_default()),
        };
        let is_open = matches!(expected, OpenAt(_) | Became(..));
        assert_eq!(
            (finding.id.0, &state, status(finding, &[PATH.into()], "main", &Policy::default())),
            (1, expected, if is_open { Status::Blocking } else { Status::Fixed }),
            "{name}"
        );
    }
}

#[test]
fn a_blocker_is_fixed_by_a_reviewers_quote_of_a_new_edit() {
    let elsewhere: Tree = &[FAULTY[0], ("card.rs", "fn charge() {\n    ensure!(total > 0);\n}\n")];
    check(&[
        ("a guard beside it", &[(GUARDED, &[GUARD_FIXES_IT])], FixedBy(PATH, GUARD)),
        ("its line rewritten", &[(REWRITTEN, &[Fixed(PATH, CHECKED)])], FixedBy(PATH, CHECKED)),
        ("a guard in another file", &[(elsewhere, &[Fixed("card.rs", GUARD)])], FixedBy("card.rs", GUARD)),
        ("one says fixed, one is silent", &[(GUARDED, &[Silent, GUARD_FIXES_IT])], FixedBy(PATH, GUARD)),
        (
            "the fix outlasts an unrelated push",
            &[(GUARDED, &[GUARD_FIXES_IT]), (&[GUARDED[0], UNRELATED], &[Nothing])],
            FixedBy(PATH, GUARD),
        ),
    ]);
}

#[test]
fn a_blocker_stays_open_without_a_verified_fix() {
    let shifted = format!("use card;\n\n{}", FAULTY[0].1);
    check(&[
        ("nobody was asked", &[(GUARDED, &[Nothing])], OpenAt(2)),
        ("the reviewer is silent", &[(GUARDED, &[Silent])], OpenAt(2)),
        ("lines are added above it", &[(&[(PATH, &shifted)], &[Silent])], OpenAt(4)),
        ("open beats fixed", &[(GUARDED, &[GUARD_FIXES_IT, Open, GUARD_FIXES_IT])], OpenAt(2)),
        ("the reviewer abstains", &[(GUARDED, &[FixedButAbstains])], OpenAt(2)),
        ("nothing changed", &[(FAULTY, &[Fixed(PATH, FAULT)])], OpenAt(2)),
        ("the quote is invented", &[(GUARDED, &[Fixed(PATH, CHECKED)])], OpenAt(2)),
        ("the quote is empty", &[(GUARDED, &[Fixed(PATH, " ")])], OpenAt(2)),
        ("the quote was there before", &[(GUARDED, &[Fixed(PATH, "charge(card, total);")])], OpenAt(2)),
        ("asked again about the same code", &[(GUARDED, &[Silent]), (GUARDED, &[GUARD_FIXES_IT])], OpenAt(2)),
    ]);
}

#[test]
fn prose_neither_fixes_code_nor_is_where_it_moved() {
    let (claim, comment) = ("The total is never negative.", "// The total is never negative.");
    let commented = format!("{}{comment}\n", FAULTY[0].1);
    let with_notes: Tree = &[GUARDED[0], ("README.md", claim)];
    check(&[
        ("a README", &[(&[FAULTY[0], ("README.md", claim)], &[Fixed("README.md", claim)])], OpenAt(2)),
        ("a comment", &[(&[(PATH, &commented)], &[Fixed(PATH, comment)])], OpenAt(2)),
        ("a README buys no second try", &[(GUARDED, &[Open]), (with_notes, &[GUARD_FIXES_IT])], OpenAt(2)),
        ("its code is only quoted in a README", &[(&[("README.md", FAULT)], &[Nothing])], Reverted),
    ]);
}

#[test]
fn a_blocker_follows_its_code() {
    let (same, renamed) = ("lettotal=price*count-discount;", "letsum=price*count-discount;");
    check(&[
        ("renamed", &[(RENAMED, &[Silent])], Became(PATH, renamed)),
        ("moved", &[(MOVED, &[Silent])], Became("billing.rs", same)),
        ("moved and called a fix", &[(MOVED, &[Fixed("billing.rs", FAULT)])], Became("billing.rs", same)),
        ("moved and renamed", &[(&[("billing.rs", RENAMED[0].1)], &[Silent])], Became("billing.rs", renamed)),
        ("reflowed", &[(&[(PATH, REFLOWED)], &[Silent])], OpenAt(2)),
        ("reflowed and called a fix", &[(&[(PATH, REFLOWED)], &[Fixed(PATH, "let total = price")])], OpenAt(2)),
        ("moved and reflowed", &[(&[("billing.rs", REFLOWED)], &[Silent])], Became("billing.rs", "lettotal=price")),
    ]);
}

#[test]
fn a_blocker_ends_when_it_is_reverted_and_returns_when_its_fix_is_undone() {
    let new_work: Tree = &[(PATH, "fn refund() {}\n")];
    check(&[
        ("reverted", &[(&[UNRELATED], &[Nothing])], Reverted),
        ("new work after a revert", &[(&[UNRELATED], &[Nothing]), (new_work, &[Nothing])], Reverted),
        ("replaced with no revert", &[(new_work, &[Nothing])], OpenAt(2)),
        ("the revert is undone", &[(&[UNRELATED], &[Nothing]), (FAULTY, &[Nothing])], OpenAt(2)),
        ("the guard is removed", &[(GUARDED, &[GUARD_FIXES_IT]), (FAULTY, &[Nothing])], OpenAt(2)),
        ("the rewrite is undone", &[(REWRITTEN, &[Fixed(PATH, CHECKED)]), (FAULTY, &[Nothing])], OpenAt(2)),
        (
            "found again beside its fix",
            &[(GUARDED, &[GUARD_FIXES_IT]), (&[GUARDED[0], UNRELATED], &[BLOCKS])],
            OpenAt(2),
        ),
    ]);
}
