//! Hashes with types of their own, so that one can't be passed for another or for a name. Each is stored as text.

use derive_more::{Deref, Display, From};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

/// Empty where there is no commit, as for a diff.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Deref, Display, From)]
#[deref(forward)]
#[from(forward)]
pub struct CommitSha(String);

impl<T: AsRef<str> + ?Sized> PartialEq<T> for CommitSha {
    fn eq(&self, text: &T) -> bool {
        self.0 == text.as_ref()
    }
}

/// A SHA-256, in hex.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Deref, Display, From)]
#[deref(forward)]
#[from(forward)]
pub struct Digest(String);

/// The digest of a value's JSON.
pub fn digest(value: &impl Serialize) -> Digest {
    hex::encode(Sha256::digest(serde_json::to_vec(value).expect("digested values have string keys"))).into()
}
