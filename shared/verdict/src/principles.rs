//! What a finding can cite in a repository that has written nothing down.

pub const SCOPE: &str = "builtin#scope";

/// Each citation, and what it asks of a change.
pub const BUILTIN_PRINCIPLES: [(&str, &str); 7] = [
    ("builtin#correctness", "The code does what it is evidently meant to do, for every input it can get."),
    ("builtin#security", "Untrusted input gains no power, access is checked, and secrets stay secret."),
    ("builtin#reliability", "Errors are handled, resources are released, and no race or crash loses data."),
    ("builtin#compatibility", "Existing callers, stored data and documented behaviour keep working."),
    ("builtin#testing", "Tests can fail, test what they claim, and are not weakened to pass."),
    ("builtin#documentation", "What is written is true, and its commands and examples work."),
    (SCOPE, "The change does what the approved criteria and plan say, and nothing unrelated."),
];
