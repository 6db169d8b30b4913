//! No command prints a credential that a reviewer has quoted. All of these are invented.

use gavel_fakes::model::Reply;
use serde_json::json;

use crate::world::{GOOD, World, approval, finding};

const LINES: [&str; 7] = [
    "CACHE = 'redis://:Plum.Tree41@cache'",
    "DSN = 'Server=db;Password=Plum.Tree42;'",
    "URL = 'https://host/login?user=app&password=Plum.Tree43'",
    "os.environ[\"API_KEY\"] = \"Plum.Tree44\"",
    "XML = '<password>Plum.Tree45</password>'",
    "Mail('SG.Plum.Tree46aaaaaaaaaaaaaaaaaaaaaaaaaaaa')",
    "db_password = 'Plum.Tree47'",
];

fn answer(quotes: &[&str]) -> serde_json::Value {
    approval(quotes.iter().map(|quote| {
        let mut finding = finding("high", "sum.py", quote);
        finding["description"] = "Plum.Tree42 is in the code.".into();
        finding["suggested_fix"] = "Revoke `Plum.Tree44`.".into();
        finding
    }))
}

#[test]
fn no_command_prints_a_credential_however_a_finding_repeats_it() {
    let world = World::with_repository(&[("sum.py", GOOD)]);
    world.write("sum.py", LINES.join("\n"));
    world.write("../code.json", answer(&LINES).to_string());
    world.write("../cut.json", &answer(&LINES).to_string()[1..]);
    let with_a_bare_value = answer(&[&LINES[..6], &["Plum.Tree47"]].concat());
    world
        .model
        .script(move |call| if call.structured { Reply::json(with_a_bare_value.clone()) } else { Reply::default() });
    let replay = format!("replay {} --json", world.run("review --json").exits(1).run_id());

    let decide = "decide ../code.json ../cut.json";
    for command in
        ["review", "review --json", "explain", "explain --json", &replay, decide, &format!("{decide} --json")]
    {
        let ran = world.run(command).prints("db_password = '[masked]'");
        assert!(!ran.to_string().contains("Plum"), "{command}: {ran}");
    }
}

#[test]
fn a_password_is_masked_where_a_reviewer_or_a_judge_repeats_it_and_quotes_no_name() {
    let bare = "connect(host, 'Plum.Tree47')";
    let world = World::with_repository(&[("sum.py", GOOD)]);
    world.write("sum.py", format!("{}\n{bare}\nclose()\n", LINES[6]));
    world.model.script(move |call| {
        let mut answer = approval([finding("high", "sum.py", "close()"), finding("high", "sum.py", bare)]);
        answer["findings"][0]["description"] = "It leaves Plum.Tree47 in memory.".into();
        answer["summary"] = "Rotate Plum.Tree47.".into();
        if call.user.contains("<reason-") {
            answer = json!({"ruling": "refuted", "path": "sum.py", "quote": bare, "reason": "Plum.Tree47 is spent."});
        }
        if !call.user.contains("<served-") {
            answer["look_ups"] = json!([{"kind": "search", "text": "Plum.Tree47"}]);
        }
        if call.structured { Reply::json(answer) } else { Reply::default() }
    });
    for command in
        ["review", "review --json", "dispute F1 spent", "dispute F2 spent --json", "explain", "explain --json"]
    {
        let ran = world.run(command).prints("It leaves [masked] in memory.");
        assert!(!ran.to_string().contains("Plum"), "{command}: {ran}");
    }
}
