//! Readers for the ways GitHub spells a time, an absent value and an absent person.

use gavel_ids::CommitSha;
use gavel_pipeline::Time;
use serde::{Deserialize, Deserializer};

use crate::User;

pub(crate) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

pub(crate) fn id_of<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    #[derive(Deserialize)]
    struct Object {
        id: u64,
    }
    Ok(Option::<Object>::deserialize(from)?.map(|object| object.id))
}

pub(crate) fn sha_of<'de, D: Deserializer<'de>>(from: D) -> Result<CommitSha, D::Error> {
    #[derive(Deserialize)]
    struct Commit {
        sha: CommitSha,
    }
    Ok(Commit::deserialize(from)?.sha)
}

pub(crate) fn is_present<'de, D: Deserializer<'de>>(from: D) -> Result<bool, D::Error> {
    Ok(Option::<serde::de::IgnoredAny>::deserialize(from)?.is_some())
}

pub(crate) fn time<'de, D: Deserializer<'de>>(from: D) -> Result<Time, D::Error> {
    jiff::Timestamp::deserialize(from).map(since_epoch)
}

pub(crate) fn optional_time<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Time>, D::Error> {
    Ok(Option::deserialize(from)?.map(since_epoch))
}

fn since_epoch(timestamp: jiff::Timestamp) -> Time {
    Time(u64::try_from(timestamp.as_millisecond()).unwrap_or(0))
}

/// A deleted or unmatched account is `null`, or `{}` on a commit.
pub(crate) fn user<'de, D: Deserializer<'de>>(from: D) -> Result<Option<User>, D::Error> {
    #[derive(Default, Deserialize)]
    struct Account {
        login: Option<String>,
        r#type: Option<String>,
    }
    let Account { login, r#type } = or_default(from)?;
    Ok(login.map(|login| User { is_bot: r#type.as_deref() == Some("Bot") || login.ends_with("[bot]"), login }))
}

pub(crate) fn login<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    Ok(user(from)?.map(|user| user.login))
}
