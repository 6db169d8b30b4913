//! Verifies a webhook, stores it and enqueues it.
