//! A password is known by its name in the code, but a reviewer may repeat it in a sentence, where it has no shape.

use std::borrow::Cow;
use std::collections::BTreeSet;

use regex::{Regex, RegexBuilder};

use crate::MASK;
use crate::shapes::mask_shapes;

/// A shorter value would be found inside many words.
const SHORTEST: usize = 6;

/// The values of the credentials in some texts.
#[derive(Default)]
pub struct Secrets(Option<Regex>);

impl Secrets {
    pub fn found_in(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut patterns = BTreeSet::new();
        for text in texts {
            mask_shapes(text.as_ref(), &mut |value| {
                // A plain word has other meanings, unless it is in quotes.
                let quotes: &[&str] =
                    if value.bytes().all(|byte| byte.is_ascii_lowercase()) { &["'", "\"", "`"] } else { &[""] };
                if value.len() >= SHORTEST {
                    patterns.extend(quotes.iter().map(|quote| regex::escape(&[quote, value, quote].concat())));
                }
            });
        }
        Self::matching(patterns)
    }

    /// These very texts, whatever they look like.
    pub fn exactly<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        Self::matching(values.into_iter().filter(|value| value.len() >= SHORTEST).map(regex::escape).collect())
    }

    fn matching(patterns: BTreeSet<String>) -> Self {
        // In this order a value comes before any that it starts with.
        let any = patterns.into_iter().rev().collect::<Vec<_>>().join("|");
        let compile = || RegexBuilder::new(&any).size_limit(usize::MAX).build().expect("escaped text compiles");
        Self((!any.is_empty()).then(compile))
    }

    /// Those of them that this text holds.
    pub fn within(&self, text: &str) -> Vec<String> {
        self.0.iter().flat_map(|any| any.find_iter(text)).map(|found| found.as_str().to_owned()).collect()
    }

    /// Masks these values wherever they are.
    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0.as_ref().map_or(text.into(), |any| any.replace_all(text, MASK))
    }
}

#[cfg(test)]
mod tests {
    use super::Secrets;

    #[test]
    fn a_value_is_hidden_without_its_name_and_a_plain_word_only_in_quotes() {
        let secrets = Secrets::found_in(["Password=Lake.42;", "pwd = 'Lake.42b'", "password = 'postgres'"]);
        assert_eq!(
            secrets.hide("Lake.42b, Lake.42 and `postgres` open postgres; LakeX42 does not"),
            "[masked], [masked] and [masked] open postgres; LakeX42 does not"
        );
    }
}
