//! Where commits and files stand in relation to a base.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::process::{Command, Stdio};

use gavel_change::to_text;
use gavel_pipeline::Failure;

use super::Git;
use super::listing::list;
use super::objects::{Object, Objects};
use super::process::{line, not_started};

impl Git {
    /// The newest commits that `head` has and `base` lacks.
    pub fn commits_between(&self, base: &str, head: &str, most: usize) -> Result<Vec<String>, Failure> {
        let range = [format!("-{most}"), self.pin(head)?, format!("^{}", self.pin(base)?)];
        Ok(line(self.git().arg("rev-list").args(range))?.lines().map(str::to_owned).collect())
    }

    /// Those of these whole ids that name a commit of this repository.
    pub fn existing_commits<'a>(&self, ids: impl IntoIterator<Item = &'a str>) -> Result<BTreeSet<String>, Failure> {
        let listed = with_input(self.git().args(["cat-file", "--batch-check=%(objectname) %(objecttype)"]), ids)?;
        Ok(listed.lines().filter_map(|row| row.strip_suffix(" commit")).map(str::to_owned).collect())
    }

    /// Those of these whole ids that `base` has in its history.
    pub fn ancestors_among<'a>(
        &self,
        base: &str,
        ids: impl IntoIterator<Item = &'a str>,
    ) -> Result<BTreeSet<String>, Failure> {
        let (mut existing, beyond) = (self.existing_commits(ids)?, format!("^{}", self.pin(base)?));
        let ahead = with_input(
            self.git().args(["rev-list", "--stdin"]),
            existing.iter().map(String::as_str).chain([&*beyond]),
        )?;
        ahead.lines().for_each(|commit| _ = existing.remove(commit));
        Ok(existing)
    }

    /// Each path that differs between two commits, with the ids of its old and its new content.
    pub fn differing_files(&self, old: &str, new: &str) -> Result<BTreeMap<String, [Option<String>; 2]>, Failure> {
        let listed = list(self.git(), "diff-tree", &["--no-renames", &self.pin(old)?, &self.pin(new)?], &[])?;
        Ok(listed.into_iter().map(|it| (it.file.path, [it.old_blob, it.file.blob])).collect())
    }

    /// These files as a commit has them. One that it lacks is empty, and one that can't be read is left out.
    pub fn texts_at(&self, commit: &str, paths: BTreeSet<String>) -> Result<BTreeMap<String, String>, Failure> {
        let (commit, mut objects, mut texts) = (self.pin(commit)?, Objects::open(self.git())?, BTreeMap::new());
        for path in paths.into_iter().filter(|path| !path.contains(['\n', '\r'])) {
            match objects.read(&format!("{commit}:{path}"))? {
                Object::Blob(bytes) => _ = texts.insert(path, to_text(&bytes).into_owned()),
                Object::Absent => _ = texts.insert(path, String::new()),
                Object::TooLarge => {}
            }
        }
        Ok(texts)
    }
}

/// Git answers as it reads, so the lines are written from another thread.
fn with_input<'a>(command: &mut Command, lines: impl IntoIterator<Item = &'a str>) -> Result<String, Failure> {
    let input: String = lines.into_iter().map(|line| format!("{line}\n")).collect();
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(not_started)?;
    let mut stdin = child.stdin.take().expect("it is piped");
    std::thread::spawn(move || stdin.write_all(input.as_bytes()));
    super::process::succeeded(child.wait_with_output().map_err(not_started)?)
        .map(|output| to_text(&output).into_owned())
}
