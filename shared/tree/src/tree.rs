//! The paths of one commit, and where their content is.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use gavel_change::{MAX_FILE_BYTES, TreeEntry, to_text};
use gavel_pipeline::Failure;

use crate::pack::{Blob, Pack};

pub const MAX_TREE_FILES: usize = 200_000;
/// All files together, binaries included, since an archive holds them too.
pub const MAX_TREE_BYTES: u64 = 2 << 30;

pub(crate) const BINARY: &str = "is not a text file";
pub(crate) const SUBMODULE: &str = "is a submodule, whose files are not in this commit";
pub(crate) const UNAVAILABLE: &str = "is in the commit, but its content could not be had";
const LINK: &str = "is a symbolic link, and links are not followed";
const WITHHELD: &str = "comes from a path that is not served";
const TOO_LARGE: &str = "is too large to read";

/// Adds the blobs with these ids to the pack, as far as they exist.
type Load = dyn Fn(&[&str], &Pack) -> Result<(), Failure> + Send;

#[derive(Clone)]
pub struct Tree {
    pub(crate) entries: BTreeMap<String, Entry>,
    pub(crate) pack: Arc<Pack>,
    /// The lock keeps two batches from loading the same blobs.
    load: Option<Arc<Mutex<Load>>>,
}

#[derive(Clone)]
pub(crate) enum Entry {
    File {
        id: String,
        size: u64,
    },
    /// A file that a change wrote. Its text is escaped already.
    Written(Arc<str>),
    /// Holds the link's target, which is needed only to apply a change that turns it into a file.
    Link(Box<Entry>),
    /// Holds the reason, as words that follow the path.
    Unread(&'static str),
}

impl Tree {
    /// A listing with sizes, over the blobs that are or will be in `pack`. Fails for good past the limits.
    pub fn new(listing: Vec<TreeEntry>, pack: Arc<Pack>) -> Result<Self, Failure> {
        if listing.len() > MAX_TREE_FILES {
            return Err(Failure::permanent(format!("the repository has more than {MAX_TREE_FILES} files")));
        }
        if listing.iter().filter_map(|entry| entry.size).fold(0, u64::saturating_add) > MAX_TREE_BYTES {
            let limit = MAX_TREE_BYTES >> 30;
            return Err(Failure::permanent(format!("the repository's files come to more than {limit} GiB")));
        }
        let entries = listing.into_iter().filter(|entry| is_inside(&entry.path)).map(|entry| {
            let content = match entry.size {
                _ if entry.is_submodule() => Entry::Unread(SUBMODULE),
                Some(size @ ..=MAX_FILE_BYTES) => Entry::File { id: entry.sha.clone(), size },
                Some(_) => Entry::Unread(TOO_LARGE),
                None => Entry::Unread(UNAVAILABLE),
            };
            let content = if entry.is_symlink() { Entry::Link(content.into()) } else { content };
            (entry.path, content)
        });
        Ok(Self { entries: entries.collect(), pack, load: None })
    }

    /// Gets blobs from `load` when a look-up first needs them.
    #[must_use]
    pub fn loading(self, load: impl Fn(&[&str], &Pack) -> Result<(), Failure> + Send + 'static) -> Self {
        Self { load: Some(Arc::new(Mutex::new(load))), ..self }
    }

    /// This tree, with no content at these paths.
    #[must_use]
    pub fn withholding(&self, paths: &BTreeSet<String>) -> Self {
        let mut tree = self.clone();
        let withheld = tree.entries.iter_mut().filter(|(path, _)| paths.contains(*path));
        withheld.for_each(|(_, entry)| *entry = Entry::Unread(WITHHELD));
        tree
    }

    /// The size of each blob that a look-up could need and the pack lacks, by id.
    pub fn missing(&self) -> HashMap<String, u64> {
        let files = self.entries.values().filter_map(|entry| match entry {
            Entry::File { id, size } => Some((id.as_str(), *size)),
            _ => None,
        });
        let (ids, sizes): (Vec<_>, Vec<_>) = files.unzip();
        self.pack.missing(&ids).into_iter().map(|at| (ids[at].to_owned(), sizes[at])).collect()
    }

    /// The whole text of the file at exactly this path, unmasked. It may block.
    pub fn file(&self, path: &str) -> Result<Option<Arc<str>>, Failure> {
        Ok(self.entries.get(path).map(|entry| self.text(entry)).transpose()?.and_then(Result::ok))
    }

    /// Returns the positions in `ids` of the blobs that can't be had.
    pub(crate) fn load(&self, ids: &[&str]) -> Result<Vec<usize>, Failure> {
        let load = self.load.as_ref().map(|load| load.lock().unwrap_or_else(PoisonError::into_inner));
        let missing = self.pack.missing(ids);
        let Some(load) = load.filter(|_| !missing.is_empty()) else { return Ok(missing) };
        load(&Vec::from_iter(missing.into_iter().map(|at| ids[at])), &self.pack)?;
        Ok(self.pack.missing(ids))
    }

    /// An entry's text, escaped as in a diff, or why it has none.
    pub(crate) fn text(&self, entry: &Entry) -> Result<Result<Arc<str>, &'static str>, Failure> {
        Ok(match entry {
            Entry::File { id, .. } => match self.load(&[id]).and_then(|_| self.pack.get(id))? {
                Blob::Text(bytes) => Ok(to_text(&bytes).into()),
                Blob::Binary => Err(BINARY),
                Blob::Missing => Err(UNAVAILABLE),
            },
            Entry::Written(text) => Ok(text.clone()),
            Entry::Link(_) => Err(LINK),
            Entry::Unread(reason) => Err(reason),
        })
    }
}

/// False for a path that no checkout would write. A diff or a crafted commit can still name one.
pub(crate) fn is_inside(path: &str) -> bool {
    path.split('/').all(|step| !matches!(step, "" | "." | "..") && !step.eq_ignore_ascii_case(".git"))
}
