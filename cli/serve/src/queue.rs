//! Sends messages to a server's queues, from its own process or from an operator's command.

use std::sync::Arc;

use async_trait::async_trait;
use gavel_local::{Message, SqliteStore};
use gavel_pipeline::{Envelope, Failure, Queue, Repository, Stage, SystemClock, Table};
use gavel_records::{CommentJob, Event, Run};

pub struct StoredQueue {
    pub sqlite: Arc<SqliteStore>,
    /// The same store, as records.
    pub table: Table,
}

impl StoredQueue {
    pub fn new(sqlite: SqliteStore) -> Self {
        let sqlite = Arc::new(sqlite);
        Self { table: Table::new(sqlite.clone(), Arc::new(SystemClock)), sqlite }
    }

    /// Finds the id of the repository that an envelope is for, and what to call its subject in the log. These only
    /// share out turns and label lines, so an envelope whose record can't be read goes on without them.
    async fn subject(&self, envelope: &Envelope) -> Option<(u64, String)> {
        if let Ok(Some(Run { target, .. })) = Run::find(&self.table, &envelope.run).await {
            return Some((target.repository.id, target.to_string()));
        }
        let payload = envelope.payload_ref.as_ref()?;
        let Repository { id, name, .. } = match envelope.stage {
            Stage::Dispatch => self.table.load::<Event>(payload).await.ok()?.repository,
            _ => match self.table.load(payload).await.ok()? {
                CommentJob::Reply { repository, .. } | CommentJob::Ruling { repository, .. } => repository,
                CommentJob::Diagnosis(_) => return None,
            },
        };
        Some((id, name))
    }
}

#[async_trait]
impl Queue for StoredQueue {
    async fn send(&self, envelopes: &[Envelope]) -> Result<(), Failure> {
        let (mut messages, due) = (Vec::new(), self.table.now());
        for of_one_run in envelopes.chunk_by(|a, b| a.run == b.run) {
            let (repository, subject) = self.subject(&of_one_run[0]).await.unwrap_or_default();
            let message =
                |envelope| Message { id: 0, envelope, repository, subject: subject.clone(), due, receives: 0 };
            messages.extend(of_one_run.iter().cloned().map(message));
        }
        self.sqlite.add_messages(&messages)
    }

    async fn dead_letter(&self, envelope: &Envelope) -> Result<(), Failure> {
        self.sqlite.add_dead_letter(envelope)
    }
}
