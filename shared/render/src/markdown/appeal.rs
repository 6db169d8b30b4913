//! A ruling, and the code that it rests on.

use gavel_verdict::{Appeal, ReportedAppeal};

use super::escape::{block, code, text};

pub fn in_full(ReportedAppeal { outcome, appeal }: &ReportedAppeal) -> String {
    let Appeal { act, reason, proof, .. } = appeal;
    let mut parts = vec![format!("**Disputed by {}:** {}", text(&act.who), text(&act.why))];
    parts.push(format!("**On appeal, {}.** {}", text(outcome), text(reason)));
    parts.extend(proof.iter().filter_map(|proof| {
        Some(format!("{}\n\n{}", code(&format!("{}:{}", proof.path, proof.line?)), block(&proof.quote)))
    }));
    parts.join("\n\n")
}
