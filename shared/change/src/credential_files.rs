//! The files in which people keep credentials. No model is sent one unless a change commits it or edits it in place.

use std::collections::HashSet;
use std::sync::LazyLock;

use bstr::ByteSlice;

use crate::{FileChange, FileStatus, has_extension};

/// Each is a whole name, or one with its directory.
const CREDENTIAL_FILES: &str = ".envrc .flaskenv .dev.vars .netrc _netrc .npmrc .pypirc .pgpass .my.cnf .s3cfg .boto \
    .git-credentials .htpasswd .vault-token .vault_pass .dockercfg .secrets .docker/config.json .kube/config \
    kubeconfig credentials credentials.json credentials.toml credentials.yaml credentials.yml secrets.json \
    secrets.toml secrets.yaml secrets.yml token.json auth.json local.settings.json id_rsa id_dsa id_ecdsa id_ed25519 \
    secret.json secret.yaml secret.yml .secrets.toml .secrets.yaml .secrets.json env.local";
/// A copy or a local variant of a credential file is one too.
const COPY_ENDINGS: [&str; 8] = [".bak", ".backup", ".old", ".orig", ".save", ".local", ".json", "~"];
const CREDENTIAL_EXTENSIONS: &str =
    "env pem key p8 p12 pfx ppk jks keystore kdbx keytab ovpn kubeconfig tfvars tfstate";
/// Files such as `.env.example` are meant to be committed, and `.env.js` is a program.
const SHARED_ENV_EXTENSIONS: &str = "example sample template dist defaults js mjs cjs ts py rb php go";

const PRIVATE_KEY_STARTS: [&str; 3] = ["PuTTY-User-Key-File-", "AGE-SECRET-KEY-", "---- BEGIN SSH2 ENCRYPTED"];
/// What OpenSSL and `age` write before a key.
const KEY_PREAMBLES: [&str; 3] = ["-----BEGIN ", "Bag Attributes", "# created: "];
/// A key file shows what it is within this many lines.
const SAMPLE_LINES: usize = 100;

/// A search asks about every file that matches.
static FILES: LazyLock<HashSet<&str>> = LazyLock::new(|| CREDENTIAL_FILES.split_whitespace().collect());

pub fn is_named_as_credentials(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    let mut ends = path.rmatch_indices('/').map(|(at, _)| &path[at + 1..]);
    let [name, with_directory] = [(); 2].map(|()| ends.next().unwrap_or(&path));
    let is_env = [".env.", ".env-", ".env_", ".env~"].iter().any(|start| name.starts_with(start));
    (is_env && !has_extension(name, SHARED_ENV_EXTENSIONS))
        || (name.starts_with("client_secret") && has_extension(name, "json"))
        || has_extension(name, CREDENTIAL_EXTENSIONS)
        || COPY_ENDINGS.iter().any(|ending| path.strip_suffix(ending).is_some_and(is_named_as_credentials))
        || FILES.contains(name)
        || FILES.contains(with_directory)
}

/// By its name, or by `start`, the first of its bytes.
pub fn holds_credentials(path: &str, start: &[u8]) -> bool {
    is_named_as_credentials(path) || is_private_key(path, start)
}

/// A source file that contains a key doesn't count, because a reviewer should see it.
fn is_private_key(path: &str, start: &[u8]) -> bool {
    let start = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii_start();
    let uncommented = start.lines().find(|line| !line.is_empty() && !line.starts_with(b"#")).unwrap_or_default();
    let opens = |starts: &[&str]| starts.iter().any(|it| start.starts_with_str(it) || uncommented.starts_with_str(it));
    let holds_key =
        ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----", "AGE-SECRET-KEY-"].map(|key| start.contains_str(key));
    let is_service_account = has_extension(path, "json") && start.contains_str("\"private_key\"");
    opens(&PRIVATE_KEY_STARTS) || (holds_key.contains(&true) && (opens(&KEY_PREAMBLES) || is_service_account))
}

impl FileChange {
    /// True for the removal of a credential file, whose lines would all be in the diff.
    pub fn removes_credentials(&self) -> bool {
        let lines = self.hunks().iter().flat_map(|hunk| &hunk.lines).take(SAMPLE_LINES);
        let start = || lines.flat_map(|line| [&line.text, "\n"]).collect::<String>();
        self.status == FileStatus::Removed && holds_credentials(&self.path, start().as_bytes())
    }
}
