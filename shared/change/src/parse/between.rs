//! Reads the text between a diff's files. Only commit messages and the headers of known tools are skipped. Any other
//! text may stand for a change, so it is named as unread.

use bstr::ByteSlice;

use super::reader::{ReadError, Reader};
use crate::{Change, to_text};

/// Each is followed by one file's `---` and `+++` lines.
const FILE_HEADERS: [&str; 4] = ["diff ", "Index: ", "=== ", "RCS file: "];
const DECORATIONS: [&str; 5] = ["====", "retrieving revision ", "base-commit: ", "prerequisite-patch-id: ", "```"];
/// Each opens a message of free text, which lasts until the next file.
const MESSAGE_STARTS: [&str; 4] = ["From: ", "Subject: ", "Description: ", "# HG changeset patch"];
/// What `git log` writes about a commit. It indents the message and the notes.
const LOG_HEADERS: [&str; 9] =
    ["    ", "Author:", "AuthorDate:", "Commit:", "CommitDate:", "Date:", "Notes", "gpg:", "---"];
const PLAIN_ENCODINGS: [&str; 3] = ["7bit", "8bit", "binary"];
/// No line that matters here is longer, so the rest of one is never copied.
const LINE_BYTES: usize = 4096;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Section {
    #[default]
    Outside,
    Log,
    Message,
    /// The message that introduces a series, and has no diff of its own.
    CoverLetter,
    Signature,
    /// Text that has been named as unread.
    Unknown,
}

/// A line that says files will follow.
struct Announcement {
    line: String,
    /// How many files the change will have once they have been read.
    total: usize,
}

#[derive(Default)]
pub(super) struct Between {
    section: Section,
    commit: Option<Announcement>,
    file: Option<Announcement>,
    /// True once a commit has been introduced as `git log` does it.
    pub is_log: bool,
}

impl Between {
    pub fn after_file(&mut self) {
        self.section = Section::Outside;
    }

    /// Accounts for the reader's current line, which belongs to no file.
    pub fn read(&mut self, reader: &Reader, change: &mut Change) -> Result<(), ReadError> {
        let bytes = reader.peek().unwrap_or_default().trim_ascii_end();
        if bytes.is_empty() {
            return Ok(());
        }
        if bytes.find_byte(0).is_some() {
            return Err(reader.error("this part is UTF-16 or binary; save the diff as git wrote it"));
        }
        let line = &*to_text(&bytes[..bytes.len().min(LINE_BYTES)]);
        if is_encoded(line) {
            return Err(reader.error("this mail is encoded; apply it with `git am` and review the result"));
        }
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| line.starts_with(prefix));
        let files = change.files.len();
        let announce = |count: usize| Some(Announcement { line: line.to_owned(), total: files.saturating_add(count) });
        let is_free_text = matches!(self.section, Section::Message | Section::CoverLetter);

