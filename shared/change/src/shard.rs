//! Cuts a change's pieces into shards. Each piece is in exactly one, and the order that they came in makes no difference.
//!
//! What doesn't fit one shard is cut in two at its widest gap, and so on. The names alone say which gap that is, so an
//! edit disturbs only its own shard, or the two that it becomes. A directory is split only if no shard could hold it,
//! and the same goes for a source file with its tests.

use gavel_ids::{Digest, digest};

use crate::Piece;

const TEST_DIRECTORIES: [&str; 4] = ["test", "tests", "__tests__", "spec"];
const SOURCE_DIRECTORIES: [&str; 4] = ["src", "main", "lib", "app"];
const TEST_SUFFIXES: [&str; 6] = ["_tests", "_test", "_spec", "Tests", "Test", "Spec"];

/// A shard's texts come to at most `max_bytes`, unless it is a single piece.
pub fn shard(mut pieces: Vec<Piece>, max_bytes: usize) -> Vec<Vec<Piece>> {
    pieces.sort_by_cached_key(address);
    let addresses: Vec<_> = pieces.iter().map(address).collect();
    let gaps: Vec<Gap> = addresses.windows(2).map(|pair| Gap::between(&pair[0], &pair[1])).collect();
    let (mut waiting, mut shards) = (Vec::new(), Vec::new());
    waiting.extend((!pieces.is_empty()).then_some((0, pieces)));
    while let Some((start, mut pieces)) = waiting.pop() {
        let fits = pieces.iter().map(|piece| piece.size).sum::<usize>() <= max_bytes;
        match (1..pieces.len()).filter(|_| !fits).min_by_key(|at| &gaps[start + at - 1]) {
            Some(at) => waiting.extend([(start + at, pieces.split_off(at)), (start, pieces)]),
            None => shards.push(pieces),
        }
    }
    shards
}

/// The steps from the top of the repository to a piece. A test has the same ones as its source, but for the last two.
fn address(piece: &Piece) -> Vec<String> {
    let directories = package(&piece.path).into_iter().map(|directory| format!("{directory}/"));
    // The empty step keeps a directory's own files together, ahead of those below it.
    let file = [String::new(), subject(&piece.path).into(), piece.path.clone()];
    directories.chain(file).chain([format!("{:010}.{:010}", piece.edit, piece.part)]).collect()
}

/// The widest sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Gap {
    shared_steps: usize,
    /// Settles ties at random, and the same way in every version of the change.
    lot: Digest,
}

impl Gap {
    fn between(before: &[String], after: &[String]) -> Self {
        let shared_steps = before.iter().zip(after).take_while(|(a, b)| a == b).count();
        Self { shared_steps, lot: digest(&after.get(..=shared_steps)) }
    }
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
