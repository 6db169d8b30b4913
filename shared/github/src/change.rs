//! The complete change between two commits.
//!
//! The changed paths come from the two trees, because GitHub's comparison silently stops at 300 files and shows no
//! modes. The comparison pairs up renames. Its patches save blob reads, if they agree with its line counts and the blob
//! sizes.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

use futures::{StreamExt, stream};
use gavel_change::{Change, Content, FileChange, FileStatus, LineKind, MAX_FILE_BYTES, TreeEntry, parse_hunks};
use gavel_ids::CommitSha;
use gavel_pipeline::{Failure, Table};
use serde::Deserialize;

use crate::api::{Caller, segment};
use crate::contents::{BLOB_READS_AT_ONCE, Blobs};
use crate::reply::Reply;
use crate::trees::TreeDifference;
use crate::{Repo, wire};

/// With the two tree reads, a change of up to ten files then costs ten reads after its comparison.
const FEWEST_WIDENED_FILES: usize = 8;
const MOST_WIDENED_FILES: usize = 40;
const TREE_READS: usize = 2;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compared {
    pub merge_base: CommitSha,
    /// In path order.
    pub change: Change,
}

#[derive(Deserialize)]
struct Comparison {
    #[serde(rename = "merge_base_commit", deserialize_with = "wire::sha_of")]
    merge_base: CommitSha,
    #[serde(default)]
    files: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    filename: String,
    previous_filename: Option<String>,
    additions: usize,
    deletions: usize,
    patch: Option<String>,
}

/// One file in the two trees.
struct Pair {
    /// Its content is not filled in yet.
    file: FileChange,
    old: Option<TreeEntry>,
    new: Option<TreeEntry>,
}

impl Repo {
    /// What `head_sha` changes since its merge base with `base_sha`, or a permanent failure past `limit` files.
    ///
    /// A large change saves its progress in `cache`, so a call after a failure goes on from there.
    pub async fn change(
        &self,
        base_sha: &str,
        head_sha: &str,
        limit: usize,
        cache: &Table,
    ) -> Result<Compared, Failure> {
        let Comparison { merge_base, files } = self.comparison(base_sha, head_sha).await?;
        let listed: HashMap<_, _> = files.into_iter().map(|file| (file.filename.clone(), file)).collect();

        let pairs = pair(self.tree_difference(&merge_base, head_sha).await?, &listed);
        if pairs.len() > limit {
            let count = pairs.len();
            return Err(Failure::permanent(format!("the change has {count} files, and the limit is {limit}")));
        }
        let known: Vec<_> = pairs.iter().map(|pair| pair.known_content(listed.get(&pair.file.path))).collect();
        let unknown = pairs.iter().zip(&known).filter(|(_, known)| known.is_none());
        let wanted: Vec<_> = unknown.map(|(pair, _)| pair.blobs()).collect();
        let mut fetched = self.contents(&wanted, cache).await?.into_iter();

        let files = pairs.into_iter().zip(known).map(|(pair, known)| {
            let content = known.or_else(|| fetched.next()).expect("each unknown content was fetched");
            FileChange { content, ..pair.file }
        });
        Ok(Compared { merge_base, change: Change { files: files.collect(), ..Change::default() } })
    }

    /// The first page lists the files, and fails if their diff takes GitHub too long. The second page lists no files,
    /// so it is the fallback: everything is then read from the trees and blobs.
    async fn comparison(&self, base_sha: &str, head_sha: &str) -> Result<Comparison, Failure> {
        let call = || self.at(format!("/compare/{}...{}", segment(base_sha), segment(head_sha))).query("per_page", 1);
        let gave_up = |reply: &Reply| matches!(reply.status().as_u16(), 406 | 422 | 500..);
        let mut first = self.send(&call()).await?;
        // Retry once. The fallback may give slightly different hunks, and remembered answers would not match them.
        if gave_up(&first) {
            first = self.send(&call()).await?;
        }
        if gave_up(&first) { self.send(&call().query("page", 2)).await?.json() } else { first.json() }
    }

    /// Adds context to the `wanted` files that changed most. Context is optional, so a failed read just stops this.
    pub async fn add_surroundings(&self, change: &mut Change, head_sha: &str, wanted: impl Fn(&FileChange) -> bool) {
        let files = &mut change.files;
        let mut to_widen: Vec<_> =
            (0..files.len()).filter(|&at| files[at].wants_surroundings() && wanted(&files[at])).collect();
        to_widen.sort_by_cached_key(|&at| Reverse(files[at].changed_lines()));
        to_widen.truncate(files.len().saturating_sub(TREE_READS).clamp(FEWEST_WIDENED_FILES, MOST_WIDENED_FILES));

        let paths: Vec<_> = to_widen.into_iter().map(|at| (at, files[at].path.clone())).collect();
        let mut reads = stream::iter(paths)
            .map(|(at, path)| async move { (at, self.file(&path, head_sha).await) })
            .buffer_unordered(BLOB_READS_AT_ONCE);
        while let Some((at, Ok(content))) = reads.next().await {
            if let Some(content) = content {
                files[at].widen(&content);
            }
        }
    }
}

