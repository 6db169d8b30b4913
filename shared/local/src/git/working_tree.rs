//! The change from a commit to the working tree. Every path that differs is read, named as unread, or named as left
//! out. Files are staged in a scratch index, which applies the line-ending rules and filters that a commit would.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::fs;

use gavel_change::{
    Change, Content, FileChange, FileStatus, LeftOut, MAX_FILE_BYTES, MAX_FILES, OverLimit, SUBMODULE_MODE, to_text,
};
use gavel_pipeline::Failure;

use super::Git;
use super::change::{RENAMES, read};
use super::listing::{Listed, fields, list, pathspecs};
use super::objects::{Object, Objects};
use super::process::run;
use super::scratch::Scratch;
use super::untracked::{SAMPLE_BYTES, reason_to_leave_out};

pub struct WorkingTree {
    pub change: Change,
    /// The paths in the change that git does not track.
    pub untracked: Vec<String>,
}

impl From<OverLimit> for WorkingTree {
    fn from(limit: OverLimit) -> Self {
        Self { change: limit.into(), untracked: Vec::new() }
    }
}

impl Git {
    pub fn working_tree(&self, base: &str) -> Result<WorkingTree, Failure> {
        self.working_tree_within(base, &[])
    }

    /// `paths` are as for [`Git::between`].
    pub fn working_tree_within(&self, base: &str, paths: &[String]) -> Result<WorkingTree, Failure> {
        let (base, scratch) = (self.pin(base)?, Scratch::of(self)?);
        let edited = edited_files(&scratch, paths)?;
        // Only a change that is near a limit needs this further pass over every file.
        let replaced = LazyCell::new(|| list(scratch.git(), "diff-index", &[&base], paths));
        let replaced = || replaced.as_deref().map_err(Failure::clone);
        let mut objects = Objects::open(scratch.git())?;

        let others =
            run(scratch.git().args(["ls-files", "-z", "--others", "--exclude-standard"]).args(pathspecs(paths)))?;
        let (mut untracked, mut left_out) = (Vec::new(), Vec::new());
        for path in fields(&others) {
            match reason_to_leave_out(&to_text(path), &self.read_start(path, SAMPLE_BYTES)) {
                Some(reason) => left_out.push(leave_out(path, reason)),
                None => untracked.push(path),
            }
            // An untracked file may be a renamed tracked file, and the two then count as one.
            if untracked.len() > MAX_FILES && untracked.len() > MAX_FILES + replaced()?.len() {
                return Ok(OverLimit::Files.into());
            }
        }

        let (removed, present): (Vec<_>, Vec<_>) = edited.iter().partition(|it| it.file.status == FileStatus::Removed);
        let written = raw_paths(present).into_iter().chain(untracked.iter().copied());
        let (mut too_large, mut written): (Vec<_>, Vec<_>) =
            written.partition(|path| self.file_bytes(path) > MAX_FILE_BYTES);
        // A file that is too large to read is staged only if it may have been moved, as a rename needs no content.
        if !too_large.is_empty() && is_any_too_large(&removed, &mut objects)? {
            written.append(&mut too_large);
        }
        if let Some(limit) = self.surely_over_limit(&scratch, &written, replaced, &mut objects)? {
            return Ok(limit.into());
        }
        scratch.update(&["--force-remove"], &raw_paths(removed))?;
        scratch.update(&["--add", "--remove", "--replace"], &written)?;

        let listed = list(scratch.git(), "diff-index", &["--cached", RENAMES[0], RENAMES[1], &base], paths)?;
        let mut change = read(listed, &mut objects)?;
        if let Some(limit) = change.over_limit {
            return Ok(limit.into());
        }
        for path in too_large {
            let status = if untracked.contains(&path) { FileStatus::Added } else { FileStatus::Modified };
            mark_unread(&mut change, FileChange::new(to_text(path), status, Content::too_large()));
        }
        if edited.iter().any(|listed| listed.file.has_mode(SUBMODULE_MODE)) {
            // Each submodule's commit is staged by now, so one that still differs has edits of its own.
            let differing = edited_files(&scratch, paths)?.into_iter().map(|listed| listed.file);
            for submodule in differing.filter(|file| file.has_mode(SUBMODULE_MODE)) {
                let content = Content::Unavailable("it is a submodule with uncommitted edits".into());
                mark_unread(&mut change, FileChange { content, blob: None, ..submodule });
            }
        }
        left_out.extend(self.hidden_edits(&scratch, paths)?);
        let untracked = untracked.into_iter().map(|path| to_text(path).into_owned()).collect();
        Ok(WorkingTree { change: Change { left_out, ..change }, untracked })
    }

    /// The edits to files marked `assume-unchanged` or `skip-worktree`. No commit takes them, and people keep their
    /// own passwords there, so they are named and not sent.
    fn hidden_edits(&self, scratch: &Scratch, paths: &[String]) -> Result<Vec<LeftOut>, Failure> {
        let tagged = run(scratch.git().args(["ls-files", "-z", "-v"]).args(pathspecs(paths)))?;
        let is_marked = |row: &&[u8]| row[0].is_ascii_lowercase() || row[0] == b'S';
        let marked = fields(&tagged).filter(is_marked).map(|row| &row[2..]);
        // A sparse checkout marks the files that it leaves off the disk.
        let marked: Vec<_> = marked.filter(|path| fs::symlink_metadata(self.on_disk(path)).is_ok()).collect();
        if marked.is_empty() {
            return Ok(Vec::new());
        }
        scratch.update(&["--no-assume-unchanged"], &marked)?;
        scratch.update(&["--no-skip-worktree"], &marked)?;
        let marked: HashSet<_> = marked.into_iter().collect();
        let differing = edited_files(scratch, paths)?;
        let hidden = raw_paths(&differing).into_iter().filter(|path| marked.contains(path));
        Ok(hidden.map(|path| leave_out(path, "local edits that git is told to overlook")).collect())
    }
}

/// The tracked files that differ from the index. Refreshing it first drops those that were merely touched.
fn edited_files(scratch: &Scratch, paths: &[String]) -> Result<Vec<Listed>, Failure> {
    run(scratch.git().args(["update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh"]))?;
    let mut edited = list(scratch.git(), "diff-files", &[], paths)?;
    // A file in conflict is listed twice.
    edited.dedup_by(|second, first| second.raw_path == first.raw_path);
    Ok(edited)
}

fn raw_paths<'a>(listed: impl IntoIterator<Item = &'a Listed>) -> Vec<&'a [u8]> {
    listed.into_iter().map(|listed| listed.raw_path.as_slice()).collect()
}

fn leave_out(path: &[u8], reason: &str) -> LeftOut {
    LeftOut { path: to_text(path).into_owned(), reason: format!("left out, as {reason}") }
}

fn is_any_too_large(removed: &[&Listed], objects: &mut Objects) -> Result<bool, Failure> {
    for id in removed.iter().filter_map(|listed| listed.old_blob.as_ref()) {
        if matches!(objects.read(id)?, Object::TooLarge) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Adds an unread file to the change, replacing any content that the change has for that path.
fn mark_unread(change: &mut Change, unread: FileChange) {
    match change.files.iter_mut().find(|file| file.path == unread.path) {
        Some(file) => (file.content, file.blob, file.surroundings) = (unread.content, None, Vec::new()),
        None => change.files.push(unread),
    }
}
