//! Who reads each file, by rule. A renamed file is exempt only under both names, and read under either.

use gavel_change::{Attributes, Change, Content, FileChange, becomes_code, is_light, is_lock_file};
use gavel_ids::digest;
use gavel_records::Withheld;
use gavel_verdict::{POLICY_PATH, Part, Policy, Reading, Reviewer, Role, count};

use crate::applicable::is_standard;

const CODEOWNERS: [&str; 3] = ["CODEOWNERS", ".github/CODEOWNERS", "docs/CODEOWNERS"];

pub struct Router<'a> {
    pub policy: &'a Policy,
    pub withheld: &'a Withheld,
    pub attributes: &'a Attributes,
    pub linked: &'a [String],
    /// The reviewers that serve this base branch.
    pub panel: &'a [Reviewer],
}

impl Router<'_> {
    /// The file's part, with no ballots yet, and the indexes of its reviewers.
    pub fn route(&self, file: &FileChange) -> (Part, Vec<usize>) {
        let names: Vec<String> = file.names().map(str::to_owned).collect();
        let guarded = names.iter().any(|name| self.is_guarded(name));
        let reads = |index: &usize| names.iter().any(|name| self.reads(&self.panel[*index], file, name));
        let readers: Vec<usize> = (0..self.panel.len()).filter(reads).collect();
        let reading = match (self.exemption(file).filter(|_| !guarded), &file.content) {
            (Some(why), _) => Reading::Exempt(why.into()),
            // The diff shows only what the move changed, and the rest has never been read.
            (None, Content::Text(_)) if self.leaves_exemption(file) => {
                Reading::Unread("it was exempt under its old name, so its content has never been read".into())
            }
            (None, Content::Text(_))
                if self.withheld.would_show(file) && !file.origin().is_some_and(|it| self.is_guarded(it)) =>
            {
                Reading::Unread("it comes from an exempt path or a credential file, so no model is shown it".into())
            }
            // Such a rename reaches here only from a diff that the user supplied.
            (None, Content::Text(_)) if file.old_path.as_ref().is_some_and(|old| becomes_code(old, &file.path)) => {
                Reading::Unread("it was prose under its old name; make the diff with --no-renames".into())
            }
            (None, Content::Text(_)) if file.becomes_executable() && names.iter().any(|name| is_light(name)) => {
                Reading::Unread("it was read as prose, and is now executable".into())
            }
            (None, Content::Text(_)) if file.stops_being_media() => Reading::Unread(
                "it was named as an image or a font, and is now named as a program or executable".into(),
            ),
            (None, Content::Text(_)) if file.changes_lfs_pointer() => Reading::Unread("it is stored in Git LFS".into()),
            (None, Content::Text(_)) if readers.is_empty() => Reading::Unread("no reviewer is routed to it".into()),
            (None, Content::Text(_)) => {
                return (Part { names, guarded, reading: Reading::Routed(Vec::new()), blob: None }, readers);
            }
            (None, Content::Media) if !file.is_named_as_media() => Reading::Unread(
                "it is binary: it starts like an image or a font, but lacks the name or mode of one".into(),
            ),
            (None, Content::Media | Content::Binary) => Reading::Unread("it is binary".into()),
            (None, Content::Submodule) => Reading::Unread("it is a submodule".into()),
            (None, Content::Unavailable(why)) => Reading::Unread(why.clone()),
        };
        let blob = matches!(reading, Reading::Unread(_)).then(|| digest(&(&names, file.new_mode, &file.blob)));
        (Part { names, guarded, reading, blob }, Vec::new())
    }

    fn exemption(&self, file: &FileChange) -> Option<&'static str> {
        let by_name: Option<Vec<_>> = file.names().map(|name| self.exemption_of(name)).collect();
        let is_media = file.content == Content::Media && file.is_named_as_media();
        let by_content = is_media.then_some("an image or font");
        let by_content = by_content.or(file.removes_credentials().then_some("a credential file that is removed"));
        by_name.and_then(|reasons| reasons.first().copied()).or(by_content)
    }

    fn exemption_of(&self, name: &str) -> Option<&'static str> {
        // In a diff, `vendor/../src/a.py` is not under `vendor/`.
        if name.split('/').any(|part| part == "..") {
            return None;
        }
        match self.policy.exempt.matches(name) {
            true => Some("exempt by policy"),
            // Teams mark lock files as generated to fold them in diffs, but that is where a source is swapped.
            false => self.attributes.exemption(name).filter(|_| !is_lock_file(name)),
        }
    }

    fn leaves_exemption(&self, file: &FileChange) -> bool {
        file.old_path.as_ref().is_some_and(|old| self.exemption_of(old).is_some() && !self.is_guarded(old))
    }

    /// The gate's own files. Nothing exempts them, and a person must approve each change to them.
    fn is_guarded(&self, name: &str) -> bool {
        matches!(name, POLICY_PATH | ".github" | ".github/workflows")
            || name.starts_with(".github/workflows/")
            || CODEOWNERS.contains(&name)
            || is_standard(name, &self.policy.authority)
            || self.linked.iter().any(|linked| linked == name)
    }

    fn reads(&self, reviewer: &Reviewer, file: &FileChange, name: &str) -> bool {
        if !reviewer.paths.is_empty() {
            return reviewer.paths.matches(name);
        }
        // An executable file is a program, whatever its name.
        let is_code = !is_light(name) || file.is_executable();
        match reviewer.ready_role() {
            None => true,
            Some(Role::Intent) => false,
            Some(Role::Docs) => is_light(name),
            Some(Role::Security | Role::Qa | Role::SecondPass) => is_code,
            Some(Role::Code) => {
                let mut docs = self.panel.iter().filter(|other| other.ready_role() == Some(Role::Docs));
                is_code || !docs.any(|docs| self.reads(docs, file, name))
            }
        }
    }
}

/// The parts of a change that are not among its files. Those of a diff have no name that a rule could exempt.
pub fn unshown_parts(change: &Change) -> impl Iterator<Item = Part> {
    let mentioned = change.unshown.iter().map(|line| format!("the diff says `{line}` and shows no content"));
    let unknown = change.unknown_text.iter().map(|line| {
        format!("the text from line {line} is neither a diff nor a commit message; remove it if it is no change")
    });
    let unread = mentioned.chain(unknown).chain(change.over_limit.map(|limit| limit.to_string()));
    let unread = unread.map(|why| (Vec::new(), Reading::Unread(why)));
    let left_out = change.left_out.iter().map(|file| (vec![file.path.clone()], Reading::Exempt(file.reason.clone())));
    let embedded = change.files.iter().filter_map(|file| {
        let images = Some(file.embedded_media()).filter(|images| *images > 0)?;
        Some((
            vec![format!("{} (embedded data)", file.path)],
            Reading::Exempt(format!("images or fonts, in {}", count(images, "place"))),
        ))
    });
    unread.chain(left_out).chain(embedded).map(|(names, reading)| Part { names, guarded: false, reading, blob: None })
}
