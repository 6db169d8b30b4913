//! Reads git diffs, patch series and plain unified diffs. Text around them is skipped, as git skips it, but a hunk
//! never is, and text with no diff in it is refused.

mod binary;
mod files;
mod hunks;
mod names;
mod reader;

pub use hunks::parse_hunks;
pub(crate) use names::unquote;
pub use reader::DiffError;

use self::reader::Reader;
use crate::Change;

impl Change {
    /// Blank input is an empty change.
    pub fn parse(bytes: &[u8]) -> Result<Self, DiffError> {
        let text = String::from_utf8_lossy(bytes);
        let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
        // Git ends its own lines with a bare newline, so here the carriage returns were added on saving.
        let saved_with_crlf = text.split_inclusive('\n').all(|line| line.ends_with("\r\n") || !line.ends_with('\n'));
        let unix = saved_with_crlf.then(|| text.replace("\r\n", "\n"));

        let mut reader = Reader::new(unix.as_deref().unwrap_or(text));
        let (mut files, mut unshown) = (Vec::new(), Vec::new());
        while let Some(line) = reader.peek() {
            if reader.at("diff --git ") {
                files.push(files::read_git_file(&mut reader)?);
            } else if reader.names_ahead(0) {
                files.push(files::read_plain_file(&mut reader)?);
            } else if reader.at("@@ -") {
                return Err(reader.error("this hunk belongs to no file"));
            } else if reader.at("diff --cc ") || reader.at("diff --combined ") {
                return Err(reader.error("a merge's combined diff can't be reviewed; diff it against one parent"));
            } else {
                unshown.extend(reports_a_change(line.trim_end()).then(|| line.trim_end().to_owned()));
                reader.advance();
            }
        }
        if files.is_empty() && !text.trim().is_empty() {
            let cause =
                if unshown.is_empty() { "this is not a unified diff" } else { "this diff shows no file's content" };
            return Err(DiffError { line: 1, cause });
        }
        Ok(Self { files, unshown })
    }
}

/// What `diff -r`, git, Mercurial and Subversion write in place of a file's content. Git counts no file for these.
fn reports_a_change(line: &str) -> bool {
    let starts = |prefix| line.starts_with(prefix);
    (starts("Only in ") && line.contains(": "))
        || (["Binary files ", "Files ", "Symbolic links "].into_iter().any(starts) && line.ends_with(" differ"))
        || (starts("File ") && line.contains(" while file "))
        || (starts("Binary file ") && line.ends_with(" has changed"))
        || starts("Cannot display: ")
        || starts("* Unmerged path ")
        || (starts("Submodule ") && (line.contains("..") || line.ends_with(" content")))
}
