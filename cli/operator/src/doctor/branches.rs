//! Exactly the branches that Gavel gates must require its check. Otherwise merges go unchecked or wait for ever.
//! Their required reviews must agree with the policy's `approvals` and `fast_track`.

use gavel_dispatch::{check_name, read_standards};
use gavel_github::{Branch, RequiredCheck};
use gavel_pipeline::Repository;
use gavel_records::GATE_CHECK;
use gavel_verdict::{Policy, count};

use super::check::{Fault, Finding, fault};
use crate::Gate;

const ADD_RULESET: &str = "apply the ruleset that `gavel setup` prints to that branch";

impl Gate {
    pub(super) async fn check_branches(&self, repository: &Repository, app: u64) -> Finding {
        let repo = self.read(repository);
        let (Some(info), branches) = (repo.repository().await?, repo.branches().await?) else {
            return Err(fault("GitHub does not show the repository", "install the App on it again"));
        };
        if branches.is_empty() {
            return Ok("the repository is empty".into());
        }
        let (_, policy) = read_standards(&repo, &info.default_branch, None).await?;
        let policy = policy.map_err(|why| fault(why, "open a pull request that repairs the policy"))?;
        let (mut gated, mut remark) = (Vec::new(), "");
        for branch in branches {
            let is_gated = check_name(&policy, &branch.name, &info.default_branch) == GATE_CHECK;
            if is_gated || branch.protected {
                compare(&branch.name, is_gated, &repo.branch_rules(&branch.name).await?, app)?;
            }
            if policy.counts_approvals() && (is_gated || branch.name == info.default_branch) {
                compare_reviews(&branch, is_gated, repo.required_reviews(&branch.name).await?, &policy)?;
                if !policy.fast_track.is_empty() && branch.has_classic_protection() {
                    remark = "; Gavel can't see whether classic protection requires reviews, which would stop the fast track";
                }
            }
            gated.extend(is_gated.then_some(branch.name));
        }
        Ok(if gated.is_empty() {
            "in shadow mode".into()
        } else {
            format!("gated and required: {}{remark}", gated.join(", "))
        })
    }
}

fn compare(branch: &str, is_gated: bool, rules: &[RequiredCheck], app: u64) -> Result<(), Fault> {
    let pins: Vec<_> = rules.iter().filter(|rule| rule.context == GATE_CHECK).map(|rule| rule.integration_id).collect();
    let wrong = |found: &str, fix| Err(fault(format!("{branch} {found}"), fix));
    match (is_gated, pins.is_empty()) {
        (false, true) => Ok(()),
        (false, false) => wrong(
            "requires the check, but Gavel does not gate it, so nothing can merge",
            "gate it through `branches` and `mode` in the policy, or drop the rule",
        ),
        (true, true) => wrong("is gated but does not require the check, so a verdict stops no merge", ADD_RULESET),
        _ if pins.iter().flatten().any(|pin| u64::try_from(*pin) != Ok(app)) => {
            wrong("requires the check from another App, so nothing can merge", "replace that rule with `gavel setup`'s")
        }
        _ if pins.iter().all(Option::is_none) => {
            wrong("takes the check from anyone, so any writer can pass it", ADD_RULESET)
        }
        _ => Ok(()),
    }
}

fn compare_reviews(branch: &Branch, is_gated: bool, required: usize, policy: &Policy) -> Result<(), Fault> {
    let name = &branch.name;
    if is_gated && required > 0 && !policy.fast_track.is_empty() {
        let found = format!("{name} requires {} on GitHub, so the fast track skips nobody", count(required, "review"));
        Err(fault(found, "set the ruleset's required approvals to 0; the check enforces the policy's `approvals`"))
    } else if !is_gated && required == 0 && !branch.has_classic_protection() {
        let found = format!("the policy has `approvals`, but in shadow mode nothing makes {name} wait for them");
        Err(fault(found, "have the ruleset require reviews until Gavel gates that branch"))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(is_gated: bool, rules: &[(&str, Option<i64>)]) -> String {
        let rule = |&(context, integration_id): &(&str, _)| RequiredCheck { context: context.into(), integration_id };
        let rules: Vec<_> = rules.iter().map(rule).collect();
        compare("main", is_gated, &rules, 7).map_or_else(|fault| fault.found, |()| "fine".into())
    }

    #[test]
    fn githubs_required_reviews_must_leave_room_for_the_fast_track_and_stay_while_gavel_only_shadows() {
        let found = |policy: &str, is_gated, required, is_classic: bool| {
            let branch = serde_json::json!({
                "name": "main", "commit": { "sha": "1" }, "protected": true, "protection": { "enabled": is_classic },
            });
            let (branch, policy) = (serde_json::from_value(branch).unwrap(), Policy::read(policy.as_bytes()).unwrap());
            compare_reviews(&branch, is_gated, required, &policy).map_or_else(|fault| fault.found, |()| "fine".into())
        };
        let fast = "approvals = 1\n[[fast_track]]\npaths = ['docs']";
        assert!(found(fast, true, 1, false).contains("requires 1 review on GitHub, so the fast track skips nobody"));
        assert!(found(fast, false, 0, false).contains("nothing makes main wait"));
        let fine = [
            (fast, true, 0, false),
            (fast, false, 1, false),
            (fast, false, 0, true),
            ("approvals = 1", true, 2, false),
        ];
        assert!(
            fine.into_iter()
                .all(|(policy, gated, required, classic)| found(policy, gated, required, classic) == "fine")
        );
    }

    #[test]
    fn a_branch_requires_the_apps_own_check_exactly_when_it_is_gated() {
        assert_eq!(found(true, &[("gavel", Some(7)), ("gavel", None), ("ci", Some(8))]), "fine");
        assert_eq!(found(false, &[("ci", None)]), "fine");
        assert!(found(true, &[("ci", Some(7))]).contains("does not require"));
        assert!(found(true, &[("gavel", None)]).contains("from anyone"));
        assert!(found(true, &[("gavel", Some(7)), ("gavel", Some(8))]).contains("another App"));
        assert!(found(false, &[("gavel", Some(7))]).contains("does not gate"));
    }
}
