//! DynamoDB, SQS, Secrets Manager and the Lambda batch loop.

mod batch;
mod clients;
mod deployment;
mod dynamo;
mod error;
mod health;
mod lambda;
mod lambda_api;
mod logs;
mod redrive;
mod secrets;
mod sqs;
mod tokens;
mod wiring;

pub use aws_config::SdkConfig;
pub use batch::answer_batch;
pub use clients::Clients;
pub use deployment::{Deployment, QueueAddress, SecretNames, StackDescription, StageQueues};
pub use dynamo::DynamoStore;
pub use error::LOGIN_SESSION_STEP;
pub use health::{Consumer, QueueState};
pub use lambda::Lambda;
pub use secrets::Secrets;
pub use sqs::SqsQueue;
pub use tokens::LambdaTokens;
pub use wiring::Function;
