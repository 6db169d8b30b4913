//! The stages that run in Lambda, wired to one queue in this process. Nothing is posted from here.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use clap::Args;
use gavel_aggregate::Aggregate;
use gavel_appeals::no_ruling;
use gavel_ask::Asker;
use gavel_decide::Decide;
use gavel_local::{LocalQueue, SqliteStore};
use gavel_lookup::Lookup;
use gavel_model::{Activity, Model, ModelId, Prices, Provider, Providers, Roster, installed_agents};
use gavel_pipeline::{Envelope, Failure, Patience, Queue, RunId, Stage, SystemClock, Table, Worker};
use gavel_plan::{Forecast, LocalRun, Planner, Settings, Source};
use gavel_records::{Dispute, DisputeState, FailedCall, NotDone, Run};
use gavel_review::Review;
use gavel_status::RunStatus;
use gavel_verdict::{Act, Facts, FindingId, Policy, Report, ReportedFinding};
use tokio::signal::ctrl_c;

use crate::error::{Interrupted, hinted};
use crate::interrupted::{self, RunLock};
use crate::progress::Progress;
use crate::review::Reviewable;
use crate::{output, place};

/// Silence ends a call long before this. A model on a laptop may have to finish every other shard first.
const CALL_TIMEOUT: Duration = Duration::from_hours(6);

#[derive(Args)]
pub struct Jobs {
    /// The model for every reviewer, such as anthropic/claude-opus-5-5; commas add fallbacks [default: GAVEL_MODEL]
    #[arg(long, value_name = "PROVIDER/NAME", value_delimiter = ',')]
    model: Vec<ModelId>,
    /// How many model calls are made at once
    #[arg(long, env = "GAVEL_JOBS", value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,
    /// Give up on a model call that has sent nothing for this long [default: 300 to 1800, by provider]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: Option<u64>,
}

impl Jobs {
    fn roster(&self) -> Result<Option<Roster>, Failure> {
        match &self.model[..] {
            [] => Roster::from_env(),
            models => Ok(Some(Roster { strong: models.into(), fast: models.into(), allowed: Vec::new() })),
        }
    }
}

#[derive(Clone)]
pub struct Stages {
    settings: Arc<Settings>,
    model: Arc<dyn Model>,
    activity: Activity,
    jobs: usize,
    /// `--model` also replaces the models that a policy chooses.
    has_named_model: bool,
}

impl Stages {
    pub fn new(settings: Settings, model: Arc<dyn Model>) -> Self {
        Self { settings: Arc::new(settings), model, activity: Activity::default(), jobs: 1, has_named_model: false }
    }

    pub async fn from_env(jobs: &Jobs) -> anyhow::Result<Self> {
        let roster = jobs.roster()?.ok_or_else(no_model)?;
        let mut providers = providers_for(&roster, Providers::from_env()?).await?;
        if let Some(seconds) = jobs.timeout {
            providers = providers.with_silence(Duration::from_secs(seconds));
        }
        Self::with(jobs, roster, providers)
    }

    /// Stages that can call no model, and so need no key.
    pub fn for_forecasts(jobs: &Jobs) -> anyhow::Result<Self> {
        let roster = jobs.roster()?.unwrap_or_else(|| {
            output::note("no model is configured, so this assumes those that ANTHROPIC_API_KEY would choose");
            Roster::anthropic()
        });
        Self::with(jobs, roster, Providers::from_vars([] as [(String, String); 0])?)
    }

    fn with(jobs: &Jobs, roster: Roster, providers: Providers) -> anyhow::Result<Self> {
        let settings = Settings { stack: None, ..Settings::from_env(roster)? };
        let (activity, has_named_model) = (providers.activity(), !jobs.model.is_empty());
        Ok(Self { jobs: jobs.jobs.into(), activity, has_named_model, ..Self::new(settings, Arc::new(providers)) })
    }

    /// The same stages, with every model call made through what `wrap` returns.
    pub fn calling_through(self, wrap: impl FnOnce(Arc<dyn Model>) -> Arc<dyn Model>) -> Self {
        Self { model: wrap(self.model), ..self }
    }

    pub fn jobs(&self) -> usize {
        self.jobs
    }

    /// Equal for stages that ask the same of the same models.
    pub fn identity(&self) -> String {
        let Settings { roster, efforts, shard_bytes, .. } = &*self.settings;
        format!("{} {roster:?} {efforts:?} {shard_bytes}", env!("CARGO_PKG_VERSION"))
    }

