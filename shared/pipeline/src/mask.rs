//! The one place that hides credentials, for reviews, checks, pages and logs.

use std::borrow::Cow;
use std::sync::{LazyLock, OnceLock};

use regex::{Captures, Regex};

use crate::mask_key::mask_key_bodies;

/// Each pattern follows its cues: lower-case words, one of which is in everything that it matches.
/// Group `keep` is what names the secret and stays visible.
const SHAPES: [(&str, &str); 12] = [
    // Installation tokens may be `ghs_APPID_JWT`, with dots.
    (
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- npm_ hf_ pypi-",
        r"(?-u:\b)(?:gh[pousr]_|github_pat_|glpat-|npm_|pypi-AgE)[A-Za-z0-9_.-]{20,}|(?-u:\b)hf_[A-Za-z0-9]{30,}",
    ),
    ("sk- k_live_ k_test_ xox aiza", r"(?-u:\b)(?:sk-|[sr]k_(?:live|test)_|xox[abeprs]-|AIza)[A-Za-z0-9_-]{16,}"),
    ("akia asia", r"(?-u:\b)(?:AKIA|ASIA)[A-Z0-9]{16}"),
    ("eyj", r"(?-u:\b)eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*"),
    ("://", r"(?<keep>://[^ \t\n/:@]+:)[^ \t\n/@$\{]+(?<tail>@)"),
    (
        "hooks.slack. discord",
        r"(?<keep>hooks\.slack\.com/[a-z]+/|discord(?:app)?\.com/api/webhooks/)[A-Za-z0-9/_-]{24,}",
    ),
    ("accountkey sharedaccesskey", r"(?<keep>(?:Account|SharedAccess)Key=)[A-Za-z0-9+/=]{16,}"),
    ("bearer basic", r"(?<keep>(?i-u:bearer|basic) )[A-Za-z0-9_.+/=-]{24,}"),
    (
        "secret passw token key",
        r#"(?<keep>(?i-u:secret|passw(?:or)?d|token|(?:api|access|private)[_-]?key)[A-Za-z_]*["']?(?: *: *&?(?:str|[Ss]tring))? *(?::=|=>|[:=]) *["'])[^"' \n$\{][^"' \n\{]{5,}(?<tail>["'])"#,
    ),
    // As in an env file.
    (
        "secret passw token _key",
        r#"(?m)(?<keep>(?:SECRET|PASSW(?:OR)?D|TOKEN|(?:API|ACCESS|PRIVATE|SECRET)_KEY)=)[^"' \r\n`$=\{<\[(][^"' \r\n`(\{]{5,}(?<tail>\r?$|[ `])"#,
    ),
    // Elsewhere a `bare` value could be the name of a variable or a type, so these ask more of it.
    (
        "secret passw token _key",
        r"(?m)(?<keep>(?:(?:SECRET|PASSWORD|TOKEN|_KEY)[A-Z_]*|(?i-u:passw(?:or)?d)) ?[:=] ?)(?<bare>[A-Za-z0-9+/_!@#%-][A-Za-z0-9+/=_!@#%$-]{7,})(?<tail>\r?$|[ `])",
    ),
    (
        "secret token key",
        r"(?m)(?<keep>(?i-u:secret|token|(?:api|access|private|secret)[_-]?key) ?[:=] ?)(?<bare>[A-Za-z0-9+/_-]{20,}=*)(?<tail>\r?$|[ `])",
    ),
];

/// Compiling them all is a large part of a short run, so each waits for its cue.
static PATTERNS: [OnceLock<Regex>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];

/// A whole private key, or else one of its fences.
static FENCED: LazyLock<Regex> = LazyLock::new(|| {
    let fence = |edge| format!("-----{edge} [A-Z ]*PRIVATE KEY[A-Z ]*-----");
    let (begin, end) = (fence("BEGIN"), fence("END"));
    Regex::new(&format!(r"{begin}(?s:.*?{end}|[A-Za-z0-9+/=\\]*)|{end}")).expect("a fixed pattern compiles")
});

/// Replaces whatever has the shape of a credential with `[masked]`.
pub fn mask(text: &str) -> Cow<'_, str> {
    mask_fenced(mask_key_bodies(mask_shapes(text)))
}

/// The same for lines that are shown one by one. Each is masked in the light of its neighbours, and none is dropped.
pub fn mask_lines<'a>(lines: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let text: String = lines.into_iter().flat_map(|line| [line, "\n"]).collect();
    let masked = mask_key_bodies(mask_shapes(&text));
    masked.split_terminator('\n').map(|line| mask_fenced(line.into()).into_owned()).collect()
}

