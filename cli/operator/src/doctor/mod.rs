//! Exercises every path of a gate for real. All checks run, and each failure comes with its fix.

mod apps;
mod branches;
mod capacity;
mod check;
mod entrance;
mod models;
mod queues;

use futures::future::join_all;
use gavel_pipeline::Failure;

pub use self::check::{Check, Checkup};
pub(crate) use self::check::{Finding, fault};
pub use self::models::check_local_models;
use crate::Gate;

impl Gate {
    /// With `only`, looks at no other repositories.
    pub async fn doctor(&self, only: &[String]) -> Result<Checkup, Failure> {
        let models = self.models()?;
        let models = join_all(models.iter().map(|model| self.check_model(model)));
        let (entrance, workings, models, github) =
            tokio::join!(self.check_entrance(), self.host.check_workings(), models, self.check_github(only));
        Ok(Checkup::of([entrance, workings, models, github?].into_iter().flatten().collect()))
    }
}
