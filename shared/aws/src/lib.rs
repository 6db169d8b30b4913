//! DynamoDB, SQS, Secrets Manager and the Lambda batch loop.
