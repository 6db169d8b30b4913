//! The brief: what changed, whether it does what it says, and where to look.

use gavel_verdict::{Brief, ClaimStatus};

use super::page::{Page, Tone};
use crate::wording::{CUT_TEXT, claim_status, looked_up, one_line};

pub fn brief(page: &mut Page, brief: &Brief) {
    if !brief.summary.is_empty() {
        page.end().labelled(Tone::Strong, "What it does:", &brief.summary);
    }
    for claim in &brief.claims {
        let label = format!("  {}:", claim_status(claim.status));
        match claim.status {
            ClaimStatus::Met => page.labelled(Tone::Good, &label, format!("\"{}\"", claim.quote)),
            _ => page.labelled(Tone::Wary, &label, format!("\"{}\" {}", claim.quote, claim.reason)),
        };
    }
    for quote in &brief.taken_back {
        page.labelled(Tone::Wary, "  Taken back:", format!("\"{quote}\""));
    }
    if brief.is_cut {
        page.line(Tone::Wary, format!("  {CUT_TEXT}"));
    }
    for (index, spot) in brief.read_first.iter().enumerate() {
        if index == 0 {
            page.end().line(Tone::Strong, "Where to look");
        }
        let line = spot.line.map(|line| format!(":{line}")).unwrap_or_default();
        page.labelled(Tone::Strong, &format!("  {}{line}:", spot.path), &spot.reason);
        page.line(Tone::Faint, format!("    > {}", one_line(&spot.quote)));
    }
    if let Some(sentence) = looked_up(brief, str::to_owned) {
        page.end().line(Tone::Faint, sentence);
    }
}
