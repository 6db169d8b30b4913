//! The name that a line declares, in any language, going by its shape alone. It only orders a search's matches.

use std::collections::HashSet;
use std::sync::LazyLock;

/// The word after one of these is declared, wherever the line stands.
const DECLARES: &str = "fn def func fun function sub class struct enum union trait interface protocol record type \
    typedef impl module mod namespace macro_rules define message service table TABLE";
/// These declare a name for other files only on an unindented line, or after one of [`EXPORTS`].
const BINDS: &str = "let var val const static";
const EXPORTS: &str = "pub export public";
const CONTROL: &str = "if elif else for foreach while do loop match switch case when try catch except finally with \
    return yield await throw raise";
/// More words that are syntax or built in, and so are no names.
const BUILT_IN: &str = "and as assert async bool boolean break byte char continue crate defer del double dyn end extends \
    false False final float go i32 i64 implements import in int is lambda long mut nil None not null of Ok Err Option or \
    override package pass private protected ref Result self Self Some str String string super then this true True u8 \
    u32 u64 undefined use using usize Vec void where";

static KEYWORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    [DECLARES, BINDS, EXPORTS, CONTROL, BUILT_IN].iter().flat_map(|list| list.split_whitespace()).collect()
});

fn is_in(list: &str, word: &str) -> bool {
    KEYWORDS.contains(word) && list.split_whitespace().any(|listed| listed == word)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with(|c: char| !c.is_numeric()) && *word != "_")
}

/// The function, type, constant or top-level key that a line of code declares.
pub(crate) fn declared_name(line: &str) -> Option<&str> {
    let text = line.trim();
    let is_comment = text.starts_with(['/', '*', '-', '<', ';']) || text.starts_with("# ");
    let first = words(text).next().filter(|first| !is_comment && !is_in(CONTROL, first))?;
    let (head, rest) = text.split_at(text.find(['(', '=', ':', '{', '"', '\'']).unwrap_or(text.len()));
    let name = |word: &&str| !KEYWORDS.contains(word);
    let is_outer = !line.starts_with(char::is_whitespace) || is_in(EXPORTS, first);
    if head.trim() == "func" {
        // A Go method, whose receiver comes first.
        return words(rest.split_once(')')?.1).next().filter(name);
    }
    if words(head).any(|word| is_in(DECLARES, word)) {
        return words(head).skip_while(|word| !is_in(DECLARES, word)).find(name);
    }
    let is_method = rest.starts_with('(') && (text.ends_with('{') || is_in(EXPORTS, first)) && !head.contains('.');
    let is_value = is_outer && rest.starts_with(['=', ':']) && !rest.starts_with("::") && !head.contains('.');
    words(head).last().filter(|_| is_method || is_value).filter(name)
}
