//! A credential is recognised by the code around it, which a finding may leave out. This is the last place that has
//! both, so it prepares each finding to be masked wherever it is shown.

use gavel_change::squash;
use gavel_ledger::{CheckedFinding, Files, LONGEST_QUOTE};
use gavel_records::Task;
use gavel_redact::{Secrets, is_masked, mask};
use gavel_verdict::{Brief, Reply};

pub fn conceal_credentials(findings: &mut [CheckedFinding], reply: &mut Reply, task: &Task) {
    let secrets = Secrets::found_in(task.pieces.iter().map(|piece| piece.text.as_str()));
    if let Reply::Cast(cast) = reply {
        cast.summary = secrets.hide(&cast.summary).into_owned();
    }
    let files = Files::new(&task.files);
    for CheckedFinding { reported, .. } in findings {
        reported.description = secrets.hide(&reported.description).into_owned();
        reported.suggested_fix = secrets.hide(&reported.suggested_fix).into_owned();
        // Masked code can't be committed.
        if is_masked(&secrets.hide(&mask(&reported.replacement))) {
            reported.replacement.clear();
        }
        reported.credentials = secrets.within(&mask(&reported.quote));
        let Some((_, found)) = files.locate(reported) else { continue };
        // A quote must stay findable, so it is not masked here. It gains the rest of its lines instead.
        let lines = found.lines.join("\n");
        let masked = mask(&lines);
        let shows_too_much = masked != lines && !squash(&masked).contains(&squash(&mask(&reported.quote)));
        if shows_too_much && lines.len() <= LONGEST_QUOTE {
            reported.quote = lines.trim().to_owned();
            reported.credentials = secrets.within(&masked);
            reported.replacement.clear();
        }
    }
}

pub fn in_brief(mut brief: Brief, task: &Task) -> Brief {
    let secrets = Secrets::found_in(task.pieces.iter().map(|piece| piece.text.as_str()));
    let reasons = brief.claims.iter_mut().map(|claim| &mut claim.reason);
    let reasons = reasons.chain(brief.read_first.iter_mut().flat_map(|spot| [&mut spot.reason, &mut spot.quote]));
    for text in reasons.chain([&mut brief.summary]) {
        *text = secrets.hide(&text[..text.floor_char_boundary(LONGEST_QUOTE)]).into_owned();
    }
    brief
}
