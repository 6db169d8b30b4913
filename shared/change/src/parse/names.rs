//! Decodes paths as git writes them.

/// Reads a string in C-style quotes from the start of `text`, and returns what follows it too.
pub(crate) fn unquote(text: &str) -> Option<(String, &str)> {
    let body = text.strip_prefix('"')?;
    let (mut bytes, mut decoded) = (body.bytes(), Vec::new());
    loop {
        decoded.push(match bytes.next()? {
            b'"' => return Some((String::from_utf8_lossy(&decoded).into_owned(), &body[body.len() - bytes.len()..])),
            b'\\' => match bytes.next()? {
                b'a' => 0x07,
                b'b' => 0x08,
                b't' => b'\t',
                b'n' => b'\n',
                b'v' => 0x0b,
                b'f' => 0x0c,
                b'r' => b'\r',
                literal @ (b'"' | b'\\') => literal,
                first => u8::from_str_radix(str::from_utf8(&[first, bytes.next()?, bytes.next()?]).ok()?, 8).ok()?,
            },
            byte => byte,
        });
    }
}

/// A name, quoted or not, without the date that may follow it after a tab.
pub(super) fn name(text: &str) -> String {
    unquote(text).map_or_else(|| text.split('\t').next().unwrap_or_default().to_owned(), |(name, _)| name)
}

/// The one path that a `diff --git` line names twice.
pub(super) fn repeated_path(both: &str) -> Option<String> {
    if let Some((old, rest)) = unquote(both) {
        return shared_path(&old, &name(rest.trim_start())).map(str::to_owned);
    }
    // A path may hold spaces, but the two prefixes are about as long as each other.
    const PREFIX_SLACK: usize = 32;
    let middle = both.match_indices(' ').map(|(at, _)| at).filter(|at| at.abs_diff(both.len() / 2) <= PREFIX_SLACK);
    middle.into_iter().find_map(|at| shared_path(&both[..at], &both[at + 1..])).map(str::to_owned)
}

/// The path of two names that are the same but for a first directory, such as `a/` and `b/`.
pub(super) fn shared_path<'a>(old: &str, new: &'a str) -> Option<&'a str> {
    if old == new {
        return Some(new);
    }
    let (old, new) = (old.split_once('/')?.1, new.split_once('/')?.1);
    (old == new).then(|| new.trim_start_matches('/'))
}
