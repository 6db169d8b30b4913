//! Patterns, rules per path and branch, and the operator's floors.

use gavel_verdict::Severity::{Critical, High, Low, Medium};
use gavel_verdict::{BranchGlobs, Floors, PathGlobs};

use crate::build::*;

#[test]
fn path_patterns_work_as_in_gitignore() {
    for (pattern, matching, other) in [
        ("*.md", "a/b/c.md", "a.mdx"),
        ("auth", "src/auth/a.rs", "src/author.rs"),
        ("auth", "src/auth", "src/Auth"),
        ("auth/", "src/auth/a.rs", "src/auth"),
        ("/auth", "auth/a.rs", "src/auth/a.rs"),
        ("./auth", "auth/a\nb.rs", "src/auth/a.rs"),
        ("src/*.rs", "src/a.rs", "src/b/a.rs"),
        ("src/**/*.rs", "src/a.rs", "lib/src/a.rs"),
        ("src/**", "src/.hidden/a", "src2/a"),
        ("*.{ts,tsx}", "web/a.tsx", "web/a.js"),
        ("app/[[]id]", "app/[id]/page.ts", "app/i/page.ts"),
    ] {
        let globs = PathGlobs::try_from(strings(&[pattern])).unwrap();
        assert!(globs.matches(matching) && !globs.matches(other), "{pattern}");
    }
}

#[test]
fn a_star_in_a_branch_pattern_stays_within_one_segment() {
    let globs = BranchGlobs::try_from(strings(&["release/*", "refs/heads/next", "lts/**"])).unwrap();
    assert!(["release/1", "next", "lts/1/2"].iter().all(|branch| globs.matches(branch)));
    assert!(!["release/1/2", "release", "a/next"].iter().any(|branch| globs.matches(branch)));
}

#[test]
fn a_pattern_that_can_match_nothing_is_refused() {
    for pattern in ["", ".", "/", " src", "!src", "src\\auth", "../src", "src//auth", "src/./auth", "src/.."] {
        assert!(PathGlobs::try_from(strings(&[pattern])).unwrap_err().contains("can't match"), "{pattern}");
    }
    for pattern in ["release/", "/main"] {
        assert!(BranchGlobs::try_from(strings(&[pattern])).unwrap_err().contains("can't match"), "{pattern}");
    }
}

#[test]
fn the_last_matching_rule_that_names_a_threshold_wins() {
    let policy = policy(
        "threshold = 'medium'
        rules = [
            { paths = ['web'], threshold = 'critical' },
            { paths = ['web/pay'], threshold = 'high' },
            { paths = ['web'], branches = ['release/*'], threshold = 'low' },
            { paths = ['web'], risk = 'high' },
        ]",
    );
    let at = |names: &[&str], branch| policy.threshold_for(&strings(names), branch);
    assert_eq!([at(&["web/a"], "main"), at(&["web/pay/a"], "main"), at(&["api/a"], "main")], [Critical, High, Medium]);
    assert_eq!([at(&["web/a"], "release/1"), at(&["api/a"], "release/1"), at(&[], "main")], [Low, Medium, Medium]);
}

#[test]
fn a_rename_does_not_escape_the_rules_of_either_name() {
    for names in [[FILE, "pay/old.rs"], ["pay/new.rs", FILE]] {
        let renamed = |facts| with(facts, |facts: &mut gavel_verdict::Facts| facts.parts[0].names = strings(&names));
        let rule = |setting: &str| format!("threshold = 'high'\nquorum = 1\n[[rules]]\npaths = ['pay']\n{setting}");
        assert_eq!(verdict(&renamed(found([finding(Low)])), &rule("")), MERGE);
        assert_eq!(verdict(&renamed(found([finding(Low)])), &rule("threshold = 'low'")), REWORK);
        assert_eq!(verdict(&renamed(answered([go(), missing()])), &rule("quorum = 2")), RETRY);
        assert_eq!(verdict(&renamed(answered([go()])), &rule("risk = 'critical'")), HUMAN);
    }
}

#[test]
fn an_approver_must_be_named_by_every_rule_that_names_any() {
    let policy = policy(
        "rules = [{ approvers = ['@Lead', 'member'] }, { paths = ['pay'], approvers = ['lead'] }, { paths = ['keys'], approvers = [] }]",
    );
    let facts = answered([go()]);
    let deciders = gavel_verdict::Deciders::of(&facts, &policy);
    let may = |who, path| deciders.rights(gavel_verdict::About::Approval(&strings(&[path]))).allow(&act(who));
    assert!(may("lead", "pay/a") && may("member", "web/a"));
    assert!(!may("member", "pay/a") && !may("guest", "web/a") && !may("lead", "keys/a"));
}

#[test]
fn the_operator_sets_the_default_threshold_and_caps_every_other() {
    let at = |text: &str, threshold, laxest_threshold| {
        policy(text).within(Floors { threshold, laxest_threshold }).threshold_for(&strings(&[FILE]), "main")
    };
    assert_eq!([at("", None, None), at("", None, Some(High)), at("", Some(High), None)], [Low, Low, High]);
    assert_eq!(at("", Some(Critical), Some(Medium)), Medium);
    assert_eq!(at("threshold = 'critical'", Some(Low), None), Critical);
    assert_eq!(at("threshold = 'critical'", None, Some(High)), High);
    assert_eq!(at("[[rules]]\nthreshold = 'critical'", None, Some(Medium)), Medium);
}
