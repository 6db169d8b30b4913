//! Reads the live state of a stack's queues and functions, which may differ from its description.

use std::collections::BTreeMap;

use aws_sdk_lambda::primitives::Blob;
use aws_sdk_lambda::types::{EventSourceMappingConfiguration, FunctionResponseType};
use aws_sdk_sqs::types::QueueAttributeName;
use gavel_pipeline::Failure;
use serde_json::{Value, json};

use crate::error::{failed, found};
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
        let list = self.clients.lambda().list_event_source_mappings().event_source_arn(&queue.arn);
        let mappings = list.into_paginator().items().send().try_collect().await;
        Ok(mappings.map_err(|error| failed("lambda:ListEventSourceMappings", error))?.iter().map(consumer).collect())
    }

    /// How many functions the account may run at once in this region, apart from what others have reserved.
    pub async fn lambda_quota(&self) -> Result<u32, Failure> {
        let reply = self.clients.lambda().get_account_settings().send().await;
        let limit = reply.map_err(|error| failed("lambda:GetAccountSettings", error))?.account_limit;
        let quota = limit.and_then(|limit| limit.unreserved_concurrent_executions?.try_into().ok());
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
        let invoke = self.clients.lambda().invoke().function_name(self.function(function)?);
        let reply = invoke.payload(Blob::new(event.to_string())).send().await;
        let reply = reply.map_err(|error| failed("lambda:InvokeFunction", error))?;
        let Some(kind) = reply.function_error else { return Ok(()) };
        let error: Value = serde_json::from_slice(reply.payload.unwrap_or_default().as_ref()).unwrap_or_default();
        Err(Failure::permanent(error["errorMessage"].as_str().unwrap_or(&kind)))
    }

    /// The variables of a function such as `review`, or `None` if it does not exist.
    pub async fn environment(&self, function: &str) -> Result<Option<BTreeMap<String, String>>, Failure> {
        let get = self.clients.lambda().get_function_configuration().function_name(self.function(function)?);
        let reply = get.send().await;
        let reply = found("lambda:GetFunctionConfiguration", reply, |error| error.is_resource_not_found_exception())?;
        Ok(reply.map(|reply| reply.environment.and_then(|set| set.variables).into_iter().flatten().collect()))
    }
}

fn consumer(mapping: &EventSourceMappingConfiguration) -> Consumer {
    // arn:aws:lambda:region:account:function:NAME
    let name = mapping.function_arn().and_then(|arn| arn.split(':').nth(6));
    let responses = mapping.function_response_types();
    Consumer {
        function: name.unwrap_or_default().to_owned(),
        enabled: mapping.state() == Some("Enabled"),
        reports_item_failures: responses.contains(&FunctionResponseType::ReportBatchItemFailures),
        max_concurrency: mapping.scaling_config().and_then(|scaling| scaling.maximum_concurrency()?.try_into().ok()),
    }
}
