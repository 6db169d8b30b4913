//! Checks that each App has what its personas need, and that every grant can be minted.

use std::collections::BTreeMap;

use futures::{StreamExt, stream};
use gavel_app::{AppDescription, Grant, Persona, TokenRequest};
use gavel_github::{PERSONAS, WEBHOOK_EVENTS, app_permissions, missing_permissions};
use gavel_pipeline::{Failure, Repository};

use super::check::{Check, Fault, Finding, fault};
use crate::Gate;
use crate::gate::{AT_ONCE, repositories};

const NEW_KEY: &str = "generate a private key in the App's settings on GitHub, then run `gavel setup --app-key FILE`";
const SETTINGS: &str = "under Permissions & events in the App's settings on GitHub";

impl Gate {
    pub(super) async fn check_github(&self, only: &[String]) -> Result<Vec<Check>, Failure> {
        let described = match self.host.describe_apps().await {
            Ok(described) => described,
            Err(failure) => {
                let fix = format!("if there is no App yet, run `gavel setup`; otherwise {NEW_KEY}");
                return Ok(vec![Check::new("keys", Err(fault(failure, fix)))]);
            }
        };
        let mut checks = Vec::new();
        let mut apps: BTreeMap<u64, (&AppDescription, Vec<Persona>)> = BTreeMap::new();
        for (persona, app) in &described {
            let signed_in = app.as_ref().map(|app| format!("signs in as {}", app.slug));
            checks.push(Check::new(format!("key {persona}"), signed_in.map_err(|why| fault(why, NEW_KEY))));
            if let Ok(app) = app {
                apps.entry(app.id).or_insert((app, Vec::new())).1.push(*persona);
            }
        }
        let Some(Ok(gatekeeper)) = described.get(&Persona::Gatekeeper) else { return Ok(checks) };
        let served = repositories(gatekeeper, only)?;
        checks.push(Check::new("subscriptions", self.check_subscriptions(gatekeeper)));
        for (app, personas) in apps.values() {
            checks.push(Check::new(format!("permissions {}", app.slug), check_permissions(app, personas)));
            checks.push(Check::new(format!("installations {}", app.slug), check_installed(app, &served)));
        }
        for installation in served.chunk_by(|a, b| a.installation == b.installation) {
            let repository = &installation[0];
            checks.push(Check::new(format!("grants {}", repository.name), self.check_grants(repository).await));
        }
        let branches = stream::iter(&served).map(async |repository| {
            Check::new(format!("branches {}", repository.name), self.check_branches(repository, gatekeeper.id).await)
        });
        checks.extend(branches.buffered(AT_ONCE).collect::<Vec<_>>().await);
        Ok(checks)
    }

    fn check_subscriptions(&self, app: &AppDescription) -> Finding {
        if app.hook_url.as_deref() != Some(self.host.webhook_url()) {
            return Err(fault(format!("{} does not send its webhooks here", app.slug), "run `gavel setup`"));
        }
        check_events(&app.slug, &app.events)?;
        Ok(format!("{} sends every needed event here", app.slug))
    }

    async fn check_grants(&self, repository: &Repository) -> Finding {
        let fix = "fix any key, permission or installation that failed above";
        self.read(repository).repository().await.map_err(|failure| fault(format!("the read grant: {failure}"), fix))?;
        let writer = self.host.tokens(Grant::Write)?;
        for persona in PERSONAS {
            let request = TokenRequest { repository: repository.clone(), persona, grant: Grant::Write };
            let refused = |failure| fault(format!("the {persona}'s write grant: {failure}"), fix);
            writer.token(&request).await.map_err(refused)?;
        }
        Ok("read with the read grant, and minted each persona's write grant".into())
    }
}

/// Every App must be on each repository that the gatekeeper serves.
fn check_installed(app: &AppDescription, served: &[Repository]) -> Finding {
    let install = format!("install it at {}", app.install_url);
    let own = repositories(app, &[])?;
    let idle = app.installations.iter().filter_map(|one| Some(format!("; {}: {}", one.owner, one.unusable.as_ref()?)));
    let idle: String = idle.collect();
    if own.is_empty() {
        let fix = format!("{install}, for an owner in GAVEL_ALLOWED_OWNERS or, without that, the App's own");
        return Err(fault(format!("it serves no repository{idle}"), fix));
    }
    match served.iter().find(|repository| !own.iter().any(|has| has.id == repository.id)) {
        Some(repository) => Err(fault(format!("it is not installed on {}{idle}", repository.name), install)),
        None => Ok(format!("repositories served: {}{idle}", own.len())),
    }
}

fn check_events(slug: &str, events: &[String]) -> Result<(), Fault> {
    let missing: Vec<_> = WEBHOOK_EVENTS.into_iter().filter(|event| !events.iter().any(|has| has == event)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let harm = match missing[..] {
        ["pull_request_review_comment"] => ", so commands in a finding's thread go unanswered",
        _ if missing.contains(&"push") => ", so a pass can outlast a rewind of its base branch",
        _ => "",
    };
    let missing = missing.join(", ");
    let fix = format!("tick {missing} in Subscribe to events, {SETTINGS}");
    Err(fault(format!("{slug} is not sent {missing}{harm}"), fix))
}

fn check_permissions(app: &AppDescription, personas: &[Persona]) -> Finding {
    let lacks = |granted| {
        let missing = missing_permissions(&app_permissions(personas), granted);
        let listed: Vec<_> = missing.iter().map(|(name, access)| format!("{name}: {}", access.as_ref())).collect();
        Some(listed.join(", ")).filter(|listed| !listed.is_empty())
    };
    if let Some(missing) = lacks(&app.permissions) {
        return Err(fault(format!("it lacks {missing}"), format!("grant that {SETTINGS}")));
    }
    if app.permissions.get("contents").is_some_and(|access| access != "read") {
        return Err(fault("it can write contents, which Gavel never needs", format!("make that read-only {SETTINGS}")));
    }
    for installation in app.installations.iter().filter(|installation| installation.unusable.is_none()) {
        if let Some(missing) = lacks(&installation.permissions) {
            let fix = "have an admin there accept the App's request, in the installation's settings";
            return Err(fault(format!("{} has not granted {missing}", installation.owner), fix));
        }
    }
    Ok("it has what it needs".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_app_from_before_commands_in_threads_is_told_how_to_add_their_event() {
        let event = "pull_request_review_comment";
        let others: Vec<String> = WEBHOOK_EVENTS.into_iter().filter(|has| *has != event).map(String::from).collect();
        let Err(Fault { found, fix }) = check_events("gavel", &others) else { panic!("it passed") };
        assert!(found.contains("go unanswered") && fix.contains(&format!("tick {event} in")), "{found}: {fix}");
    }

    #[test]
    fn an_app_that_is_not_sent_push_is_told_what_that_risks_and_how_to_add_it() {
        let mut events = WEBHOOK_EVENTS.map(String::from).to_vec();
        assert!(check_events("gavel", &events).is_ok());
        events.retain(|event| event != "push");
        let Err(Fault { found, fix }) = check_events("gavel", &events) else { panic!("it passed") };
        assert!(found.contains("rewind") && fix.contains("tick push in Subscribe to events"), "{found}: {fix}");
    }
}
