//! Authority docs, and the entries in them that a finding may cite.

use std::collections::{BTreeSet, HashMap};

use gavel_verdict::BUILTIN_PRINCIPLES;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, TextMergeStream};
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct AuthorityDoc {
    pub path: String,
    pub text: String,
}

impl AuthorityDoc {
    pub fn new(path: impl Into<String>, bytes: &[u8]) -> Self {
        Self { path: path.into(), text: String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned() }
    }

    /// `path#heading-slug` for each heading, as GitHub makes anchors, or `path#top` if it has none.
    pub fn citations(&self) -> Vec<String> {
        let (mut slugs, mut heading, mut uses) = (Vec::new(), None::<String>, HashMap::new());
        for event in Parser::new_ext(&self.text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS) {
            match event {
                Event::Start(Tag::Heading { .. }) => heading = Some(String::new()),
                Event::Text(text) | Event::Code(text) => heading.iter_mut().for_each(|heading| heading.push_str(&text)),
                Event::End(TagEnd::Heading(_)) => {
                    let slug = slug(&heading.take().unwrap_or_default());
                    let before = *uses.entry(slug.clone()).and_modify(|uses| *uses += 1).or_insert(0);
                    slugs.push(if before == 0 { slug } else { format!("{slug}-{before}") });
                }
                _ => {}
            }
        }
        if slugs.is_empty() {
            slugs.push("top".into());
        }
        slugs.into_iter().map(|slug| format!("{}#{slug}", self.path)).collect()
    }

    /// What follows each `@` that starts a word outside code, as written.
    pub fn imports(&self) -> Vec<String> {
        let (mut imports, mut is_code) = (Vec::new(), false);
        for event in TextMergeStream::new(Parser::new(&self.text)) {
            match event {
                Event::Start(Tag::CodeBlock(_)) => is_code = true,
                Event::End(TagEnd::CodeBlock) => is_code = false,
                Event::Text(text) if !is_code => imports.extend(text.split_whitespace().filter_map(|word| {
                    let path = word.trim_start_matches('(').strip_prefix('@')?.split('#').next()?;
                    Some(path.trim_end_matches(['.', ',', ';', ':', ')']).to_owned())
                })),
                _ => {}
            }
        }
        imports
    }
}

/// Everything that can be cited beside these docs, the built-in principles included.
pub fn citations<'a>(docs: impl IntoIterator<Item = &'a AuthorityDoc>) -> BTreeSet<String> {
    let builtin = BUILTIN_PRINCIPLES.iter().map(|(citation, _)| (*citation).to_owned());
    builtin.chain(docs.into_iter().flat_map(AuthorityDoc::citations)).collect()
}

fn slug(heading: &str) -> String {
    let kept = heading.trim().chars().filter(|letter| letter.is_alphanumeric() || matches!(letter, ' ' | '-' | '_'));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

#[cfg(test)]
mod tests {
    use super::AuthorityDoc;

    #[test]
    fn only_real_headings_can_be_cited() {
        let text = "\u{feff}# Don't `panic!`\r\n\r\n```\r\n# a comment\r\n```\r\n\r\nTests\r\n-----\r\n## Tests\r\n";
        let citations = AuthorityDoc::new("AGENTS.md", text.as_bytes()).citations();
        assert_eq!(citations, ["AGENTS.md#dont-panic", "AGENTS.md#tests", "AGENTS.md#tests-1"]);
        assert_eq!(AuthorityDoc::new("CLAUDE.md", b"Be brief.").citations(), ["CLAUDE.md#top"]);
    }
}
