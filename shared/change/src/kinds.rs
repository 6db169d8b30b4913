//! What a file is for, by its name and mode, and the moves after which its old reading no longer serves.

use crate::{FileChange, Hunk, is_lock_file};

const PROSE: [&str; 4] = ["md", "markdown", "rst", "adoc"];
/// Interpreters for these skip what they can't parse, so an image's first bytes would hide a working program.
const PROGRAMS: &str = "sh bash zsh ksh fish env envrc bashrc profile bat cmd ps1 vbs py pth rb pl lua tcl mk makefile \
    php phtml jsp asp aspx erb js mjs cjs ts html htm jar";
const EXECUTABLE: u32 = 0o100_755;
const MEDIA: &str = "png jpg jpeg gif webp avif bmp ico tif tiff ttf otf woff woff2 eot";

/// Prose or a lock file, which the cheap model can judge.
pub fn is_light(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    is_lock_file(name) || PROSE.iter().any(|prose| extension.eq_ignore_ascii_case(prose))
}

/// Such a rename is a removal and an addition, since no code reviewer has read the file.
pub fn becomes_code(old_path: &str, path: &str) -> bool {
    is_light(old_path) && !is_light(path)
}

fn could_be_run(path: &str, mode: Option<u32>) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    (mode == Some(EXECUTABLE) && !name.contains('.')) || has_ending(name, PROGRAMS)
}

/// A name with no dot, such as `Makefile`, is its own ending.
fn has_ending(path: &str, endings: &str) -> bool {
    let ending = path.rsplit(['/', '.']).next().unwrap_or_default();
    endings.split_whitespace().any(|listed| ending.eq_ignore_ascii_case(listed))
}

impl FileChange {
    pub fn could_be_run(&self) -> bool {
        could_be_run(&self.path, self.new_mode)
    }

    /// Even if its bytes are the same they must be looked at, as they may have come in as an image.
    pub fn becomes_runnable(&self) -> bool {
        self.could_be_run() && !could_be_run(self.old_path.as_ref().unwrap_or(&self.path), self.old_mode)
    }

    /// For a diff, which shows none of the bytes of a file that is only renamed.
    pub fn renames_media_to_program(&self) -> bool {
        let was_media = self.old_path.as_ref().is_some_and(|old| has_ending(old, MEDIA));
        was_media && self.hunks().is_empty() && self.becomes_runnable()
    }

    /// Whether it adds or removes a Git LFS pointer, whose text says nothing of the file that it stands for.
    pub fn changes_lfs_pointer(&self) -> bool {
        let is_id = |id: &str| id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        // The id is a pointer's second line, after the version.
        let rows = self.hunks().iter().take(1).flat_map(Hunk::numbered);
        let mut second = rows.filter(|(old, new, line)| line.is_changed() && line.place(*old, *new).1 == 2);
        second.any(|(_, _, line)| line.text.trim_end().strip_prefix("oid sha256:").is_some_and(is_id))
    }
}
