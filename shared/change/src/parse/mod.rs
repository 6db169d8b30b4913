//! Reads git diffs, patch series and plain unified diffs. Anything that may be a change is parsed, listed as unread, or
//! refused with its line number.

mod between;
mod binary;
mod files;
mod hunks;
mod names;
mod order;
mod reader;

use bstr::ByteSlice;
pub use hunks::parse_hunks;
pub use reader::DiffError;

use self::between::Between;
use self::reader::{ReadError, Reader};
use crate::limits::MAX_DIFF_LINES;
use crate::text::is_utf16;
use crate::{Change, OverLimit, Size};

impl Change {
    /// Blank input is an empty change. Input past a limit is a change that holds nothing but that limit.
    pub fn parse(bytes: &[u8]) -> Result<Self, DiffError> {
        match read(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)) {
            Ok(change) => Ok(change),
            Err(ReadError::OverLimit(limit)) => Ok(limit.into()),
            Err(ReadError::Invalid(error)) => Err(error),
        }
    }
}

fn read(bytes: &[u8]) -> Result<Change, ReadError> {
    if is_utf16(bytes) {
        return Err(DiffError { line: 1, cause: "this is UTF-16; write the diff with `git diff --output FILE`" }.into());
    }
    if bytes.find_byte(b'\n').is_none() && bytes.trim_ascii().find_byte(b'\r').is_some() {
        let cause = "its lines end with carriage returns alone; save it with newlines";
        return Err(DiffError { line: 1, cause }.into());
    }
    if bytes.lines_with_terminator().nth(MAX_DIFF_LINES).is_some() {
        return Err(OverLimit::DiffLines.into());
    }
    // Git ends its own lines with a bare newline, so here the carriage returns were added on saving.
    let is_crlf = bytes.lines_with_terminator().all(|line| line.ends_with(b"\r\n") || !line.ends_with(b"\n"));

    let (mut reader, mut between, mut change) = (Reader::new(bytes, is_crlf), Between::default(), Change::default());
    let mut old_blobs = Vec::new();
    while reader.peek().is_some() {
        if reader.at("diff --git ") || reader.at_names() {
            let read_file = if reader.at_names() { files::read_plain_file } else { files::read_git_file };
            old_blobs.push(order::old_blob(reader.clone()));
            change.files.push(read_file(&mut reader)?);
            between.after_file();
        } else if reader.at("@@ -") {
            return Err(reader.error("this hunk belongs to no file"));
        } else if reader.at("diff --cc ") || reader.at("diff --combined ") {
            return Err(reader.error("a merge's combined diff can't be reviewed; diff it against one parent"));
        } else {
            between.read(&reader, &mut change)?;
            reader.advance();
        }
        let files = change.files.len() + change.unshown.len() + change.unknown_text.len();
        Size { files, ..reader.size }.check()?;
    }
    between.finish(&mut change);
    order::oldest_first(&mut change.files, &old_blobs, between.is_log);
    if change.files.is_empty() && !bytes.trim_ascii().is_empty() {
        let cause =
            if change.unshown.is_empty() { "this is not a unified diff" } else { "this diff shows no file's content" };
        return Err(DiffError { line: 1, cause }.into());
    }
    Ok(change)
}
