//! Findings, policy and the decision, with no I/O and no clock.
//!
//! Models report findings. [`decide`] alone turns them into a verdict, and it is pure and total.

#[macro_use]
mod words;

mod act;
mod answer;
mod appeal;
mod authorship;
mod brief;
mod decide;
mod decision;
mod facts;
mod finding;
mod lapse;
mod lapses;
mod person;
mod policy;
mod principles;
mod report;
mod rights;
mod text;
mod ways;

pub use act::Act;
pub use answer::json::read as read_json;
pub use answer::{
    Answer, EarlierFinding, Excerpt, IntentAnswer, InvalidAnswer, LookUp, LookUpResult, MAX_LOOK_UPS, MOST_SPOTS,
    Shapes, Standing, answer_schema, intent_schema, look_ups_schema, read_look_ups, salvage, without_look_ups,
};
pub use appeal::{Appeal, Proof, ProofCheck, ReportedAppeal, Ruling};
pub use authorship::{Authorship, Edits, Team};
pub use brief::{APPROVED, Brief, Claim, ClaimStatus, DESCRIPTION, ISSUE, Intent, Spot, TASK, is_text};
pub use decide::{decide, status, undecided_vote};
pub use decision::{Code, Decision, FastTrack, FileStatus, Next, Reason, Status, Verdict, Vote};
pub use facts::{Ballot, Cast, Facts, ModelVerdict, Obstacle, Part, People, Reading, Reply, Signoff};
pub use finding::{
    Cause, Evidence, Finding, FindingId, Fix, Place, Quote, REPLACEMENT_CHARS, Replacement, Reported, Severity,
};
pub use lapse::{Given, Lapse, LapseCause};
pub use person::PersonNeeded;
pub use policy::{
    BranchGlobs, Drafts, Effort, EmptyObjection, FastTrackEntry, FindingsAs, Floors, Forks, Mode, POLICY_PATH,
    PathGlobs, Policy, PolicyError, Reviewer, Risk, Role, Rule, SelfApproval,
};
pub use principles::{BUILTIN_PRINCIPLES, SCOPE};
pub use report::{Omitted, Report, ReportedFile, ReportedFinding, ReportedReviewer, RunNote};
pub use rights::{About, Access, Deciders, Rights};
pub use text::{count, listed};
pub use ways::{Action, Way};
