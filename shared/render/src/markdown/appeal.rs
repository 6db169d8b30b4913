//! A ruling, and the code that it rests on.

use gavel_verdict::{Appeal, Policy, ReportedAppeal, ReportedFinding, Status};

use super::escape::{block, code, text};
use crate::wording;

/// The answer to a dispute. `earlier_head` is the head that was judged, if another has been pushed since.
pub fn ruling(finding: &ReportedFinding, earlier_head: Option<&str>) -> String {
    let mut parts = vec![format!("**{}.**", text(&wording::ruling(finding)))];
    parts.extend(finding.appeal.iter().flat_map(|ruled| grounds(&ruled.appeal)));
    let id = finding.id;
    parts.extend(match finding.status {
        Status::Withdrawn => Some("It returns if its code or the quoted code changes.".into()),
        Status::Disputed => Some(format!(
            "The check holds until a maintainer who did not write this code agrees: `/gavel waive {id} REASON`."
        )),
        status if status.stands() => {
            Some(format!("Fix it, or ask a maintainer who did not write this code for `/gavel waive {id} REASON`."))
        }
        _ => None,
    });
    let moved =
        |head: &str| format!("This is about {}. The check says whether it applies to the new head.", code(head));
    parts.extend(earlier_head.map(moved));
    let once = |ruled: &ReportedAppeal| {
        let act = &ruled.appeal.act;
        format!("<sub>The one ruling on this code, asked for by {} at {}</sub>", text(&act.who), text(&act.when))
    };
    parts.extend(finding.appeal.iter().map(once));
    parts.join("\n\n")
}

pub fn in_full(ReportedAppeal { outcome, appeal }: &ReportedAppeal) -> String {
    let disputed = format!("**Disputed by {}:** {}", text(&appeal.act.who), text(&appeal.act.why));
    [disputed, format!("**On appeal, {}.**", text(outcome))]
        .into_iter()
        .chain(grounds(appeal))
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// The last line of an inline comment, where the App will read the replies.
pub fn how_to_contest(finding: &ReportedFinding, policy: &Policy) -> Option<&'static str> {
    match finding.status.stands() {
        true if policy.appeals && finding.is_open_to_appeal() => {
            Some("<sub>If this is wrong, reply `/gavel dispute REASON`, and say which code shows it.</sub>")
        }
        true => {
            Some("<sub>A maintainer who did not write this code can accept it by replying `/gavel waive REASON`.</sub>")
        }
        false => None,
    }
}

fn grounds(Appeal { reason, proof, .. }: &Appeal) -> impl Iterator<Item = String> {
    let quoted = proof.iter().filter_map(|proof| {
        Some(format!("{}\n\n{}", code(&format!("{}:{}", proof.path, proof.line?)), block(&proof.quote)))
    });
    (!reason.is_empty()).then(|| format!("**The judge:** {}", text(reason))).into_iter().chain(quoted)
}
