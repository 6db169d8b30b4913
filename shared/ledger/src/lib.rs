//! The rules for findings across versions of a change, as pure functions. Nothing here reads or writes the store.
//!
//! Code compares exactly, and where things differ a reviewer is asked. `standing` says who is asked, `observe` reads
//! what they said, and `fix` is the one check that code makes on it. A guess, such as where a quote has gone, only
//! chooses what to ask or show.

mod entry;
mod evidence;
mod fix;
mod hunk;
mod late;
mod numbering;
mod observe;
mod proof;
mod recall;
mod replacement;
mod rulings;
mod served;
mod standing;
mod text;
mod tie;
mod version;
mod view;
mod waiver;
mod work;

pub use entry::{Entry, FixedBy, Sighting, State, UNDESCRIBED};
pub use evidence::{CheckedFinding, Files, check_citation, place};
pub use fix::Versions;
pub use hunk::{HunkPrint, HunkSpan};
pub use late::was_shown_before;
pub use numbering::{Ledger, Numbered, Round, commit_range};
pub use observe::{Earlier, LONGEST_QUOTE, Mention, Observation, Observer, Said};
pub use proof::{ProofChecker, Quoted, QuotedFile};
pub use recall::{Recall, Recalled, number, still_open};
pub use rulings::{JudgedFindings, Rulings};
pub use served::{check_served, served_files};
pub use standing::Standing;
pub use tie::Tie;
pub use version::{Version, VersionId};
pub use view::{Anchor, Site, View};
pub use waiver::Waiver;
pub use work::{BaseEdit, Work};
