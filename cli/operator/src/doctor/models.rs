//! Sends each model a tiny real review, from a gate or from this machine, and says what to change if that fails.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use gavel_ask::{NO_VALID_REVIEW, probe};
use gavel_aws::LOGIN_SESSION_STEP;
use gavel_model::{Efforts, Model, ModelId, Prices, Provider, Roster};
use gavel_pipeline::Failure;

use super::check::{Check, Checkup, fault};
use crate::Gate;

/// A server on this machine may first have to load the model.
const LOCAL_TIMEOUT: Duration = Duration::from_mins(15);

/// Pairs words from a Bedrock error with the setup step that a new account is missing.
const BEDROCK_STEPS: [(&str, &str); 4] = [
    (
        "use case details",
        "submit Anthropic's use case form once for the account, on the model's page in Bedrock's model catalog, and \
         wait 15 minutes",
    ),
    ("payment", "add a payment method that AWS Marketplace accepts to the account"),
    (
        "marketplace",
        "have someone with aws-marketplace:Subscribe and ViewSubscriptions call the model once, as in Bedrock's \
         playground, and wait a few minutes",
    ),
    ("on-demand throughput", "name the model by an inference profile, such as bedrock/global.anthropic.NAME"),
];

impl Gate {
    pub(crate) async fn check_model(&self, model: &ModelId) -> Check {
        let advice = "check the name and the base URL in the gate's settings; for a new key, run `gavel setup --rotate \
                      model-key`";
        let prices = Prices::default().merge(self.setting("GAVEL_PRICES").unwrap_or("{}")).unwrap_or_default();
        check(model, &prices, self.host.probe(model).await, advice)
    }
}

/// Needs no stack, and AWS only for a Bedrock model.
pub async fn check_local_models(roster: &Roster, providers: &dyn Model, efforts: Efforts, prices: &Prices) -> Checkup {
    let models: BTreeSet<&ModelId> = [&roster.strong, &roster.fast, &roster.allowed].into_iter().flatten().collect();
    let checks = models.into_iter().map(async |model| {
        let variable = model.provider().to_string().to_uppercase();
        let advice = format!(
            "check the model's name, {variable}_API_KEY, and that {variable}_BASE_URL, if set, is a running server's API"
        );
        check(model, prices, probe(providers, &model.to_string(), efforts, LOCAL_TIMEOUT).await, &advice)
    });
    Checkup::of(join_all(checks).await)
}

/// `advice` is the fix for a provider that takes a key, which depends on where that is set.
fn check(model: &ModelId, prices: &Prices, probed: Result<(), Failure>, advice: &str) -> Check {
    let probed = probed.map_err(|failure| fault(&failure, fix(model, &failure.message, advice)));
    let caveat = prices.caveat(model).map(|caveat| format!("; {caveat}")).unwrap_or_default();
    Check::new(format!("model {model}"), probed.map(|()| format!("gave a valid review of a tiny change{caveat}")))
}

/// Chooses the fix from the failure's message, since a deployed function returns nothing else.
fn fix(model: &ModelId, failure: &str, advice: &str) -> String {
    let said = failure.to_lowercase();
    if said.contains(NO_VALID_REVIEW) {
        return "name another model, or check that its server supports structured output and gives it a context of \
                32,000 tokens or more"
            .into();
    }
    match model.provider() {
        Provider::Bedrock if said.contains("needs aws credentials") => {
            format!("set AWS_REGION, and AWS_PROFILE or other credentials; {LOGIN_SESSION_STEP}")
        }
        Provider::Bedrock => {
            let step = BEDROCK_STEPS.iter().find(|(words, _)| said.contains(words));
            step.map_or("check the name, and that this account and region may call the model", |(_, step)| step).into()
        }
        Provider::Agent => "check that the agent's program is on PATH, up to date, online and logged in".into(),
        Provider::Anthropic | Provider::OpenAi => advice.into(),
    }
}
