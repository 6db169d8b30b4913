//! The operator's choice of models. A repository chooses among these and can add none.

use gavel_pipeline::Failure;
use serde::{Deserialize, Serialize};

use crate::{ModelId, Provider, env};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Roster {
    /// In fallback order.
    pub strong: Vec<ModelId>,
    /// The cheap tier, in fallback order.
    pub fast: Vec<ModelId>,
    /// Further models that a repository may choose.
    pub allowed: Vec<ModelId>,
}

impl Roster {
    pub fn anthropic() -> Self {
        Self {
            strong: vec![ModelId::new(Provider::Anthropic, "claude-sonnet-5-5")],
            fast: vec![ModelId::new(Provider::Anthropic, "claude-haiku-5-5")],
            allowed: Vec::new(),
        }
    }

    /// `None` when no model is configured.
    pub fn from_env() -> Result<Option<Self>, Failure> {
        Self::from_vars(env::var)
    }

    pub fn from_vars(var: impl Fn(&str) -> Option<String>) -> Result<Option<Self>, Failure> {
        let list = |name| var(name).map(|text| parse_list(name, &text)).transpose();
        let (fast, allowed) = (list("GAVEL_FAST_MODEL")?, list("GAVEL_ALLOWED_MODELS")?.unwrap_or_default());
        let base = match list("GAVEL_MODEL")? {
            Some(models) => Self { strong: models.clone(), fast: models, allowed: Vec::new() },
            None if var("ANTHROPIC_API_KEY").is_some() => Self::anthropic(),
            None if fast.is_some() => {
                return Err(Failure::permanent("GAVEL_FAST_MODEL covers only the cheap tier: set GAVEL_MODEL too"));
            }
            None => return Ok(None),
        };
        Ok(Some(Self { strong: base.strong, fast: fast.unwrap_or(base.fast), allowed }))
    }

    /// Whether a repository may choose this model.
    pub fn allows(&self, model: &ModelId) -> bool {
        [&self.strong, &self.fast, &self.allowed].iter().any(|models| models.contains(model))
    }
}

fn parse_list(variable: &str, text: &str) -> Result<Vec<ModelId>, Failure> {
    let mut models = Vec::new();
    for entry in text.split(',').filter(|entry| !entry.trim().is_empty()) {
        let model = entry.parse().map_err(|error| Failure::permanent(format!("{variable}: {error}")))?;
        if !models.contains(&model) {
            models.push(model);
        }
    }
    if models.is_empty() { Err(Failure::permanent(format!("{variable} names no model"))) } else { Ok(models) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn roster(vars: &[(&str, &str)]) -> Result<Option<Roster>, Failure> {
        Roster::from_vars(|name| vars.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned()))
    }

    fn names(models: &[ModelId]) -> Vec<String> {
        models.iter().map(ModelId::to_string).collect()
    }

    #[test]
    fn one_list_serves_every_role_in_its_order() {
        let vars = [("GAVEL_MODEL", "openai/b, bedrock/a,openai/b,"), ("ANTHROPIC_API_KEY", "key")];
        let roster = roster(&vars).unwrap().unwrap();
        assert_eq!(names(&roster.strong), ["openai/b", "bedrock/a"]);
        assert_eq!(roster.fast, roster.strong);
    }

    #[test]
    fn an_anthropic_key_alone_chooses_the_defaults() {
        assert_eq!(roster(&[]).unwrap(), None);
        let roster = roster(&[("ANTHROPIC_API_KEY", "key")]).unwrap().unwrap();
        assert_eq!(names(&roster.strong), ["anthropic/claude-sonnet-5-5"]);
        assert_eq!(names(&roster.fast), ["anthropic/claude-haiku-5-5"]);
    }

    #[test]
    fn a_repository_may_choose_only_what_the_operator_named() {
        let vars =
            [("GAVEL_MODEL", "openai/a"), ("GAVEL_FAST_MODEL", "openai/b"), ("GAVEL_ALLOWED_MODELS", "openai/c")];
        let roster = roster(&vars).unwrap().unwrap();
        assert_eq!(names(&roster.fast), ["openai/b"]);
        let allowed = ["a", "b", "c", "d"].map(|name| roster.allows(&ModelId::new(Provider::OpenAi, name)));
        assert_eq!(allowed, [true, true, true, false]);
    }

    #[test]
    fn a_mistake_names_its_variable() {
        for (variable, value) in [
            ("GAVEL_MODEL", "openai/a,gpt"),
            ("GAVEL_MODEL", ","),
            ("GAVEL_FAST_MODEL", "openai/a"),
            ("GAVEL_ALLOWED_MODELS", "*"),
        ] {
            let failure = roster(&[(variable, value)]).unwrap_err();
            assert!(failure.is_permanent() && failure.message.starts_with(variable), "{failure}");
        }
    }
}
