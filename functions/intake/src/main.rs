use std::convert::Infallible;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use gavel_aws::{Function, Lambda, Secrets};
use gavel_intake::{Intake, WebhookSecret, WebhookSecrets};
use gavel_pipeline::Failure;
use lambda_runtime::{LambdaEvent, service_fn};

/// Keeps a flood of bad signatures from becoming a flood of Secrets Manager calls.
const BETWEEN_REFRESHES: Duration = Duration::from_secs(2);

struct StoredSecret {
    secrets: Arc<Secrets>,
    name: String,
    refreshed: Mutex<Option<Instant>>,
}

#[async_trait]
impl WebhookSecrets for StoredSecret {
    async fn read(&self) -> Result<WebhookSecret, Failure> {
        self.secrets.json(&self.name).await
    }

    fn refresh(&self) -> bool {
        let mut refreshed = self.refreshed.lock().unwrap_or_else(PoisonError::into_inner);
        let is_due = refreshed.is_none_or(|at| at.elapsed() > BETWEEN_REFRESHES);
        if is_due {
            *refreshed = Some(Instant::now());
            self.secrets.forget(&self.name);
        }
        is_due
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_runtime::Error> {
    let lambda = Lambda::start(Function::Intake).await?;
    let name = lambda.setting("GAVEL_WEBHOOK_SECRET")?;
    let secrets = Arc::new(StoredSecret { secrets: lambda.secrets(), name, refreshed: Mutex::default() });
    let intake = &Intake { table: lambda.table()?, queue: lambda.queue()?, secrets };
    lambda_runtime::run(service_fn(|event: LambdaEvent<_>| async move {
        Ok::<_, Infallible>(intake.answer(event.payload).await)
    }))
    .await
}
