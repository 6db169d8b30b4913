//! The approvals that people must give. A file's risk decides which it needs, and its rules decide who may give them.

use std::collections::BTreeSet;

use crate::{About, Act, Code, Deciders, Facts, Part, People, Policy, Reason, Risk, listed};

/// One kind of approval, and the parts that still wait for it.
pub(crate) struct Missing<'a> {
    pub code: Code,
    pub parts: Vec<&'a Part>,
    /// Why the text can't be approved as it is.
    pub faults: &'a [String],
}

impl Missing<'_> {
    pub fn about<'p>(&self, part: &'p Part) -> About<'p> {
        about(self.code, part)
    }
}

fn about(code: Code, part: &Part) -> About<'_> {
    if code == Code::SpecApproval { About::Spec(Some(&part.names)) } else { About::Approval(&part.names) }
}

pub(super) fn needs_plan(part: &Part, policy: &Policy, branch: &str) -> bool {
    policy.plan_gate && policy.risks(&part.names, branch).any(|risk| matches!(risk, Risk::Medium | Risk::High))
}

pub(super) fn needs_pull(part: &Part, policy: &Policy, branch: &str) -> bool {
    part.guarded || policy.risks(&part.names, branch).any(|risk| risk >= Risk::High)
}

pub(crate) fn missing<'a>(facts: &'a Facts, people: &'a People, deciders: &Deciders) -> Vec<Missing<'a>> {
    let (branch, policy) = (&facts.base_branch, deciders.policy);
    let missing = |code, faults: &'a [String], approvals: &[Act], needs: &dyn Fn(&Part) -> bool| {
        let covers = |act, part| deciders.rights(about(code, part)).allow(act);
        let signed = |part| faults.is_empty() && approvals.iter().any(|act| covers(act, part));
        Missing { code, faults, parts: facts.parts.iter().filter(|part| needs(part) && !signed(part)).collect() }
    };
    let People { spec, plan, approvals, .. } = people;
    let all = [
        missing(Code::SpecApproval, &spec.faults, &spec.approvals, &|_| policy.spec_gate),
        missing(Code::PlanApproval, &plan.faults, &plan.approvals, &|part| needs_plan(part, policy, branch)),
        missing(Code::PullApproval, &[], approvals, &|part| needs_pull(part, policy, branch)),
    ];
    all.into_iter().filter(|missing| !missing.parts.is_empty()).collect()
}

pub(super) fn missing_approvals(facts: &Facts, deciders: &Deciders) -> Vec<Reason> {
    let reason = |Missing { code, parts, faults }| {
        let what = match code {
            Code::SpecApproval => "spec",
            Code::PlanApproval => "plan",
            _ => "pull request",
        };
        let paths: BTreeSet<_> = parts.iter().filter_map(|part| part.names.first()).collect();
        let paths = (!paths.is_empty()).then(|| format!("for {}", listed(paths)));
        Reason::new(code, format!("the {what} needs a person's approval")).because(faults.iter().cloned().chain(paths))
    };
    missing(facts, facts.people.as_ref().unwrap_or(&People::default()), deciders).into_iter().map(reason).collect()
}

pub(super) fn approvals_ahead(missing: Vec<Reason>) -> Option<Reason> {
    let note = Reason::new(Code::ApprovalAhead, "on GitHub this change will also wait for people");
    (!missing.is_empty()).then_some(Reason { because: missing, ..note })
}

/// The approval that vouches for a file which no reviewer can read.
pub(crate) fn voucher<'a>(part: &Part, facts: &'a Facts, deciders: &Deciders) -> Option<&'a Act> {
    let acts = facts.people.as_ref()?.vouches.get(part.blob.as_ref()?)?;
    acts.iter().filter(|act| deciders.rights(About::Approval(&part.names)).allow(act)).min()
}

/// An override applies to the whole change, so the rules of every file must allow the person who gave it.
/// The operator's comes first, since it lifts more.
pub(super) fn valid_override<'a>(facts: &'a Facts, deciders: &Deciders) -> Option<&'a Act> {
    let overrides = facts.people.iter().flat_map(|people| &people.overrides);
    overrides.filter(|act| deciders.rights(About::Override).allow(act)).min_by_key(|act| (!act.operator, *act))
}

/// Says so if an admin has approved their own change. A waiver and an override name their giver themselves.
pub(super) fn self_approvals(facts: &Facts, deciders: &Deciders) -> Option<Reason> {
    let people = facts.people.as_ref()?;
    let given =
        [("pull request", &people.approvals), ("plan", &people.plan.approvals), ("spec", &people.spec.approvals)];
    let details = given.into_iter().flat_map(|(what, acts)| {
        let own = acts.iter().filter(|act| act.self_approved && deciders.rights(About::Approval(&[])).allow(act));
        own.map(move |act| format!("{} approved the {what} on {}", act.who, act.when))
    });
    let reason = Reason::new(Code::SelfApproved, "an admin approved their own change, as self_approval allows");
    Some(reason.because(details)).filter(|reason| !reason.because.is_empty())
}
