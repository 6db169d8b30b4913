use std::sync::Arc;

use gavel_change::TreeEntry;
use gavel_tree::{Pack, Tree, blob_id};
use gavel_verdict::{LookUp, LookUpResult, PathGlobs};

pub fn entry(path: &str, content: &[u8]) -> TreeEntry {
    TreeEntry { path: path.into(), mode: "100644".into(), sha: blob_id(content), size: Some(content.len() as u64) }
}

pub fn pack() -> Arc<Pack> {
    Arc::new(Pack::new().expect("a pack"))
}

pub fn tree(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Tree {
    let pack = pack();
    let listing = files.iter().map(|(path, content)| {
        pack.add(&blob_id(content.as_ref()), content.as_ref()).expect("room");
        entry(path.as_ref(), content.as_ref())
    });
    Tree::new(listing.collect(), pack).expect("a tree")
}

pub fn search(text: &str, path: &str) -> LookUp {
    LookUp::Search { text: text.into(), path: (!path.is_empty()).then(|| path.into()) }
}

pub fn read(path: &str) -> LookUp {
    LookUp::Read { path: path.into(), from_line: None, to_line: None }
}

pub fn list(path: &str) -> LookUp {
    LookUp::List { path: path.into() }
}

pub fn ask(tree: &Tree, look_up: LookUp) -> LookUpResult {
    tree.serve(&[look_up], &PathGlobs::default(), 60_000).expect("an answer").remove(0)
}

pub fn paths(result: &LookUpResult) -> Vec<&str> {
    result.excerpts.iter().map(|excerpt| excerpt.path.as_str()).collect()
}

pub fn note(result: &LookUpResult) -> &str {
    result.note.as_deref().unwrap_or_default()
}
