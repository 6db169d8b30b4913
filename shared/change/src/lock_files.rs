//! Knows the files in which package managers pin dependencies, by exact name.

const LOCK_FILES: &[&str] = &[
    ".terraform.lock.hcl",
    "Cargo.lock",
    "Cartfile.resolved",
    "Chart.lock",
    "Gemfile.lock",
    "Gopkg.lock",
    "MODULE.bazel.lock",
    "Package.resolved",
    "Pipfile.lock",
    "Podfile.lock",
    "bun.lock",
    "cabal.project.freeze",
    "composer.lock",
    "conan.lock",
    "conda-lock.yml",
    "deno.lock",
    "flake.lock",
    "go.sum",
    "go.work.sum",
    "gradle.lockfile",
    "mix.lock",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "packages.lock.json",
    "paket.lock",
    "pdm.lock",
    "pixi.lock",
    "pnpm-lock.yaml",
    "poetry.lock",
    "pubspec.lock",
    "pylock.toml",
    "renv.lock",
    "stack.yaml.lock",
    "uv.lock",
    "yarn.lock",
];

pub fn is_lock_file(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| LOCK_FILES.contains(&name))
}

/// The lines around one pinned version say little about it.
pub(crate) fn lists_pins(path: &str) -> bool {
    is_lock_file(path) || path.rsplit('/').next() == Some("go.mod")
}

/// Each line names its own package, so it needs no context at all.
pub(crate) fn has_a_pin_on_each_line(path: &str) -> bool {
    matches!(path.rsplit('/').next(), Some("go.sum" | "go.work.sum" | "gradle.lockfile" | "mix.lock"))
}
