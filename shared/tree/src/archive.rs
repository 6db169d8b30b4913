//! Takes blobs from a `.tar.gz` of a commit.
//!
//! An archive is not trusted: `.gitattributes` can drop or rewrite its files. Its names are never read, and a file is
//! kept only if its bytes hash to a blob id that is wanted.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};

use bstr::ByteSlice;
use flate2::read::GzDecoder;
use gavel_change::MAX_FILE_BYTES;
use gavel_pipeline::Failure;
use sha1::{Digest, Sha1};

use crate::{MAX_TREE_BYTES, Pack};

/// Leaves room for headers, padding and carriage returns, and stops an archive that inflates without end.
const MAX_ARCHIVE_BYTES: u64 = 2 * MAX_TREE_BYTES;

pub fn blob_id(bytes: &[u8]) -> String {
    hex::encode(Sha1::new().chain_update(format!("blob {}\0", bytes.len())).chain_update(bytes).finalize())
}

impl Pack {
    /// `wanted` holds sizes by blob id. What was added before a failure stays.
    pub fn add_archive(&self, gzip: impl Read, mut wanted: HashMap<String, u64>) -> Result<(), Failure> {
        let broken =
            |error: io::Error| Failure::retry("the repository's archive is cut short or damaged").caused_by(error);
        let sizes: HashSet<_> = wanted.values().map(|&size| size as usize).collect();
        let mut archive = tar::Archive::new(GzDecoder::new(gzip).take(MAX_ARCHIVE_BYTES));
        // In raw mode, long names and pax headers are entries to skip, and are not read into memory.
        let mut entries = archive.entries().map_err(broken)?.raw(true);
        let mut bytes = Vec::new();
        while !wanted.is_empty() {
            let Some(mut entry) = entries.next().transpose().map_err(broken)? else { break };
            if !entry.header().entry_type().is_file() || entry.size() > 2 * MAX_FILE_BYTES {
                continue;
            }
            bytes.clear();
            entry.read_to_end(&mut bytes).map_err(broken)?;
            // `eol=crlf` often covers a whole repository, so it is undone here to save fetching every file.
            let restored = bytes.contains_str("\r\n").then(|| bytes.replace("\r\n", "\n"));
            for form in [&bytes].into_iter().chain(&restored).filter(|form| sizes.contains(&form.len())) {
                if let Some((id, _)) = wanted.remove_entry(&blob_id(form)) {
                    self.add(&id, form)?;
                }
            }
        }
        Ok(())
    }
}
