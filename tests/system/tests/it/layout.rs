//! Crates depend only on lower layers, and each shared crate keeps to its job.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// Lowest first.
const LAYERS: [&[&str]; 13] = [
    &["ids"],
    &["change", "redact", "verdict"],
    &["ledger", "pipeline"],
    &["tree"],
    &["app", "local", "model", "records"],
    &["aws", "github", "memory", "render", "status"],
    &["ask", "migration"],
    &["appeals"],
    &["plan"],
    &["aggregate", "decide", "dispatch", "intake", "lookup", "post", "review", "sweep", "token"],
    &["observatory", "serve"],
    &["operator"],
    &["gavel"],
];

pub struct Crate {
    pub src: PathBuf,
    /// Those that it names itself, apart from its tests.
    dependencies: Vec<String>,
}

/// The product's crates, by name.
pub static CRATES: LazyLock<BTreeMap<String, Crate>> = LazyLock::new(|| {
    let output =
        Command::new(env!("CARGO")).args(["metadata", "--format-version=1", "--no-deps", "--offline"]).output();
    let metadata: Value = serde_json::from_slice(&output.expect("cargo runs").stdout).expect("cargo prints JSON");
    let text = |value: &Value| value.as_str().expect("a string").to_owned();
    let list = |value: &Value| value.as_array().expect("a list").clone().into_iter();
    let tests = Path::new(&text(&metadata["workspace_root"])).join("tests");
    let crates = list(&metadata["packages"]).map(|package| {
        let dependencies = list(&package["dependencies"]).filter(|one| one["kind"] != "dev");
        let src = Path::new(&text(&package["manifest_path"])).with_file_name("src");
        (text(&package["name"]), Crate { src, dependencies: dependencies.map(|one| text(&one["name"])).collect() })
    });
    crates.filter(|(_, one)| !one.src.starts_with(&tests)).collect()
});

/// What a crate depends on, directly or through other crates of the workspace.
pub fn linked(name: &str) -> BTreeSet<String> {
    let own = &CRATES[name].dependencies;
    own.iter().filter(|one| CRATES.contains_key(*one)).flat_map(|one| linked(one)).chain(own.clone()).collect()
}

pub fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// A file's code, without comments, strings, unit tests or re-exports.
pub fn code(text: &str) -> String {
    static SKIPPED: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r##"(?ms)//.*?$|r#".*?"#|\br"[^"]*"|'\\?"'|"(\\.|[^"\\])*"|^#\[cfg\(test\)\].*|^pub(\(\w+\))? use [^;]*;"##,
        )
    });
    SKIPPED.replace_all(text, "").into_owned()
}

/// The code of each file under a directory.
pub fn files(directory: &Path) -> BTreeMap<PathBuf, String> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(directory).expect("a directory").map(|entry| entry.expect("an entry").path()) {
        if path.is_dir() {
            found.extend(files(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            found.insert(path.clone(), code(&fs::read_to_string(path).expect("a source file")));
        }
    }
    found
}

#[test]
fn every_crate_depends_only_on_lower_layers() {
    let layer = |name: &str| {
        let found = LAYERS.iter().position(|layer| layer.contains(&name.trim_start_matches("gavel-")));
        found.unwrap_or_else(|| panic!("add {name} to LAYERS"))
    };
    assert_eq!(CRATES.len(), LAYERS.concat().len());
    for (name, one) in &*CRATES {
        for dependency in one.dependencies.iter().filter(|dependency| CRATES.contains_key(*dependency)) {
            assert!(layer(dependency) < layer(name), "{name} depends on {dependency}, which is not below it");
        }
    }
}

#[test]
fn shared_crates_link_nothing_that_is_outside_their_job() {
    for (name, forbidden) in [
        ("model", "gavel-records|gavel-aws|aws-config|aws-sdk-.*|lambda_runtime"),
        ("ledger", "tokio|gavel-pipeline|gavel-records"),
        ("render", "gavel-github|reqwest"),
        ("local", "gavel-github|reqwest"),
        ("pipeline", "gavel-app|secrecy"),
    ] {
        let forbidden = regex(&format!("^({forbidden})$"));
        assert_eq!(linked(&format!("gavel-{name}")).into_iter().find(|one| forbidden.is_match(one)), None, "{name}");
    }
}

#[test]
fn the_ledger_has_no_async_or_store_and_the_pipeline_has_no_app_types() {
    for (name, forbidden) in [
        ("ledger", "async|await|Future|futures|Table|Store|Queue"),
        ("pipeline", "AppKeys|AppSecret|Persona|Grant|Token|Tokens|TokenRequest|Redelivery"),
    ] {
        let forbidden = regex(&format!(r"\b({forbidden})\b"));
        for (file, code) in files(&CRATES[&format!("gavel-{name}")].src) {
            assert_eq!(forbidden.find(&code).map(|word| word.as_str()), None, "{}", file.display());
        }
    }
}
