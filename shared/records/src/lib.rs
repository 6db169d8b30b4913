//! What the stages store, and the keys that it is stored under.
//!
//! Every key that holds a repository's data names its installation and repository, so none is shared.

mod comment_job;
mod event;
mod not_done;
mod target;
mod answers {
    pub mod attempt;
    pub mod failed_call;
    pub mod look_ups;
    pub mod memo;
    pub mod opinion;
    pub mod received;
}
mod billing {
    pub mod budgets;
    pub mod usage;
}
mod pull {
    pub mod disputes;
    pub mod ledger;
    pub mod own_pushes;
    pub mod record;
    pub mod threads;
}
mod run {
    pub mod plan;
    pub mod progress;
    pub mod record;
    pub mod sealed;
    pub mod stated;
    pub mod withheld;
}

pub use answers::attempt::Attempt;
pub use answers::failed_call::{FailedCall, FailedCalls};
pub use answers::look_ups::{Batch, LOOK_UP_BYTES, LookUpOrder, LookedAt, Receipt, Served, Turn};
pub use answers::memo::Memo;
pub use answers::opinion::{Answered, Opinion};
pub use answers::received::{Received, StoredTurn, Unrepaired};
pub use billing::budgets::{Budgets, dollars};
pub use billing::usage::{Call, OpenCall, Tally};
pub use comment_job::{CommentJob, Diagnosis};
pub use event::{Command, Commented, Event, EventKind, Hint, Reviewed};
pub use not_done::NotDone;
pub use pull::disputes::{AppealTask, Dispute, DisputeState, Disputer, Judgement, RunRulings};
pub use pull::ledger::StoredLedger;
pub use pull::own_pushes::OwnPushes;
pub use pull::record::{Approval, Audit, ChangeSeen, Objector, Override, Pull, PullState, SpecOrPlan};
pub use pull::threads::FindingThread;
pub use run::plan::{Assignment, FailedJob, Plan, Planned, PlannedIntent, PlannedTask, Remembered, Share, Task};
pub use run::progress::{Decided, Halt, Progress, Published, Wait};
pub use run::record::{ADVISORY_CHECK, GATE_CHECK, Open, Origin, Queued, Run, SHADOW_CHECK};
pub use run::sealed::Sealed;
pub use run::stated::{MOST_TEXT_BYTES, Stated};
pub use run::withheld::Withheld;
pub use target::{NO_REPOSITORY, ONLY, Subject, Target, scope};

/// Stands for the stack's name in the runs of `gavel serve`. No stack can have this name.
pub const SERVER: &str = "(server)";
/// How many store calls one stage makes at once.
pub const FAN_OUT: usize = 16;
