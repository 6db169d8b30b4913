//! From answer files to facts. Every answer is taken to cover the whole change.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use gavel_ask::{AuthorityDoc, citations};
use gavel_change::{Change, Content, FileChange, FileStatus};
use gavel_ledger::{CheckedFinding, Files, check_citation};
use gavel_plan::authority_paths;
use gavel_verdict::{Ballot, Evidence, Facts, Finding, FindingId, Part, Policy, Reading, Reply, Reported, Reviewer};

use super::answers::AnswerFile;
use crate::input;

pub fn of(
    files: &[AnswerFile],
    change: Option<&Change>,
    policy: &Policy,
    base_branch: String,
    root: &Path,
) -> anyhow::Result<Facts> {
    let ballot = |id: &str, name: &str, reply| Ballot { id: id.into(), reviewer: name.into(), model: None, reply };
    let mut ballots: Vec<_> = files.iter().map(|file| ballot(&file.id, &file.name, file.reply())).collect();
    let is_absent = |reviewer: &&Reviewer| !files.iter().any(|file| file.name.eq_ignore_ascii_case(&reviewer.name));
    for reviewer in policy.reviewers.iter().filter(is_absent).filter(|one| is_needed(one, change, &base_branch)) {
        let reply = Reply::Missing(format!("no file is named after it, such as {}.json", reviewer.name));
        ballots.push(ballot(&format!("required {}", reviewer.name), &reviewer.name, reply));
    }

    let ids: Vec<_> = ballots.iter().map(|ballot| ballot.id.clone()).collect();
    let part = |names| Part { names, guarded: false, reading: Reading::Routed(ids.clone()), blob: None };
    let changed = change.iter().flat_map(|change| &change.files);
    let mut parts: Vec<_> = changed.map(|file| part(file.names().map(str::to_owned).collect())).collect();
    if parts.is_empty() {
        parts.push(part(Vec::new()));
    }
    parts.extend(change.iter().flat_map(|change| gavel_plan::unshown_parts(change)));
    let findings = findings(files, change, &citable(files, change, policy, root)?);
    Ok(Facts { base_branch, round: 1, parts, ballots, findings, ..Facts::default() })
}

/// Only a diff can show that none of a required reviewer's paths changed.
fn is_needed(reviewer: &Reviewer, change: Option<&Change>, branch: &str) -> bool {
    let reads =
        |change: &Change| change.files.iter().flat_map(FileChange::names).any(|name| reviewer.paths.matches(name));
    reviewer.required && reviewer.serves(branch) && (reviewer.paths.is_empty() || change.is_none_or(reads))
}

fn findings(files: &[AnswerFile], change: Option<&Change>, citable: &BTreeSet<String>) -> Vec<Finding> {
    let shown = change.map(|change| Files::new(&change.files));
    let check = |mut reported: Reported, at_face_value| match &shown {
        _ if at_face_value => CheckedFinding { reported, evidence: Evidence::FaceValue },
        Some(shown) => shown.check(reported, citable),
        None => {
            CheckedFinding { evidence: check_citation(&mut reported, citable).unwrap_or(Evidence::FaceValue), reported }
        }
    };
    let mut alike: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for file in files {
        let at_face_value = file.answer.as_ref().is_ok_and(|answer| answer.at_face_value);
        for checked in file.findings().into_iter().map(|reported| check(reported, at_face_value)) {
            alike.entry(checked.reported.duplicate_key()).or_default().push((file, checked));
        }
    }
    let numbered = (1..).zip(alike.into_values()).flat_map(|(id, group)| group.into_iter().map(move |one| (id, one)));
    numbered
        .map(|(id, (file, seen))| Finding::new(FindingId(id), &file.name, &file.id, seen.reported, seen.evidence))
        .collect()
}

/// The built-in principles, and the authority docs under the working directory or the top of its repository.
fn citable(
    files: &[AnswerFile],
    change: Option<&Change>,
    policy: &Policy,
    root: &Path,
) -> anyhow::Result<BTreeSet<String>> {
    let reported = files.iter().flat_map(AnswerFile::findings);
    let faulted = reported.map(|finding| FileChange::new(&finding.path, FileStatus::Modified, Content::Binary));
    let faulted = Change { files: faulted.collect(), ..Change::default() };
    let mut docs = Vec::new();
    for (_, path) in authority_paths(policy, change.unwrap_or(&faulted)) {
        let stays_inside = path.split(['/', '\\']).all(|part| !matches!(part, "" | ".."));
        for file in [Path::new(".").join(&path), root.join(&path)].iter().filter(|file| stays_inside && file.is_file())
        {
            docs.push(AuthorityDoc::new(&path, &input::read(file)?));
        }
    }
    Ok(citations(&docs))
}
