//! What calls cost, in millionths of a dollar, always rounded up.

use std::collections::BTreeMap;

use gavel_pipeline::Failure;
use serde::Deserialize;

use crate::{CacheLife, ModelId, Provider, Usage, env};

/// Covers the answer schema and the provider's own framing, which the caller's byte count leaves out.
const OVERHEAD_TOKENS: u64 = 2_000;
/// A prompt of more tokens than this is billed, with its answer, at a model's long rate.
const LONG_PROMPT_TOKENS: u64 = 100_000;

const HAIKU: Price = Price { rate: Rate::new(0.1, 0.01, 0.5), long: Some(Rate::new(0.5, 0.05, 2.5)) };
const SONNET: Price = Price { rate: Rate::new(2.0, 0.1, 10.0), long: None };
const OPUS: Price = Price { rate: Rate::new(4.0, 0.2, 20.0), long: None };
/// What a model without a price takes from a budget: as much as the dearest general models of Anthropic and OpenAI.
const UNPRICED: Price = Price { rate: Rate::new(10.0, 1.0, 50.0), long: None };
const CLAUDE: [(&str, Price); 3] =
    [("claude-haiku-5-5", HAIKU), ("claude-sonnet-5-5", SONNET), ("claude-opus-5-5", OPUS)];
/// The prefix of each kind of Bedrock inference profile, and its price as a multiple of Anthropic's own.
const BEDROCK_PROFILES: [(&str, f64); 10] = [
    ("", 1.0),
    ("global.", 1.0),
    ("apac.", 1.1),
    ("au.", 1.1),
    ("ca.", 1.1),
    ("eu.", 1.1),
    ("in.", 1.1),
    ("jp.", 1.1),
    ("us.", 1.1),
    ("us-gov.", 1.2),
];

/// Dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `input` and `output`")]
struct Rate {
    input: f64,
    output: f64,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
}

impl Rate {
    const fn new(input: f64, cache_read: f64, output: f64) -> Self {
        Self { input, output, cache_read: Some(cache_read), cache_write: None }
    }

    /// In the order of [`Usage`]'s fields. A cache rate that isn't given is estimated on the high side.
    fn dollars(&self) -> [f64; 5] {
        let cache_write = self.cache_write.unwrap_or(self.input * 1.25);
        [self.input, self.cache_read.unwrap_or(self.input), cache_write, cache_write.max(self.input * 2.0), self.output]
    }

    fn times(self, factor: f64) -> Self {
        let [input, cache_read, cache_write, _, output] = self.dollars().map(|dollars| dollars * factor);
        Self { input, output, cache_read: Some(cache_read), cache_write: Some(cache_write) }
    }

