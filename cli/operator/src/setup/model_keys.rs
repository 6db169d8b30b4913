//! Copies model keys from the environment, for the providers that the gate uses.
//! Each is tried first. A stored key is replaced only on request, and only by one that the provider has accepted.

use std::collections::BTreeMap;

use gavel_app::Secret;
use gavel_ask::{PROBE_TIMEOUT, probe};
use gavel_model::{Efforts, ModelId, Provider, Providers};
use gavel_pipeline::Failure;

use super::session::{Rotation, Session};

impl Session<'_> {
    /// Returns the variables whose keys are still missing.
    pub(super) async fn store_model_keys(&mut self) -> Result<Vec<String>, Failure> {
        let (gate, rotate) = (self.gate, self.wanted.rotate == Some(Rotation::ModelKey));
        // A key is tried on its provider's first model, so the main one comes first.
        let models: Vec<ModelId> = gate.models_in("GAVEL_MODEL")?.into_iter().chain(gate.models()?).collect();
        let mut keys: BTreeMap<String, String> = gate.secret(Secret::Models).await?.unwrap_or_default();
        let (mut missing, mut any_given) = (Vec::new(), false);
        for provider in [Provider::Anthropic, Provider::OpenAi] {
            let Some(model) = models.iter().find(|model| model.provider() == provider) else { continue };
            let variable = provider.key_variable();
            let given = std::env::var(&variable).ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
            any_given |= given.is_some();
            let not_stored = |failure| Failure::permanent(format!("{variable} was not stored: {failure}"));
            let key = match (given, keys.get(&provider.to_string())) {
                (None, None) => {
                    missing.push(variable);
                    continue;
                }
                (Some(key), None) => {
                    match self.try_key(model, &variable, &key).await {
                        Err(failure) if failure.is_permanent() => return Err(not_stored(failure)),
                        // There is no good key to lose, and a stack may reach a provider that this machine can't.
                        Err(failure) => {
                            (self.tell)(&format!("{variable} could not be tried: {failure}. `gavel doctor` tries it."));
                        }
                        Ok(()) => self.working_models.push(model.clone()),
                    }
                    key
                }
                (Some(key), Some(stored)) if key != *stored && self.replaces_model_keys => {
                    self.try_key(model, &variable, &key).await.map_err(not_stored)?;
                    key
                }
                (Some(key), Some(stored)) if key != *stored => {
                    (self.tell)(&format!(
                        "{variable} is not the stored key; `gavel setup --rotate model-key` would replace that."
                    ));
                    continue;
                }
                _ => continue,
            };
            keys.insert(provider.to_string(), key);
            gate.put_secret(Secret::Models, &keys).await?;
            self.did(format!("Stored the key from {variable}."));
        }
        if rotate && !any_given {
            return Err(Failure::permanent(
                "set ANTHROPIC_API_KEY or OPENAI_API_KEY, whichever the gate's models use, to the new key",
            ));
        }
        Ok(missing)
    }

    async fn try_key(&self, model: &ModelId, variable: &str, key: &str) -> Result<(), Failure> {
        let settings = self.gate.settings();
        let efforts = Efforts::from_vars(|name| settings.get(name).cloned())?;
        let settings = settings.iter().map(|(name, value)| (&**name, &**value));
        probe(&Providers::from_vars(settings.chain([(variable, key)]))?, &model.to_string(), efforts, PROBE_TIMEOUT)
            .await
    }
}
