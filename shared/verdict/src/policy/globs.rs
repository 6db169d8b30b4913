//! Patterns for paths and branches. One that can't match anything is refused, since it would guard nothing.

use globset::{ErrorKind, Glob, GlobBuilder, GlobSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! globs {
    ($(#[$doc:meta])* $name:ident, $expand:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, derive_more::PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(try_from = "Vec<String>", into = "Vec<String>")]
        pub struct $name {
            patterns: Vec<String>,
            #[partial_eq(skip)]
            set: GlobSet,
        }

        impl $name {
            pub fn matches(&self, name: &str) -> bool {
                self.set.is_match(name)
            }

            pub fn is_empty(&self) -> bool {
                self.patterns.is_empty()
            }
        }

        impl TryFrom<Vec<String>> for $name {
            type Error = String;

            fn try_from(patterns: Vec<String>) -> Result<Self, String> {
                Ok(Self { set: compile(&patterns, $expand)?, patterns })
            }
        }

        impl From<$name> for Vec<String> {
            fn from(globs: $name) -> Self {
                globs.patterns
            }
        }
    };
}

globs!(
    /// As in `.gitignore`: a pattern with no inner slash matches at any depth, and a directory covers what is in it.
    PathGlobs,
    path_forms
);
globs!(
    /// Branch names, where `*` stays within one segment and `**` crosses them.
    BranchGlobs,
    branch_forms
);

fn path_forms(pattern: &str) -> Vec<String> {
    let stem = pattern.trim_end_matches('/');
    let rooted = stem.trim_start_matches("./").trim_start_matches('/');
    let stem = if stem.contains('/') { rooted.to_owned() } else { format!("**/{stem}") };
    let inside = format!("{stem}/**");
    if pattern.ends_with('/') { vec![inside] } else { vec![stem, inside] }
}

fn branch_forms(pattern: &str) -> Vec<String> {
    vec![pattern.trim_start_matches("refs/heads/").to_owned()]
}

fn compile(patterns: &[String], forms: fn(&str) -> Vec<String>) -> Result<GlobSet, String> {
    let mut set = GlobSet::builder();
    for pattern in patterns {
        let blank = pattern.trim_matches(['.', '/']).is_empty() || pattern.trim() != pattern;
        if blank || pattern.starts_with('!') || pattern.contains('\\') {
            return Err(format!("the pattern `{pattern}` can't match: use `/`, and no `!`, `\\` or outer spaces"));
        }
        for form in forms(pattern) {
            if form.split('/').any(|step| matches!(step, "" | "." | "..")) {
                return Err(format!("the pattern `{pattern}` can't match: it has a stray `/`, `.` or `..`"));
            }
            let globs =
                readings(&form).map_err(|error| format!("the pattern `{pattern}` is invalid: {}", error.kind()))?;
            for glob in globs {
                set.add(glob);
            }
        }
    }
    set.build().map_err(|error| error.to_string())
}

/// Brackets are a set of characters, and also themselves, since web frameworks name directories like `[slug]`.
fn readings(form: &str) -> Result<Vec<Glob>, globset::Error> {
    let build = |form: &str| GlobBuilder::new(form).literal_separator(true).backslash_escape(true).build();
    let literal = || build(&form.replace('[', "\\[").replace(']', "\\]"));
    match build(form) {
        Ok(glob) if form.contains('[') => Ok(vec![glob, literal()?]),
        // `[post-id]` is no set.
        Err(error) if matches!(error.kind(), ErrorKind::InvalidRange(..)) => Ok(vec![literal()?]),
        glob => Ok(vec![glob?]),
    }
}
