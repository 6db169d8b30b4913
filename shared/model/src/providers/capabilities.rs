//! The one table of what each model and server accepts. A model that isn't listed starts from the defaults, and
//! what its server rejects is [learned](super::lessons).

use std::ops::RangeInclusive;
use std::time::Duration;

use self::Applies::{Host, Name, To};
use crate::{Effort, ModelId, Provider};

/// How much of an answer's schema a server enforces, from the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SchemaSupport {
    Whole,
    /// Everything but bounds such as `maxItems`.
    WithoutBounds,
    /// Only that the answer is a JSON object.
    AnyObject,
    None,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Capabilities {
    /// The most tokens in one answer, with its thinking.
    pub max_tokens: u32,
    /// Set for a server that needs the prompt and the token cap to fit its context window together.
    pub context_tokens: Option<u32>,
    /// Whether the token cap is named `max_completion_tokens`. Local servers may ignore that name and never stop.
    pub has_completion_cap: bool,
    pub schema: SchemaSupport,
    pub needs_schema_in_prompt: bool,
    /// `None` for a model that takes no effort setting.
    pub efforts: Option<RangeInclusive<Effort>>,
    /// `None` leaves the choice to the server.
    pub default_effort: Option<Effort>,
    /// Claude's `thinking.type` that turns thinking on, where it is off by default.
    pub thinking_on: Option<&'static str>,
    /// Claude's `thinking.type` that turns thinking off, where it is on by default and can be turned off.
    pub thinking_off: Option<&'static str>,
    pub streams: bool,
    /// On Bedrock, a model without prompt caching rejects a request that has a cache point.
    pub has_cache_points: bool,
    pub caches_for_an_hour: bool,
    /// From GPT-5.6 on, a prefix is read from the cache only if it was marked. Earlier models reject the marks.
    pub has_cache_breakpoints: bool,
    /// The vendors reject a prompt that is too long. A server that imitates them may cut it and answer.
    pub may_cut_prompts: bool,
    /// How long a healthy call may send nothing.
    pub silence: Duration,
}

const DEFAULTS: Capabilities = Capabilities {
    max_tokens: u32::MAX,
    context_tokens: None,
    has_completion_cap: false,
    schema: SchemaSupport::Whole,
    needs_schema_in_prompt: false,
    efforts: Some(Effort::None..=Effort::Max),
    default_effort: None,
    thinking_on: None,
    thinking_off: None,
    streams: true,
    has_cache_points: false,
    caches_for_an_hour: false,
    has_cache_breakpoints: false,
    may_cut_prompts: true,
    silence: Duration::from_mins(10),
};

enum Applies {
    To(&'static [Provider]),
    /// The server's host ends with one of these.
    Host(&'static [&'static str]),
    /// The model's name contains one of these, with its dots read as hyphens.
    Name(&'static [&'static str]),
}

type Row = (Applies, fn(&mut Capabilities));

