use std::sync::Arc;

use async_trait::async_trait;
use gavel_app::{AppSecret, TokenFunction};
use gavel_aws::{Function, Lambda, Secrets};
use gavel_github::{DEFAULT_API_URL, HttpTransport};
use gavel_pipeline::{Failure, SystemClock};
use gavel_token::{AllowedOwners, AppSecrets, Minter};
use lambda_runtime::{LambdaEvent, service_fn};
use serde_json::Value;

struct StoredSecret {
    secrets: Arc<Secrets>,
    name: String,
}

#[async_trait]
impl AppSecrets for StoredSecret {
    async fn read(&self) -> Result<AppSecret, Failure> {
        self.secrets.json(&self.name).await
    }

    fn forget(&self) {
        self.secrets.forget(&self.name);
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_runtime::Error> {
    let lambda = Lambda::start(Function::Token).await?;
    let unknown = |_| Failure::permanent("GAVEL_GRANT must be read, write or redeliver");
    let function: TokenFunction = lambda.setting("GAVEL_GRANT")?.parse().map_err(unknown)?;
    let minter = &Minter::new(
        lambda.setting("GITHUB_API_URL").unwrap_or_else(|_| DEFAULT_API_URL.to_owned()),
        Arc::new(HttpTransport::new()),
        Arc::new(StoredSecret { secrets: lambda.secrets(), name: lambda.setting("GAVEL_APP_SECRET")? }),
        AllowedOwners::from_list(&lambda.setting("GAVEL_ALLOWED_OWNERS").unwrap_or_default()),
        Arc::new(SystemClock),
    );
    lambda_runtime::run(service_fn(|event: LambdaEvent<Value>| async move {
        minter.answer(function, &event.payload).await.map_err(|failure| failure.message)
    }))
    .await
}
