//! A text that fits GitHub's size limit. Items are kept in the order they are added, and the rest are counted.

pub struct Page {
    text: String,
    room: usize,
    cut: usize,
}

impl Page {
    /// This leaves room for the note about cut items, a footer and a marker.
    const LIMIT: usize = 60_000;

    pub fn new() -> Self {
        Self { text: String::new(), room: Self::LIMIT, cut: 0 }
    }

    /// Keeps room for a text that goes into the footer.
    pub fn reserve(&mut self, text: &str) {
        self.room = self.room.saturating_sub(text.len());
    }

    pub fn add(&mut self, paragraph: &str) {
        self.section("", [paragraph.to_owned()], "");
    }

    /// Adds as many items as fit between `opening` and `closing`, or nothing if none does.
    pub fn section(&mut self, opening: &str, items: impl IntoIterator<Item = String>, closing: &str) {
        let frame = opening.len() + closing.len() + 4;
        let mut kept = String::new();
        for item in items {
            if self.cut == 0 && frame + kept.len() + item.len() + 2 <= self.room {
                kept += &item;
                kept += if item.starts_with("- ") { "\n" } else { "\n\n" };
            } else {
                self.cut += 1;
            }
        }
        for part in [opening, kept.trim_end(), closing].into_iter().filter(|part| !kept.is_empty() && !part.is_empty())
        {
            self.room -= part.len() + 2;
            self.text.extend([part, "\n\n"]);
        }
    }

    pub fn folded(&mut self, title: &str, items: impl IntoIterator<Item = String>) {
        self.section(&format!("<details><summary>{title}</summary>"), items, "</details>");
    }

    pub fn finish(self, footer: &str) -> String {
        let cut = if self.cut > 0 {
            format!("**{} more were cut to fit.** `gavel explain` lists all.\n\n", self.cut)
        } else {
            String::new()
        };
        format!("{}{cut}{footer}", self.text).trim_end().to_owned()
    }
}