/// A new path is a rename if GitHub says so, or if a path with the same blob is gone.
fn pair(TreeDifference { mut old, new }: TreeDifference, listed: &HashMap<String, Listed>) -> Vec<Pair> {
    let mut present: Vec<_> = new.into_values().map(|new| (old.remove(&new.path), new)).collect();
    for (before, new) in present.iter_mut().filter(|(before, _)| before.is_none()) {
        *before = listed.get(&new.path).and_then(|file| old.remove(file.previous_filename.as_ref()?));
    }
    let mut gone: HashMap<_, VecDeque<_>> = HashMap::new();
    for entry in old.into_values() {
        gone.entry((entry.sha.clone(), entry.is_symlink())).or_default().push_back(entry);
    }
    for (before, new) in present.iter_mut().filter(|(before, _)| before.is_none()) {
        *before = gone.get_mut(&(new.sha.clone(), new.is_symlink())).and_then(VecDeque::pop_front);
    }
    let present = present.into_iter().flat_map(|(old, new)| Pair::of(new.path.clone(), old, Some(new)));
    let removed = gone.into_values().flatten().flat_map(|old| Pair::of(old.path.clone(), Some(old), None));
    let mut pairs: Vec<_> = present.chain(removed).collect();
    pairs.sort_unstable_by(|a, b| a.file.path.cmp(&b.file.path));
    pairs
}

impl Pair {
    /// Returns two pairs if the file is renamed from prose to code, and otherwise one.
    fn of(path: String, old: Option<TreeEntry>, new: Option<TreeEntry>) -> impl Iterator<Item = Self> {
        let old_path = old.as_ref().map(|old| old.path.clone()).filter(|old| *old != path);
        let status = match (&old, &new) {
            (None, _) => FileStatus::Added,
            (_, None) => FileStatus::Removed,
            _ if old_path.is_some() => FileStatus::Renamed,
            _ => FileStatus::Modified,
        };
        let mode = |side: &Option<TreeEntry>| u32::from_str_radix(&side.as_ref()?.mode, 8).ok();
        let (old_mode, new_mode, blob) = (mode(&old), mode(&new), new.as_ref().map(|new| new.sha.clone()));
        let unread = FileChange::new(path, status, Content::Text(Vec::new()));
        let files = FileChange { old_path, old_mode, new_mode, blob, ..unread }.split_if_it_becomes_code(old);
        files.into_iter().map(move |(file, old)| Self { new: new.clone().filter(|_| file.blob.is_some()), old, file })
    }

    fn sides(&self) -> impl Iterator<Item = &TreeEntry> {
        self.old.iter().chain(&self.new)
    }

    /// How many bytes longer the new side is.
    fn growth(&self) -> i64 {
        let size = |side: &Option<TreeEntry>| side.as_ref().and_then(|entry| entry.size).unwrap_or(0) as i64;
        size(&self.new) - size(&self.old)
    }

    fn blobs(&self) -> Blobs {
        let sha = |side: &Option<TreeEntry>| side.as_ref().map(|entry| entry.sha.clone());
        Blobs { old: sha(&self.old), new: sha(&self.new) }
    }

    /// Returns the content if it is known without reading a blob.
    fn known_content(&self, listed: Option<&Listed>) -> Option<Content> {
        let Blobs { old, new } = self.blobs();
        let changes_link = self.sides().any(TreeEntry::is_symlink) && !self.sides().all(TreeEntry::is_symlink);
        if self.sides().any(TreeEntry::is_submodule) {
            Some(Content::Submodule)
        } else if (old == new && !self.file.changes_type()) || self.sides().all(|side| side.size == Some(0)) {
            Some(Content::Text(Vec::new()))
        } else {
            let listed = listed.filter(|file| file.previous_filename == self.file.old_path && !changes_link);
            let too_large = || self.sides().any(|side| side.size > Some(MAX_FILE_BYTES)).then(Content::too_large);
            listed.and_then(|file| file.content(self.growth())).or_else(too_large)
        }
    }
}

impl Listed {
    /// JSON can't carry bytes that are not UTF-8. A patch in which they were replaced or converted is not used.
    fn content(&self, growth: i64) -> Option<Content> {
        let is_exact = |text: &str| !text.contains([char::REPLACEMENT_CHARACTER, '\0']);
        let patch = self.patch.as_ref().filter(|patch| is_exact(patch) && is_exact(&self.filename))?;
        let hunks = parse_hunks(patch).filter(|_| added_bytes(patch) == growth)?;
        let count = |kind| hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.kind == kind).count();
        let counts = (count(LineKind::Added), count(LineKind::Removed));
        (counts == (self.additions, self.deletions) && counts != (0, 0)).then_some(Content::Text(hunks))
    }
}

/// How many bytes a patch adds to its file. A row's `+` or `-` is counted in place of the line's newline.
fn added_bytes(patch: &str) -> i64 {
    let (mut total, mut sign) = (0, 0);
    for row in patch.split('\n') {
        // "\ No newline at end of file" speaks of the row above it.
        if row.starts_with('\\') {
            total -= sign;
        } else {
            sign = i64::from(row.starts_with('+')) - i64::from(row.starts_with('-'));
            total += sign * row.len() as i64;
        }
    }
    total
}
