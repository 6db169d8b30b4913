//! What a command is answered with.

use gavel_records::NotDone;

/// What was done, or why it was not.
pub type Done = Result<String, NotDone>;

pub const HELP: &str = "Each command starts a line of a new comment:\n\n\
    `/gavel dispute F3 REASON` has a model judge whether a finding is true, once for each version of its code.\n\n\
    `/gavel waive F3 REASON` accepts a finding until its code changes.\n\n\
    `/gavel retry` asks again for what failed, and lets in an outside fork's head.\n\n\
    `/gavel approve plan` and `/gavel approve spec` approve that text as it now reads.\n\n\
    `/gavel override REASON`, for admins, lifts a hold on this head. It never lifts a blocker.\n\n\
    `/gavel explain` shows the reasons for the verdict.\n\n\
    Waiving, approving and overriding need write access, and someone who neither wrote nor pushed that code. \
    With `self_approval = \"admins\"` in the policy an admin may do so on their own change, and approves it with \
    `/gavel approve`.";

pub fn worded(answer: Result<String, String>) -> String {
    answer.unwrap_or_else(|why| format!("Refused: {why}."))
}
