//! The operator's settings. A repository's policy chooses within them and can't widen them.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use gavel_ids::CommitSha;
use gavel_model::{Efforts, ModelId, Prices, Roster};
use gavel_pipeline::{FORMAT_VERSION, Failure, RunId, Time};
use gavel_records::{Budgets, Origin, Run, Target};
use gavel_verdict::{Floors, Policy, Reviewer, Role};

pub struct Settings {
    pub roster: Roster,
    pub prices: Prices,
    pub efforts: Efforts,
    pub floors: Floors,
    pub budgets: Budgets,
    /// How long a push waits for another before it is reviewed.
    pub settle: Duration,
    /// The most of a change that one call is given.
    pub shard_bytes: usize,
    pub deadline: Duration,
    pub stack: Option<String>,
}

impl Settings {
    pub fn new(roster: Roster, prices: Prices) -> Self {
        Self {
            roster,
            prices,
            efforts: Efforts::default(),
            floors: Floors::default(),
            budgets: Budgets::default(),
            settle: Duration::from_secs(10),
            shard_bytes: 60_000,
            deadline: Duration::from_hours(3),
            stack: None,
        }
    }

    pub fn from_env(roster: Roster) -> Result<Self, Failure> {
        let default = Self::new(roster, Prices::from_env()?);
        let budget =
            |name| Ok::<_, Failure>(within(name, 0.0..=1e9)?.map(|dollars: f64| (dollars * 1e6).round() as u64));
        Ok(Self {
            efforts: Efforts::from_env()?,
            floors: Self::floors_from_env()?,
            budgets: Budgets {
                run: budget("GAVEL_RUN_BUDGET")?.unwrap_or(default.budgets.run),
                author_daily: budget("GAVEL_AUTHOR_DAILY_BUDGET")?.or(default.budgets.author_daily),
                installation_daily: budget("GAVEL_INSTALLATION_DAILY_BUDGET")?.or(default.budgets.installation_daily),
            },
            settle: within("GAVEL_SETTLE_SECONDS", 0..=900)?.map_or(default.settle, Duration::from_secs),
            shard_bytes: within("GAVEL_SHARD_BYTES", 1_000..=2_000_000)?.unwrap_or(default.shard_bytes),
            deadline: within("GAVEL_DEADLINE_MINUTES", 1..=1_440)?.map_or(default.deadline, Duration::from_mins),
            stack: setting("GAVEL_STACK")?,
            ..default
        })
    }

    pub fn floors_from_env() -> Result<Floors, Failure> {
        Ok(Floors {
            threshold: setting("BLOCKING_SEVERITY_THRESHOLD")?,
            laxest_threshold: setting("GAVEL_LAXEST_THRESHOLD")?,
        })
    }

    /// The policy as it will be applied, or why it can't be.
    pub fn admit(&self, policy: Policy) -> Result<Policy, String> {
        for reviewer in &policy.reviewers {
            for name in &reviewer.model {
                let model: ModelId = name.parse().map_err(|error| format!("reviewer `{}`: {error}", reviewer.name))?;
                if !self.roster.allows(&model) {
                    return Err(format!(
                        "reviewer `{}` asks for `{name}`, which is not in the operator's GAVEL_ALLOWED_MODELS",
                        reviewer.name
                    ));
                }
            }
        }
        Ok(policy.within(self.floors))
    }

    pub(crate) fn models(&self, reviewer: &Reviewer) -> Vec<String> {
        match (&reviewer.model[..], reviewer.ready_role()) {
            ([], Some(Role::Docs)) => self.fast_models(),
            ([], _) => self.roster.strong.iter().map(ModelId::to_string).collect(),
            (chosen, _) => chosen.to_vec(),
        }
    }

    pub fn fast_models(&self) -> Vec<String> {
        self.roster.fast.iter().map(ModelId::to_string).collect()
    }

    pub fn new_run(
        &self,
        id: RunId,
        target: Target,
        head: CommitSha,
        base_branch: String,
        policy: Policy,
        now: Time,
    ) -> Run {
        Run {
            id,
            target,
            head,
            base: Default::default(),
            base_branch,
            branch: None,
            format: FORMAT_VERSION,
            author: String::new(),
            private: false,
            origin: Origin::Local,
            stack: self.stack.clone(),
            policy,
            broken_policy: None,
            standards: None,
            stated: None,
            approved: None,
            obstacle: None,
            queued: Vec::new(),
            is_placeholder: false,
            budgets: self.budgets,
            started: now,
            not_before: now,
            deadline: now + self.deadline,
        }
    }
}

fn setting<T: FromStr<Err: Display>>(name: &str) -> Result<Option<T>, Failure> {
    let text = std::env::var(name).ok().filter(|text| !text.trim().is_empty());
    text.map(|text| text.trim().parse().map_err(|error| Failure::permanent(format!("{name}: {error}")))).transpose()
}

fn within<T>(name: &str, range: RangeInclusive<T>) -> Result<Option<T>, Failure>
where
    T: FromStr<Err: Display> + PartialOrd + Display,
{
    match setting(name)? {
        Some(value) if !range.contains(&value) => {
            Err(Failure::permanent(format!("{name} is from {} to {}", range.start(), range.end())))
        }
        value => Ok(value),
    }
}
