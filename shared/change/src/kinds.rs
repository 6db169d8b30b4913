//! What a file is for, by its name and mode, and the moves after which its old reading no longer serves.

use crate::{FileChange, is_lock_file};

const PROSE: [&str; 4] = ["md", "markdown", "rst", "adoc"];
/// Interpreters for these skip what they can't parse, so an image's first bytes would hide a working program.
const PROGRAMS: &str = "sh bash zsh ksh fish env envrc bashrc profile bat cmd ps1 vbs py pth rb pl lua tcl mk makefile \
    php phtml jsp asp aspx erb js mjs cjs ts html htm jar";
const EXECUTABLE: u32 = 0o100_755;
/// A pointer is a version, an id and a size, after any extensions.
const POINTER_LINES: usize = 12;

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
    let ending = name.rsplit('.').next().unwrap_or_default();
    (mode == Some(EXECUTABLE) && ending == name)
        || PROGRAMS.split_whitespace().any(|program| ending.eq_ignore_ascii_case(program))
}

impl FileChange {
    pub fn could_be_run(&self) -> bool {
        could_be_run(&self.path, self.new_mode)
    }

    /// Even if its bytes are the same they must be looked at, as they may have come in as an image.
    pub fn becomes_runnable(&self) -> bool {
        self.could_be_run() && !could_be_run(self.old_path.as_ref().unwrap_or(&self.path), self.old_mode)
    }

    /// Whether it adds or removes a Git LFS pointer, whose text says nothing of the file that it stands for.
    pub fn changes_lfs_pointer(&self) -> bool {
        let is_id = |id: &str| id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let opening = self.hunks().iter().take(1).filter(|hunk| hunk.new_start as usize <= POINTER_LINES);
        // The first lines may be those of the ordinary file that a pointer replaces.
        let mut changed = opening.flat_map(|hunk| &hunk.lines).filter(|line| line.is_changed());
        changed
            .any(|line| line.text.trim().strip_prefix("oid sha256:").is_some_and(is_id) && line.text.starts_with('o'))
    }
}
