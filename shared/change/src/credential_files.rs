//! The names under which people keep credentials. No model is sent such a file unless a change commits it.

use std::collections::HashSet;
use std::sync::LazyLock;

use crate::has_extension;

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
