use std::sync::Arc;
use std::time::Duration;

use gavel_aws::{Function, Lambda};
use gavel_model::Asker;
use gavel_review::Review;

/// Three calls fit in the function's time-out.
const CALL_TIMEOUT: Duration = Duration::from_secs(280);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_runtime::Error> {
    let lambda = Lambda::start(Function::Review).await?;
    let asker = Arc::new(Asker::in_lambda(&lambda)?);
    lambda.serve(Review { table: lambda.table()?, queue: lambda.queue()?, asker, timeout: CALL_TIMEOUT }).await
}
