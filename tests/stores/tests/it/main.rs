//! What must hold on SQLite and on DynamoDB alike. It is apart from `tests/system`, which then builds no AWS SDK.

mod stores;
mod upgrade;
