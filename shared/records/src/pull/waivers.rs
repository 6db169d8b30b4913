//! The waivers that a finding may have: its own pull request's, and those that the whole repository shares.
//! A waiver is shared once its pull request has merged or, on one machine, at once.

use std::collections::HashMap;

use gavel_ids::digest;
use gavel_pipeline::{Failure, Key, Repository, Retention, Table};
use gavel_verdict::{Act, Cause, Finding, Given, Lapse, LapseCause};
use serde::{Deserialize, Serialize};

use crate::pull::blockers::{list_by_path, prefix};
use crate::{NO_REPOSITORY, Pull, Subject, Target, Waiver, finding_key, scope};

#[derive(Serialize, Deserialize)]
struct SharedWaiver {
    /// Ids differ between pull requests, so this names the finding.
    finding_key: String,
    waiver: Waiver,
}

pub struct Waivers<'a> {
    pull: &'a Pull,
    shared: HashMap<String, Vec<Waiver>>,
}

fn partition(repository: &Repository) -> String {
    format!("waivers#{}", scope(repository))
}

impl<'a> Waivers<'a> {
    /// Reads those that may be about these findings.
    pub async fn load(
        table: &Table,
        target: &Target,
        pull: &'a Pull,
        findings: impl IntoIterator<Item = &Finding>,
    ) -> Result<Self, Failure> {
        let paths = findings.into_iter().map(|finding| finding.reported.path.as_str()).collect();
        let mut shared: HashMap<_, Vec<_>> = HashMap::new();
        for SharedWaiver { finding_key, waiver } in list_by_path(table, &partition(&target.repository), paths).await? {
            shared.entry(finding_key).or_default().push(waiver);
        }
        Ok(Self { pull, shared })
    }

    /// Those that cover a finding as it now is.
    pub fn of(&self, finding: &Finding) -> Vec<Act> {
        self.judged(finding).filter(|(_, lapse)| lapse.is_none()).map(|(waiver, _)| waiver.act.clone()).collect()
    }

    pub fn apply(&self, findings: &mut [Finding]) {
        findings.iter_mut().for_each(|finding| finding.waivers = self.of(finding));
    }

    /// Those that were given for it, and no longer do.
    pub fn lapses(&self, finding: &Finding) -> Vec<Lapse> {
        let lapse =
            |(waiver, cause): (&Waiver, _)| Some(Lapse::new(Given::Waiver(finding.id), &waiver.act.who, cause?));
        self.judged(finding).filter_map(lapse).collect()
    }

    /// Shares the waivers that cover these findings of `target`, and says whether there were any.
    pub async fn share(&self, table: &Table, target: &Target, findings: &[Finding]) -> Result<bool, Failure> {
        let given_in = match &target.subject {
            Subject::Pull(number) => format!("#{number}"),
            Subject::Local(name) if target.repository.id != NO_REPOSITORY => name.clone(),
            _ => return Ok(false),
        };
        let mut has_shared = false;
        for finding in findings {
            for (waiver, _) in self.judged(finding).filter(|(_, lapse)| lapse.is_none()) {
                let mut shared = SharedWaiver { finding_key: finding_key(&finding.reported), waiver: waiver.clone() };
                shared.waiver.act.given_in.get_or_insert_with(|| given_in.clone());
                let sort = prefix(&finding.reported.path) + &digest(&shared)[..32];
                table.put(&Key::new(partition(&target.repository), sort), &shared, Retention::Record).await?;
                has_shared = true;
            }
        }
        Ok(has_shared)
    }

    /// Whoever gave a shared waiver may well be the one who backports its code, so authorship is not asked again.
    fn judged(&self, finding: &Finding) -> impl Iterator<Item = (&Waiver, Option<LapseCause>)> {
        let own = self.pull.waivers.iter().filter(|waiver| waiver.finding == finding.id).map(|waiver| {
            let late = self.pull.late_edits.get(&waiver.act.who.to_lowercase());
            let had_edited = late.is_some_and(|paths| paths.contains(&finding.reported.path));
            let wrote = (had_edited && !waiver.act.may_be_on_own_code()).then_some(LapseCause::Wrote);
            (waiver, self.pull.objection(&waiver.act).or(wrote))
        });
        let shared = self.shared.get(&finding_key(&finding.reported)).into_iter().flatten();
        own.chain(shared.map(|waiver| (waiver, None))).map(|(waiver, objection)| {
            let changed = (waiver.code != finding.code).then_some(LapseCause::CodeChanged);
            let is_now_security = waiver.excludes_security && finding.reported.cause == Cause::Security;
            let graver = (waiver.gravity < finding.reported.gravity() || is_now_security).then_some(LapseCause::Graver);
            (waiver, changed.or(graver).or(objection))
        })
    }
}
