//! Reads the live state of a stack's queues and functions, which may differ from its description.

use std::collections::BTreeMap;

use aws_sdk_sqs::types::QueueAttributeName;
use gavel_pipeline::Failure;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::found;
use crate::{Deployment, QueueAddress};

/// The counts are SQS's estimates.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueueState {
    pub waiting: u64,
    /// Being worked on, or hidden until a retry.
    pub in_flight: u64,
    /// The ARN of the queue that its redrive policy names.
    pub redrives_to: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Consumer {
    /// Lambda's name for the function.
    pub function: String,
    pub enabled: bool,
    pub reports_item_failures: bool,
    pub max_concurrency: Option<u32>,
}

impl Deployment {
    /// `None` if the queue does not exist.
    pub async fn queue_state(&self, queue: &QueueAddress) -> Result<Option<QueueState>, Failure> {
        let get = self.clients.sqs().get_queue_attributes().queue_url(&queue.url);
        let reply = get.attribute_names(QueueAttributeName::All).send().await;
        Ok(found("sqs:GetQueueAttributes", reply, |error| error.is_queue_does_not_exist())?.map(|reply| {
            let attributes = reply.attributes.unwrap_or_default();
            let count = |name| attributes.get(&name).and_then(|count| count.parse().ok()).unwrap_or(0);
            let policy = attributes.get(&QueueAttributeName::RedrivePolicy).and_then(|json| json.parse::<Value>().ok());
            QueueState {
                waiting: count(QueueAttributeName::ApproximateNumberOfMessages),
                in_flight: count(QueueAttributeName::ApproximateNumberOfMessagesNotVisible),
                redrives_to: policy.and_then(|policy| policy["deadLetterTargetArn"].as_str().map(String::from)),
            }
        }))
    }

    /// Every function that has the queue as an event source.
    pub async fn consumers(&self, queue: &QueueAddress) -> Result<Vec<Consumer>, Failure> {
        let (mut consumers, mut marker) = (Vec::new(), None::<String>);
        loop {
            let query = form_urlencoded::Serializer::new(String::new())
                .append_pair("EventSourceArn", &queue.arn)
                .extend_pairs(marker.iter().map(|marker| ("Marker", marker)))
                .finish();
            let path = format!("/2015-03-31/event-source-mappings?{query}");
            let page = self.clients.lambda().get("lambda:ListEventSourceMappings", &path).await?;
            consumers.extend(page["EventSourceMappings"].as_array().into_iter().flatten().map(consumer));
            marker = page["NextMarker"].as_str().filter(|next| !next.is_empty()).map(String::from);
            if marker.is_none() {
                return Ok(consumers);
            }
        }
    }

    /// How many functions the account may run at once in this region, apart from what others have reserved.
    pub async fn lambda_quota(&self) -> Result<u32, Failure> {
        let settings = self.clients.lambda().get("lambda:GetAccountSettings", "/2016-08-19/account-settings").await?;
        let quota = whole_number(&settings["AccountLimit"]["UnreservedConcurrentExecutions"]);
        quota.ok_or_else(|| Failure::permanent("Lambda names no quota for the account"))
    }

    /// Asks a function such as `review` to test `subject`, using its own role and settings.
    pub async fn probe(&self, function: &str, subject: &str) -> Result<(), Failure> {
        self.invoke(function, &json!({ "probe": subject })).await
    }

    /// Runs a function on an empty batch. A stage then only starts, and `sweep` does its round.
    pub async fn start(&self, function: &str) -> Result<(), Failure> {
        self.invoke(function, &json!({ "Records": [] })).await
    }

    async fn invoke(&self, function: &str, event: &Value) -> Result<(), Failure> {
        let reply = self.clients.lambda().invoke(self.function(function)?, event.to_string().into()).await?;
        let Some(kind) = reply.function_error else { return Ok(()) };
        let error: Value = serde_json::from_slice(&reply.payload).unwrap_or_default();
        Err(Failure::permanent(error["errorMessage"].as_str().unwrap_or(&kind)))
    }

    /// The variables of a function such as `review`, or `None` if it does not exist.
    pub async fn environment(&self, function: &str) -> Result<Option<BTreeMap<String, String>>, Failure> {
        let path = format!("/2015-03-31/functions/{}/configuration", self.function(function)?);
        let configuration = self.clients.lambda().get("lambda:GetFunctionConfiguration", &path).await?;
        let variables = || BTreeMap::deserialize(&configuration["Environment"]["Variables"]).unwrap_or_default();
        Ok((!configuration.is_null()).then(variables))
    }
}

fn consumer(mapping: &Value) -> Consumer {
    // arn:aws:lambda:region:account:function:NAME
    let name = mapping["FunctionArn"].as_str().and_then(|arn| arn.split(':').nth(6));
    let mut responses = mapping["FunctionResponseTypes"].as_array().into_iter().flatten();
    Consumer {
        function: name.unwrap_or_default().to_owned(),
        enabled: mapping["State"] == "Enabled",
        reports_item_failures: responses.any(|kind| kind == "ReportBatchItemFailures"),
        max_concurrency: whole_number(&mapping["ScalingConfig"]["MaximumConcurrency"]),
    }
}

fn whole_number(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}
