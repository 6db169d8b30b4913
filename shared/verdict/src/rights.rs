//! Who may decide. Commands, the verdict and the check's advice all ask [`Rights::objection`], so they can't disagree.

use std::collections::{BTreeSet, HashMap};

use crate::{Act, Authorship, Facts, Finding, LapseCause, Part, Policy, SelfApproval};

/// What GitHub lets someone do in a repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Write,
    Admin,
}

/// What a decision is about. A file is given by its names.
#[derive(Clone, Copy)]
pub enum About<'a> {
    /// A waiver that is being given, of a finding in the file at this path.
    NewWaiver(&'a str),
    /// One that is on record. What its giver has edited since doesn't end it.
    Waiver(&'a str),
    /// An approval of the pull request or its plan that is being given. It is weighed later, file by file.
    NewApproval,
    Approval(&'a [String]),
    /// An approval of the spec, for a file or, with `None`, for whichever files the policy allows.
    Spec(Option<&'a [String]>),
    Override,
}

/// One change, with its policy and its authors.
pub struct Deciders<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) base_branch: &'a str,
    authorship: &'a Authorship,
    /// From each name of a changed file to all of its names.
    files: HashMap<&'a str, Vec<String>>,
}

/// Who may take one decision. Logins are in lower case.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Rights<'a> {
    pub(crate) needs: Access,
    /// `None` if the policy names none.
    pub(crate) approvers: Option<BTreeSet<String>>,
    writers: BTreeSet<&'a str>,
    /// They wrote some of what the decision covers, so it counts only for the rest.
    co_writers: BTreeSet<&'a str>,
    has_unknown_writers: bool,
    allows_self_approval: bool,
}

impl<'a> Deciders<'a> {
    pub fn new(policy: &'a Policy, base_branch: &'a str, parts: &'a [Part], authorship: &'a Authorship) -> Self {
        let mut files: HashMap<&str, Vec<String>> = HashMap::new();
        for part in parts {
            for name in &part.names {
                files.entry(name).or_default().extend(part.names.iter().cloned());
            }
        }
        Self { policy, base_branch, authorship, files }
    }

    pub fn of(facts: &'a Facts, policy: &'a Policy) -> Self {
        let authorship = facts.people.as_ref().map_or(Authorship::NONE, |people| &people.authorship);
        Self::new(policy, &facts.base_branch, &facts.parts, authorship)
    }

    pub fn rights(&self, about: About) -> Rights<'a> {
        let Authorship { authors, edits, late_edits, code_editors, is_incomplete } = self.authorship;
        // Any edit may have caused a finding in a file that the change doesn't touch.
        let changed_names = |path: &str| self.files.get(path).map_or(&[][..], Vec::as_slice);
        let approvers = |names: &[String]| self.policy.approvers(names, self.base_branch);
        let (editors, approvers) = match about {
            About::NewWaiver(path) => (edits.editors_of(changed_names(path)), approvers(&self.names(path))),
            About::Waiver(path) => (late_edits.editors_of(changed_names(path)), approvers(&self.names(path))),
            About::NewApproval => (BTreeSet::new(), None),
            About::Approval(names) => (edits.editors_of(names), self.policy.approvers_of_file(names, self.base_branch)),
            // Every file needs the spec, so a corrected typo would otherwise end its approval.
            About::Spec(names) => (code_editors.iter().map(String::as_str).collect(), names.and_then(approvers)),
            About::Override => {
                (edits.editors_of(&[]), approvers(&Vec::from_iter(self.files.keys().map(|name| (*name).to_owned()))))
            }
        };
        Rights {
            needs: if matches!(about, About::Override) { Access::Admin } else { Access::Write },
            approvers,
            writers: authors.iter().map(String::as_str).chain(editors).collect(),
            co_writers: if matches!(about, About::NewApproval) { edits.editors_of(&[]) } else { BTreeSet::new() },
            has_unknown_writers: *is_incomplete,
            allows_self_approval: self.policy.self_approval == SelfApproval::Admins,
        }
    }

    /// The waiver that counts for this finding, if any does.
    pub fn waiver<'f>(&self, finding: &'f Finding) -> Option<&'f Act> {
        let counts = |act: &&Act| self.rights(About::Waiver(&finding.reported.path)).allow(act);
        finding.waivers.iter().filter(counts).min()
    }

    /// Every name that the file at this path has in the change.
    pub(crate) fn names(&self, path: &str) -> Vec<String> {
        let own = || Vec::from_iter((!path.is_empty()).then(|| path.to_owned()));
        self.files.get(path).cloned().unwrap_or_else(own)
    }
}

impl Rights<'_> {
    /// Why an act that is on record doesn't count, if it doesn't.
    pub fn objection(&self, act: &Act) -> Option<LapseCause> {
        let who = act.who.to_lowercase();
        // Whoever gave a waiver in a pull request that has merged may well be the one who backports its code.
        let must_be_outsider = !act.self_approved && act.given_in.is_none();
        if act.operator {
            None
        } else if act.self_approved && !self.allows_self_approval {
            Some(LapseCause::SelfApprovalOff)
        } else if must_be_outsider && self.writers.contains(who.as_str()) {
            Some(LapseCause::Wrote)
        } else if must_be_outsider && self.has_unknown_writers {
            Some(LapseCause::UnknownAuthors)
        } else {
            self.approvers.as_ref().filter(|named| !named.contains(&who)).map(|_| LapseCause::OtherApprovers)
        }
    }

    pub fn allow(&self, act: &Act) -> bool {
        self.objection(act).is_none()
    }

    /// A new act by someone with this access, as it is to be recorded, or why it would not count.
    pub fn admit(&self, mut act: Act, access: Access) -> Result<Act, LapseCause> {
        if access < self.needs {
            return Err(LapseCause::NoWriteAccess);
        }
        let is_own = matches!(self.objection(&act), Some(LapseCause::Wrote | LapseCause::UnknownAuthors))
            || self.co_writers.contains(act.who.to_lowercase().as_str());
        act.self_approved = is_own && self.allows_self_approval && access == Access::Admin;
        self.objection(&act).map_or(Ok(act), Err)
    }

    pub fn needs(&self) -> Access {
        self.needs
    }
}
