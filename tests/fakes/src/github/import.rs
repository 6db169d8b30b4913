//! Copies commits from a git repository on this machine. They keep their ids, and the repository is only read.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use gavel_pipeline::Time;

use super::FakeRepo;
use super::git::{Entry, Files, SUBMODULE, Signed};
use super::state::Refusal;

fn git(directory: &Path, arguments: &[&str], input: &str) -> Result<Vec<u8>, Refusal> {
    let failed = |error: std::io::Error| format!("git could not run: {error}");
    let mut command = Command::new("git");
    command.arg("-C").arg(directory).args(arguments).env("GIT_NO_LAZY_FETCH", "1");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(failed)?;
    let stdin = child.stdin.take();
    let output = std::thread::scope(|scope| {
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        child.wait_with_output().map_err(failed)
    })?;
    if output.status.success() { Ok(output.stdout) } else { Err(String::from_utf8_lossy(&output.stderr).trim().into()) }
}

fn files(directory: &Path, commit: &str) -> Result<Files, Refusal> {
    let listing = git(directory, &["ls-tree", "-rz", "--full-tree", commit], "")?;
    let entry = |line: &str| {
        let (about, path) = line.split_once('\t')?;
        Some((path.into(), Entry { mode: about.split(' ').next()?.into(), sha: about.rsplit(' ').next()?.into() }))
    };
    Ok(String::from_utf8_lossy(&listing).split('\0').filter_map(entry).collect())
}

fn blobs(directory: &Path, ids: BTreeSet<&str>) -> Result<Vec<(String, Vec<u8>)>, Refusal> {
    let input: String = ids.iter().map(|id| format!("{id}\n")).collect();
    let output = git(directory, &["cat-file", "--batch=%(objectsize)"], &input)?;
    let mut rest = output.as_slice();
    let mut next = || {
        let (size, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')?);
        let (content, after) = after[1..].split_at_checked(str::from_utf8(size).ok()?.parse().ok()?)?;
        rest = after.get(1..)?;
        Some(content.to_vec())
    };
    ids.into_iter().map(|id| Ok((id.into(), next().ok_or(format!("the blob {id} is missing"))?))).collect()
}

impl FakeRepo {
    /// Copies the newest `depth` commits of `revision` as this person's, and forces `branch` to it. Returns the commit.
    pub fn import(&self, directory: &Path, revision: &str, depth: usize, branch: &str) -> Result<String, Refusal> {
        let count = format!("--max-count={depth}");
        let options = ["--topo-order", "--reverse", "--no-commit-header", "--format=%H%x00%P%x00%ct%x00%s", &count];
        let log = git(directory, &[&["rev-list"][..], &options, &["--end-of-options", revision, "--"]].concat(), "")?;
        let mut tip = None;
        for line in String::from_utf8_lossy(&log).lines() {
            let [sha, parents, seconds, subject] = line.split('\0').collect::<Vec<_>>()[..] else { continue };
            let files = files(directory, sha)?;
            let ids = files.values().filter(|entry| entry.mode != SUBMODULE).map(|entry| entry.sha.as_str());
            let new = self.with(|repo| ids.filter(|id| !repo.git.blobs.contains_key(*id)).collect());
            let blobs = blobs(directory, new)?;
            let time = Time(seconds.parse::<u64>().unwrap_or(0).saturating_mul(1000));
            let signed = Signed { author: &self.actor, message: subject.into(), time };
            let parents = parents.split_whitespace().map(String::from).collect();
            tip = Some(self.with(|repo| {
                repo.git.blobs.extend(blobs);
                repo.git.commit(Some(sha.into()), parents, files, signed)
            }));
        }
        let tip = tip.ok_or(format!("{revision} names no commit"))?;
        self.set_branch(branch, &tip);
        Ok(tip)
    }
}
