//! The log, as lines for a person on standard error: when, how serious, about what, and what happened.
//!
//! Dependencies log only warnings and errors. Their lower levels show requests, which hold secrets and source text.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::io::{self, Write};

use gavel_pipeline::{Clock, METRIC_TARGET, Metric, SystemClock};
use gavel_render::terminal::escape_controls;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

pub(crate) fn install() {
    // The other crates' information is a line for each step, which would bury the news.
    let news = ["gavel_serve", "gavel_post", METRIC_TARGET].map(|target| (target, Level::INFO));
    let logged = Targets::new().with_targets(news).with_default(Level::WARN);
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Lines).with(logged)).ok();
}

struct Lines;

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Lines {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        if let Some(span) = context.span(id) {
            span.extensions_mut().insert(fields);
        }
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let span = context.event_span(event);
        let mut fields = span.and_then(|span| span.extensions().get::<Fields>().cloned()).unwrap_or_default();
        event.record(&mut fields);
        let mut level = *event.metadata().level();
        // A stack has an alarm for this metric. Each of the others has a line of its own already.
        if let Some(metric) = fields.0.remove("metric") {
            if metric != format!("{:?}", Metric::BudgetNearlySpent) {
                return;
            }
            fields.0.remove("value");
            fields.0.insert("message", "a budget is nearly spent; `gavel usage --server` shows on what".into());
            level = Level::WARN;
        }
        let text = escape_controls(&fields.into_text(), ' ', |code| format!("\\u{{{code:x}}}"));
        // A log that can't be written is no reason to stop working.
        let _ = io::stderr().write_all(format!("{} {level:5} {text}\n", SystemClock.now()).as_bytes());
    }
}

#[derive(Clone, Default)]
struct Fields(BTreeMap<&'static str, String>);

impl Fields {
    /// Such as `acme/widgets#7: will retry: the model is overloaded (run 3f2a, seconds 2, stage review)`.
    fn into_text(mut self) -> String {
        let parts = ["subject", "message", "failure"].map(|name| self.0.remove(name));
        let sentence = parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ");
        let details: Vec<_> = self.0.iter().map(|(name, value)| format!("{name} {value}")).collect();
        if details.is_empty() { sentence } else { format!("{sentence} ({})", details.join(", ")) }
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.0.insert(field.name(), format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name(), value.into());
    }
}
