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
    let permanent = error.code().is_some_and(|code| PERMANENT_CODES.contains(&code));
    let reason = match (error.code(), error.raw_response()) {
        (Some(code), _) => code.to_owned(),
        (None, Some(response)) => format!("HTTP {}", response.status()),
        (None, None) => root_cause(&error).to_string(),
    };
    if reason.contains("credentials-login") {
        return Failure::permanent(format!("the AWS profile can't be read directly: {LOGIN_SESSION_STEP}"));
    }
    let recovery = if permanent { Recovery::Permanent } else { Recovery::Retry(None) };
    Failure::new(recovery, format!("{call} failed: {reason}")).caused_by(error)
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
