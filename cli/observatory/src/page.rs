//! The page's files, which are part of the binary.

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};

macro_rules! embed {
    ($($name:literal),+ $(,)?) => { [$(($name, include_str!(concat!("../page/", $name)))),+] };
}

const FILES: &[(&str, &str)] = &embed![
    "icon.svg",
    "base.css",
    "board.css",
    "run.css",
    "address.js",
    "blockers.js",
    "board.js",
    "charts.js",
    "dom.js",
    "findings.js",
    "format.js",
    "history.js",
    "main.js",
    "poll.js",
    "reviewers.js",
    "run.js",
    "status.js",
];

pub(crate) async fn index() -> Html<&'static str> {
    Html(include_str!("../page/index.html"))
}

pub(crate) async fn file(Path(name): Path<String>) -> Response {
    let Some((_, text)) = FILES.iter().find(|(known, _)| *known == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let kind = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    ([(header::CONTENT_TYPE, kind)], *text).into_response()
}
