//! Who can take a decision about some code or, if nobody can, what would change that.

use crate::{Access, Act, LapseCause, People, Rights, listed};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum WhoCan {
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
    /// It leaves out those whose act among `given` counts already.
    pub(super) fn who_can(&self, people: &People, given: &[Act]) -> WhoCan {
        let try_as = |login: &str, access| self.admit(Act { who: login.into(), ..Act::default() }, access);
        let mut tried: Vec<_> = match (&people.team, &self.approvers) {
            (Some(team), _) => {
                let access = |login| if team.admins.contains(login) { Access::Admin } else { Access::Write };
                team.maintainers.iter().map(|login| (login, try_as(login, access(login)))).collect()
            }
            // GitHub did not say who has access, so anyone may be an admin.
            (None, Some(named)) => named.iter().map(|login| (login, try_as(login, Access::Admin))).collect(),
            (None, None) => return self.by_role(),
        };
        tried.retain(|(login, _)| !given.iter().any(|act| act.who.eq_ignore_ascii_case(login) && self.allow(act)));
        let (own, outsiders): (Vec<_>, Vec<_>) =
            tried.iter().filter_map(|(_, act)| act.as_ref().ok()).partition(|act| act.self_approved);
        if outsiders.is_empty() && own.is_empty() {
            let is_admin = |login| people.team.as_ref().is_some_and(|team| team.admins.contains(login));
            let is_named = |login| self.approvers.as_ref().is_none_or(|named| named.contains(login));
            return WhoCan::Nobody(match () {
                () if people.authorship.is_incomplete => Remedy::Squash,
                () if tried.iter().any(|(_, act)| *act == Err(LapseCause::OtherApprovers)) => Remedy::NameApprover,
                () if tried.iter().any(|(login, _)| is_admin(*login) && is_named(*login)) => Remedy::AllowSelfApproval,
                () if self.approvers.is_some() => Remedy::NameApprover,
                () => Remedy::GrantAccess,
            });
        }
        let who = match self.approvers.is_some() || people.team.as_ref().is_some_and(|team| team.may_be_named) {
            true => any_of(outsiders.iter().chain(&own).map(|act| &act.who)),
            false => self.role(!outsiders.is_empty(), !own.is_empty()).into(),
        };
        WhoCan::Some { who, includes_author: own.iter().any(|act| people.authorship.authors.contains(&act.who)) }
    }

    /// For when neither GitHub nor the policy names anyone.
    fn by_role(&self) -> WhoCan {
        let outsiders = self.allow(&Act::default());
        let own = self.allow(&Act { self_approved: true, ..Act::default() });
        if !outsiders && !own {
            return WhoCan::Nobody(Remedy::Squash);
        }
        WhoCan::Some { who: self.role(outsiders, own).into(), includes_author: own }
    }

    fn role(&self, outsiders: bool, writers: bool) -> &'static str {
        match (outsiders, writers, self.needs == Access::Admin) {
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
