//! Says why the store failed, and what mends it.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use gavel_pipeline::Failure;
use rusqlite::ErrorCode;

const FULL: &str = "its disk is full. Free some space";
const DAMAGED: &str = "the file is damaged. Put back a copy, or move it away to start with no runs and no blockers";
/// As much as SQLite's index of its log takes.
const TRIAL_BYTES: usize = 32 * 1024;

pub fn of_sqlite(path: &Path, error: rusqlite::Error) -> Failure {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => {
            Failure::retry(format!("another process has locked the store at {}", path.display()))
        }
        Some(ErrorCode::DiskFull) => unusable(path, FULL),
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => unusable(path, DAMAGED),
        // These codes hide the system's error, which is often a full disk too. A write of our own shows it.
        Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen | ErrorCode::ReadOnly) => match try_writing(path) {
            Err(cause) => of_file(path, cause),
            Ok(()) => unusable(path, &error),
        },
        _ => unusable(path, &error),
    }
}

pub fn of_file(path: &Path, error: io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => unusable(path, FULL),
        kind => unusable(path, format!("its directory can't be written to: {kind}")),
    }
}

pub fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}

fn try_writing(beside: &Path) -> io::Result<()> {
    tempfile::tempfile_in(beside.with_file_name("."))?.write_all(&[0; TRIAL_BYTES])
}

fn unusable(path: &Path, why: impl Display) -> Failure {
    Failure::permanent(format!("the store at {} can't be used: {why}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_is_named_whoever_reports_it() {
        let (path, db) = (Path::new("gavel.db"), rusqlite::Connection::open_in_memory().unwrap());
        let full = db.execute_batch("PRAGMA max_page_count = 1; CREATE TABLE items (data)").unwrap_err();
        for failure in [of_sqlite(path, full), of_file(path, io::ErrorKind::StorageFull.into())] {
            assert!(failure.is_permanent() && failure.message.contains("its disk is full"), "{failure}");
        }
    }
}
