//! The page and its data, on loopback. The store is read only while a page asks.

use std::collections::HashSet;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Json, Router, middleware};
use gavel_pipeline::{Failure, RunId, Stage, Table, Time};
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;
use tokio::sync::Mutex;

use crate::guard::{Guard, admit};
use crate::{Blockers, Board, Charts, Detail, Row, Standing, page};

/// All open tabs share one refresh this often.
const REFRESH_EVERY: Duration = Duration::from_secs(1);
const MAX_LISTED: usize = 100;
const MAX_IN_STAGE: usize = 4;

/// Where the runs are. It is opened for each read, so a file that is replaced meanwhile is never read stale.
#[async_trait]
pub trait Source: Send + Sync + 'static {
    async fn open(&self) -> Result<Table, Failure>;
}

#[async_trait]
impl Source for Table {
    async fn open(&self) -> Result<Table, Failure> {
        Ok(self.clone())
    }
}

pub struct Observatory {
    listener: TcpListener,
    guard: Arc<Guard>,
    site: Arc<Site>,
}

struct Site {
    source: Box<dyn Source>,
    name: String,
    days: u32,
    board: Mutex<(Board, Option<Instant>)>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Filter {
    text: String,
    state: String,
}

#[derive(Serialize)]
struct Overview<'a> {
    days: u32,
    /// How many runs have been read, and how many of them the filter lets through.
    total: usize,
    matched: usize,
    unread: usize,
    unreadable: usize,
    cut: bool,
    replaced: Option<Time>,
    stages: Vec<InStage<'a>>,
    charts: Charts,
    blockers: Blockers,
    runs: Vec<&'a Row>,
}

#[derive(Serialize)]
struct InStage<'a> {
    stage: Stage,
    count: usize,
    runs: Vec<&'a Row>,
}

impl Observatory {
    /// Port 0 takes a free one. `name` names the store on the page.
    pub async fn bind(source: Box<dyn Source>, name: String, days: u32, port: u16) -> std::io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let guard = Arc::new(Guard::new(listener.local_addr()?.port())?);
        let board = Mutex::new((Board::new(days), None));
        Ok(Self { listener, guard, site: Arc::new(Site { source, name, days, board }) })
    }

    /// Whoever has this can read every run.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.guard.port, self.guard.token)
    }

    pub async fn serve(self) -> std::io::Result<()> {
        let root = format!("/{}", self.guard.token);
        let to_index = Redirect::temporary(&format!("{root}/"));
        let app = Router::new()
            .route(&root, get(async || to_index))
            .route(&format!("{root}/"), get(page::index))
            .route(&format!("{root}/{{file}}"), get(page::file))
            .route(&format!("{root}/api/source"), get(async |site: State<Arc<Site>>| Json(site.name.clone())))
            .route(&format!("{root}/api/board"), get(overview))
            .route(&format!("{root}/api/rows/{{id}}"), get(row))
            .route(&format!("{root}/api/runs/{{id}}"), get(detail))
            .fallback(StatusCode::NOT_FOUND)
            .layer(middleware::from_fn_with_state(self.guard, admit))
            .with_state(self.site);
        axum::serve(self.listener, app).await
    }
}

impl Site {
    async fn refresh(self: Arc<Self>) -> Result<(), Failure> {
        let (board, refreshed) = &mut *self.board.lock().await;
        if refreshed.is_none_or(|at| at.elapsed() >= REFRESH_EVERY) {
            board.refresh(&self.source.open().await?).await?;
            *refreshed = Some(Instant::now());
        }
        Ok(())
    }
}

impl Filter {
    fn has_text(&self, row: &Row) -> bool {
        let Row { repository, subject, author, head, id, .. } = row;
        let known = format!("{repository}{subject} {author} {head} {id}").to_lowercase();
        self.text.to_lowercase().split_whitespace().all(|word| known.contains(word))
    }

    fn has_state(&self, row: &Row) -> bool {
        match self.state.as_str() {
            "" => true,
            "superseded" => row.standing == Standing::Superseded,
            state => row.state.name() == state,
        }
    }
}

async fn overview(State(site): State<Arc<Site>>, Query(filter): Query<Filter>) -> Response {
    // The page gives up on a slow request. The refresh goes on, so that a later request finds it done.
    if let Ok(Err(failure)) = tokio::spawn(site.clone().refresh()).await {
        return failed(failure);
    }
    let board = site.board.lock().await;
    let snapshot = board.0.snapshot();
    let found: Vec<&Row> =
        snapshot.rows.iter().copied().filter(|row| filter.has_text(row) && filter.has_state(row)).collect();
    // Only a change's newest run knows what became of its blockers, and the filter may have left that one out.
    let changes: HashSet<&String> = found.iter().map(|row| &row.change).collect();
    let mut blockers = Blockers::of(snapshot.rows.iter().copied().filter(|row| changes.contains(&row.change)));
    blockers.waivers.truncate(MAX_LISTED);
    let in_stage = |stage| {
        let runs = || found.iter().copied().filter(|row| row.stage == Some(stage));
        InStage { stage, count: runs().count(), runs: runs().take(MAX_IN_STAGE).collect() }
    };
    // A chart of a cut list starts where the list does, so that missing runs don't look like quiet days.
    let oldest = snapshot.rows.last().filter(|_| snapshot.cut).map(|row| Time(row.started.0 / 3_600_000 * 3_600_000));
    Json(Overview {
        days: site.days,
        total: snapshot.rows.len(),
        matched: found.len(),
        unread: snapshot.unread,
        unreadable: snapshot.unreadable,
        cut: snapshot.cut,
        replaced: snapshot.replaced,
        stages: Stage::ALL.map(in_stage).into(),
        charts: Charts::of(&found, oldest.unwrap_or(snapshot.from), snapshot.now),
        blockers,
        runs: found.iter().copied().take(MAX_LISTED).collect(),
    })
    .into_response()
}

async fn row(State(site): State<Arc<Site>>, Path(id): Path<RunId>) -> Response {
    found(async { site.board.lock().await.0.follow(&site.source.open().await?, &id).await }.await)
}

async fn detail(State(site): State<Arc<Site>>, Path(id): Path<RunId>) -> Response {
    found(async { Detail::read(&site.source.open().await?, &id).await }.await)
}

fn found(read: Result<Option<impl Serialize>, Failure>) -> Response {
    match read {
        Ok(Some(value)) => Json(value).into_response(),
        Ok(None) => (StatusCode::NOT_FOUND, "This store has no such run.").into_response(),
        Err(failure) => failed(failure),
    }
}

fn failed(failure: Failure) -> Response {
    (StatusCode::BAD_GATEWAY, format!("The store can't be read: {failure}")).into_response()
}