    fn cost(&self, usage: &Usage) -> u64 {
        // Integers are used from here on, so that a floating-point error is never rounded up.
        let rates = self.dollars().map(|dollars| (dollars * 1e6).round() as u128);
        let tokens =
            [usage.input, usage.cache_read, usage.cache_write, usage.cache_write_hour, usage.output].map(u128::from);
        let parts = rates.into_iter().zip(tokens).map(|(rate, tokens)| rate.saturating_mul(tokens));
        u64::try_from(parts.fold(0, u128::saturating_add).div_ceil(1_000_000)).unwrap_or(u64::MAX)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Price {
    rate: Rate,
    long: Option<Rate>,
}

impl Price {
    fn times(self, factor: f64) -> Self {
        Self { rate: self.rate.times(factor), long: self.long.map(|rate| rate.times(factor)) }
    }

    fn cost(&self, usage: &Usage) -> u64 {
        self.long.filter(|_| usage.prompt() > LONG_PROMPT_TOKENS).unwrap_or(self.rate).cost(usage)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prices(BTreeMap<ModelId, Price>);

impl Default for Prices {
    fn default() -> Self {
        let routes = |(name, price): (&str, Price)| {
            let bedrock = BEDROCK_PROFILES.map(|(prefix, factor)| {
                (ModelId::new(Provider::Bedrock, format!("{prefix}anthropic.{name}")), price.times(factor))
            });
            bedrock.into_iter().chain([(ModelId::new(Provider::Anthropic, name), price)])
        };
        Self(CLAUDE.into_iter().flat_map(routes).collect())
    }
}

impl Prices {
    /// The default table, with the operator's `GAVEL_PRICES` laid over it.
    pub fn from_env() -> Result<Self, Failure> {
        env::var("GAVEL_PRICES").map_or_else(|| Ok(Self::default()), |json| Self::default().merge(&json))
    }

    pub fn merge(mut self, json: &str) -> Result<Self, Failure> {
        let rates: BTreeMap<ModelId, Rate> =
            serde_json::from_str(json).map_err(|error| Failure::permanent(format!("GAVEL_PRICES: {error}")))?;
        for (model, rate) in rates {
            if rate.dollars().iter().any(|dollars| *dollars < 0.0) {
                return Err(Failure::permanent(format!("GAVEL_PRICES: {model} has a negative price")));
            }
            self.0.insert(model, Price { rate, long: None });
        }
        Ok(self)
    }

    /// `None` for a model without a price.
    pub fn cost(&self, model: &ModelId, usage: &Usage) -> Option<u64> {
        self.0.get(model).map(|price| price.cost(usage))
    }

    /// What a call takes from a budget.
    pub fn charge(&self, model: &ModelId, usage: &Usage) -> u64 {
        self.for_budgets(model).cost(usage)
    }

    /// The most that a call can cost, to reserve from a budget.
    pub fn ceiling(&self, model: &ModelId, prompt_bytes: usize, max_tokens: u32, life: CacheLife) -> u64 {
        let price = self.for_budgets(model);
        // No tokenizer makes more tokens than there are bytes.
        let prompt = (prompt_bytes as u64).saturating_add(OVERHEAD_TOKENS);
        let answer = Usage { output: max_tokens.into(), ..Usage::default() };
        let as_input = price.cost(&Usage { input: prompt, ..answer });
        let as_cached = price.cost(&Usage { cache_read: prompt, ..answer });
        as_input.max(as_cached).max(price.cost(&Usage { cache_write: prompt, ..answer }.with_cache_life(life)))
    }

    /// What to tell the operator about a model that has no price.
    pub fn caveat(&self, model: &ModelId) -> Option<String> {
        let Rate { input, output, .. } = UNPRICED.rate;
        (!self.0.contains_key(model)).then(|| {
            format!(
                "it has no price, so budgets count ${input} a million tokens in and ${output} out: set GAVEL_PRICES, \
                 to 0 if it is free"
            )
        })
    }

    fn for_budgets(&self, model: &ModelId) -> &Price {
        self.0.get(model).unwrap_or(&UNPRICED)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cost(prices: &Prices, model: &str, [input, cache_read, cache_write, output]: [u64; 4]) -> Option<u64> {
        prices.cost(&model.parse().unwrap(), &Usage { input, cache_read, cache_write, output, ..Usage::default() })
    }

    #[test]
    fn each_kind_of_token_has_its_rate() {
        for (model, usage, expected) in [
            ("anthropic/claude-sonnet-5-5", [1000, 1000, 1000, 1000], Some(2000 + 100 + 2500 + 10_000)),
            ("anthropic/claude-opus-5-5", [1000, 1000, 0, 1000], Some(24_200)),
            ("anthropic/claude-haiku-5-5", [1, 0, 0, 0], Some(1)),
            ("anthropic/claude-haiku-5-5", [100_000, 0, 0, 1000], Some(10_500)),
            ("anthropic/claude-haiku-5-5", [100_000, 100, 0, 1000], Some(50_000 + 5 + 2500)),
            ("bedrock/global.anthropic.claude-sonnet-5-5", [1000, 0, 0, 1000], Some(12_000)),
            ("bedrock/us.anthropic.claude-sonnet-5-5", [1000, 1000, 0, 1000], Some(13_310)),
            ("bedrock/in.anthropic.claude-sonnet-5-5", [1000, 0, 0, 1000], Some(13_200)),
            ("anthropic/claude-opus-5-5", [u64::MAX; 4], Some(u64::MAX)),
            ("openai/qwen3-coder", [1000, 0, 0, 1000], None),
        ] {
            assert_eq!(cost(&Prices::default(), model, usage), expected, "{model} {usage:?}");
        }
    }

    #[test]
    #[ignore = "needs LiteLLM's table of prices, in the file that LITELLM_PRICES names"]
    fn the_built_in_prices_agree_with_litellms_table() {
        let path = std::env::var("LITELLM_PRICES").expect("LITELLM_PRICES is set");
        let table: BTreeMap<String, serde_json::Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let kinds = [
            "input_cost_per_token",
            "cache_read_input_token_cost",
            "cache_creation_input_token_cost",
            "cache_creation_input_token_cost_above_1hr",
            "output_cost_per_token",
        ];
        let prices = Prices::default();
        for (name, _) in CLAUDE {
            // Names with a slash are those of other hosts.
            let profiles = table.keys().filter(|key| key.ends_with(&format!("anthropic.{name}")) && !key.contains('/'));
            let mut models: Vec<_> = profiles.map(|key| ModelId::new(Provider::Bedrock, key)).collect();
            assert!(!models.is_empty(), "LiteLLM lists no Bedrock profile of {name}");
            models.push(ModelId::new(Provider::Anthropic, name));
            for model in models {
                let price = prices.0.get(&model).unwrap_or_else(|| panic!("{model} has no price"));
                let listed = &table[model.name()];
                for (rate, tier) in [(price.rate, ""), (price.long.unwrap_or(price.rate), "_above_100k_tokens")] {
                    for (kind, ours) in kinds.into_iter().zip(rate.dollars()) {
                        let theirs =
                            listed.get(format!("{kind}{tier}")).unwrap_or(&listed[kind]).as_f64().unwrap() * 1e6;
                        assert!((ours - theirs).abs() < 1e-9, "{model} {kind}{tier}: {ours}, but LiteLLM has {theirs}");
                    }
                }
            }
        }
    }

    #[test]
    fn the_operator_adds_and_replaces_prices() {
        let json = r#"{"openai/a": {"input": 1, "output": 3}, "anthropic/claude-opus-5-5": {"input": 0, "output": 0}}"#;
        let prices = Prices::default().merge(json).unwrap();
        assert_eq!(cost(&prices, "openai/a", [100, 100, 100, 100]), Some(100 + 100 + 125 + 300));
        assert_eq!(cost(&prices, "anthropic/claude-opus-5-5", [9; 4]), Some(0));
        assert_eq!(cost(&prices, "anthropic/claude-sonnet-5-5", [1, 0, 0, 0]), Some(2));
    }

    #[test]
    fn a_wrong_price_is_refused_with_its_cause() {
        for (json, cause) in [
            (r#"{"openai/a": {"input": 1}}"#, "missing field `output`"),
            (r#"{"openai/a": {"input": 1, "output": 1, "cached": 1}}"#, "unknown field `cached`"),
            (r#"{"openai/a": {"input": -1, "output": 1}}"#, "negative"),
            (r#"{"a": {"input": 1, "output": 1}}"#, "provider/name"),
        ] {
            let message = Prices::default().merge(json).unwrap_err().message;
            assert!(message.contains(cause), "{message}");
        }
    }

    #[test]
    fn no_call_costs_more_than_its_ceiling() {
        let prices = Prices::default();
        for model in prices.0.keys() {
            for bytes in [0, 5000, 99_000, 400_000] {
                for life in [CacheLife::FiveMinutes, CacheLife::Hour] {
                    let worst = Usage { cache_write: bytes as u64 + 1500, output: 8000, ..Usage::default() };
                    let cost = prices.cost(model, &worst.with_cache_life(life)).unwrap();
                    assert!(cost <= prices.ceiling(model, bytes, 8000, life), "{model} {bytes}");
                }
            }
        }
    }

    #[test]
    fn a_model_with_no_price_takes_no_less_from_a_budget_than_any_with_one() {
        let (prices, unpriced) = (Prices::default(), "openai/a".parse().unwrap());
        let usage = Usage { input: 1000, output: 1000, ..Usage::default() };
        assert_eq!(prices.charge(&unpriced, &usage), 10_000 + 50_000);
        assert!(prices.0.keys().all(|model| prices.charge(model, &usage) < prices.charge(&unpriced, &usage)));
    }
}
