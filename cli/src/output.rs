//! Everything that is printed goes through here: results to standard output, the rest to standard error.
//!
//! Text from diffs, models and files can't drive the terminal, and a reader that leaves early changes nothing.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Context;
use clap::Args;
use console::Style;
use serde::Serialize;

#[derive(Args, Clone, Copy)]
pub struct Format {
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}

impl Format {
    /// Prints a result, as JSON or as `draw` lays it out.
    pub fn print(self, result: &impl Serialize, draw: impl FnOnce(&mut Page)) -> anyhow::Result<()> {
        if self.json {
            return json(result);
        }
        let mut page = Page::for_stdout();
        draw(&mut page);
        page.print()
    }
}

#[derive(Clone, Copy)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Wary,
    Bad,
}

impl Tone {
    fn style(self) -> Style {
        match self {
            Tone::Plain => Style::new(),
            Tone::Strong => Style::new().bold(),
            Tone::Faint => Style::new().dim(),
            Tone::Good => Style::new().green().bold(),
            Tone::Wary => Style::new().yellow().bold(),
            Tone::Bad => Style::new().red().bold(),
        }
    }
}

/// Text for a person. All that is put on it is made harmless, and it has colour only on a terminal.
pub struct Page {
    text: String,
    coloured: bool,
}

impl Page {
    pub fn for_stdout() -> Self {
        Self { text: String::new(), coloured: console::colors_enabled() }
    }

    pub fn for_stderr() -> Self {
        Self { text: String::new(), coloured: console::colors_enabled_stderr() }
    }

    /// Adds to the current line. A line break in `text` is shown, not obeyed.
    pub fn put(&mut self, tone: Tone, text: impl Display) -> &mut Self {
        let text = harmless(&text.to_string());
        let styled = tone.style().force_styling(self.coloured && !text.is_empty()).apply_to(text);
        self.text.push_str(&styled.to_string());
        self
    }

    /// Ends the current line, or leaves a blank one.
    pub fn end(&mut self) -> &mut Self {
        self.text.push('\n');
        self
    }

    pub fn line(&mut self, tone: Tone, text: impl Display) -> &mut Self {
        self.put(tone, text).end()
    }

    /// Text of any number of lines after a label. Later lines are indented, so none can pose as Gavel's own.
    pub fn labelled(&mut self, tone: Tone, label: &str, text: impl Display) -> &mut Self {
        let text = text.to_string();
        let mut lines = text.trim_end().lines();
        self.put(tone, label)
            .line(Tone::Plain, format_args!(" {}", lines.next().unwrap_or_default()).to_string().trim_end());
        let indent = console::measure_text_width(label);
        for line in lines {
            self.line(Tone::Plain, format!("{:indent$} {line}", "").trim_end());
        }
        self
    }

    /// Writes it as the command's result.
    pub fn print(&self) -> anyhow::Result<()> {
        verbatim(self.text.as_bytes())
    }

    /// Writes it to standard error.
    pub fn tell(&self) {
        // There is nowhere left to report this failure.
        let _ = io::stderr().write_all(self.text.as_bytes());
    }
}

/// A remark on standard error.
pub fn note(text: impl Display) {
    Page::for_stderr().labelled(Tone::Wary, "note:", text).tell();
}

pub fn json(result: &impl Serialize) -> anyhow::Result<()> {
    // Outside strings JSON is plain ASCII, so this changes the bytes and never the value.
    let json = escaped(&serde_json::to_string_pretty(result)?, '\n', |code| format!("\\u{code:04x}"));
    verbatim(format!("{json}\n").as_bytes())
}

/// For bytes that are Gavel's own or already escaped.
pub fn verbatim(bytes: &[u8]) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("the result can't be written"),
    }
}

/// One line, with control and text-direction characters spelled out.
pub fn harmless(text: &str) -> String {
    escaped(text, '\t', |code| format!("\\u{{{code:x}}}"))
}

fn escaped(text: &str, kept: char, spell: impl Fn(u32) -> String) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        let steers = matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if (character.is_control() || steers) && character != kept {
            safe.push_str(&spell(character.into()));
        } else {
            safe.push(character);
        }
    }
    safe
}
