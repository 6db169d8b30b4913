//! The native answer's schema, in the strict form that structured output needs.
//! Strings and lists are bounded because small models loop without that.
//! No field asks for reasoning: models do that natively, and Claude may refuse a schema that asks for it.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde_json::Value;

use super::look_up::LOOK_UP_CHARS;
use crate::{MAX_LOOK_UPS, Severity, Standing};

words!(Category {
    Implementation = "implementation",
    Spec = "spec",
    Evidence = "evidence",
    Policy = "policy",
    Security = "security",
    Docs = "docs",
});

words!(Says { Approve = "approve", RequestChanges = "request_changes", Comment = "comment", Abstain = "abstain" });

words!(Kind { Search = "search", Read = "read", List = "list" });

/// A reviewer's answer.
#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Answer {
    /// Code to be shown before concluding. Empty in a final answer.
    #[schemars(length(max = MAX_LOOK_UPS))]
    look_ups: Vec<LookUp>,
    #[schemars(length(max = 30))]
    findings: Vec<Finding>,
    /// One entry for each earlier finding that was asked about.
    #[schemars(length(max = 60))]
    earlier_findings: Vec<EarlierFinding>,
    verdict: Says,
    #[schemars(range(min = 0, max = 1))]
    confidence: f64,
    #[schemars(length(max = 600))]
    summary: String,
}

/// One flat shape for all kinds, since not every provider's strict mode takes a union of objects.
#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(description = "")]
pub(super) struct LookUp {
    kind: Kind,
    #[schemars(length(max = LOOK_UP_CHARS))]
    text: Option<String>,
    #[schemars(length(max = LOOK_UP_CHARS))]
    path: Option<String>,
    from_line: Option<u32>,
    to_line: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Finding {
    severity: Severity,
    category: Category,
    in_scope: bool,
    #[schemars(length(max = 1000))]
    path: String,
    line: u32,
    /// Copied exactly from the file, without line numbers or diff marks.
    #[schemars(length(max = 500))]
    quote: String,
    #[schemars(length(max = 300))]
    cited_principle: String,
    #[schemars(length(max = 1000))]
    description: String,
    #[schemars(length(max = 1000))]
    suggested_fix: Option<String>,
    /// The exact code to put in place of the whole quoted lines, with its indentation.
    #[schemars(length(max = crate::REPLACEMENT_CHARS))]
    replacement: Option<String>,
    /// For a finding outside the change: the file and the changed line that break it.
    #[schemars(length(max = 1000))]
    edit_path: Option<String>,
    #[schemars(length(max = 500))]
    edit_quote: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EarlierFinding {
    #[schemars(length(max = 10))]
    id: String,
    status: Standing,
    /// For `open`: where the fault is now. For `fixed`: the file that mends it.
    #[schemars(length(max = 1000))]
    path: String,
    line: Option<u32>,
    /// For `open`: the changed line that is at fault now.
    #[schemars(length(max = 500))]
    quote: String,
}

pub fn answer_schema() -> Value {
    strict::<Answer>()
}

pub(super) fn strict<T: JsonSchema>() -> Value {
    // Providers refuse the number formats that only Rust knows.
    let without_formats = schemars::transform::RecursiveTransform(|schema: &mut schemars::Schema| {
        schema.remove("format");
    });
    let settings = SchemaSettings::draft2020_12().for_serialize().with_transform(without_formats).with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// The `look_ups` property, for other schemas that offer them.
pub fn look_ups_schema() -> Value {
    answer_schema()["properties"]["look_ups"].take()
}

/// The same schema for a call that can be served no look-ups.
pub fn without_look_ups(mut schema: Value) -> Value {
    if let Some(properties) = schema["properties"].as_object_mut() {
        properties.retain(|name, _| name != "look_ups");
    }
    if let Some(required) = schema["required"].as_array_mut() {
        required.retain(|name| name != "look_ups");
    }
    schema
}
