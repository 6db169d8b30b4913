//! Serves the observatory over a store that the real stages fill, for the browser test.
//! It prints the page's address, then does each act that it reads from standard input and answers `done`.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use gavel_fakes::github::{FakePull, FakeRepo, NewPull};
use gavel_observatory::Observatory;
use gavel_pipeline::{Failure, Stage};
use gavel_system_tests::{
    Answer, Finding, Purpose, World, abstain, approve, high, look_up, low, medium, refuted, search,
};
use serde_json::json;

const HOSTILE: &str =
    "<img src=/hostile onerror=\"document.title='ran'\"></pre><script>document.title='ran'</script>\u{202e}";
const LONG_NAME: &str = "openai/accounts/acme/models/qwen3_coder_480b_a35b_instruct_fp8_with_long_context";
const CLIENT: &str = "src/client.py";
const BEFORE: &str = "def send(self, request):
    response = self.http.send(request, self.token)
    if response.status == 401:
        raise Unauthorized(request.url)
    return response
";
const AFTER: &str = "def send(self, request):
    response = self.http.send(request, self.token)
    if response.status == 401:
        fresh = self.tokens.refresh()
        response = self.http.send(request, self.token)  # retry
    print(response.status)
    return response
";

fn findings() -> [Finding; 4] {
    [
        high(CLIENT, "response = self.http.send(request, self.token)  # retry")
            .saying("The retry sends the token that was just refused. The fresh one is never used.")
            .set("suggested_fix", "Store the fresh token and send that."),
        low(CLIENT, "print(response.status)")
            .saying("Every request now prints its status.")
            .set("suggested_fix", "Log it at debug level."),
        medium("src/total.py", "return a - b").saying("The total subtracts.").set("suggested_fix", "Add."),
        high("src/<b>page.py", "title = ").saying(HOSTILE).set("suggested_fix", format!("ghp_{}", "a1".repeat(18))),
    ]
}

/// Each stage takes its share of `seconds`, since the clock stands still by itself.
async fn work(world: &World, seconds: u64) {
    Stage::ALL[2..].iter().for_each(|stage| world.pause(*stage));
    let clock = world.clock.clone();
    world.model.reviews(move |call| {
        clock.advance(Duration::from_millis(seconds * 900));
        let shown = findings().into_iter().filter(|one| call.shows(one.0["quote"].as_str().unwrap_or_default()));
        shown.fold(approve(), Answer::with)
    });
    for stage in &Stage::ALL[2..] {
        world.drain().await;
        world.clock.advance(Duration::from_millis(seconds * 30));
        world.resume(*stage);
    }
    world.drain().await;
}

async fn past_week(world: &World, gears: &FakeRepo) {
    for number in 0..26_u64 {
        world.clock.advance(Duration::from_mins(40 + number * 277 % 600));
        let code = format!("limit_{number} = {number}\n").repeat(50 + number as usize * 137 % 700);
        match number % 9 {
            2 => gears.open_pull([("src/total.py", format!("def total_{number}(a, b):\n    return a - b\n"))]),
            4 => gears.open_pull_with(NewPull { draft: true, ..NewPull::default() }, [("src/draft.py", code)]),
            8 => gears.open_pull([(".github/gavel.toml", format!("max_rounds = {number}\n"))]),
            _ => gears.open_pull([(format!("src/limits_{number}.py"), code)]),
        };
        work(world, 8 + number * number * 7 % 70).await;
    }
}

