//! Reads settings from the environment. An empty variable is unset, as CI systems write a missing secret.

pub(crate) fn var(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?;
    Some(value.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}
