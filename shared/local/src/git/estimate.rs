//! Finds that a working tree is past a limit before it is staged, since staging hashes and copies every file.
//!
//! Each estimate is a lower bound. Line endings are not counted, as staging may convert them.

use std::collections::HashSet;

use bstr::ByteSlice;
use gavel_change::{Content, MAX_FILE_BYTES, MAX_LINES, OverLimit, Size};
use gavel_pipeline::Failure;

use super::Git;
use super::listing::Listed;
use super::objects::{Object, Objects};
use super::scratch::Scratch;

/// Git stages this much in well under a second.
const QUICKLY_STAGED_BYTES: u64 = 64 << 20;

impl Git {
    /// `written` are the paths to be staged, and `replaced` are those that differ from the base.
    pub(super) fn surely_over_limit<'a>(
        &self,
        scratch: &Scratch,
        written: &[&[u8]],
        replaced: impl FnOnce() -> Result<&'a [Listed], Failure>,
        objects: &mut Objects,
    ) -> Result<Option<OverLimit>, Failure> {
        let bytes: u64 = written.iter().map(|path| self.file_bytes(path)).sum();
        // A line takes at least one byte.
        if bytes <= MAX_LINES as u64 {
            return Ok(None);
        }
        let (written, replaced) = (unfiltered(scratch, written)?, replaced()?);
        if bytes > QUICKLY_STAGED_BYTES
            && let Some(limit) = self.limit_by_new_lines(&written, replaced, objects)?
        {
            return Ok(Some(limit));
        }
        self.limit_by_growth(&written, replaced, objects)
    }

    /// Subtracts the old size of all replaced files from the size of the written files, so a rename counts as nothing.
    fn limit_by_growth(
        &self,
        written: &[&[u8]],
        replaced: &[Listed],
        objects: &mut Objects,
    ) -> Result<Option<OverLimit>, Failure> {
        let (mut old, mut new) = (Size::default(), Size::default());
        let mut old_blobs = replaced.iter().filter_map(|listed| listed.old_blob.as_ref());
        for path in written {
            count(&mut new, text_lines(&self.read_start(path, MAX_FILE_BYTES)));
            // Old content is read only while it could make the difference.
            while let Err(limit) = growth(old, new).check() {
                let Some(id) = old_blobs.next() else { return Ok(Some(limit)) };
                match objects.read(id)? {
                    Object::Blob(bytes) => count(&mut old, text_lines(&bytes)),
                    Object::TooLarge => return Ok(None),
                    Object::Absent => {}
                }
            }
        }
        Ok(None)
    }

    /// Counts the lines of each edited file that appear nowhere in its base version.
    fn limit_by_new_lines(
        &self,
        written: &[&[u8]],
        replaced: &[Listed],
        objects: &mut Objects,
    ) -> Result<Option<OverLimit>, Failure> {
        let (written, mut size): (HashSet<_>, _) = (written.iter().copied().collect(), Size::default());
        for listed in replaced.iter().filter(|listed| written.contains(listed.raw_path.as_slice())) {
            let Some(id) = &listed.old_blob else { continue };
            let Object::Blob(old) = objects.read(id)? else { continue };
            let known: HashSet<_> = text_lines(&old).collect();
            let new = self.read_start(&listed.raw_path, MAX_FILE_BYTES);
            count(&mut size, text_lines(&new).filter(|line| !known.contains(line)));
            if let Err(limit) = size.check() {
                return Ok(Some(limit));
            }
        }
        Ok(None)
    }
}

/// The paths that have no `filter` attribute. A filter such as Git LFS can stage a large file as a small one.
fn unfiltered<'a>(scratch: &Scratch, paths: &[&'a [u8]]) -> Result<Vec<&'a [u8]>, Failure> {
    // Each answer is a path, the attribute and its value.
    let answers = scratch.run_on(&["check-attr", "filter"], paths)?;
    let values = answers.split_str("\0").skip(2).step_by(3);
    Ok(paths.iter().zip(values).filter(|(_, value)| *value == b"unspecified").map(|(path, _)| *path).collect())
}

/// Yields no lines if the content is not text.
fn text_lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    Content::unless_text(content).map_or(content, |_| &[]).lines()
}

fn count<'a>(size: &mut Size, lines: impl Iterator<Item = &'a [u8]>) {
    for line in lines {
        size.lines += 1;
        size.bytes += line.len();
    }
}

fn growth(old: Size, new: Size) -> Size {
    Size { files: 0, lines: new.lines.saturating_sub(old.lines), bytes: new.bytes.saturating_sub(old.bytes) }
}
