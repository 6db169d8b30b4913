//! A ruling, and the code that it rests on.

use gavel_verdict::{Appeal, Proof, ReportedAppeal};

use super::page::{Page, Tone};

pub fn appeal(page: &mut Page, ReportedAppeal { outcome, appeal }: &ReportedAppeal) {
    let Appeal { act, reason, proof, .. } = appeal;
    page.labelled(Tone::Strong, "    Disputed by", format!("{}, {}: {}", act.who, act.when, act.why));
    page.labelled(Tone::Strong, "    On appeal:", format!("{outcome}. {reason}"));
    if let Some(Proof { path, line: Some(line), quote, .. }) = proof {
        page.line(Tone::Plain, format!("      {path}:{line}"));
        quote.lines().for_each(|line| _ = page.line(Tone::Faint, format!("      > {line}")));
    }
}
