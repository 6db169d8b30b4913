//! An AWS endpoint on loopback that answers by script and keeps each request's body.

use std::sync::Arc;
use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::{BehaviorVersion, Region};
use aws_sdk_sqs::config::{Credentials, SharedCredentialsProvider};
use axum::http::StatusCode;
use axum::{Json, Router};
use gavel_aws::{Clients, SdkConfig, SqsQueue};
use gavel_pipeline::Stage;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::Mutex;

pub struct ScriptedAws {
    pub clients: Arc<Clients>,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl ScriptedAws {
    pub async fn answering(script: fn(&Value) -> (u16, Value)) -> Self {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = requests.clone();
        let router = Router::new().fallback(move |body: String| async move {
            let request = serde_json::from_str(&body).expect("a JSON request");
            let (status, reply) = script(&request);
            seen.lock().await.push(request);
            (StatusCode::from_u16(status).expect("a status"), Json(reply))
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
        let config = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .endpoint_url(format!("http://{}", listener.local_addr().expect("an address")))
            .http_client(aws_smithy_http_client::Builder::new().build_http())
            .region(Region::new("us-east-1"))
            .credentials_provider(SharedCredentialsProvider::new(Credentials::new("test", "test", None, None, "test")))
            .retry_config(RetryConfig::standard().with_max_backoff(Duration::from_millis(1)));
        tokio::spawn(axum::serve(listener, router).into_future());
        Self { clients: Clients::new(config.build()), requests }
    }

    /// The requests since this was last called.
    pub async fn requests(&self) -> Vec<Value> {
        std::mem::take(&mut *self.requests.lock().await)
    }

    /// Its queues have the URLs `review`, `review-dead` and so on.
    pub fn queue(&self) -> SqsQueue {
        let urls = |suffix| Stage::ALL.map(|stage| (stage, format!("{stage}{suffix}"))).into();
        SqsQueue::new(self.clients.clone(), urls(""), urls("-dead"))
    }
}
