//! What the stages store: pull requests, runs, plans, the ledger and the bill.
