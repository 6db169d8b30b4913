//! A commit as a `.tar.gz`, the way `git archive` writes it, behind a short-lived link to another origin.

use std::io;

use flate2::Compression;
use flate2::write::GzEncoder;
use gavel_verdict::PathGlobs;
use tar::{Builder, EntryType, Header};

use super::exchange::{Answer, Reply, Request};
use crate::github::git::{Commit, Git, SUBMODULE, SYMLINK};
use crate::github::shapes::View;
use crate::github::state::State;

const LINK_SECONDS: u64 = 300;

impl View<'_> {
    pub(super) fn link_to_archive(&self, name: &str) -> Answer {
        let commit = self.repo.resolve(name).ok_or_else(Reply::not_found)?;
        let (host, until) = (&self.state.archive_url, self.state.now.seconds() + LINK_SECONDS);
        Ok(Reply::redirect(&format!("{host}/_archives/{}/{commit}?until={until}", self.repo.id)))
    }
}

impl State {
    /// Stricter than GitHub, so that every test fails if a token follows the redirect.
    pub(super) fn download_archive(&mut self, request: &Request, repo: u64, commit: &str) -> Answer {
        if request.header("authorization").is_some() {
            return Err(Reply::error(400, "A token was sent to the host of archives"));
        }
        let is_live = request.count("until").is_some_and(|until| self.now.seconds() < until as u64);
        let repo = self.repos.iter_mut().find(|found| found.id == repo && is_live).ok_or_else(Reply::not_found)?;
        if !repo.git.archives.contains_key(commit) {
            let found = repo.git.commits.get(commit).ok_or_else(Reply::not_found)?;
            let top = format!("{}-{}-{}", repo.owner, repo.name, &commit[..7]);
            let bytes = archive(&repo.git, found, &top).expect("writing to memory can't fail");
            repo.git.archives.insert(commit.into(), bytes);
        }
        Ok(Reply::raw(&repo.git.archives[commit]))
    }
}

fn archive(git: &Git, commit: &Commit, top: &str) -> io::Result<Vec<u8>> {
    let header = |kind, size: usize| {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(0o664);
        header.set_size(size as u64);
        header
    };
    let mut tar = Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    let comment = format!("52 comment={}\n", commit.sha);
    tar.append_data(&mut header(EntryType::XGlobalHeader, comment.len()), "pax_global_header", comment.as_bytes())?;
    tar.append_data(&mut header(EntryType::Directory, 0), format!("{top}/"), io::empty())?;

    let [ignored, substituted, crlf] = ["export-ignore", "export-subst", "eol=crlf"].map(|it| marked(git, commit, it));
    for (path, entry) in commit.files.iter().filter(|(path, _)| !ignored.matches(path)) {
        let name = format!("{top}/{path}");
        let text = || String::from_utf8_lossy(&git.blobs[&entry.sha]).into_owned();
        let bytes = match entry.mode.as_str() {
            SUBMODULE => {
                tar.append_data(&mut header(EntryType::Directory, 0), name, io::empty())?;
                continue;
            }
            SYMLINK => {
                tar.append_link(&mut header(EntryType::Symlink, 0), name, text())?;
                continue;
            }
            _ if substituted.matches(path) => text().replace("$Format:%H$", &commit.sha).into(),
            _ if crlf.matches(path) => text().replace('\n', "\r\n").into(),
            _ => git.blobs[&entry.sha].clone(),
        };
        tar.append_data(&mut header(EntryType::Regular, bytes.len()), name, &bytes[..])?;
    }
    tar.into_inner()?.finish()
}

/// The paths that the root's `.gitattributes` gives this attribute.
fn marked(git: &Git, commit: &Commit, attribute: &str) -> PathGlobs {
    let file = commit.files.get(".gitattributes").and_then(|entry| git.blobs.get(&entry.sha));
    let text = String::from_utf8_lossy(file.map_or(&[], Vec::as_slice));
    let lines = text.lines().filter(|line| line.split_whitespace().skip(1).any(|word| word == attribute));
    let patterns: Vec<_> = lines.filter_map(|line| line.split_whitespace().next()).map(String::from).collect();
    patterns.try_into().unwrap_or_default()
}
