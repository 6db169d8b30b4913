//! The GitHub client.
//!
//! It repeats a call only when its token is too new or has expired: any other retry is the queue's job.
//! What it returns is complete, or says that it is not.

mod api;
mod app;
mod archives;
mod change;
mod checks;
mod client;
mod contents;
mod edits;
mod graphql;
mod history;
mod issues;
mod merge_queue;
mod people;
mod permissions;
mod pulls;
mod reply;
mod repository;
mod reviews;
mod threads;
mod transport;
mod trees;
mod wire;

pub use api::{DEFAULT_API_URL, site_url};
pub use app::{AccessToken, App, AppInfo, HookConfig, Installation, NewApp, convert_manifest};
pub use change::Compared;
pub use checks::{
    Annotation, AnnotationLevel, CheckAction, CheckOutput, CheckRun, CommitStatus, Conclusion, NewCheckRun,
};
pub use client::{GitHub, Identity, PersonalToken, Repo};
pub use edits::Edited;
pub use history::{Commit, Commits, MergeBase};
pub use issues::{Comment, Issue};
pub use merge_queue::QueueEntry;
pub use people::{Maintainer, Permission, User};
pub use permissions::{
    Access, PERSONAS, Permissions, WEBHOOK_EVENTS, app_permissions, missing_permissions, token_permissions,
};
pub use pulls::{Base, Head, Pull, State};
pub use reply::{Created, is_locked};
pub use repository::{Branch, RepositoryInfo, RequiredCheck};
pub use reviews::{DiffSide, NewReview, Review, ReviewComment, ReviewEvent, ReviewState};
pub use threads::ThreadComment;
pub use transport::{HttpTransport, REQUEST_TIMEOUT, Transport};
