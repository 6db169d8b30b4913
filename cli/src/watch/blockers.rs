//! `gavel runs --findings`: what became of the blockers, and why people waived them.

use gavel_observatory::{Blockers, Counts, Waived};
use gavel_verdict::count;

use super::columns::{self, Cell};
use crate::output::{Page, Tone};

/// Lists the reasons of at most `most` waivers.
pub fn draw(page: &mut Page, blockers: &Blockers, most: usize) {
    let lists = [
        ("By reviewer", &blockers.by_reviewer),
        ("By severity", &blockers.by_severity),
        ("By cited principle", &blockers.by_principle),
    ];
    let mut rows = vec![cells(Tone::Strong, "All".into(), Some(blockers.total))];
    for (title, groups) in lists {
        rows.push(cells(Tone::Strong, title.into(), None));
        rows.extend(groups.iter().map(|group| cells(Tone::Plain, format!("  {}", group.name), Some(group.counts))));
    }
    columns::draw(page, ["BLOCKERS", "FIXED", "WAIVED", "WITHDRAWN", "OPEN", "FIXED SHARE"], 1..6, rows);

    if !blockers.waivers.is_empty() {
        page.end().line(Tone::Strong, "Waivers");
    }
    blockers.waivers.iter().take(most).for_each(|one| waiver(page, one));
    if blockers.waivers.len() > most {
        let more = count(blockers.waivers.len() - most, "more waiver");
        page.line(Tone::Faint, format!("  and {more}; raise --limit to see them"));
    }
}

fn cells(tone: Tone, name: String, counts: Option<Counts>) -> [Cell; 6] {
    let texts = counts.map(|Counts { fixed, waived, withdrawn, open, fixed_percent }| {
        let [fixed, waived, withdrawn, open] = [fixed, waived, withdrawn, open].map(|number| number.to_string());
        [fixed, waived, withdrawn, open, fixed_percent.map_or("-".into(), |percent| format!("{percent}%"))]
    });
    let [fixed, waived, withdrawn, open, share] = texts.unwrap_or_default().map(|text| (Tone::Plain, text));
    [(tone, name), fixed, waived, withdrawn, open, share]
}

fn waiver(page: &mut Page, Waived { repository, subject, finding, .. }: &Waived) {
    page.put(Tone::Strong, format!("  {} {}", super::change(repository, subject), finding.id));
    let about: Vec<_> = [&finding.cited_principle, &finding.path].into_iter().flatten().map(String::as_str).collect();
    page.line(Tone::Faint, format!(" ({})", about.join(", ")));
    page.labelled(Tone::Plain, "   ", &finding.description);
    if let Some(act) = &finding.waiver {
        page.labelled(Tone::Strong, "    Waived by", format!("{}: {}", act.by(), act.why));
    }
}
