//! Checks that `review` and `lookup` leave room for the other functions in the Lambda quota. A task that Lambda
//! throttles stays hidden for as long as its function could have run, which for `review` is 16 minutes.

use gavel_pipeline::{Failure, Stage};

use super::check::{Finding, fault};
use crate::Stack;

/// `intake`, one of the brief stages, and the `token` function that it calls.
const OTHER_FUNCTIONS: u32 = 3;
const SETTING: &str = "GAVEL_REVIEW_CONCURRENCY in cdk.json";

impl Stack {
    pub(super) async fn check_concurrency(&self) -> Finding {
        let (reviews, look_ups) = (self.most_at_once(Stage::Review).await?, self.most_at_once(Stage::Lookup).await?);
        compare(reviews.zip(look_ups), self.deployment.lambda_quota().await?)
    }

    async fn most_at_once(&self, stage: Stage) -> Result<Option<u32>, Failure> {
        let consumers = self.deployment.consumers(&self.deployment.queues(stage)?.queue).await?;
        Ok(consumers.first().and_then(|consumer| consumer.max_concurrency))
    }
}

fn compare(limits: Option<(u32, u32)>, quota: u32) -> Finding {
    let Some((reviews, look_ups)) = limits else {
        let found = "review or lookup has no limit, so it can crowd out every other function";
        return Err(fault(found, "deploy the stack again"));
    };
    let found = format!(
        "up to {reviews} reviews at once and {look_ups} look-ups, in an account that may run {quota} functions"
    );
    if reviews + look_ups + OTHER_FUNCTIONS > quota {
        Err(fault(found, format!("lower {SETTING}, or raise Lambda's concurrent executions in Service Quotas")))
    } else if reviews < quota / 10 {
        Ok(format!("{found}; a higher {SETTING} would speed up large changes"))
    } else {
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reviews_and_look_ups_must_leave_room_in_the_accounts_quota() {
        let advice = |reviews, quota| compare(reviews, quota).map_err(|fault| fault.fix);
        assert!(advice(Some((5, 2)), 10).unwrap().ends_with("10 functions"));
        assert!(advice(Some((5, 2)), 1000).unwrap().contains("a higher GAVEL_REVIEW_CONCURRENCY"));
        assert!(advice(Some((6, 2)), 10).unwrap_err().contains("lower GAVEL_REVIEW_CONCURRENCY"));
        assert!(advice(Some((950, 95)), 1000).unwrap_err().contains("lower GAVEL_REVIEW_CONCURRENCY"));
        assert!(advice(None, 1000).unwrap_err().contains("deploy"));
    }
}
