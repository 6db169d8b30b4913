//! What `gavel doctor` asks a running server to do with its own settings and surroundings. A request and its answer go
//! through the store, so only someone who can write to the server's files can ask.

use std::time::{Duration, Instant};

use gavel_pipeline::{Failure, Key, Retention, Table};
use serde::{Deserialize, Serialize};

const REQUESTS: &str = "server#requests";
const ANSWERS: &str = "server#answers";
const POLL: Duration = Duration::from_millis(50);
/// Outlasts a probe of a model and a round of `sweep`.
const PATIENCE: Duration = Duration::from_mins(4);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Send this model a tiny review.
    Probe(String),
    Sweep,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Asked {
    id: String,
    pub request: Request,
}

impl Request {
    /// `id` is unlike that of any other request.
    pub async fn send(self, table: &Table, id: String) -> Result<(), Failure> {
        let (answer_key, started) = (Key::new(ANSWERS, &id), Instant::now());
        table.put(&Key::new(REQUESTS, &id), &Asked { id, request: self }, Retention::Source).await?;
        while started.elapsed() < PATIENCE {
            tokio::time::sleep(POLL).await;
            if let Some(answer) = table.get::<Result<(), String>>(&answer_key).await? {
                table.store.delete(&answer_key).await?;
                return answer.map_err(Failure::permanent);
            }
        }
        Err(Failure::retry("the server did not answer"))
    }
}

impl Asked {
    /// Each request is taken once.
    pub async fn take_all(table: &Table) -> Result<Vec<Self>, Failure> {
        let all: Vec<Self> = table.list(REQUESTS, "").await?;
        for Self { id, .. } in &all {
            table.store.delete(&Key::new(REQUESTS, id)).await?;
        }
        Ok(all)
    }

    pub async fn answer(self, table: &Table, answer: Result<(), Failure>) -> Result<(), Failure> {
        table.put(&Key::new(ANSWERS, self.id), &answer.map_err(|failure| failure.message), Retention::Source).await
    }
}
