//! Findings across rounds: their evidence, where their code has gone, and whether they are fixed.
//! Nothing here reads or writes the store.

mod anchor;
mod cache;
mod comparison;
mod entries;
mod evidence;
mod fingerprint;
mod indexed_file;
mod looked_up;
mod new_lines;
mod proof;
mod replacement;
mod replies;
mod round;
mod served;
mod tracker;

pub use entries::IndexedLedger;
pub use evidence::{Files, check_citation, place};
pub use fingerprint::Fingerprint;
pub use indexed_file::IndexedFile;
pub use looked_up::{search_for, shows_gone};
pub use proof::{ProofChecker, QuotedFile};
pub use replies::Replies;
pub use round::{Answer, Closed, Update, close_round, close_unread, could_block, keep_blockers};
pub use served::{check_served, served_files};
pub use tracker::{FindingState, FindingTracker};
