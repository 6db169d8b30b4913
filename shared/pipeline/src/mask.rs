//! The one place that hides credentials, for reviews, checks, pages and logs.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// Group `keep` is what names the secret and stays visible.
const SHAPES: [&str; 9] = [
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|[A-Za-z0-9+/=\\\r\n]*)",
    // Installation tokens may be `ghs_APPID_JWT`, with dots.
    r"(?-u:\b)(?:gh[pousr]_|github_pat_|glpat-|npm_)[A-Za-z0-9_.-]{20,}",
    r"(?-u:\b)(?:sk-|[sr]k_(?:live|test)_|xox[abeprs]-|AIza)[A-Za-z0-9_-]{16,}",
    r"(?-u:\b)(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"(?-u:\b)eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
    r"(?<keep>://[^ \t\n/:@]+:)[^ \t\n/@$\{]+(?<tail>@)",
    r"(?<keep>(?i-u:bearer|basic) )[A-Za-z0-9_.+/=-]{24,}",
    r#"(?<keep>(?i-u:secret|passw(?:or)?d|token|(?:api|access|private)[_-]?key)[A-Za-z_]*["']?(?: *: *&?(?:str|[Ss]tring))? *(?::=|=>|[:=]) *["'])[^"' \n$\{]{6,}(?<tail>["'])"#,
    r"(?m)(?<keep>(?:SECRET|PASSWORD|TOKEN|_KEY|secret_access_key|password)[A-Z_]* ?[:=] ?)[A-Za-z+/_!@#%-]*[0-9][A-Za-z0-9+/=_!@#%-]{7,}(?<tail>$|[ `])",
];

static PATTERNS: LazyLock<Vec<Regex>> =
    LazyLock::new(|| SHAPES.iter().map(|shape| Regex::new(shape).expect("a fixed pattern compiles")).collect());

/// Replaces whatever has the shape of a credential with `[masked]`.
pub fn mask(text: &str) -> Cow<'_, str> {
    PATTERNS.iter().fold(Cow::Borrowed(text), |text, pattern| {
        match pattern.replace_all(&text, "${keep}[masked]${tail}") {
            Cow::Borrowed(_) => text,
            Cow::Owned(masked) => Cow::Owned(masked),
        }
    })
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
            (format!("-----BEGIN RSA PRIVATE KEY-----\n{filler}"), "[masked]"),
        ] {
            assert_eq!(mask(&text), masked);
        }
    }

    #[test]
    fn ordinary_code_is_left_alone() {
        for text in ["client.retry(&self.token)", "let token = next_token();", "task-runner-with-a-long-name"] {
            assert_eq!(mask(text), text);
        }
    }
}
