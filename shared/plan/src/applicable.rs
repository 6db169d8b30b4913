//! The default branch's authority docs and attributes, for the directories that a change touches.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use futures::future::try_join_all;
use gavel_ask::AuthorityDoc;
use gavel_change::{Attributes, Change};
use gavel_pipeline::Failure;
use gavel_records::FAN_OUT;
use gavel_verdict::{Obstacle, Policy, listed};

use crate::Source;
use crate::imports::{Imports, can_import};

const MAX_DOC_BYTES: usize = 400_000;
pub const ATTRIBUTES: &str = ".gitattributes";
/// A doc with one of these names, in any directory, applies to the files beneath it.
const NESTED: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const CONTRIBUTING: &str = "CONTRIBUTING.md";
/// The other places where GitHub looks for `CONTRIBUTING.md`.
const CONTRIBUTING_ELSEWHERE: [&str; 2] = [".github/CONTRIBUTING.md", "docs/CONTRIBUTING.md"];

pub struct ApplicableStandards {
    pub attributes: Attributes,
    /// Each doc with the directory that it applies to, outermost first.
    docs: Vec<(String, AuthorityDoc)>,
}

pub fn is_standard(path: &str, authority: &[String]) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_also_here = || NESTED.contains(&name) || CONTRIBUTING_ELSEWHERE.contains(&path);
    name == ATTRIBUTES || authority.iter().any(|doc| doc == path || (doc == name && is_also_here()))
}

/// Every directory above a changed file, as `` or `src/auth/`.
fn directories(change: &Change) -> BTreeSet<&str> {
    let names = change.files.iter().flat_map(|file| file.names());
    names.flat_map(|name| name.match_indices('/').map(|(at, _)| &name[..=at])).chain([""]).collect()
}

/// Where authority docs for this change could be, each with the directory that it would apply to.
pub fn authority_paths(policy: &Policy, change: &Change) -> Vec<(String, String)> {
    let mut paths: Vec<_> = policy.authority.iter().map(|path| (String::new(), path.clone())).collect();
    for directory in directories(change).into_iter().filter(|directory| !directory.is_empty()) {
        let names = policy.authority.iter().filter(|doc| NESTED.contains(&doc.as_str()));
        let nested = names.map(|name| format!("{directory}{name}")).filter(|path| !policy.authority.contains(path));
        paths.extend(nested.map(|path| (directory.to_owned(), path)));
    }
    paths.extend(other_places(policy).map(|path| (String::new(), path.to_owned())));
    paths
}

fn other_places(policy: &Policy) -> impl Iterator<Item = &'static str> {
    let is_named = |path: &str| policy.authority.iter().any(|doc| doc == path);
    CONTRIBUTING_ELSEWHERE.into_iter().filter(move |path| is_named(CONTRIBUTING) && !is_named(path))
}

impl ApplicableStandards {
    pub async fn read(source: &dyn Source, policy: &Policy, change: &Change) -> Result<Self, Failure> {
        let attributes = directories(change)
            .into_iter()
            .map(|at| (at.trim_end_matches('/').to_owned(), format!("{at}{ATTRIBUTES}")));
        let attributes = existing(source, attributes.collect()).await?;
        let attributes: Vec<_> = attributes.into_iter().map(|(directory, file)| (directory, file.text)).collect();
        let mut docs = existing(source, authority_paths(policy, change)).await?;
        let is_elsewhere = |(_, doc): &mut (String, AuthorityDoc)| other_places(policy).any(|path| path == doc.path);
        let mut further: Vec<_> = docs.extract_if(.., is_elsewhere).collect();
        for (directory, doc) in docs.iter().filter(|(_, doc)| can_import(&doc.path)) {
            further.extend(imported(source, doc).await?.into_iter().map(|doc| (directory.clone(), doc)));
        }
        // `CLAUDE.md` often imports `AGENTS.md`, or is a link to it.
        let mut seen = BTreeSet::new();
        docs.retain(|(directory, doc)| seen.insert((directory.clone(), doc.text.clone())));
        further.retain(|(directory, doc)| {
            !seen.contains(&(String::new(), doc.text.clone())) && seen.insert((directory.clone(), doc.text.clone()))
        });
        docs.extend(further);
        Ok(Self { attributes: Attributes::parse(&attributes), docs })
    }

    /// The docs that apply to a file with these names, as indexes for [`ApplicableStandards::docs`].
    pub fn for_file(&self, names: &[String]) -> Vec<usize> {
        let covers = |index: &usize| names.iter().any(|name| name.starts_with(&self.docs[*index].0));
        (0..self.docs.len()).filter(covers).collect()
    }

    /// Why a file can't be reviewed, if the docs that apply to it are too large together.
    pub fn over_limit(&self, path: &str, indexes: &[usize]) -> Option<Obstacle> {
        let mut docs = self.docs(indexes);
        let bytes: usize = docs.iter().map(|doc| doc.text.len()).sum();
        (bytes > MAX_DOC_BYTES).then(|| {
            docs.sort_by_key(|doc| Reverse(doc.text.len()));
            let sizes = listed(docs.iter().map(|doc| format!("{} has {}", doc.path, doc.text.len())));
            Obstacle::OverLimit(format!(
                "the authority docs for {path} have {bytes} bytes, and the limit is {MAX_DOC_BYTES}: {sizes}"
            ))
        })
    }

    pub fn docs(&self, indexes: &[usize]) -> Vec<&AuthorityDoc> {
        indexes.iter().map(|index| &self.docs[*index].1).collect()
    }
}

/// The files that a doc imports, directly or not. Binary files are left out.
async fn imported(source: &dyn Source, doc: &AuthorityDoc) -> Result<Vec<AuthorityDoc>, Failure> {
    let (mut imports, mut docs) = (Imports::of(doc), Vec::new());
    while let Some(path) = imports.next_path() {
        if let Some(bytes) = source.standard(&path).await?.filter(|bytes| !bytes.contains(&0)) {
            let doc = AuthorityDoc::new(path, &bytes);
            imports.follow(&doc);
            docs.push(doc);
        }
    }
    Ok(docs)
}

async fn existing(source: &dyn Source, wanted: Vec<(String, String)>) -> Result<Vec<(String, AuthorityDoc)>, Failure> {
    let mut found = Vec::new();
    for batch in wanted.chunks(FAN_OUT) {
        let contents = try_join_all(batch.iter().map(|(_, path)| source.standard(path))).await?;
        for ((directory, path), bytes) in batch.iter().zip(contents) {
            found.extend(bytes.map(|bytes| (directory.clone(), AuthorityDoc::new(path, &bytes))));
        }
    }
    Ok(found)
}
