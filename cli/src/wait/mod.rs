//! `gavel wait`: the deployed App's verdict on a pull request's current head. The check's conclusion rules,
//! and its report only adds the detail.

mod ci;

use std::collections::HashSet;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Args;
use gavel_github::{CheckRun, State};
use gavel_pipeline::{Failure, Recovery};
use gavel_records::{ADVISORY_CHECK, GATE_CHECK, SHADOW_CHECK};
use gavel_render::terminal;
use gavel_verdict::{Code, Next, Reason, Report, Verdict};

use self::ci::Ci;
use crate::error::hinted;
use crate::output::{self, Format, Page, Tone};
use crate::progress;
use crate::remote_pull::{PullAddress, RemotePull};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Args)]
pub struct Wait {
    /// The pull request, read with GITHUB_TOKEN or else gh's token
    #[arg(long, value_name = "URL")]
    pr: PullAddress,
    /// After a pass, also wait for the other checks that the base branch requires
    #[arg(long)]
    ci: bool,
    /// Give up with a hold after this long; 0 looks once
    #[arg(long, value_name = "SECONDS", default_value_t = 1800)]
    timeout: u32,
    #[command(flatten)]
    format: Format,
}

enum Seen {
    Done(Box<Report>),
    /// What is being waited for.
    Pending(String),
}

impl Wait {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let report = self.poll(&RemotePull::open(self.pr.clone())?).await?;
        self.format.print(&report, |page| terminal::report(page, &report))?;
        Ok(report.verdict.exit_code().into())
    }

    async fn poll(&self, remote: &RemotePull) -> anyhow::Result<Report> {
        let (started, timeout) = (Instant::now(), Duration::from_secs(self.timeout.into()));
        let (mut pause, mut state) = (FIRST_PAUSE, String::new());
        loop {
            let seen = look(remote, self.ci).await;
            let left = timeout.saturating_sub(started.elapsed());
            let wait = match seen {
                Ok(Seen::Done(report)) => return Ok(*report),
                Ok(Seen::Pending(now)) => {
                    if now != state {
                        output::to_stderr(Page::for_stderr().line(Tone::Plain, format!("Waiting: {now}")));
                    }
                    state = now;
                    pause.min(left)
                }
                Err(error) => {
                    let Some(failure @ Failure { recovery: Recovery::Retry(asked), .. }) = error.downcast_ref() else {
                        return Err(error);
                    };
                    state = failure.to_string();
                    let wait = asked.unwrap_or(pause).max(FIRST_PAUSE);
                    if wait <= left {
                        progress::announce_wait(failure, wait);
                    }
                    wait
                }
            };
            if left.is_zero() || wait > left {
                return Ok(hold(Next::Retry, format!("no verdict came within {} s: {state}", self.timeout)));
            }
            tokio::time::sleep(wait).await;
            pause = LONGEST_PAUSE.min(pause.mul_f32(1.5));
        }
    }
}

async fn look(remote: &RemotePull, with_ci: bool) -> anyhow::Result<Seen> {
    let pull = remote.found(remote.repo.pull(remote.number).await?)?;
    let mut checks = Vec::new();
    for name in [GATE_CHECK, ADVISORY_CHECK, SHADOW_CHECK] {
        checks = remote.repo.check_runs(&pull.head.sha, name, None).await.map_err(unreadable_checks)?;
        // Any App can use the name, so each one's newest run has a say.
        let mut apps = HashSet::new();
        checks.retain(|check| apps.insert(check.app_id) && check.conclusion.as_deref() != Some("cancelled"));
        if !checks.is_empty() {
            break;
        }
    }
    let head: String = pull.head.sha.chars().take(7).collect();
    let unfinished = checks.iter().find(|check| !check.is_completed());
    let Some(mut report) =
        checks.iter().map(report).max_by_key(|report| report.verdict).filter(|_| unfinished.is_none())
    else {
        return Ok(match (pull.state, unfinished) {
            (State::Closed, _) => {
                Seen::Done(hold(Next::Human, "the pull request was closed with no verdict".into()).into())
            }
            (_, Some(check)) => Seen::Pending(format!("the check on {head} says {:?}", check.output.title)),
            (_, None) => Seen::Pending(format!("{head} has no check from Gavel yet")),
        });
    };
    if with_ci && report.verdict == Verdict::Approve && !pull.merged {
        let ci = Ci::of(&remote.repo, &pull).await.map_err(unreadable_checks)?;
        if !ci.failed.is_empty() {
            report = ci.with_failures(report);
        } else if !ci.pending.is_empty() && pull.state == State::Closed {
            report = hold(Next::Human, "the pull request was closed before its checks had finished".into());
        } else if !ci.pending.is_empty() {
            return Ok(Seen::Pending(format!(
                "Gavel passed {head}, and these have not finished: {}",
                ci.pending.join(", ")
            )));
        } else if ci.passed.is_empty() {
            output::note(format!("{} requires no other check, so none was waited for", pull.base.branch));
        }
    }
    if remote.found(remote.repo.pull(remote.number).await?)?.head.sha != pull.head.sha {
        return Ok(Seen::Pending(format!("a push has replaced {head}")));
    }
    if checks[0].name != GATE_CHECK {
        output::note(format!("the check is `{}`, which does not gate the merge", checks[0].name));
    }
    Ok(Seen::Done(report.into()))
}

/// GitHub says the same whether the token is fine-grained, and so can never read checks, or only lacks the permission.
fn unreadable_checks(failure: Failure) -> anyhow::Error {
    if !failure.message.contains("Resource not accessible") {
        return failure.into();
    }
    let hint = "a fine-grained token can't read checks; use a classic token with the `repo` scope, or an Actions \
                token with `checks: read` (and `statuses: read` for --ci), or unset GITHUB_TOKEN and run `gh auth login`";
    hinted(failure, hint)
}

fn report(check: &CheckRun) -> Report {
    let conclusion = check.conclusion.as_deref().unwrap_or("none");
    let (verdict, next) = match conclusion {
        "success" => (Verdict::Approve, Next::Merge),
        "failure" => (Verdict::RequestChanges, Next::Human),
        _ => (Verdict::Hold, Next::Human),
    };
    let json = check.output.text.trim().strip_prefix("```json").and_then(|text| text.strip_suffix("```"));
    let report = json.and_then(|json| serde_json::from_str::<Report>(json).ok());
    report.filter(|report| report.verdict == verdict).unwrap_or_else(|| {
        let message = format!("the check concluded `{conclusion}`, and carries no report that agrees");
        Report::bare(verdict, next, vec![Reason::new(Code::Disagreement, message)])
    })
}

fn hold(next: Next, message: String) -> Report {
    Report::bare(Verdict::Hold, next, vec![Reason::new(Code::Failure, message)])
}
