//! Metrics leave as log events; in Lambda the log layer writes them in CloudWatch's embedded format.

/// The `tracing` target of events with the fields `metric` and `value`.
pub const METRIC_TARGET: &str = "gavel::metric";

#[derive(Clone, Copy, Debug)]
pub enum Metric {
    OverdueRuns,
    BudgetNearlySpent,
    VerdictDisagreements,
    SecondsToVerdict,
    ModelDollars,
}

impl Metric {
    pub fn record(self, value: f64) {
        tracing::info!(target: METRIC_TARGET, metric = ?self, value);
    }
}
