//! Labelled changes. Every file, clone and commit is checked before a model is paid for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use gavel_local::Git;
use gavel_verdict::ReportedFinding;
use serde::Deserialize;

use crate::error::hinted;
use crate::input;

pub struct Case {
    pub name: String,
    pub git: Git,
    pub labels: Labels,
}

#[derive(Deserialize)]
pub struct Labels {
    /// `owner/name`.
    repo: String,
    pub merge_base_sha: String,
    pub head_sha: String,
    /// Real faults.
    pub accepted: Vec<Label>,
    /// Comments that were judged wrong.
    #[serde(default)]
    pub rejected: Vec<Label>,
}

#[derive(Deserialize)]
pub struct Label {
    path: String,
    side: Side,
    from_line: u32,
    to_line: u32,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Side {
    Left,
    Right,
}

impl Label {
    pub fn is_at(&self, finding: &ReportedFinding, slack: u32) -> bool {
        let (first, last) = (self.from_line.min(self.to_line), self.from_line.max(self.to_line));
        finding.path.as_ref() == Some(&self.path)
            && finding.old_side == (self.side == Side::Left)
            && finding
                .line
                .is_some_and(|line| (first.saturating_sub(slack)..=last.saturating_add(slack)).contains(&line))
    }
}

pub fn read(paths: &[PathBuf], clones: &Path) -> anyhow::Result<Vec<Case>> {
    let mut files = BTreeSet::new();
    for path in paths {
        if !path.is_dir() {
            files.insert(path.clone());
            continue;
        }
        for entry in path.read_dir().with_context(|| format!("{} can't be read", path.display()))? {
            files.extend(Some(entry?.path()).filter(|file| file.extension().is_some_and(|ending| ending == "json")));
        }
    }
    ensure!(!files.is_empty(), "no label file was found; their names end in .json");
    files.iter().map(|file| case(file, clones)).collect()
}

fn case(file: &Path, clones: &Path) -> anyhow::Result<Case> {
    let bytes = input::read(file)?;
    let labels: Labels = serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
        .with_context(|| format!("{} is not a label file", file.display()))?;
    let repo = &labels.repo;
    let places = [repo, repo.rsplit('/').next().unwrap_or(repo)].map(|name| clones.join(name));
    let Some(clone) = places.iter().find(|place| place.join(".git").exists()) else {
        let hint = format!("clone it to {}", places[0].display());
        return Err(hinted(format!("{} needs a clone of {repo}", file.display()), hint));
    };
    let git = Git::open(clone)?;
    for commit in [&labels.merge_base_sha, &labels.head_sha] {
        let hint = || format!("fetch that commit into {}", clone.display());
        git.resolve(commit).map_err(|failure| hinted(format!("{}: {failure}", file.display()), hint()))?;
    }
    Ok(Case { name: file.file_stem().unwrap_or_default().to_string_lossy().into(), git, labels })
}
