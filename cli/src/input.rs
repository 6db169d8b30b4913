//! The files that a command is given. `-` is standard input, and a file past its limit is refused unread.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, ensure};
use gavel_change::Change;
use gavel_records::MOST_TEXT_BYTES;
use gavel_verdict::{Policy, PolicyError};

use crate::error::hinted;

const MAX_MIB: u64 = 128;

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn name(path: &Path) -> String {
    if is_stdin(path) { "standard input".into() } else { path.display().to_string() }
}

pub fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let read = || -> anyhow::Result<Vec<u8>> {
        // A pipe has no length until it has been read.
        let known = if is_stdin(path) { 0 } else { path.metadata()?.len() };
        ensure!(known <= MAX_MIB << 20, "it is larger than {MAX_MIB} MiB");
        let source: Box<dyn Read> = if is_stdin(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut bytes = Vec::with_capacity(known as usize);
        let length = source.take((MAX_MIB << 20) + 1).read_to_end(&mut bytes)?;
        ensure!(length as u64 <= MAX_MIB << 20, "it is larger than {MAX_MIB} MiB");
        Ok(bytes)
    };
    read().with_context(|| format!("{} can't be read", name(path)))
}

/// A second reader would find it empty, and an empty diff or policy is a valid one.
pub fn stdin_at_most_once<'a>(paths: impl IntoIterator<Item = &'a Path>) -> anyhow::Result<()> {
    ensure!(paths.into_iter().filter(|path| is_stdin(path)).count() <= 1, "`-` can stand for only one input");
    Ok(())
}

pub fn diff(path: &Path) -> anyhow::Result<Change> {
    let hint = "Gavel reads what `git diff --no-color --no-ext-diff` writes, unedited";
    Change::parse(&read(path)?).map_err(|error| hinted(format!("{}, {error}", name(path)), hint))
}

pub fn task(path: &Path) -> anyhow::Result<String> {
    let (name, bytes) = (name(path), read(path)?);
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.with_context(|| format!("{name} is not UTF-8 text; save it as UTF-8"))?;
    let text = text.trim_start_matches('\u{feff}').trim();
    ensure!(!text.is_empty(), "{name} is empty, so there is no task to check the change against");
    ensure!(text.len() <= MOST_TEXT_BYTES, "{name} has more than {MOST_TEXT_BYTES} bytes; give the task alone");
    Ok(gavel_redact::mask(text).into_owned())
}

pub fn policy(path: &Path) -> anyhow::Result<Policy> {
    Policy::read(&read(path)?).map_err(|error| mistake(&name(path), error))
}

pub fn mistake(name: &str, error: PolicyError) -> anyhow::Error {
    let line = error.line.map(|line| format!(", line {line}")).unwrap_or_default();
    let hint = error.hint.unwrap_or_else(|| "`gavel schema config` describes every key".into());
    hinted(format!("{name}{line}: {}", error.message), hint)
}
