//! Reviewers that look around before they answer, and the files that they are served.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use gavel_change::TreeEntry;
use gavel_ids::digest;
use gavel_lookup::Trees;
use gavel_pipeline::{Envelope, Failure, Key, Stage};
use gavel_records::{Batch, PlannedTask, Run, Served, Withheld};
use gavel_system_tests::{Answer, Call, list, look_up, read};
use gavel_tree::{Pack, Tree};

use crate::chaos::{Mishap, Port, Worker};
use crate::locked;
use crate::oracle::{Oracle, Promise};
use crate::people::Line;
use crate::ports::Shaky;

/// What the model was asked, as far as the promises about look-ups need it.
#[derive(Default)]
pub struct Conversations {
    /// By worker, the prompt that it was last answered with a request for look-ups.
    asking: BTreeMap<usize, String>,
    /// The prompts of each task whose look-ups were sent out.
    handed_over: BTreeSet<(Key, String)>,
    /// Each task's longest prompt that is no repair.
    longest: BTreeMap<Key, String>,
}

/// The request for look-ups that this call draws, if any. A change draws up to three, some with its findings so far.
pub fn curiosity(call: &Call, lines: &[Line], found: &Answer) -> Option<Answer> {
    let whim = digest(&call.section("change")).as_bytes()[0];
    // A reviewer that is only asked about earlier findings has no file of its own to read.
    if lines.is_empty()
        || call.is_repair()
        || call.batches() >= usize::from(whim % 4)
        || call.mentions("No more look-ups")
    {
        return None;
    }
    // The listing differs after every push, and what is read of the change's own files does not.
    let own = lines.iter().take(2).map(|line| read(&line.path()));
    let asks = look_up(own.chain((call.batches() == 1).then(|| list("src"))));
    Some(if whim.is_multiple_of(3) { asks.set("findings", found.0["findings"].clone()) } else { asks })
}

fn task_of(worker: &Worker) -> Option<Key> {
    worker.envelope.as_ref().map(|envelope| PlannedTask::key(&envelope.run, &envelope.task))
}

impl Oracle {
    pub fn judge_prompt(&self, worker: &Worker, call: &Call) {
        let (Some(task), prompt) = (task_of(worker), &call.request.user) else { return };
        let mut conversations = locked(&self.conversations);
        let is_new = !conversations.handed_over.contains(&(task.clone(), prompt.clone()));
        self.require(is_new || self.has_expired(&task), Promise::PaidOnce, || format!("{task:?} asked again"));
        if !call.is_repair() {
            let longest = conversations.longest.entry(task).or_default();
            let is_in_line = prompt.starts_with(&*longest) || longest.starts_with(prompt);
            self.require(is_in_line, Promise::ServedOnce, || format!("{prompt:?} after {longest:?}"));
            if prompt.len() > longest.len() {
                longest.clone_from(prompt);
            }
        }
    }

    pub fn asked_for_look_ups(&self, worker: &Worker, call: &Call) {
        locked(&self.conversations).asking.insert(worker.id, call.request.user.clone());
    }

    pub fn sent(&self, worker: &Worker, envelope: &Envelope) {
        let mut conversations = locked(&self.conversations);
        if envelope.stage == Stage::Lookup
            && let Some(paid) = task_of(worker).zip(conversations.asking.remove(&worker.id))
        {
            conversations.handed_over.insert(paid);
        }
    }
}

#[async_trait]
impl Trees for Shaky {
    async fn of(&self, run: &Run) -> Result<Arc<Tree>, Failure> {
        let fetch = async {
            self.chaos.note(|| format!("fetches {}", run.head));
            self.refusal(Port::GitHub)?;
            if self.chaos.strikes(Mishap::NoArchive) {
                return Err(Failure::permanent("GitHub has no archive"));
            }
            let (pack, mut listing) = (Pack::new()?, Vec::new());
            // Two fetches can differ, as when one copy of `lookup` could not get a file that another could.
            let flaky = fastrand::bool().then(|| Line("code_flaky".into()));
            for line in locked(&self.oracle.people).lines_in(&run.head).into_iter().chain(flaky) {
                let (sha, size) = (gavel_tree::blob_id(line.0.as_bytes()), Some(line.0.len() as u64));
                pack.add(&sha, line.0.as_bytes())?;
                listing.push(TreeEntry { path: line.path(), mode: "100644".into(), sha, size });
            }
            Tree::new(listing, pack.into()).map(Arc::new)
        };
        self.chaos.around(Port::GitHub, fetch).await
    }

    /// On this thread, so that the seed alone decides the order of all steps.
    async fn serve(&self, run: &Run, withheld: Withheld, batches: Vec<Batch>) -> Result<Vec<Served>, Failure> {
        gavel_lookup::serve(&*self.of(run).await?, run, &withheld, batches)
    }
}
