//! Enums that are written as one word and read in any letter case.

/// Variants sort in the order they are listed. Parsing is not strum's, since an error must list the valid words.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde_with::DeserializeFromStr, schemars::JsonSchema, strum::Display, strum::IntoStaticStr)]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] #[strum(serialize = $word)] $variant),+
        }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant),+];

            pub fn name(self) -> &'static str {
                self.into()
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let known = Self::ALL.iter().find(|word| word.name().eq_ignore_ascii_case(text.trim()));
                known.copied().ok_or_else(|| format!("unknown value `{text}`, expected one of `{}`", [$($word),+].join("`, `")))
            }
        }
    };
}
