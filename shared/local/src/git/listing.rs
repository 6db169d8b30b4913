//! Reads the raw listings of `git diff-tree`, `diff-index` and `diff-files`.

use std::process::Command;

use bstr::ByteSlice;
use gavel_change::{Content, FileChange, FileStatus, to_text};
use gavel_pipeline::Failure;

use super::process::run;

/// One changed path, with no content yet.
pub(super) struct Listed {
    pub file: FileChange,
    pub old_blob: Option<String>,
    /// The path as git and the file system know it.
    pub raw_path: Vec<u8>,
}

/// Runs `git COMMAND` with these further arguments, for some paths or with none for all.
pub(super) fn list(
    mut git: Command,
    command: &str,
    arguments: &[&str],
    paths: &[String],
) -> Result<Vec<Listed>, Failure> {
    git.args([command, "-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none"])
        .args(arguments)
        .args(pathspecs(paths));
    let output = run(&mut git)?;
    let (mut fields, mut listed) = (fields(&output), Vec::new());
    while let Some(summary) = fields.next() {
        let unknown = || Failure::permanent("git listed a change in an unknown form");
        listed.push(entry(summary, &mut fields).ok_or_else(unknown)?);
    }
    Ok(listed)
}

/// The last arguments of a command. A leading colon would otherwise have a meaning of its own.
pub(super) fn pathspecs(paths: &[String]) -> impl Iterator<Item = String> {
    std::iter::once("--".into()).chain(paths.iter().map(|path| format!("./{path}")))
}

/// The fields of what git writes with `-z`.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_str("\0").filter(|field| !field.is_empty())
}

/// Reads `:OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS` and its paths.
fn entry<'a>(summary: &[u8], paths: &mut impl Iterator<Item = &'a [u8]>) -> Option<Listed> {
    let parts: Vec<_> = summary.to_str().ok()?.strip_prefix(':')?.split(' ').collect();
    let [old_mode, new_mode, old_id, new_id, status] = parts[..] else { return None };
    let (status, old_path) = match status.chars().next()? {
        'A' => (FileStatus::Added, None),
        'D' => (FileStatus::Removed, None),
        'M' | 'T' | 'U' => (FileStatus::Modified, None),
        'R' => (FileStatus::Renamed, Some(to_text(paths.next()?).into_owned())),
        _ => return None,
    };
    let mode = |text| u32::from_str_radix(text, 8).ok().filter(|&mode| mode != 0);
    let (old_mode, new_mode, raw_path) = (mode(old_mode), mode(new_mode), paths.next()?);
    let file = FileChange::new(to_text(raw_path), status, Content::Text(Vec::new()));
    let file = FileChange { old_path, old_mode, new_mode, blob: new_mode.map(|_| new_id.to_owned()), ..file };
    Some(Listed { file, old_blob: old_mode.map(|_| old_id.to_owned()), raw_path: raw_path.to_vec() })
}
