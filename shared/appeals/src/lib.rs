//! Disputes, and the rulings on them. A finding gets one ruling for each version of its code, in the whole repository.
//! The judge's own call is made by the `review` function.

mod appeals;
mod dispute;
mod rehearing;
mod rulings;
mod shown;

pub use appeals::{Appeals, Judges, ReviewedChange};
pub use rulings::no_ruling;
