//! One run in full.

use std::time::Duration;

use gavel_observatory::Detail;
use gavel_pipeline::Stage;
use gavel_system_tests::{World, approve, high};
use gavel_verdict::FindingId;

use crate::{SUM, newest};

async fn detail(world: &World) -> Detail {
    Detail::read(&world.table, &newest(world).await.id).await.expect("a read").expect("the run")
}

fn code(detail: &Detail) -> Vec<(Option<u32>, &str, bool)> {
    let lines = &detail.code.as_ref().expect("the source")[&FindingId(1)];
    lines.iter().map(|line| (line.new, line.text.as_str(), line.quoted)).collect()
}

#[tokio::test]
async fn a_finding_is_shown_in_its_code_until_the_source_expires() {
    let world = World::start();
    let answer = approve().with(high("src/sum.py", "return a - b"));
    world.model.answers(answer.clone());
    let pull = world.opens(SUM).await;
    pull.comment("/gavel waive F1 trust me");
    pull.by("admin").comment("/gavel waive F1 it is meant to subtract");
    world.drain().await;

    let fresh = detail(&world).await;
    assert_eq!(code(&fresh), [(Some(1), "def total(a, b):", false), (Some(2), "    return a - b", true)]);
    assert_eq!(fresh.answers[0].attempts.as_ref().unwrap()[0].text, answer.0.to_string());
    assert_eq!(fresh.waivers.iter().map(|waiver| &waiver.act.who).collect::<Vec<_>>(), ["admin"]);
    assert_eq!((fresh.audits.len(), fresh.rounds.len()), (2, 1));
    let mut stages: Vec<_> = fresh.timeline.iter().filter_map(|step| step.stage).collect();
    stages.sort();
    assert_eq!(stages, [Stage::Dispatch, Stage::Aggregate, Stage::Decide, Stage::Decide, Stage::Post]);
    assert_eq!(fresh.timeline.len() - stages.len(), world.model.calls().len());

    world.clock.advance(Duration::from_hours(31 * 24));
    let old = detail(&world).await;
    assert!(old.code.is_none() && old.answers[0].attempts.is_none());
    assert_eq!(old.report.unwrap().findings[0].quote.as_deref(), Some("return a - b"));
}

#[tokio::test]
async fn a_quote_that_starts_above_the_changed_line_is_marked_from_its_start() {
    let world = World::start();
    world.repo.commit("main", [("src/sum.py", "def total(a, b):\n    return a + b\nprint(1)\n")]);
    world.model.answers(approve().with(high("src/sum.py", "def total(a, b):\n    return a - b")));
    world.opens([("src/sum.py", "def total(a, b):\n    return a - b\nprint(1)\n")]).await;
    let marks: Vec<_> = code(&detail(&world).await).into_iter().map(|(line, _, quoted)| (line, quoted)).collect();
    assert_eq!(marks, [(Some(1), true), (None, false), (Some(2), true), (Some(3), false)]);
}

#[tokio::test]
async fn no_credential_is_shown_in_code_answers_or_commands() {
    let world = World::start();
    let secret = "q7Zx".repeat(9);
    let fence = |edge| format!("-----{edge} RSA PRIVATE KEY-----");
    let key = format!("{}\n{}{}", fence("BEGIN"), format!("{secret}\n").repeat(8), fence("END"));
    let line = format!("password = \"{secret}\"");
    let finding = high("src/keys.py", &line).saying(&format!("Also:\nghp_{secret} and\nDB_PASSWORD={secret}"));
    world.model.answers(approve().with(finding));
    let pull = world.opens([("src/keys.py", format!("{key}\n{line}\n"))]).await;
    pull.by("admin").comment(&format!("/gavel waive F1 we use ghp_{secret}"));
    world.drain().await;

    let detail = detail(&world).await;
    assert_eq!(code(&detail)[3..], [(Some(10), "[masked]", false), (Some(11), "password = \"[masked]\"", true)]);
    assert_eq!((detail.answers.len(), detail.waivers.len()), (2, 1));
    let json = serde_json::to_string(&detail).unwrap();
    assert!(!json.contains(&secret), "{json}");
}

#[tokio::test]
async fn a_key_is_not_shown_when_the_hunk_starts_inside_it() {
    // The hunk shows neither fence, or only the last.
    for edited in [200, 399] {
        let world = World::start();
        let line = |number: usize| format!("{}{number:04}", "q7Zx".repeat(15));
        let key = |edit: usize| {
            let body = (0..400).map(|number| format!("  {}\n", line(if number == edited { edit } else { number })));
            let fence = |edge| format!("  -----{edge} RSA PRIVATE KEY-----\n");
            format!("key: |\n{}{}  q7ZxAA==\n{}", fence("BEGIN"), body.collect::<String>(), fence("END"))
        };
        world.repo.commit("main", [("deploy.yml", key(edited))]);
        world.model.answers(approve().with(high("deploy.yml", &line(9999))));
        world.opens([("deploy.yml", key(9999))]).await;

        let detail = detail(&world).await;
        assert!(code(&detail).len() > 5 && code(&detail).iter().all(|(_, text, _)| *text == "  [masked]"));
        let json = serde_json::to_string(&detail).unwrap();
        assert!(!json.contains("q7Zx"), "{json}");
    }
}
