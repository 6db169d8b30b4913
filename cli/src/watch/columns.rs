//! Lines up a table.

use console::{Alignment, measure_text_width, pad_str};

use crate::output::{Page, Tone, harmless};

pub type Cell = (Tone, String);

/// The columns in `numbers` are aligned to the right.
pub fn draw<const N: usize>(
    page: &mut Page,
    headings: [&str; N],
    numbers: std::ops::Range<usize>,
    rows: Vec<[Cell; N]>,
) {
    let headings = headings.map(|heading| (Tone::Faint, heading.to_owned()));
    let spelled = |row: [Cell; N]| row.map(|(tone, text)| (tone, harmless(&text).replace('\t', " ")));
    let rows: Vec<_> = std::iter::once(headings).chain(rows).map(spelled).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| measure_text_width(&row[column].1)).max().unwrap_or(0));
    for row in rows {
        let used = row.iter().rposition(|(_, text)| !text.is_empty()).unwrap_or(0);
        for (column, (tone, text)) in row.iter().enumerate().take(used + 1) {
            let padded = match (numbers.contains(&column), column == used) {
                (true, _) => pad_str(text, widths[column], Alignment::Right, None),
                (false, false) => pad_str(text, widths[column], Alignment::Left, None),
                (false, true) => text.into(),
            };
            page.put(Tone::Plain, if column == 0 { "" } else { "  " }).put(*tone, padded);
        }
        page.end();
    }
}
