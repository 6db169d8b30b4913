//! Moves a server's gate to a stack: its store, its waiting work, its keys and its App.
//!
//! The store is copied as opaque items while the stack has no App, and so can do nothing. A mark in the stack's table
//! then ends the copying, so that a move that is run again overwrites nothing that the stack has done since.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use futures::future::join_all;
use futures::{StreamExt, TryStreamExt, stream};
use gavel_app::{AppSecret, Secret};
use gavel_local::{Counter, SqliteStore};
use gavel_pipeline::{Expect, Failure, Key, Retention, Stage};
use gavel_records::FAN_OUT;
use gavel_serve::{Description, Directory, Move};
use serde::Serialize;

use crate::gate::random;
use crate::{Gate, Tell};

/// Far longer than a server takes to stop.
const STOPPING_TIME: Duration = Duration::from_mins(1);
/// These decide what passes and who is served, so the stack must have them before it takes any work.
const GUARDS: [&str; 3] = ["BLOCKING_SEVERITY_THRESHOLD", "GAVEL_LAXEST_THRESHOLD", "GAVEL_ALLOWED_OWNERS"];

#[derive(Debug, Serialize)]
pub struct Moved {
    stack: String,
    /// It still holds the keys and a copy of the store.
    directory: PathBuf,
    /// The server's value of each setting that the stack has another value for.
    different_settings: BTreeMap<String, String>,
}

pub async fn move_to_stack(directory: &Directory, name: &str, tell: Tell<'_>) -> Result<Moved, Failure> {
    let server = directory.required_description()?;
    let to = match directory.current_move()? {
        Some(earlier) if earlier.stack == name && !earlier.is_done => earlier,
        _ => {
            directory.check_not_moved()?;
            Move { stack: name.into(), id: random()?, is_done: false }
        }
    };
    let (stack, mark) = (Gate::on_stack(name).await?, Key::new("moved", &to.id));
    let is_copied = stack.table.get::<bool>(&mark).await?.is_some();
    if !is_copied {
        stack.check_can_take(directory, &server).await?;
        stack.copy_model_keys(directory, &server, tell).await?;
        stack.check_models(tell).await?;
    }

    directory.put_move(&to)?;
    let _lock = directory.lock(STOPPING_TIME).await?;
    tell("The server is stopped. If this is cut short, run it again.");
    let store = directory.open_store()?;
    if !is_copied {
        tell(&format!("Records copied: {}.", stack.copy_store(&store).await?));
        stack.table.put(&mark, &true, Retention::Record).await?;
    }
    stack.copy_app(directory).await?;
    stack.copy_messages(&store).await?;
    stack.connect(tell).await?;
    directory.put_move(&Move { is_done: true, ..to })?;

    let mut different_settings = server.settings;
    different_settings.retain(|name, value| stack.setting(name) != Some(value));
    Ok(Moved { stack: name.into(), directory: directory.path().into(), different_settings })
}

impl Gate {
    async fn check_can_take(&self, directory: &Directory, server: &Description) -> Result<(), Failure> {
        let is_lost_guard = |(name, value): &(&String, &String)| {
            GUARDS.contains(&name.as_str()) && self.setting(name) != Some(value.as_str())
        };
        let refusal = if directory.secret(Secret::Apps)?.is_none() {
            "the server has no App, so there is nothing to move".into()
        } else if self.secret::<AppSecret>(Secret::Apps).await?.is_some() {
            "the stack has an App already. Move to one that is deployed, and on which `gavel setup` has not run".into()
        } else if self.api_url.trim_end_matches('/') != server.api_url().trim_end_matches('/') {
            format!("the server's App is at {}: deploy the stack with that GITHUB_API_URL", server.api_url())
        } else if let Some((name, value)) = server.settings.iter().find(is_lost_guard) {
            format!("the server has {name}={value}: deploy the stack with that too")
        } else {
            return Ok(());
        };
        Err(Failure::permanent(refusal))
    }

    /// Returns how many items there were.
    async fn copy_store(&self, from: &SqliteStore) -> Result<usize, Failure> {
        let (to, mut copied) = (&self.table.store, 0);
        for page in from.all_items() {
            let page = page?;
            copied += page.len();
            let puts = stream::iter(page).map(async |(key, item)| to.put(&key, item, Expect::Anything).await.map(drop));
            puts.buffer_unordered(FAN_OUT).try_collect::<()>().await?;
        }
        // A counter can only be added to, and an earlier try may have done that.
        let counters = stream::iter(from.all_counters()?).map(async |Counter { key, total, expires }| {
            let copied = to.add(&key, 0, i64::MAX, expires).await?.unwrap_or(0);
            to.add(&key, total - copied, i64::MAX, expires).await.map(drop)
        });
        counters.buffer_unordered(FAN_OUT).try_collect::<()>().await.map(|()| copied)
    }

    /// A key that the stack or the environment has comes first. No key is copied for another address than its own.
    async fn copy_model_keys(&self, from: &Directory, server: &Description, tell: Tell<'_>) -> Result<(), Failure> {
        self.store_new_model_keys(tell).await?;
        let Some(json) = from.secret(Secret::Models)? else { return Ok(()) };
        let mut keys: BTreeMap<String, String> = Secret::Models.parse(&json)?;
        keys.retain(|provider, _| {
            let address = format!("{}_BASE_URL", provider.to_uppercase());
            server.settings.get(&address) == self.settings().get(&address)
        });
        keys.extend(self.secret::<BTreeMap<_, _>>(Secret::Models).await?.unwrap_or_default());
        self.put_secret(Secret::Models, &keys).await
    }

    /// A stack whose model does not work would hold every pull request.
    async fn check_models(&self, tell: Tell<'_>) -> Result<(), Failure> {
        let mut checks = join_all(self.models()?.iter().map(|model| self.check_model(model))).await;
        checks.retain(|check| !check.ok);
        checks.iter().for_each(|check| tell(&format!("{}: {}", check.name, check.found)));
        checks.is_empty().then_some(()).ok_or(Failure::permanent(
            "the server keeps running, since a model of the stack does not work. Deploy the stack with the server's \
             model settings, or put the key for its own in ANTHROPIC_API_KEY or OPENAI_API_KEY",
        ))
    }

    /// The App's keys go last, since they set the stack working.
    async fn copy_app(&self, from: &Directory) -> Result<(), Failure> {
        for secret in [Secret::Webhook, Secret::Apps] {
            if let Some(json) = from.secret(secret)? {
                self.host.put_secret(secret, &json).await?;
            }
        }
        Ok(())
    }

    /// A message that was waiting is due at once, and its stage then asks for any wait that is still needed.
    async fn copy_messages(&self, from: &SqliteStore) -> Result<(), Failure> {
        let queue = self.host.queue()?;
        let waiting: Vec<_> = from.messages_after(0)?.into_iter().map(|message| message.envelope).collect();
        queue.send(&waiting).await?;
        for stage in Stage::ALL {
            for envelope in from.dead_letters(stage)?.into_iter().filter_map(|letter| letter.envelope) {
                queue.dead_letter(&envelope).await?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Moved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "The stack {} is now the gate, with the same App and rulesets.", self.stack)?;
        if !self.different_settings.is_empty() {
            writeln!(f, "\nThe server had these settings, and the stack does not. Put any that you want in cdk.json:")?;
        }
        for (name, value) in &self.different_settings {
            writeln!(f, "  {name}={value}")?;
        }
        write!(
            f,
            "\nRun `gavel doctor --stack {}`, and then delete {}, which holds keys.",
            self.stack,
            self.directory.display()
        )
    }
}