fn mask_fenced(text: Cow<'_, str>) -> Cow<'_, str> {
    if text.contains("PRIVATE KEY") { FENCED.replace_all(&text, "[masked]").into_owned().into() } else { text }
}

/// None of these spans lines.
fn mask_shapes(text: &str) -> Cow<'_, str> {
    let lower = text.to_ascii_lowercase();
    let cued = SHAPES.iter().zip(&PATTERNS).filter(|((cues, _), _)| cues.split(' ').any(|cue| lower.contains(cue)));
    cued.fold(Cow::Borrowed(text), |text, ((_, shape), pattern)| {
        let pattern = pattern.get_or_init(|| Regex::new(shape).expect("a fixed pattern compiles"));
        match pattern.replace_all(&text, replacement) {
            Cow::Borrowed(_) => text,
            Cow::Owned(masked) => Cow::Owned(masked),
        }
    })
}

fn replacement(found: &Captures) -> String {
    let group = |name| found.name(name).map(|group| group.as_str());
    let is_mixed = |value: &str| value.contains(char::is_alphabetic) && value.contains(char::is_numeric);
    if group("bare").is_some_and(|value| !is_mixed(value)) {
        return found[0].to_owned();
    }
    format!("{}[masked]{}", group("keep").unwrap_or_default(), group("tail").unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::mask;

    #[test]
    fn credentials_are_masked_and_their_surroundings_kept() {
        let filler = "a1B2".repeat(9);
        for (text, masked) in [
            (format!("use ghs_12_{filler}.{filler}.{filler} here"), "use [masked] here"),
            (format!("key sk-ant-{filler}"), "key [masked]"),
            (format!("AKIA{}", "A1".repeat(8)), "[masked]"),
            (format!("postgres://app:{filler}@db/x"), "postgres://app:[masked]@db/x"),
            (format!("const API_KEY: &str = \"{filler}\";"), "const API_KEY: &str = \"[masked]\";"),
            (format!("DB_PASSWORD={filler}"), "DB_PASSWORD=[masked]"),
            ("DB_PASSWORD=SuperSecret123\r\n".into(), "DB_PASSWORD=[masked]\r\n"),
            ("export DB_PASSWORD=correct.horse".into(), "export DB_PASSWORD=[masked]"),
            ("  password: Tr0ub4dor".into(), "  password: [masked]"),
            ("password = \"Tr0ub4dor$3xyz\"".into(), "password = \"[masked]\""),
            (format!("api_key: {filler}"), "api_key: [masked]"),
            (format!("Name=a;AccountKey={filler}==;Suffix=b"), "Name=a;AccountKey=[masked];Suffix=b"),
            (format!("login(hf_{filler})"), "login([masked])"),
            (format!("hooks.slack.com/services/T1/B2/{filler}"), "hooks.slack.com/services/[masked]"),
            (format!("-----BEGIN RSA PRIVATE KEY-----\n{filler}"), "[masked]\n[masked]"),
        ] {
            assert_eq!(mask(&text), masked);
        }
    }

    #[test]
    fn every_spelling_has_its_cue() {
        let filler = "a1B2".repeat(9);
        let prefixes =
            "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- npm_ sk- sk_live_ rk_test_ xoxb- AIza ASIAAAAAAAAAAAAAAAAA";
        let prefixed = prefixes.split(' ').map(|prefix| format!("{prefix}{filler}"));
        let schemes = ["Bearer", "BASIC"].map(|scheme| format!("{scheme} {filler}"));
        let quoted = ["Secret", "passwd", "token", "apiKey"].map(|name| format!("{name} = '{filler}'"));
        let bare = ["SECRET", "TOKEN", "MY_KEY", "password"].map(|name| format!("{name}={filler}"));
        for text in prefixed.chain(schemes).chain(quoted).chain(bare).chain([format!("eyJ{filler}.{filler}.")]) {
            assert!(mask(&text).contains("[masked]"), "{text}");
        }
    }

    #[test]
    fn ordinary_code_is_left_alone() {
        for text in [
            "client.retry(&self.token)",
            "let token = next_token();",
            "task-runner-with-a-long-name",
            "password = user_password",
            "TOKEN=${GITHUB_TOKEN}",
            "API_KEY=$(cat key)",
            "token: sha256(body)",
            "src/app/api/webhooks/stripe/subscription-updated/route.ts",
            "MAX_TOKENS=100000",
            "max_tokens: 10_000_000",
            "SORT_KEY=created_at",
            "token = oauth2_token",
            "token: OAuth2Token",
            "if TOKEN==expected",
            "token_url = \"https://${host}/token\"",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}
