//! Points out a policy that was put where Gavel doesn't look.

use std::path::Path;

use gavel_verdict::POLICY_PATH;

use crate::output;

const DIRECTORIES: [&str; 3] = ["", ".github/", ".config/"];
const STEMS: [&str; 2] = ["gavel", ".gavel"];
const EXTENSIONS: [&str; 4] = ["toml", "yml", "yaml", "json"];

/// Says nothing once there is a policy in the right place.
pub fn note_misplaced_policy(root: &Path) {
    if root.join(POLICY_PATH).exists() {
        return;
    }
    let stems = DIRECTORIES.iter().flat_map(|directory| STEMS.map(|stem| format!("{directory}{stem}")));
    let paths = stems.flat_map(|stem| EXTENSIONS.map(|extension| format!("{stem}.{extension}")));
    for path in paths.filter(|path| root.join(path).is_file()) {
        output::note(format!("{path} is not read: the policy is the TOML file {POLICY_PATH}"));
    }
}
