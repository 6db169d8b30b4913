//! Who can take a decision about some code or, if nobody can, what would change that.

use std::collections::BTreeSet;

use crate::{People, Policy, SelfApproval, listed};

/// What narrows the people who may decide about one file, or about the whole change.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rights<'a> {
    /// `None` if the policy names none.
    pub approvers: Option<BTreeSet<String>>,
    pub writers: BTreeSet<&'a str>,
    pub needs_admin: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Deciders {
    Some {
        /// The subject of a sentence.
        who: String,
        /// One of them may be the pull request's author.
        includes_author: bool,
    },
    Nobody(Remedy),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Remedy {
    Squash,
    NameApprover,
    AllowSelfApproval,
    GrantAccess,
}

impl Remedy {
    /// Says that nobody can do `what`, as far as Gavel knows, and what would change that.
    pub fn sentence(self, what: &str) -> String {
        match self {
            Remedy::Squash => format!("Nobody can {what}, {}", self.text()),
            _ => format!(
                "Gavel sees nobody who can {what}, {} GitHub may not show Gavel people who have access through a team, \
                 but their commands count.",
                self.text()
            ),
        }
    }

    fn text(self) -> &'static str {
        match self {
            Remedy::Squash => "since GitHub lists too few of its commits to tell who wrote it. Squash them.",
            Remedy::NameApprover => {
                "since the policy's `approvers` leaves nobody whom it sees. Add someone to that list on the default branch, then \
                 comment `/gavel retry`."
            }
            Remedy::AllowSelfApproval => {
                "since everyone that it sees with the access has written part of it. Give another person that access, or have an admin \
                 commit `self_approval = \"admins\"` to `.github/gavel.toml` on the default branch, bypassing the \
                 check once, and then comment `/gavel retry`."
            }
            Remedy::GrantAccess => {
                "since it sees nobody else with the access that this needs. Give that to another person."
            }
        }
    }
}

impl Rights<'_> {
    pub fn deciders(&self, people: &People, policy: &Policy) -> Deciders {
        let (allows_own, authorship) = (policy.self_approval == SelfApproval::Admins, &people.authorship);
        let is_outsider = |login: &str| !authorship.is_incomplete && !self.writers.contains(login);
        let Some(team) = &people.team else { return self.unlisted(allows_own, people) };
        let pool = if self.needs_admin { &team.admins } else { &team.maintainers };
        let is_named = |login: &&String| self.approvers.as_ref().is_none_or(|named| named.contains(*login));
        let (outsiders, writers): (Vec<_>, Vec<_>) = pool.iter().filter(is_named).partition(|login| is_outsider(login));
        let admins: Vec<_> = writers.into_iter().filter(|login| team.admins.contains(*login)).collect();
        let own = if allows_own { &admins[..] } else { &[] };
        if outsiders.is_empty() && own.is_empty() {
            return Deciders::Nobody(match () {
                () if authorship.is_incomplete => Remedy::Squash,
                () if pool.iter().any(|login| is_outsider(login)) => Remedy::NameApprover,
                () if !admins.is_empty() => Remedy::AllowSelfApproval,
                () if self.approvers.is_some() => Remedy::NameApprover,
                () => Remedy::GrantAccess,
            });
        }
        let who = match team.may_be_named || self.approvers.is_some() {
            true => any_of(outsiders.iter().chain(own).copied()),
            false => self.role(!outsiders.is_empty(), !own.is_empty()).into(),
        };
        Deciders::Some { who, includes_author: own.iter().any(|login| authorship.authors.contains(*login)) }
    }

    /// For when GitHub did not say who has access.
    fn unlisted(&self, allows_own: bool, people: &People) -> Deciders {
        let is_incomplete = people.authorship.is_incomplete;
        let is_able = |login: &&String| allows_own || !self.writers.contains(login.as_str());
        let who = match self.approvers.as_ref().map(|named| Vec::from_iter(named.iter().filter(is_able))) {
            _ if is_incomplete && !allows_own => return Deciders::Nobody(Remedy::Squash),
            Some(named) if named.is_empty() => return Deciders::Nobody(Remedy::NameApprover),
            Some(named) => any_of(named),
            None => self.role(!is_incomplete, allows_own).into(),
        };
        Deciders::Some { who, includes_author: allows_own }
    }

    fn role(&self, outsiders: bool, writers: bool) -> &'static str {
        match (outsiders, writers, self.needs_admin) {
            (_, false, true) => "An admin who wrote none of the change",
            (_, false, false) => "A maintainer who did not write that code",
            (true, true, false) => "An admin, or a maintainer who did not write that code,",
            (_, true, _) => "An admin",
        }
    }
}

fn any_of<'a>(logins: impl IntoIterator<Item = &'a String>) -> String {
    let logins: Vec<_> = logins.into_iter().map(|login| format!("`{login}`")).collect();
    if let [only] = &logins[..] { only.clone() } else { format!("Any of {}", listed(logins)) }
}
