//! A deployed stack, for the checks that only a stack needs.

use gavel_aws::Deployment;
use gavel_pipeline::Table;

pub(crate) struct Stack {
    pub deployment: Deployment,
    pub table: Table,
}

impl Stack {
    pub fn see_log(&self, function: &str) -> String {
        format!("see why: aws logs tail /aws/lambda/{}", self.deployment.function(function).unwrap_or(function))
    }
}
