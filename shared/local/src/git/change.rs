//! A change, from the ids that git lists and the blobs behind them. Git never writes a diff here, so no setting,
//! diff driver or attribute can alter or hide one.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::Command;

use gavel_change::{Change, Content, FileChange, FileStatus, SUBMODULE_MODE, becomes_code};
use gavel_pipeline::Failure;
use tempfile::TempDir;

use super::objects::{Object, Objects};
use super::{Git, line, run};

const LISTING: [&str; 7] = ["-r", "-z", "--raw", "--no-abbrev", "--find-renames", "-l1000", "--ignore-submodules=none"];

impl Git {
    /// From `base` to `head`, or with no head to the working tree, including the files that are neither tracked
    /// nor ignored.
    pub fn change(&self, base: &str, head: Option<&str>) -> Result<Change, Failure> {
        let base = self.resolve(base)?;
        let Some(head) = head else {
            let scratch = self.scratch()?;
            let git = || self.git_in(scratch.path());
            // Staging applies the line-ending rules and filters that a commit would.
            run(git().args(["add", "--all"]))?;
            let listing = run(git().args(["diff-index", "--cached"]).args(LISTING).args([&base, "--"]))?;
            return read(&listing, Objects::open(git())?);
        };
        let listing = run(self.git().arg("diff-tree").args(LISTING).args([&base, &self.resolve(head)?, "--"]))?;
        read(&listing, Objects::open(self.git())?)
    }

    /// A copy of the index, and an empty object store that reads through to the real one.
    fn scratch(&self) -> Result<TempDir, Failure> {
        let index = line(self.git().args(["rev-parse", "--path-format=absolute", "--git-path", "index"]))?;
        let make = || -> io::Result<TempDir> {
            let scratch = TempDir::new()?;
            let info = scratch.path().join("objects/info");
            fs::create_dir_all(&info)?;
            fs::write(info.join("alternates"), self.common_dir.join("objects").as_os_str().as_encoded_bytes())?;
            if fs::exists(&index)? {
                let (mut original, mut copy) = (File::open(&index)?, File::create(scratch.path().join("index"))?);
                io::copy(&mut original, &mut copy)?;
                // Git rereads the files that are as new as the index, since an edit can hide within one clock tick.
                copy.set_modified(original.metadata()?.modified()?)?;
            }
            Ok(scratch)
        };
        make().map_err(|error| Failure::permanent(format!("git's index could not be copied: {error}")).caused_by(error))
    }

    fn git_in(&self, scratch: &Path) -> Command {
        let mut git = self.git();
        git.env("GIT_INDEX_FILE", scratch.join("index")).env("GIT_OBJECT_DIRECTORY", scratch.join("objects"));
        // A split index would write its other half into the repository, and writing any index runs a hook.
        for setting in ["core.splitIndex=false", "core.hooksPath=/dev/null", "core.safecrlf=false"] {
            git.args(["-c", setting]);
        }
        git
    }
}

fn read(listing: &[u8], mut objects: Objects) -> Result<Change, Failure> {
    let listing = String::from_utf8_lossy(listing);
    let mut fields = listing.split_terminator('\0');
    let mut files = Vec::new();
    while let Some(summary) = fields.next() {
        let (file, old_blob) =
            entry(summary, &mut fields).ok_or_else(|| Failure::permanent("git listed a change in an unknown form"))?;
        for (mut file, old_blob) in split_if_it_becomes_code(file, old_blob) {
            if file.has_mode(SUBMODULE_MODE) {
                file.content = Content::Submodule;
            } else if old_blob != file.blob || file.becomes_runnable() {
                compare(&mut file, old_blob, &mut objects)?;
            }
            files.push(file);
        }
    }
    Ok(Change { files, ..Change::default() })
}

fn split_if_it_becomes_code(mut file: FileChange, old_blob: Option<String>) -> Vec<(FileChange, Option<String>)> {
    let Some(old_path) = file.old_path.take_if(|old| becomes_code(old, &file.path)) else {
        return vec![(file, old_blob)];
    };
    let removed = FileChange::new(old_path, FileStatus::Removed, Content::Text(Vec::new()));
    let removed = FileChange { old_mode: file.old_mode.take(), ..removed };
    vec![(removed, old_blob), (FileChange { status: FileStatus::Added, ..file }, None)]
}

/// Reads `:OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS` and its paths. Returns the file and its old blob's id.
fn entry<'a>(summary: &str, paths: &mut impl Iterator<Item = &'a str>) -> Option<(FileChange, Option<String>)> {
    let parts: Vec<_> = summary.strip_prefix(':')?.split(' ').collect();
    let [old_mode, new_mode, old_id, new_id, status] = parts[..] else { return None };
    let (status, old_path) = match status.chars().next()? {
        'A' => (FileStatus::Added, None),
        'D' => (FileStatus::Removed, None),
        'M' | 'T' => (FileStatus::Modified, None),
        'R' => (FileStatus::Renamed, Some(paths.next()?.to_owned())),
        _ => return None,
    };
    let mode = |text| u32::from_str_radix(text, 8).ok().filter(|&mode| mode != 0);
    let (old_mode, new_mode) = (mode(old_mode), mode(new_mode));
    let file = FileChange::new(paths.next()?, status, Content::Text(Vec::new()));
    let blob = new_mode.map(|_| new_id.to_owned());
    Some((FileChange { old_path, old_mode, new_mode, blob, ..file }, old_mode.map(|_| old_id.to_owned())))
}

fn compare(file: &mut FileChange, old_blob: Option<String>, objects: &mut Objects) -> Result<(), Failure> {
    let mut sides = [None, None];
    for (side, id) in sides.iter_mut().zip([old_blob, file.blob.clone()]) {
        let Some(id) = id else { continue };
        file.content = match objects.read(&id)? {
            Object::Blob(bytes) => {
                *side = Some(bytes);
                continue;
            }
            Object::TooLarge => Content::too_large(),
            Object::Absent => Content::Unavailable("the repository does not have the file's content".into()),
        };
        return Ok(());
    }
    let [old, new] = sides;
    file.content = Content::compare(old.as_deref(), new.as_deref());
    if let Some(new) = new.filter(|_| file.wants_surroundings()) {
        file.widen(&new);
    }
    Ok(())
}
