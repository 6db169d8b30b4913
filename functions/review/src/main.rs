use std::sync::Arc;
use std::time::Duration;

use gavel_ask::Asker;
use gavel_aws::{Function, Lambda};
use gavel_model::Efforts;
use gavel_review::Review;

/// Leaves a minute of the function's time-out for storing the answer.
const CALL_TIMEOUT: Duration = Duration::from_mins(14);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_runtime::Error> {
    let lambda = Lambda::start(Function::Review).await?;
    let asker = Arc::new(Asker::in_lambda(&lambda)?);
    let review = Review {
        table: lambda.table()?,
        queue: lambda.queue()?,
        asker: asker.clone(),
        timeout: CALL_TIMEOUT,
        locks: None,
    };
    let probe = async |model: &str| {
        // Whoever asks may just have changed the key.
        lambda.secrets().forget(&lambda.setting("GAVEL_MODEL_SECRET")?);
        gavel_ask::probe(&*asker.model, model, Efforts::from_env()?, gavel_ask::PROBE_TIMEOUT).await
    };
    lambda.serve_probed(review, probe).await
}
