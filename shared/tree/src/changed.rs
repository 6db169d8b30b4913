//! Lays a change over a tree by applying its hunks, so that look-ups see exactly what is under review.

use std::collections::HashMap;
use std::sync::Arc;

use gavel_change::{Change, Content, FileChange, FileStatus, SYMLINK_MODE};
use gavel_pipeline::Failure;

use crate::tree::{BINARY, Entry, SUBMODULE, Tree, UNAVAILABLE, is_inside};

impl Tree {
    /// This tree after the change, or `None` if the change does not apply to it line for line.
    pub fn after(&self, change: &Change) -> Result<Option<Self>, Failure> {
        self.load_edited(change)?;
        let mut after = self.clone();
        for file in &change.files {
            let old_path = file.old_path.as_ref().unwrap_or(&file.path);
            let old = match file.status {
                FileStatus::Copied => self.entries.get(old_path).cloned(),
                _ => after.entries.remove(old_path),
            };
            let Some(new) = self.edited(old, file)?.filter(|_| is_inside(&file.path)) else { return Ok(None) };
            if file.status != FileStatus::Removed {
                after.entries.insert(file.path.clone(), new);
            }
        }
        Ok(Some(after))
    }

    /// The tree that a diff leads to, whether this tree is the one before it or the one after.
    pub fn matching(&self, diff: &Change) -> Result<Option<Self>, Failure> {
        match self.after(diff)? {
            None if self.contains(diff)? => Ok(Some(self.clone())),
            after => Ok(after),
        }
    }

    fn contains(&self, change: &Change) -> Result<bool, Failure> {
        // In a series of patches, only a path's last edit is sure to be there still.
        let last: HashMap<_, _> = change.files.iter().map(|file| (&file.path, file)).collect();
        for (path, file) in last {
            let fits = match (self.entries.get(path), file.status) {
                (entry, FileStatus::Removed) => entry.is_none(),
                (None, _) => false,
                (Some(_), _) if file.hunks().is_empty() => true,
                (Some(entry), _) => self.stored_text(entry)?.is_some_and(|text| file.is_applied_in(&text)),
            };
            if !fits {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// `None` if the edit does not fit `old`.
    fn edited(&self, old: Option<Entry>, file: &FileChange) -> Result<Option<Entry>, Failure> {
        let unread = match file.content {
            Content::Text(_) => None,
            Content::Media | Content::Binary => Some(BINARY),
            Content::Submodule => Some(SUBMODULE),
            Content::Unavailable(_) => Some(UNAVAILABLE),
        };
        if let Some(reason) = unread {
            return Ok(Some(Entry::Unread(reason)));
        }
        let (old, was_link) = match (old, file.status == FileStatus::Added) {
            (None, true) => (Entry::Written("".into()), false),
            (Some(Entry::Link(target)), false) => (*target, true),
            (Some(old), false) => (old, false),
            _ => return Ok(None),
        };
        let new = match file.hunks() {
            [] => Some(old),
            _ => self.stored_text(&old)?.and_then(|text| file.apply(&text)).map(|text| Entry::Written(text.into())),
        };
        let is_link = file.new_mode.map_or(was_link, |mode| mode == SYMLINK_MODE);
        Ok(new.map(|new| if is_link { Entry::Link(new.into()) } else { new }))
    }

    /// The text that git stores, which for a link is its target.
    fn stored_text(&self, entry: &Entry) -> Result<Option<Arc<str>>, Failure> {
        Ok(self.text(if let Entry::Link(target) = entry { target } else { entry })?.ok())
    }

    /// One load for all the files costs far less than one for each.
    fn load_edited(&self, change: &Change) -> Result<(), Failure> {
        let paths = change.files.iter().filter(|file| !file.hunks().is_empty()).flat_map(FileChange::names);
        let ids = paths.filter_map(|path| match self.entries.get(path)? {
            Entry::File { id, .. } => Some(id.as_str()),
            _ => None,
        });
        self.load(&Vec::from_iter(ids)).map(drop)
    }
}