    /// What a review would read and cost, beyond the answers that `table` remembers.
    pub async fn forecast(
        &self,
        table: &Table,
        run: LocalRun,
        source: impl Source + 'static,
    ) -> Result<Forecast, Failure> {
        let source: Arc<dyn Source> = Arc::new(source);
        let (queue, settings, sources) = (Arc::new(LocalQueue::new()), self.settings.clone(), Arc::new(source));
        Planner { table: table.clone(), queue, settings, sources }.forecast(run).await
    }

    /// The policy within the operator's floors and models.
    pub fn admit(&self, mut policy: Policy) -> anyhow::Result<Policy> {
        if self.has_named_model {
            policy.reviewers.iter_mut().for_each(|reviewer| reviewer.model.clear());
        }
        self.settings.admit(policy).map_err(|why| anyhow!("the policy can't be used: {why}"))
    }

    /// Reviews with the store of this machine. However this review or an earlier one ends, its blockers are kept.
    pub async fn review(
        &self,
        table: &Table,
        run: LocalRun,
        source: impl Reviewable,
        progress: &Progress,
    ) -> anyhow::Result<(Run, Report)> {
        interrupted::end_abandoned(table).await?;
        let lock = RunLock::take(table, &run.id).await?;
        let reviewed = tokio::select! {
            biased;
            Ok(()) = ctrl_c() => Err(Interrupted.into()),
            reviewed = self.work(table, run, source, progress, Some(place::state_directory()?)) => reviewed,
        };
        progress.finish();
        // Listening for Ctrl-C has replaced its usual effect for the rest of the process.
        tokio::spawn(async {
            if ctrl_c().await.is_ok() {
                std::process::exit(Interrupted::EXIT_CODE.into());
            }
        });
        let ended = lock.end_run(table).await;
        reviewed.and_then(|reviewed| Ok(ended.map(|()| reviewed)?))
    }

    /// Reviews with a store that remembers nothing, and is gone afterwards.
    pub async fn review_afresh(
        &self,
        run: LocalRun,
        source: impl Reviewable,
        progress: &Progress,
    ) -> anyhow::Result<Report> {
        Ok(self.facts_afresh(run, source, progress).await?.0)
    }

    /// The same, with the facts that the report rests on.
    pub async fn facts_afresh(
        &self,
        run: LocalRun,
        source: impl Reviewable,
        progress: &Progress,
    ) -> anyhow::Result<(Report, Option<Facts>)> {
        let table = Table::new(Arc::new(SqliteStore::in_memory()?), Arc::new(SystemClock));
        let reviewed = self.work(&table, run, source, progress, None).await;
        progress.finish();
        let (run, report) = reviewed?;
        Ok((report, gavel_dispatch::facts(&table, &run).await?))
    }

    /// Has a finding judged, unless it has been. Returns it with its ruling, or why it has none.
    pub async fn dispute(
        &self,
        table: &Table,
        run: &Run,
        source: impl Reviewable,
        id: FindingId,
        act: Act,
    ) -> anyhow::Result<Result<ReportedFinding, String>> {
        let (queue, progress) = (Arc::new(LocalQueue::new()), Progress::new());
        let (planner, review, lookup) = self.readers(table, &queue, source);
        let dispute = match planner.appeals().dispute(run, id, act, None).await {
            Ok(dispute) => dispute,
            Err(NotDone::Refused(why)) => return Ok(Err(why)),
            Err(NotDone::Failed(failure)) => return Err(failure.into()),
        };
        output::note(match dispute.state {
            DisputeState::Open => format!("asking a judge whether {id} is true"),
            _ => format!("this code has had its one ruling, on {}'s dispute of {}", dispute.act.who, dispute.act.when),
        });
        let workers = [progress.watch(table, review), progress.watch(table, lookup)];
        drain(table, &queue, &workers, 1).await?;
        progress.finish();
        let dispute = Dispute::load(table, &run.target, &dispute.name).await?;
        Ok(match &dispute.state {
            DisputeState::Failed(why) => Err(no_ruling(id, Some(why))),
            _ => planner.appeals().rule(run, dispute, id).await?.ok_or_else(|| no_ruling(id, None)),
        })
    }

    /// The stages that read the change and its repository.
    fn readers(&self, table: &Table, queue: &Arc<LocalQueue>, source: impl Reviewable) -> (Planner, Review, Lookup) {
        let lookup = Lookup { table: table.clone(), queue: queue.clone(), trees: source.trees() };
        let source: Arc<dyn Source> = Arc::new(source);
        let (settings, sources, prices) = (self.settings.clone(), Arc::new(source), self.settings.prices.clone());
        let asker = Arc::new(Asker { table: table.clone(), model: self.model.clone(), prices });
        let review = Review { table: table.clone(), queue: queue.clone(), asker, timeout: CALL_TIMEOUT, locks: None };
        (Planner { table: table.clone(), queue: queue.clone(), settings, sources }, review, lookup)
    }

