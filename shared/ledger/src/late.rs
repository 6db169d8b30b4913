//! Whether a new finding is on lines that the round before had already shown.

use gavel_change::squash;
use gavel_verdict::Reported;

use crate::Files;

/// False if the lines are new, are another kind of edit, or have gained a copy.
pub fn was_shown_before(reported: &Reported, before: &Files, now: &Files) -> bool {
    let shown = |files: &Files| {
        let (file, found) = files.locate(reported)?;
        let is_copy =
            |text: &str| found.lines.iter().any(|line| !line.trim().is_empty() && squash(line) == squash(text));
        let copies = file.rows().all.iter().filter(|row| row.line.is_changed() && is_copy(&row.line.text)).count();
        Some(((found.lines, found.side, found.on_changed_line), copies))
    };
    shown(before).zip(shown(now)).is_some_and(|(before, now)| before.0 == now.0 && before.1 >= now.1)
}