/// A judge refutes two findings with the same line. Only the medium one can be withdrawn.
async fn dispute(world: &World) {
    const RATE: &str = "DEFAULT_RATE = load_rate(settings)";
    let (tax, fee) = ("tax = price * DEFAULT_RATE", "fee = weight * DEFAULT_RATE");
    world.repo.commit("main", [("src/rates.py", format!("{RATE}\n"))]);
    world.model.finds([high("src/tax.py", tax), medium("src/tax.py", fee)]);
    world.model.on(Purpose::Appeal, |call| match call.batches() {
        0 => look_up([search("DEFAULT_RATE =")]).0,
        _ => refuted("src/rates.py", RATE),
    });
    let pull = world.opens([("src/tax.py", format!("{tax}\n{fee}\n"))]).await;
    for id in ["F1", "F2"] {
        world.clock.advance(Duration::from_secs(20));
        pull.comment(&format!("/gavel dispute {id} the rate is defined in rates.py"));
        world.drain().await;
    }
}

/// A model with a long name blocks line 12,000 of a file.
async fn wide(world: &World) -> FakePull {
    let repo = world.github.repository("acme/tables");
    let rows = String::from_iter((1..12_000).map(|row| format!("row_{row} = {row}\n")));
    let policy = format!("[[reviewers]]\nname = 'code'\nmodel = '{LONG_NAME}'\n");
    repo.commit("main", [("rows.py", rows.clone()), (".github/gavel.toml", policy)]);
    world.model.finds([high("rows.py", "last = row_0")]);
    let pull = repo.by("author").open_pull([("rows.py", rows + "last = row_0\n")]);
    world.drain().await;
    pull
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let world = World::with(|setup| setup.settings.roster.allowed.extend(LONG_NAME.parse()));
    let gears = world.github.repository("acme/gears").by("author");
    past_week(&world, &gears).await;

    world.repo.commit("main", [(CLIENT, BEFORE)]);
    world.model.on(Purpose::Summary, |_| "Retries a request after a 401, but with the same token.");
    let retry = world.author.open_pull([(CLIENT, AFTER.replace("fresh =", "new ="))]);
    work(&world, 19).await;
    world.clock.advance(Duration::from_mins(12));
    retry.push([(CLIENT, AFTER)]);
    work(&world, 24).await;
    world.clock.advance(Duration::from_mins(5));
    retry.by("admin").comment("/gavel waive F2 it goes away with the next change");
    world.drain().await;

    let observatory = Observatory::bind(Box::new(world.table.clone()), "Scripted data".into(), 7, 0).await?;
    println!("{}", observatory.url());
    tokio::spawn(observatory.serve());

    let mut wide_pull = None;
    for act in std::io::stdin().lines() {
        world.clock.advance(Duration::from_secs(20));
        match act?.as_str() {
            "open" => {
                Stage::ALL[1..].iter().for_each(|stage| world.pause(*stage));
                let has_asked = AtomicBool::new(false);
                world.model.reviews(move |call| match call.reviewer() == "code" && !has_asked.swap(true, Relaxed) {
                    true => abstain().set("look_ups", json!([{ "kind": "search", "text": "Unauthorized(" }])),
                    false => approve(),
                });
                world.author.open_pull([("src/next.py", "step = 1\n"), ("README.md", "Steps.\n")]);
            }
            "waive" => drop(retry.by("admin").comment("/gavel waive F1 the caller retries")),
            "dispute" => dispute(&world).await,
            "wide" => wide_pull = Some(wide(&world).await),
            "dispute in an outage" => {
                world.model.on(Purpose::Appeal, |_| Failure::permanent("the key is refused"));
                wide_pull.iter().for_each(|pull| _ = pull.comment("/gavel dispute F1 row_0 is built in"));
            }
            "hostile" => {
                let pull = gears.open_pull([("src/<b>page.py", format!("title = {HOSTILE}{}\n", "x".repeat(900)))]);
                world.model.on(Purpose::Summary, |_| HOSTILE);
                work(&world, 9).await;
                pull.comment("/gavel waive F1 `<img src=/hostile>`");
            }
            name => Stage::ALL.into_iter().filter(|stage| stage.name() == name).for_each(|stage| world.resume(stage)),
        }
        world.drain().await;
        println!("done");
    }
    Ok(())
}
