//! Runs the port, the stages and the upkeep until the server is told to stop.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use gavel_model::Model;
use gavel_pipeline::Failure;
use gavel_plan::Settings;
use gavel_records::SERVER;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Handle};

use crate::port::Port;
use crate::runner::Runner;
use crate::stages::Stages;
use crate::store::ServerStore;
use crate::upkeep::Upkeep;
use crate::{Description, Directory, Lock, PublicUrl, log};

/// Docker kills a process ten seconds after asking it to stop.
const GRACE_FOR_TASKS: Duration = Duration::from_secs(7);
const GRACE_FOR_CLIENTS: Duration = Duration::from_secs(1);
/// A large change keeps a thread busy for seconds, so even a small machine has a few.
const STAGE_THREADS: usize = 4;
const POLL: Duration = Duration::from_millis(200);

pub struct Server {
    pub directory: Directory,
    pub lock: Lock,
    pub description: Description,
    pub url: PublicUrl,
    pub listener: TcpListener,
    pub settings: Settings,
    pub model: Arc<dyn Model>,
    /// How many reviewers may be asked at once.
    pub jobs: usize,
}

impl Server {
    /// The port stays on the calling thread and the stages get their own, so no task keeps a webhook waiting.
    pub async fn run(self) -> Result<(), Failure> {
        let threads = Builder::new_multi_thread().worker_threads(STAGE_THREADS).enable_all().build();
        let threads = threads.map_err(unstartable)?;
        let served = self.serve(threads.handle()).await;
        // Waiting for the threads drops every task that is left, which ends the coding agents that they started.
        let _ = tokio::task::spawn_blocking(|| threads.shutdown_timeout(Duration::from_secs(1))).await;
        // The next server takes every claim for a dead one's, so the lock goes last.
        served.map(drop)
    }

    async fn serve(self, threads: &Handle) -> Result<Lock, Failure> {
        let Self { directory, lock, description, url, listener, settings, model, jobs } = self;
        let store = Arc::new(ServerStore::new(directory.open_store()?));
        let (efforts, settings) = (settings.efforts, Settings { stack: Some(SERVER.into()), ..settings });
        let Stages { intake, workers, sweep, repositories } =
            Stages::new(&directory, &description, &store, settings, model.clone());
        let (signal, address) = (signal().map_err(unstartable)?, listener.local_addr().map_err(unstartable)?);

        log::install();
        tracing::info!(
            "serving {} on {address}, with its data in {}",
            description.webhook_url,
            directory.path().display()
        );
        let mut port = Port::new(listener, url.path(), intake, store.clone());
        let mut runner = Runner::new(store.clone(), workers, threads.clone(), jobs);
        let sweeping = Default::default();
        let upkeep = Arc::new(Upkeep { store: store.clone(), sweep, sweeping, repositories, model, efforts });
        let rounds = threads.spawn(upkeep.clone().make_rounds());
        threads.spawn(upkeep.answer_requests());
        let grace = tokio::select! {
            never = port.serve() => never,
            never = runner.run() => never,
            never = store.watch_for_recovery() => never,
            _ = rounds => return Err(Failure::permanent("the sweep crashed")),
            grace = signal => grace,
            stack = moved(&directory) => {
                tracing::info!("the gate is moving to the stack {stack}");
                GRACE_FOR_TASKS
            }
        };
        tracing::info!("stopping");
        match tokio::join!(runner.stop(grace), port.close(GRACE_FOR_CLIENTS)) {
            (0, ()) => tracing::info!("stopped"),
            (unfinished, ()) => {
                tracing::info!("stopped; unfinished tasks that are kept for the next start: {unfinished}")
            }
        }
        Ok(lock)
    }
}

/// Returns the stack's name once `gavel move` asks the server to stop.
async fn moved(directory: &Directory) -> String {
    loop {
        if let Ok(Some(to)) = directory.current_move() {
            return to.stack;
        }
        tokio::time::sleep(POLL).await;
    }
}

/// Starts listening for SIGTERM and Ctrl-C. The wait for either ends with the time that running tasks get. Ctrl-C gives
/// none, since it reaches the coding agents too, and their dying must not be recorded as a failed review.
#[cfg(unix)]
fn signal() -> io::Result<impl Future<Output = Duration>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => GRACE_FOR_TASKS,
            _ = interrupt.recv() => Duration::ZERO,
        }
    })
}

#[cfg(windows)]
fn signal() -> io::Result<impl Future<Output = Duration>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
        Duration::ZERO
    })
}

fn unstartable(error: io::Error) -> Failure {
    Failure::permanent(format!("the server can't start: {error}"))
}
