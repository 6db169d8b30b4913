//! Turns the SDK's errors into retryable or permanent failures.
//!
//! A failure's message may be shown on a public check, so AWS's own text, which names the account, stays in the cause.

use std::error::Error;

use aws_sdk_sqs::error::{ProvideErrorMetadata, SdkError};
use gavel_pipeline::{Failure, Recovery};

/// How to use a session from `aws login`, which the SDK reads only with a feature that this build leaves out.
pub const LOGIN_SESSION_STEP: &str = "to use a session from `aws login`, add a profile to ~/.aws/config with your region \
    and `credential_process = aws configure export-credentials --profile LOGIN_PROFILE`, and set AWS_PROFILE to it";

const PERMANENT_CODES: [&str; 9] = [
    "AccessDenied",
    "AccessDeniedException",
    "AWS.SimpleQueueService.NonExistentQueue",
    "InvalidParameterException",
    "InvalidParameterValue",
    "InvalidRequestException",
    "QueueDoesNotExist",
    "ResourceNotFoundException",
    "ValidationException",
];

/// `call` is the IAM action, such as `dynamodb:GetItem`.
pub(crate) fn failed(
    call: &str,
    error: SdkError<impl ProvideErrorMetadata + Error + Send + Sync + 'static>,
) -> Failure {
    let code = error.code().map(String::from);
    let code = code.or_else(|| error.raw_response().map(|response| format!("HTTP {}", response.status())));
    failure(call, code.as_deref(), error)
}

/// `code` is AWS's name for the error, or the HTTP status. With none, there was no reply.
pub(crate) fn failure(call: &str, code: Option<&str>, cause: impl Into<Box<dyn Error + Send + Sync>>) -> Failure {
    let cause = cause.into();
    let reason = code.map_or_else(|| root_cause(&*cause).to_string(), String::from);
    if reason.contains("credentials-login") {
        return Failure::permanent(format!("the AWS profile can't be read directly: {LOGIN_SESSION_STEP}"));
    }
    let recovery = if PERMANENT_CODES.contains(&reason.as_str()) { Recovery::Permanent } else { Recovery::Retry(None) };
    Failure::new(recovery, format!("{call} failed: {reason}")).caused_by(cause)
}

/// Turns the error that `is_absent` picks into `None`.
pub(crate) fn found<T, E: ProvideErrorMetadata + Error + Send + Sync + 'static>(
    call: &str,
    result: Result<T, SdkError<E>>,
    is_absent: impl FnOnce(&E) -> bool,
) -> Result<Option<T>, Failure> {
    match result {
        Ok(output) => Ok(Some(output)),
        Err(error) if error.as_service_error().is_some_and(is_absent) => Ok(None),
        Err(error) => Err(failed(call, error)),
    }
}

fn root_cause(error: &dyn Error) -> &dyn Error {
    error.source().map_or(error, |source| root_cause(source))
}
