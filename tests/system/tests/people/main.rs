//! Rounds, commands, human stops and budgets, through the real stages.

mod approvals;
mod budgets;
mod commands;
mod convergence;
mod doctor;
mod evasion;
mod fixes;
mod forks;
mod intent;
mod merge_queue;
mod rounds;
mod scene;
mod tenants;
mod upgrade;
