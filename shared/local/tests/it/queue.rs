use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use gavel_local::LocalQueue;
use gavel_pipeline::{Delivery, Envelope, Failure, Patience, Queue, RunId, Stage, TaskId, Worker};
use tokio::sync::Mutex;
use tokio::time::Instant;

const MOMENT: Duration = Duration::from_millis(20);

/// Does as the run's id says, and notes when it starts and ends.
struct Scripted {
    queue: Arc<LocalQueue>,
    notes: Mutex<Vec<String>>,
    free_at: Mutex<Instant>,
}

#[async_trait]
impl Worker for Scripted {
    fn stage(&self) -> Stage {
        Stage::Review
    }

    async fn work(&self, Delivery { envelope, receives }: &Delivery) -> Result<(), Failure> {
        let run = envelope.run.as_str();
        self.notes.lock().await.push(run.to_owned());
        match run {
            "busy-once" if *receives == 1 => return Err(Failure::retry_after(MOMENT, "busy")),
            "always-busy" => return Err(Failure::retry_after(Duration::ZERO, "busy")),
            "limited" => {
                let mut free_at = self.free_at.lock().await;
                if Instant::now() < *free_at {
                    return Err(Failure::retry_after(*free_at - Instant::now(), "busy"));
                }
                *free_at = Instant::now() + Duration::from_millis(500);
            }
            "sender" => self.queue.send(&[review("quick")]).await?,
            _ => {}
        }
        if ["slow", "sender"].contains(&run) {
            tokio::time::sleep(MOMENT).await;
            self.notes.lock().await.push(format!("{run} ends"));
        }
        Ok(())
    }

    async fn give_up(&self, _: &Envelope, failure: &Failure) -> Result<(), Failure> {
        self.notes.lock().await.push(failure.to_string());
        Ok(())
    }
}

fn review(run: &str) -> Envelope {
    Envelope::nudge(Stage::Review, &run.parse().expect("a run id"))
}

async fn drained(envelopes: &[Envelope], parallel: usize) -> (String, Vec<Envelope>) {
    let queue = Arc::new(LocalQueue::new());
    let worker = Arc::new(Scripted { queue: queue.clone(), notes: Mutex::default(), free_at: Instant::now().into() });
    queue.send(envelopes).await.expect("a send");
    queue.drain(&[worker.clone() as Arc<dyn Worker>], Patience::INTERACTIVE, parallel).await;
    (worker.notes.lock().await.join(", "), queue.dead_letters())
}

#[tokio::test]
async fn messages_run_side_by_side_up_to_the_limit() {
    let task = |name: &str| Envelope { task: name.parse().expect("a task id"), ..review("slow") };
    let (notes, _) = drained(&["a", "b", "c"].map(task), 2).await;
    assert!(notes.starts_with("slow, slow, slow ends") && notes.matches("ends").count() == 3, "{notes}");
}

#[tokio::test]
async fn messages_for_the_same_task_take_turns() {
    assert_eq!(drained(&["slow"; 2].map(review), 2).await.0, "slow, slow ends, slow, slow ends");
}

#[tokio::test]
async fn a_new_message_starts_while_its_sender_still_works() {
    assert_eq!(drained(&[review("sender")], 2).await.0, "sender, quick, sender ends");
}

#[tokio::test]
async fn a_waiting_message_gives_up_its_place_and_comes_back() {
    assert_eq!(drained(&["busy-once", "quick"].map(review), 1).await, ("busy-once, quick, busy-once".into(), vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_message_that_keeps_failing_or_has_no_worker_is_dead_lettered() {
    let envelopes = [Envelope::nudge(Stage::Post, &RunId::of(&1)), review("always-busy")];
    let (notes, dead) = drained(&envelopes, 1).await;
    assert!(notes.ends_with("busy (tried 4 times)"), "{notes}");
    assert_eq!(dead, envelopes);
}

#[tokio::test(start_paused = true)]
async fn many_tasks_get_through_a_rate_limit_that_lets_in_one_at_a_time() {
    fastrand::seed(1);
    let tasks: Vec<_> = (0..100).map(|index| Envelope { task: TaskId::of(&index), ..review("limited") }).collect();
    assert_eq!(drained(&tasks, 8).await.1, []);
}
