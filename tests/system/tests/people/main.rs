//! Rounds, commands, human stops and budgets, through the real stages.

mod approvals;
mod bases;
mod budgets;
mod commands;
mod convergence;
mod doctor;
mod evasion;
mod fixes;
mod forks;
mod github;
mod guide;
mod histories;
mod intent;
mod memory;
mod merge_queue;
mod rounds;
mod scene;
mod tenants;
mod threads;
mod upgrade;
