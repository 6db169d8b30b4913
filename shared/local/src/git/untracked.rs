//! Decides which untracked files are left out of a review: credentials, and the binaries that tools leave behind.
//!
//! A binary under any other name stays in the change and holds, since a program can contain a NUL.

use gavel_change::{Content, has_extension, holds_credentials};

/// This many bytes from the start of a file are examined.
pub(super) const SAMPLE_BYTES: u64 = 8192;

const BINARY_EXTENSIONS: &str = "prof pprof profraw profdata hprof heap trace cpuprofile coverage gcda gcno dmp core \
    out test bin dat data tmp log cache o obj a lib rlib so dylib dll exe pdb class jar war wasm pyc pyo whl \
    db db-wal db-shm sqlite sqlite3 rdb dump parquet pkl pickle npy npz pt onnx safetensors h5 pcap \
    zip tar gz tgz bz2 xz zst 7z rar dmg iso deb rpm apk pdf doc docx xls xlsx ppt pptx mp3 mp4 mov wav webm \
    swp swo DS_Store";
/// ELF and Mach-O, for the programs and core dumps that have no extension.
const EXECUTABLE_STARTS: [&[u8]; 3] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];

/// Why the file is left out, if it is. `start` is its first [`SAMPLE_BYTES`].
pub(super) fn reason_to_leave_out(path: &str, start: &[u8]) -> Option<&'static str> {
    if path.ends_with('/') {
        Some("an untracked repository")
    } else if holds_credentials(path, start) {
        Some("an untracked credential file")
    } else if is_leftover_binary(path, start) {
        Some("an untracked binary")
    } else {
        None
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn is_leftover_binary(path: &str, start: &[u8]) -> bool {
    let is_program = !file_name(path).contains('.') && EXECUTABLE_STARTS.iter().any(|magic| start.starts_with(magic));
    Content::unless_text(start) == Some(Content::Binary) && (is_program || has_extension(path, BINARY_EXTENSIONS))
}
