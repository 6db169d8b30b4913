//! Plays the pull request in `docs/guides/blocked.md`, so that the guide quotes only what Gavel says.

use crate::scene::*;

const GUIDE: &str = include_str!("../../../../docs/guides/blocked.md");
const SESSION: &str = "src/session.rs";
const STALE: &str = "return self.client.send(&request, &self.token);";
const RENEWED: &str = "return self.client.send(&request, &self.renew());";
const WAIT: &str = "sleep(self.backoff);";
const CONFIG: &str = "src/config.rs";
const CAP: &str = "let backoff = file.backoff.min(Duration::from_secs(30));";

fn session(retry: &str) -> String {
    format!(
        "impl Session {{\n    pub fn send(&mut self, request: Request) -> Reply {{\n        \
         let reply = self.client.send(&request, &self.token);\n        if reply.status == 401 {{\n            \
         {retry}\n        }}\n        if reply.status == 429 {{\n            {WAIT}\n        }}\n        reply\n    }}\n}}\n"
    )
}

fn latest_review(pull: &FakePull) -> String {
    let review = pull.last_review();
    review.comments.iter().fold(review.body, |said, comment| format!("{said}\n{}", comment.body))
}

#[tokio::test]
async fn the_guide_quotes_what_gavel_says_from_blocked_to_merged() {
    let world = team("summary = false");
    world.repo.commit("main", [(CONFIG, format!("pub fn load(file: File) -> Config {{\n    let url = file.url;\n    {CAP}\n    Config {{ url, backoff }}\n}}\n"))]);
    let stale = high(SESSION, STALE)
        .saying("The retry sends the token that has just been refused, so it always fails too.")
        .set("suggested_fix", "Call `self.renew()` before sending again.");
    let unbounded = medium(SESSION, WAIT)
        .saying("Nothing limits `backoff`, so this could sleep for hours.")
        .set("suggested_fix", "Cap the wait.");
    world.model.answers(approve().with(stale).with(unbounded));
    let pull = world.opens([(SESSION, session(STALE))]).await;
    assert_eq!(pull.conclusion(), "failure");
    let mut said = vec![latest_review(&pull)];

    world.model.answers(request_changes().fixed("F1", SESSION).still_open("F2"));
    world.pushes(&pull, [(SESSION, session(RENEWED))]).await;
    assert_eq!(findings(&pull), ["F2 blocking", "F1 fixed"]);
    said.push(latest_review(&pull));

    let mut ruling = refuted(CONFIG, CAP);
    ruling["reason"] = "Every session gets its backoff from `Config::load`, which caps it.".into();
    world.model.on(Purpose::Appeal, move |_| ruling.clone());
    let dispute = "/gavel dispute Config::load caps backoff at 30 seconds";
    said.push(ask_in_thread(&world, &pull, thread_of(&pull, "F2"), "author", dispute).await);
    assert_eq!(pull.conclusion(), "success");
    said.push(latest_review(&pull));
    pull.merge();

    // Word joiners keep `#1` and `@name` from becoming links.
    let said = said.join("\n\n").replace('\u{2060}', "");
    let quoted: Vec<_> = GUIDE.lines().filter_map(|line| line.strip_prefix("> ")).collect();
    assert!(!quoted.is_empty(), "the guide quotes none of:\n{said}");
    for line in quoted {
        assert!(said.lines().any(|one| one == line), "{line:?} is not in:\n{said}");
    }
}