/// Every row that applies is laid over the defaults, in this order.
const TABLE: &[Row] = &[
    // Providers.
    (To(&[Provider::Anthropic, Provider::Bedrock, Provider::Agent]), |it| {
        it.schema = SchemaSupport::WithoutBounds;
        it.efforts = Some(Effort::Low..=Effort::Max);
    }),
    (To(&[Provider::Bedrock]), |it| (it.efforts, it.streams, it.may_cut_prompts) = (None, false, false)),
    // An agent prints nothing until it has finished.
    (To(&[Provider::Agent]), |it| (it.may_cut_prompts, it.silence) = (false, Duration::from_mins(30))),
    // Left to itself, an agent thinks less than the same model does when Gavel calls it.
    (To(&[Provider::Agent]), |it| it.default_effort = Some(Effort::High)),
    (Name(&["claude:haiku"]), |it| it.default_effort = Some(Effort::Medium)),
    // Claude. A name with no row of its own is taken for a newer model, which always thinks.
    (Name(&["claude-"]), |it| {
        (it.max_tokens, it.schema, it.has_cache_points) = (128_000, SchemaSupport::WithoutBounds, true);
        (it.efforts, it.default_effort) = (Some(Effort::Low..=Effort::Max), Some(Effort::High));
        it.caches_for_an_hour = true;
    }),
    (Name(&["claude-haiku-5-5"]), |it| (it.default_effort, it.thinking_off) = (Some(Effort::Medium), Some("disabled"))),
    (Name(&["claude-sonnet-5-5"]), |it| it.thinking_off = Some("between_tools")),
    (Name(&["claude-opus-4-6", "claude-opus-4-7", "claude-opus-4-8", "claude-sonnet-4-6"]), |it| {
        it.thinking_on = Some("adaptive");
    }),
    (Name(&["claude-haiku-4-5", "claude-sonnet-4-5", "claude-opus-4-5"]), |it| {
        (it.max_tokens, it.efforts) = (64_000, None);
    }),
    // OpenAI. Some of its reasoning models don't think unless they are given an effort.
    (Name(&["gpt-5", "gpt-6"]), |it| (it.has_completion_cap, it.default_effort) = (true, Some(Effort::Medium))),
    (Name(&["gpt-4o"]), |it| (it.max_tokens, it.efforts) = (16_384, None)),
    (Name(&["gpt-4-1"]), |it| (it.max_tokens, it.efforts) = (32_768, None)),
    (Name(&["codex"]), |it| {
        (it.efforts, it.default_effort) = (Some(Effort::Low..=Effort::XHigh), Some(Effort::Medium));
    }),
    (Name(&["gpt-5-6", "gpt-5-7", "gpt-5-8", "gpt-5-9", "gpt-6"]), |it| it.has_cache_breakpoints = true),
    // Other models.
    (Name(&["gemini"]), |it| it.schema = SchemaSupport::WithoutBounds),
    (Name(&["amazon-nova"]), |it| it.has_cache_points = true),
    // Servers. Anthropic sends pings while its model thinks.
    (Host(&["api.anthropic.com"]), |it| (it.may_cut_prompts, it.silence) = (false, Duration::from_mins(5))),
    (Host(&["api.openai.com", ".openai.azure.com"]), |it| (it.may_cut_prompts, it.has_completion_cap) = (false, true)),
    (Host(&["generativelanguage.googleapis.com"]), |it| it.may_cut_prompts = false),
    (Host(&["api.deepseek.com"]), |it| {
        (it.may_cut_prompts, it.schema, it.needs_schema_in_prompt) = (false, SchemaSupport::AnyObject, true);
    }),
];

impl Capabilities {
    pub fn of(model: &ModelId, host: &str) -> Self {
        let name = model.name().to_lowercase().replace('.', "-");
        let mut capabilities = DEFAULTS;
        for (applies, change) in TABLE {
            let is_match = match applies {
                To(providers) => providers.contains(&model.provider()),
                Host(hosts) => hosts.iter().any(|end| host.ends_with(end)),
                Name(parts) => parts.iter().any(|part| name.contains(part)),
            };
            if is_match {
                change(&mut capabilities);
            }
        }
        capabilities
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(model: &str, host: &str) -> Capabilities {
        Capabilities::of(&model.parse().unwrap(), host)
    }

    #[test]
    fn a_model_is_known_under_any_providers_name_for_it() {
        for model in [
            "anthropic/claude-sonnet-5-5",
            "bedrock/us.anthropic.claude-sonnet-5-5",
            "openai/anthropic/claude-sonnet-5.5",
        ] {
            assert_eq!(of(model, "").thinking_off, Some("between_tools"), "{model}");
        }
    }

    #[test]
    fn a_vendors_limits_apply_only_at_its_own_server() {
        let (hosted, local) = (of("openai/deepseek-chat", "api.deepseek.com"), of("openai/deepseek-r1", "localhost"));
        assert_eq!((hosted.schema, hosted.may_cut_prompts), (SchemaSupport::AnyObject, false));
        assert_eq!((local.schema, local.may_cut_prompts), (SchemaSupport::Whole, true));
        assert!(of("openai/reviews", "team.openai.azure.com").has_completion_cap && !local.has_completion_cap);
    }
}
