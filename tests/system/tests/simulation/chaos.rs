//! What goes wrong, and when. Each seed has its own mix of mishaps, and all of them stop at a set time.

use std::collections::BTreeMap;
use std::future::{pending, poll_fn};
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Poll;
use std::time::Duration;

use gavel_pipeline::{Clock, Envelope, Time};
use gavel_system_tests::TestClock;

use crate::locked;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Port {
    Store,
    Queue,
    Model,
    GitHub,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mishap {
    KilledBefore(Port),
    KilledAfter(Port),
    /// The worker stands still, perhaps until its time-out.
    Stalled(Port),
    /// A 5xx.
    Failed(Port),
    /// A 429.
    Throttled(Port),
    LandedButFailed(Port),
    /// The SDK sent a conditional write again, and so reports a conflict with its own first try.
    LandedButConflicted,
    Repeated,
    Delayed,
    NotAcknowledged,
    WebhookLost,
    ClaimExpired,
    TokenExpired,
    /// GitHub refuses a token for its first seconds.
    TokenTooNew,
    ReviewLeftPending,
    StaleHead,
    /// The repository can't be had for look-ups.
    NoArchive,
    Garbage,
    ModelRetired,
    ModelRefused,
    /// The call is paid for, and sends nothing until it times out.
    ModelSilent,
    /// The stream ends at any point of the answer.
    StreamBroken,
    /// `decide` stores `approve`, whatever the facts say.
    ForgedDecision,
}

impl Mishap {
    pub fn all() -> impl Iterator<Item = Mishap> {
        use Mishap::*;
        let ports = [Port::Store, Port::Queue, Port::Model, Port::GitHub].into_iter();
        let at_ports = ports.flat_map(|port| {
            [KilledBefore, KilledAfter, Stalled, Failed, Throttled, LandedButFailed].map(|mishap| mishap(port))
        });
        let in_transit = [Repeated, Delayed, NotAcknowledged, WebhookLost];
        let others =
            [LandedButConflicted, ClaimExpired, TokenExpired, StaleHead, Garbage, ModelRetired, ForgedDecision];
        at_ports
            .chain(in_transit)
            .chain([ModelRefused, ModelSilent, StreamBroken])
            .chain([TokenTooNew, ReviewLeftPending, NoArchive])
            .chain(others)
    }

    /// Its chance at each opportunity, at worst. The store has by far the most of those.
    fn chance(self) -> f64 {
        use Mishap::*;
        match self {
            KilledBefore(port) | KilledAfter(port) | Stalled(port) | Failed(port) | Throttled(port) => match port {
                Port::Store => 0.004,
                _ => 0.06,
            },
            LandedButFailed(Port::Store) | LandedButConflicted | ClaimExpired | TokenExpired => 0.02,
            LandedButFailed(Port::Queue) | NotAcknowledged | WebhookLost | ModelRetired | ModelRefused | Repeated => {
                0.15
            }
            _ => 0.35,
        }
    }
}

/// One invocation of a function.
#[derive(Clone, Default)]
pub struct Worker {
    pub id: usize,
    /// `None` for `intake` and `sweep`.
    pub envelope: Option<Envelope>,
    pub started: Time,
    pub wakes: Time,
    pub killed: bool,
}

pub struct Chaos {
    pub clock: Arc<TestClock>,
    pub calm: Time,
    chances: BTreeMap<Mishap, f64>,
    running: Mutex<Worker>,
    pub struck: Mutex<BTreeMap<Mishap, u64>>,
    pub trace: Option<Mutex<Vec<String>>>,
}

pub fn seconds(range: RangeInclusive<u64>) -> Duration {
    Duration::from_millis(fastrand::u64(range.start() * 1000..=range.end() * 1000))
}

impl Chaos {
    pub fn new(traced: bool) -> Self {
        let clock = Arc::new(TestClock::default());
        // With every mishap on at once, few runs would get far enough to meet the later ones.
        let chances = Mishap::all().filter(|_| fastrand::bool());
        Self {
            chances: chances.map(|mishap| (mishap, mishap.chance() * fastrand::f64())).collect(),
            calm: clock.now() + seconds(300..=2400),
            clock,
            running: Mutex::default(),
            struck: Mutex::default(),
            trace: traced.then(Mutex::default),
        }
    }

    pub fn now(&self) -> Time {
        self.clock.now()
    }

    /// The worker whose turn it is.
    pub fn running(&self) -> MutexGuard<'_, Worker> {
        locked(&self.running)
    }

    pub fn strikes(&self, mishap: Mishap) -> bool {
        let strikes =
            self.now() < self.calm && self.chances.get(&mishap).is_some_and(|chance| fastrand::f64() < *chance);
        if strikes {
            *locked(&self.struck).entry(mishap).or_default() += 1;
            self.note(|| format!("!! {mishap:?}"));
        }
        strikes
    }

    pub fn note(&self, what: impl FnOnce() -> String) {
        if let Some(trace) = &self.trace {
            let elapsed = self.now().since(TestClock::default().now()).as_secs_f64();
            let worker = self.running().id;
            locked(trace).push(format!("{elapsed:9.3} w{worker:<3} {}", what()));
        }
    }

    /// Makes a call, with a chance for every other worker to go first, both before it and after it.
    pub async fn around<T>(&self, port: Port, call: impl Future<Output = T>) -> T {
        self.give_way(port, Mishap::KilledBefore(port)).await;
        let result = call.await;
        self.give_way(port, Mishap::KilledAfter(port)).await;
        result
    }

    async fn give_way(&self, port: Port, kill: Mishap) {
        let stall = if self.strikes(Mishap::Stalled(port)) { seconds(1..=130) } else { Duration::ZERO };
        self.sleep(stall).await;
        if self.strikes(kill) {
            self.running().killed = true;
            pending::<()>().await;
        }
    }

    /// Ends the worker's turn. It gets no other for `span`.
    pub async fn sleep(&self, span: Duration) {
        let wakes = self.running().wakes.max(self.now() + span);
        self.running().wakes = wakes;
        let mut slept = false;
        poll_fn(|context| {
            context.waker().wake_by_ref();
            if std::mem::replace(&mut slept, true) { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }
}