    async fn work(
        &self,
        table: &Table,
        run: LocalRun,
        source: impl Reviewable,
        progress: &Progress,
        locks: Option<PathBuf>,
    ) -> anyhow::Result<(Run, Report)> {
        let queue = Arc::new(LocalQueue::new());
        let (planner, review, lookup) = self.readers(table, &queue, source);
        let (run, asker) = (planner.start(run).await?, review.asker.clone());
        let workers = [
            progress.watch(table, planner),
            progress.watch(table, Review { locks, ..review }),
            progress.watch(table, lookup),
            progress.watch(table, Aggregate { table: table.clone(), queue: queue.clone() }),
            // The exit code is the verdict, so it would wait for a summary.
            progress.watch(table, Decide { table: table.clone(), queue: queue.clone(), asker, summary_model: None }),
        ];
        tokio::select! {
            drained = drain(table, &queue, &workers, self.jobs) => drained?,
            never = progress.show_life(&self.activity) => match never {},
        }
        let report = report(table, &run).await?;
        progress.tell_failures(&FailedCall::of_run(table, &run.id).await?, &report);
        Ok((run, report))
    }
}

/// The models that the environment names, and the means to call them.
pub async fn models_from_env() -> anyhow::Result<(Roster, Providers)> {
    let roster = Roster::from_env()?.ok_or_else(no_model)?;
    let providers = providers_for(&roster, Providers::from_env()?).await?;
    Ok((roster, providers))
}

pub async fn providers_for(roster: &Roster, providers: Providers) -> anyhow::Result<Providers> {
    let mut providers = providers.with_agents();
    let lists = [&roster.strong, &roster.fast, &roster.allowed];
    if lists.into_iter().flatten().any(|model| model.provider() == Provider::Bedrock) {
        let aws = aws_config::from_env().load().await;
        if let (Some(credentials), Some(region)) = (aws.credentials_provider(), aws.region()) {
            providers = providers.with_aws(credentials, region);
        }
    }
    Ok(providers)
}

/// Computes a finished run's verdict again, after a person's act. No model is asked.
pub async fn revise(table: &Table, run: &Run) -> anyhow::Result<Report> {
    let queue = Arc::new(LocalQueue::new());
    let model = Arc::new(Providers::from_vars([] as [(String, String); 0])?);
    let asker = Arc::new(Asker { table: table.clone(), model, prices: Prices::default() });
    let workers: [Arc<dyn Worker>; 2] = [
        Arc::new(Aggregate { table: table.clone(), queue: queue.clone() }),
        Arc::new(Decide { table: table.clone(), queue: queue.clone(), asker, summary_model: None }),
    ];
    queue.send(&[Envelope::nudge(Stage::Aggregate, &run.id)]).await?;
    drain(table, &queue, &workers, 1).await?;
    report(table, run).await
}

pub fn new_run_id() -> RunId {
    RunId::of(&[fastrand::u64(..), fastrand::u64(..)])
}

/// Stops as soon as the store breaks, since no answer could be kept and no failure recorded.
async fn drain(table: &Table, queue: &LocalQueue, workers: &[Arc<dyn Worker>], jobs: usize) -> Result<(), Failure> {
    let drained = async {
        queue.drain(workers, Patience::INTERACTIVE, jobs).await;
        // The last message may have broken it.
        tokio::task::yield_now().await;
    };
    tokio::select! {
        biased;
        failure = table.store.broken() => Err(failure),
        () = drained => Ok(()),
    }
}

async fn report(table: &Table, run: &Run) -> anyhow::Result<Report> {
    let report = RunStatus::of(table, run).await?.report;
    report.with_context(|| format!("run {} ended without a verdict, because its work could not be stored", run.id))
}

pub fn no_model() -> anyhow::Error {
    let agents = installed_agents().into_iter();
    let agents =
        agents.map(|agent| format!("\n  GAVEL_MODEL={agent}, which uses the `{}` installed here", agent.name()));
    let hint = format!(
        "set one of these, or try `gavel demo`, which needs none:{}\n  \
         ANTHROPIC_API_KEY=KEY\n  \
         GAVEL_MODEL=openai/NAME, with OPENAI_API_KEY or a local server's OPENAI_BASE_URL\n  \
         GAVEL_MODEL=bedrock/NAME, with your AWS credentials",
        agents.collect::<String>()
    );
    hinted("no model is configured", hint)
}
