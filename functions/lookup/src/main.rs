use std::sync::Arc;

use gavel_aws::{Function, Lambda};
use gavel_github::{DEFAULT_API_URL, GitHub, HttpTransport};
use gavel_lookup::{Archives, Lookup};
use gavel_pipeline::SystemClock;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_runtime::Error> {
    let lambda = Lambda::start(Function::Lookup).await?;
    let api = lambda.setting("GITHUB_API_URL").unwrap_or_else(|_| DEFAULT_API_URL.to_owned());
    let github = GitHub::new(api, Arc::new(HttpTransport::new()), lambda.tokens()?, Arc::new(SystemClock));
    let trees = Arc::new(Archives::new(github));
    lambda.serve(Lookup { table: lambda.table()?, queue: lambda.queue()?, trees }).await
}
