//! A client for each AWS service, made on first use.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{AppName, BehaviorVersion, Region, SdkConfig};
use aws_sdk_sqs::config::SharedCredentialsProvider;
use aws_smithy_http_client::tls::{Provider, rustls_provider::CryptoMode};
use gavel_pipeline::Failure;

use crate::lambda_api::LambdaApi;
use crate::wiring::{missing, variable};

pub(crate) const TLS: Provider = Provider::Rustls(CryptoMode::AwsLc);
pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_millis(3100);
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(15);

pub struct Clients {
    config: SdkConfig,
    dynamodb: OnceLock<aws_sdk_dynamodb::Client>,
    lambda: OnceLock<LambdaApi>,
    secrets: OnceLock<aws_sdk_secretsmanager::Client>,
    sqs: OnceLock<aws_sdk_sqs::Client>,
}

impl Clients {
    /// Takes the region and credentials from the variables that Lambda sets, and looks nowhere else.
    pub fn from_env() -> Result<Arc<Self>, Failure> {
        let http = aws_smithy_http_client::Builder::new().tls_provider(TLS);
        let mut config = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new(variable("AWS_REGION").ok_or_else(|| missing("AWS_REGION"))?))
            .credentials_provider(SharedCredentialsProvider::new(EnvironmentVariableCredentialsProvider::new()))
            .http_client(http.build_https())
            .retry_config(RetryConfig::standard())
            .timeout_config(timeouts());
        config.set_endpoint_url(variable("AWS_ENDPOINT_URL"));
        // Shows in each call's user agent, so that a record of calls says which function made it.
        config.set_app_name(variable("AWS_LAMBDA_FUNCTION_NAME").and_then(|name| AppName::new(name).ok()));
        Ok(Self::new(config.build()))
    }

    /// Finds the region and credentials as the AWS CLI does.
    pub(crate) async fn for_operator() -> Result<Arc<Self>, Failure> {
        let config = aws_config::from_env().timeout_config(timeouts()).load().await;
        match config.region() {
            Some(_) => Ok(Self::new(config)),
            None => Err(Failure::permanent("no AWS region is configured: set AWS_REGION or AWS_PROFILE")),
        }
    }

    pub fn new(config: SdkConfig) -> Arc<Self> {
        Arc::new(Self {
            config,
            dynamodb: OnceLock::new(),
            lambda: OnceLock::new(),
            secrets: OnceLock::new(),
            sqs: OnceLock::new(),
        })
    }

    /// Seeds TLS's random numbers and loads the certificates, which takes about 40 ms of CPU. Lambda gives a starting
    /// function a whole core, and a small one that is handling an event as little as a fourteenth.
    pub(crate) fn prepare_tls(&self) {
        // If this fails, so does the first call, which can say why.
        let _ = aws_lc_rs::rand::fill(&mut [0]);
        self.sqs();
    }

    pub fn config(&self) -> &SdkConfig {
        &self.config
    }

    pub(crate) fn dynamodb(&self) -> &aws_sdk_dynamodb::Client {
        self.dynamodb.get_or_init(|| aws_sdk_dynamodb::Client::new(&self.config))
    }

    pub(crate) fn lambda(&self) -> &LambdaApi {
        self.lambda.get_or_init(|| LambdaApi::new(self.config.clone()))
    }

    pub(crate) fn secrets(&self) -> &aws_sdk_secretsmanager::Client {
        self.secrets.get_or_init(|| aws_sdk_secretsmanager::Client::new(&self.config))
    }

    pub(crate) fn sqs(&self) -> &aws_sdk_sqs::Client {
        self.sqs.get_or_init(|| aws_sdk_sqs::Client::new(&self.config))
    }
}

fn timeouts() -> TimeoutConfig {
    TimeoutConfig::builder().connect_timeout(CONNECT_TIMEOUT).operation_attempt_timeout(ATTEMPT_TIMEOUT).build()
}
