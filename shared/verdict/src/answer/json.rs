//! Exactly one JSON value, bare or in one code fence. A repeated key is refused, since it could hide findings.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

pub fn read(text: &str) -> Result<Value, String> {
    let text = text.trim_start_matches('\u{feff}').trim();
    if text.is_empty() {
        return Err("it is empty".into());
    }
    let json = unfenced(text).unwrap_or(text);
    serde_json::from_str::<UniqueKeys>(json).and_then(|_| serde_json::from_str(json)).map_err(|error| {
        if error.is_eof() { "it is cut off".into() } else { format!("it is not one JSON object ({error})") }
    })
}

fn unfenced(text: &str) -> Option<&str> {
    let (opening, rest) = text.split_once('\n')?;
    let mark = opening.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let language = opening.trim_start_matches(mark);
    let fence = opening.strip_suffix(language).filter(|fence| fence.len() >= 3)?;
    rest.strip_suffix(fence).filter(|_| language.trim().chars().all(|letter| letter.is_ascii_alphanumeric()))
}

struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(UniqueKeys)
    }
}

macro_rules! accept {
    ($($method:ident($($kind:ty)?)),+) => {
        $(fn $method<E>(self $(, _: $kind)?) -> Result<Self, E> {
            Ok(self)
        })+
    };
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        let mut keys = std::collections::HashSet::new();
        while let Some((key, UniqueKeys)) = entries.next_entry::<String, Self>()? {
            if let Some(key) = keys.replace(key) {
                return Err(A::Error::custom(format!("the key `{key}` is repeated")));
            }
        }
        Ok(self)
    }
}
