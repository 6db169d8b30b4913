//! What the policy says about one file on one base branch. A renamed file gets the stricter of its two names.

use std::collections::BTreeSet;

use crate::{Policy, Risk, Rule, Severity};

impl Policy {
    pub fn threshold_for(&self, names: &[String], branch: &str) -> Severity {
        let of = |name| self.matching(name, branch).rev().find_map(|rule| rule.threshold).or(self.threshold);
        names_or_none(names).map(|name| of(name).unwrap_or(Severity::Low)).fold(Severity::Critical, Ord::min)
    }

    pub(crate) fn quorum_for(&self, names: &[String], branch: &str, routed: usize) -> usize {
        let of = |name| self.matching(name, branch).rev().find_map(|rule| rule.quorum).or(self.quorum);
        names_or_none(names).map(|name| of(name).unwrap_or(routed)).fold(1, Ord::max)
    }

    pub(crate) fn requires(&self, reviewer: &str) -> bool {
        self.reviewers.iter().any(|listed| listed.required && listed.name.eq_ignore_ascii_case(reviewer))
    }

    /// The required reviewers that serve this branch and aren't limited to some paths.
    pub(crate) fn required_everywhere<'a>(&'a self, branch: &'a str) -> impl Iterator<Item = &'a str> {
        let serving = self.reviewers.iter().filter(|listed| listed.serves(branch) && !listed.is_intent());
        serving.filter(|listed| listed.required && listed.paths.is_empty()).map(|listed| listed.name.as_str())
    }

    pub(crate) fn risks<'a>(&'a self, names: &'a [String], branch: &'a str) -> impl Iterator<Item = Risk> {
        names_or_none(names).flat_map(|name| self.matching(name, branch)).filter_map(|rule| rule.risk)
    }

    /// The highest `approvals` of the rules for these names.
    pub(crate) fn approvals_by_rule(&self, names: &[String], branch: &str) -> usize {
        self.approval_rules(names, branch).map(|rule| rule.approvals).fold(0, Ord::max)
    }

    /// Who may approve the file with these names, as [`Self::approvers`] gives them.
    pub(crate) fn approvers_of_file(&self, names: &[String], branch: &str) -> Option<BTreeSet<String>> {
        allowed_by_all(self.approval_rules(names, branch))
    }

    /// The lower-case logins that every rule for these names allows, or `None` if no rule names any.
    pub(crate) fn approvers(&self, names: &[String], branch: &str) -> Option<BTreeSet<String>> {
        allowed_by_all(names_or_none(names).flat_map(|name| self.matching(name, branch)))
    }

    /// A change whose files were never listed may hold any file, so it gets every rule for its branch.
    fn approval_rules<'a>(&'a self, names: &'a [String], branch: &'a str) -> impl Iterator<Item = &'a Rule> {
        self.rules.iter().filter(move |rule| {
            (rule.branches.is_empty() || rule.branches.matches(branch))
                && (rule.paths.is_empty() || names.is_empty() || names.iter().any(|name| rule.paths.matches(name)))
        })
    }

    fn matching<'a>(&'a self, name: Option<&'a str>, branch: &'a str) -> impl DoubleEndedIterator<Item = &'a Rule> {
        self.rules.iter().filter(move |rule| {
            (rule.branches.is_empty() || rule.branches.matches(branch))
                && (rule.paths.is_empty() || name.is_some_and(|name| rule.paths.matches(name)))
        })
    }
}

fn allowed_by_all<'a>(rules: impl Iterator<Item = &'a Rule>) -> Option<BTreeSet<String>> {
    let plain =
        |logins: &Vec<String>| logins.iter().map(|login| login.trim_start_matches('@').to_lowercase()).collect();
    rules.filter_map(|rule| rule.approvers.as_ref()).map(plain).reduce(|all: BTreeSet<_>, one| &all & &one)
}

/// Yields each name, or a single `None` if there are no names.
fn names_or_none(names: &[String]) -> impl Iterator<Item = Option<&str>> {
    names.iter().map(|name| Some(name.as_str())).chain(names.is_empty().then_some(None))
}
