//! Chooses which waiting message is worked on next. It does no I/O.
//!
//! - Each stage has places of its own, so model calls never keep another stage waiting.
//! - A free place goes to the repository that has the fewest, and among those to the one that has waited longest.
//! - The last quarter of a stage's places is kept for repositories that have none, so a slow one can't take them all.
//! - Messages for one task take turns, so that none waits out another's claim.

use std::collections::BTreeMap;

use gavel_local::Message;
use gavel_pipeline::{Envelope, Stage, Time};

pub(crate) struct Schedule {
    stages: BTreeMap<Stage, StageQueue>,
}

struct StageQueue {
    places: usize,
    /// By repository. A lane goes when it is empty.
    lanes: BTreeMap<u64, Lane>,
    turns: u64,
}

#[derive(Default)]
struct Lane {
    /// By when each is due, and then by id.
    waiting: BTreeMap<(Time, i64), Message>,
    running: Vec<Envelope>,
    last_turn: u64,
}

impl Schedule {
    pub fn new(places: impl Fn(Stage) -> usize) -> Self {
        let queue = |stage| (stage, StageQueue { places: places(stage), lanes: BTreeMap::new(), turns: 0 });
        Self { stages: Stage::ALL.map(queue).into() }
    }

    /// Two waiting copies of an envelope ask for the same work, so only the one that is due first is kept, with the
    /// higher count of receives. Returns the id of the other.
    pub fn add(&mut self, mut message: Message) -> Option<i64> {
        let waiting = &mut self.lane(&message).waiting;
        let copy = waiting.iter().find(|(_, other)| other.envelope == message.envelope).map(|(key, _)| *key);
        let dropped = copy.and_then(|key| waiting.remove(&key)).map(|mut copy| {
            if copy.due < message.due {
                std::mem::swap(&mut copy, &mut message);
            }
            message.receives = message.receives.max(copy.receives);
            copy.id
        });
        waiting.insert((message.due, message.id), message);
        dropped
    }

    /// Takes a message that may start now. It holds a place until [`Self::end`].
    pub fn start(&mut self, now: Time) -> Option<Message> {
        self.stages.values_mut().find_map(|queue| queue.start(now))
    }

    pub fn end(&mut self, message: &Message) {
        let lane = self.lane(message);
        lane.running.retain(|envelope| *envelope != message.envelope);
        if lane.running.is_empty() && lane.waiting.is_empty() {
            self.queue(message).lanes.remove(&message.repository);
        }
    }

    fn queue(&mut self, message: &Message) -> &mut StageQueue {
        self.stages.get_mut(&message.envelope.stage).expect("every stage has a queue")
    }

    fn lane(&mut self, message: &Message) -> &mut Lane {
        self.queue(message).lanes.entry(message.repository).or_default()
    }
}

impl StageQueue {
    fn start(&mut self, now: Time) -> Option<Message> {
        let free = self.places - self.lanes.values().map(|lane| lane.running.len()).sum::<usize>();
        let may_start = |lane: &Lane| free > if lane.running.is_empty() { 0 } else { self.places / 4 };
        let ready =
            self.lanes.values_mut().filter(|lane| may_start(lane)).filter_map(|lane| Some((lane.next(now)?, lane)));
        let (key, lane) = ready.min_by_key(|(key, lane)| (lane.running.len(), lane.last_turn, *key))?;
        let message = lane.waiting.remove(&key)?;
        self.turns += 1;
        lane.last_turn = self.turns;
        lane.running.push(message.envelope.clone());
        Some(message)
    }
}

impl Lane {
    fn next(&self, now: Time) -> Option<(Time, i64)> {
        let is_running =
            |wanted: &Envelope| self.running.iter().any(|one| (&one.run, &one.task) == (&wanted.run, &wanted.task));
        let mut due = self.waiting.iter().take_while(|(_, message)| message.due <= now);
        due.find(|(_, message)| !is_running(&message.envelope)).map(|(key, _)| *key)
    }
}

#[cfg(test)]
mod tests {
    use gavel_pipeline::RunId;

    use super::*;

    const NOW: Time = Time(100);

    fn message(id: i64, stage: Stage, repository: u64) -> Message {
        let envelope = Envelope::nudge(stage, &RunId::of(&id));
        Message { id, envelope, repository, subject: String::new(), due: NOW, receives: 0 }
    }

    fn start_all(schedule: &mut Schedule) -> Vec<Message> {
        std::iter::from_fn(|| schedule.start(NOW)).collect()
    }

    #[test]
    fn a_repository_with_a_backlog_leaves_places_for_others_and_for_other_stages() {
        let mut schedule = Schedule::new(|_| 16);
        (0..100).for_each(|id| _ = schedule.add(message(id, Stage::Review, 1)));
        assert_eq!(start_all(&mut schedule).len(), 12);

        (2..8).for_each(|repository| _ = schedule.add(message(100 + repository as i64, Stage::Review, repository)));
        schedule.add(message(200, Stage::Post, 1));
        let started: Vec<_> = start_all(&mut schedule).iter().map(|message| message.id).collect();
        assert_eq!(started, [102, 103, 104, 105, 200]);
    }

    #[test]
    fn repositories_take_turns_at_a_single_place() {
        let mut schedule = Schedule::new(|_| 1);
        for (id, repository) in (0..).zip([1, 1, 1, 2, 2, 3]) {
            schedule.add(message(id, Stage::Review, repository));
        }
        let mut order = Vec::new();
        while let [started] = &start_all(&mut schedule)[..] {
            order.push(started.repository);
            schedule.end(started);
        }
        assert_eq!(order, [1, 2, 3, 1, 2, 1]);
        assert!(schedule.stages.values().all(|queue| queue.lanes.is_empty()));
    }

    #[test]
    fn messages_for_one_task_take_turns() {
        let (mut schedule, first) = (Schedule::new(|_| 16), message(1, Stage::Post, 1));
        schedule.add(first.clone());
        assert_eq!(start_all(&mut schedule).len(), 1);
        assert_eq!(schedule.add(Message { id: 2, ..first.clone() }), None);
        assert_eq!(start_all(&mut schedule), []);
        schedule.end(&first);
        assert_eq!(start_all(&mut schedule)[0].id, 2);
    }

    #[test]
    fn a_wait_is_kept_until_a_new_copy_ends_it_and_the_copy_inherits_its_receives() {
        let (mut schedule, fresh) = (Schedule::new(|_| 16), message(2, Stage::Post, 1));
        let waiting = Message { id: 1, due: Time(101), receives: 7, ..fresh.clone() };
        schedule.add(waiting.clone());
        assert_eq!(start_all(&mut schedule), []);

        assert_eq!(schedule.add(fresh.clone()), Some(1));
        assert_eq!(schedule.add(Message { id: 3, ..waiting }), Some(3));
        assert_eq!(start_all(&mut schedule), [Message { receives: 7, ..fresh }]);
    }
}
