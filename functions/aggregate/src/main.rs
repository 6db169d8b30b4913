use gavel_aggregate::Aggregate;
use gavel_aws::{Function, Lambda};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_runtime::Error> {
    let lambda = Lambda::start(Function::Aggregate).await?;
    lambda.serve(Aggregate { table: lambda.table()?, queue: lambda.queue()? }).await
}
