//! Serves the fake GitHub and the scripted model on loopback, and prints their URLs as one line of JSON.

use std::sync::Arc;

use clap::Parser;
use gavel_fakes::github::FakeGitHub;
use gavel_fakes::model::ScriptedModel;
use gavel_pipeline::SystemClock;

/// A fake GitHub and a scripted model, on loopback. See docs/reference/fakes.md.
#[derive(Parser)]
struct Options {
    /// The fake GitHub's port; 0 takes any free one
    #[arg(long, default_value_t = 0)]
    github_port: u16,
    /// Serve the fake GitHub under this path, such as /api/v3
    #[arg(long, default_value = "")]
    github_path: String,
    /// The scripted model's port; 0 takes any free one
    #[arg(long, default_value_t = 0)]
    model_port: u16,
}

#[tokio::main]
async fn main() {
    let options = Options::parse();
    let github =
        FakeGitHub::without_apps(Arc::new(SystemClock)).serve_under(options.github_port, &options.github_path).await;
    let model = ScriptedModel::start(options.model_port).await;
    println!("{}", serde_json::json!({ "github": github, "model": model.url() }));
    std::future::pending().await
}