        if reports_a_change(line) {
            change.unshown.push(line.to_owned());
            // This line accounts for the file that the last header announced.
            self.file = None;
        } else if opens_mail(line) || (starts(&MESSAGE_STARTS) && !is_free_text) {
            self.finish(change);
            (self.section, self.commit) = (Section::Message, announce(1));
            self.note_subject(line);
        } else if line == "--" {
            self.section = Section::Signature;
        } else if let Some(count) = files_in_summary(line) {
            if self.section != Section::CoverLetter {
                self.commit = announce(count);
            }
        } else if is_free_text && !opens_other_diff(line) {
            self.note_subject(line);
        } else if let Some(is_detailed) = opens_commit(line) {
            self.finish(change);
            self.is_log = true;
            // With `--oneline`, a merge looks like any other commit.
            (self.section, self.commit) = (Section::Log, announce(1).filter(|_| !is_detailed));
        } else if self.section == Section::Log && line.starts_with("Merge: ") {
            // Unless it is asked to, `git log` leaves out the edits that were made in a merge.
            self.commit = announce(1);
        } else if starts(&FILE_HEADERS) {
            // CVS announces a file more than once.
            if !self.file.as_ref().is_some_and(|file| file.line.starts_with("RCS")) && !line.starts_with("RCS") {
                note_if_missing(&mut self.file, change);
            }
            self.file = announce(1);
        } else if self.section == Section::Signature {
            self.section = Section::Outside;
        } else if !(starts(&DECORATIONS) || is_stat(line) || (self.section == Section::Log && starts(&LOG_HEADERS))) {
            if self.section != Section::Unknown {
                change.unknown_text.push(reader.number());
            }
            self.section = Section::Unknown;
        }
        Ok(())
    }

    /// Lists as unread each header or commit whose files never followed.
    pub fn finish(&mut self, change: &mut Change) {
        note_if_missing(&mut self.file, change);
        note_if_missing(&mut self.commit, change);
    }

    fn note_subject(&mut self, line: &str) {
        let tag = line.strip_prefix("Subject: [").and_then(|rest| rest.split_once(']'));
        let number = tag.and_then(|(tag, _)| tag.rsplit(' ').next()?.split_once('/')?.0.parse::<u32>().ok());
        if number == Some(0) {
            (self.section, self.commit) = (Section::CoverLetter, None);
        }
    }
}

fn note_if_missing(announced: &mut Option<Announcement>, change: &mut Change) {
    if let Some(Announcement { line, .. }) = announced.take().filter(|announced| change.files.len() < announced.total) {
        change.unshown.push(line.trim_start().to_owned());
    }
}

/// The `2,4c3` that opens a hunk of plain `diff`, or the stars that open one of `diff -c`.
fn opens_other_diff(line: &str) -> bool {
    let is_range = |range: &str| range.split(',').all(|number| number.parse::<u32>().is_ok());
    line == "***************"
        || line.split_once(['a', 'c', 'd']).is_some_and(|(old, new)| is_range(old) && is_range(new))
}

fn is_commit_id(word: &str) -> bool {
    word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The line that separates the mails of a mailbox ends with a time and a year.
fn opens_mail(line: &str) -> bool {
    let mut words = line.rsplit(' ');
    line.starts_with("From ")
        && words.next().is_some_and(|year| year.parse::<u16>().is_ok())
        && words.next().is_some_and(|time| time.matches(':').count() == 2)
}

/// `Some(true)` for `commit ID`, and `Some(false)` for the `ID SUBJECT` of `git log --oneline`.
fn opens_commit(line: &str) -> Option<bool> {
    let rest = line.strip_prefix("commit ");
    rest.unwrap_or(line).split(' ').next().is_some_and(is_commit_id).then_some(rest.is_some())
}

fn is_encoded(line: &str) -> bool {
    line.split_once(':').is_some_and(|(header, value)| {
        header.eq_ignore_ascii_case("Content-Transfer-Encoding")
            && !PLAIN_ENCODINGS.iter().any(|plain| value.trim().eq_ignore_ascii_case(plain))
    })
}

/// Reads ` 3 files changed, 4 insertions(+)`.
fn files_in_summary(line: &str) -> Option<usize> {
    let (count, rest) = line.strip_prefix(' ')?.split_once(' ')?;
    count.parse().ok().filter(|_| rest.starts_with("file changed") || rest.starts_with("files changed"))
}

/// A row that `--stat` or `--summary` writes.
fn is_stat(line: &str) -> bool {
    let is_count =
        |count: &str| count.starts_with("Bin") || count.trim_end_matches([' ', '+', '-']).parse::<u64>().is_ok();
    line.strip_prefix(' ').is_some_and(|row| {
        row.rsplit_once(" | ").is_some_and(|(_, count)| is_count(count.trim_start()))
            || ["create mode ", "delete mode ", "mode change ", "rename ", "copy "].iter().any(|it| row.starts_with(it))
    })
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
