//! Packs pieces into shards. Each piece is in exactly one, and the order that they came in makes no difference.
//!
//! A directory is split only if no shard could hold it, and the same goes for a source file with its tests.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::Piece;

const TEST_DIRECTORIES: [&str; 4] = ["test", "tests", "__tests__", "spec"];
const SOURCE_DIRECTORIES: [&str; 4] = ["src", "main", "lib", "app"];
const TEST_SUFFIXES: [&str; 6] = ["_tests", "_test", "_spec", "Tests", "Test", "Spec"];

/// A shard's texts come to at most `max_bytes`, unless it is a single piece.
pub fn shard(mut pieces: Vec<Piece>, max_bytes: usize) -> Vec<Vec<Piece>> {
    pieces.sort_by(|a, b| (&a.path, a.edit, a.part, &a.digest).cmp(&(&b.path, b.edit, b.part, &b.digest)));
    let sources = sources_of_tests(pieces.iter().map(|piece| piece.path.as_str()).collect());
    let mut directories: BTreeMap<String, BTreeMap<String, Vec<Piece>>> = BTreeMap::new();
    for piece in pieces {
        let source = sources.get(&piece.path).unwrap_or(&piece.path).clone();
        // With its slash, a directory sorts next to those below it.
        let directory = format!("{}/", split(&source).0);
        directories.entry(directory).or_default().entry(source).or_default().push(piece);
    }

    let mut packer = Packer { shards: Vec::new(), open: Vec::new(), used: 0, max_bytes };
    for families in directories.into_values() {
        packer.keep_together(families.values().flatten());
        for family in families.into_values() {
            packer.keep_together(&family);
            family.into_iter().for_each(|piece| packer.add(piece));
        }
    }
    packer.close();
    packer.shards
}

struct Packer {
    shards: Vec<Vec<Piece>>,
    open: Vec<Piece>,
    used: usize,
    max_bytes: usize,
}

impl Packer {
    fn keep_together<'a>(&mut self, pieces: impl IntoIterator<Item = &'a Piece>) {
        let bytes: usize = pieces.into_iter().map(|piece| piece.text.len()).sum();
        if bytes <= self.max_bytes && self.used + bytes > self.max_bytes {
            self.close();
        }
    }

    fn add(&mut self, piece: Piece) {
        if self.used + piece.text.len() > self.max_bytes {
            self.close();
        }
        self.used += piece.text.len();
        self.open.push(piece);
    }

    fn close(&mut self) {
        if !self.open.is_empty() {
            self.shards.push(std::mem::take(&mut self.open));
        }
        self.used = 0;
    }
}

/// Pairs each test with the source file of the same name: the one in the matching directory, or else the only one.
fn sources_of_tests(paths: BTreeSet<&str>) -> HashMap<String, String> {
    let (tests, sources): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| is_test(path));
    let mut by_name: HashMap<&str, HashMap<Vec<&str>, &str>> = HashMap::new();
    for source in sources {
        by_name.entry(subject(source)).or_default().entry(package(source)).or_insert(source);
    }
    let source_of = |test: &str| {
        let namesakes = by_name.get(subject(test))?;
        let only = || namesakes.values().next().filter(|_| namesakes.len() == 1);
        Some((test.to_owned(), namesakes.get(&package(test)).or_else(only)?.to_string()))
    };
    tests.into_iter().filter_map(source_of).collect()
}

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn stem(path: &str) -> &str {
    let name = split(path).1;
    name.split('.').find(|part| !part.is_empty()).unwrap_or(name)
}

/// `auth`, for `auth.rs`, `test_auth.py` and `auth.spec.ts` alike.
fn subject(path: &str) -> &str {
    let stem = stem(path);
    let bare = stem.strip_prefix("test_").or_else(|| TEST_SUFFIXES.iter().find_map(|end| stem.strip_suffix(end)));
    bare.unwrap_or(stem)
}

pub fn is_test(path: &str) -> bool {
    let (directory, name) = split(path);
    subject(path) != stem(path)
        || name.contains(".test.")
        || name.contains(".spec.")
        || directory.split('/').any(|part| TEST_DIRECTORIES.contains(&part))
}

/// The directory, without the parts that only tell sources from tests.
fn package(path: &str) -> Vec<&str> {
    let is_layout =
        |part: &&str| part.is_empty() || TEST_DIRECTORIES.contains(part) || SOURCE_DIRECTORIES.contains(part);
    split(path).0.split('/').filter(|part| !is_layout(part)).collect()
}
