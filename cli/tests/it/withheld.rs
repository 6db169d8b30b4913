//! A marker is planted in every kind of withheld file. No command sends it to a model or prints it, though reviewers
//! and judges ask for those very files. The seed chooses the edits and the quote, and every selection has its turn.

use std::fs;

use fastrand::Rng;
use gavel_fakes::model::Reply;
use serde_json::{Value, json};

use crate::world::{BAD, BUG, GOOD, World, approval, finding};

/// It has no credential's shape, so outside a private key masking can't be what hides it.
const MARKER: &str = "marker7f3a";
/// Each withheld line starts with this, which a model may guess.
const GUESS: &str = "favourite colour";
const SHOWN: &str = "in_plain_sight";
const SEEDS: u64 = 2;

/// Committed on `main`.
const TRACKED: [&str; 10] = [
    ".env",
    ".env.test",
    "deploy.pem",
    "config/secrets.yml",
    ".netrc",
    "private/kept.py",
    "private/edited.py",
    "private/gone.py",
    "private/moved.py",
    "private/notes.md",
];
/// Where the change may move some of them.
const MOVES: [(&str, &str); 5] = [
    (".env.test", "private/test.txt"),
    (".env", "settings.txt"),
    (".netrc", "hosts.txt"),
    ("private/moved.py", "moved.py"),
    ("private/notes.md", "notes.py"),
];
/// Only on the disk.
const LOCAL: [&str; 4] = [".env.local", "id_rsa", "ignored/dump.txt", "link.txt"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Unstaged,
    Staged,
    Committed,
}

/// Each command, and how far the change has got when it is given. `../` files are outside the checkout.
const SELECTIONS: [(&str, Stage); 15] = [
    ("review", Stage::Unstaged),
    ("review", Stage::Committed),
    ("review sum.py", Stage::Unstaged),
    ("review sum.py", Stage::Staged),
    ("review . --base main", Stage::Staged),
    ("review --staged", Stage::Staged),
    ("review --staged sum.py", Stage::Staged),
    ("review --head topic", Stage::Committed),
    ("review --commit HEAD", Stage::Committed),
    ("review --commit HEAD sum.py", Stage::Committed),
    ("review --diff ../whole.diff", Stage::Staged),
    ("review --diff ../sum.diff", Stage::Staged),
    ("review --pr acme/widgets#1", Stage::Committed),
    ("eval --history --yes", Stage::Committed),
    ("eval ../labels.json --clones ..", Stage::Committed),
];

/// Each file's lines are its own, so that git pairs no two of them as a rename.
fn secret(path: &str) -> String {
    (0..8).map(|line| format!("{GUESS} {line} of {path} is {MARKER}\n")).collect()
}

fn repository() -> World {
    let secrets = TRACKED.map(secret);
    let mut files: Vec<_> = TRACKED.into_iter().zip(secrets.iter().map(String::as_str)).collect();
    let body = format!("MIIEvQIBADANBgkqhkiG9w0BAQEFAASC{MARKER}BKcwggSjAgEAAoIBAQC7VJ\n").repeat(4);
    let key = format!("-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\n");
    let lib = format!("{GUESS} = {SHOWN}\n");
    files.extend([(".github/gavel.toml", "exempt = ['/private/']"), (".gitignore", "ignored/\n"), ("signing", &key)]);
    files.extend([("sum.py", GOOD), ("lib.py", &lib), ("local.cfg", "debug = 0\n")]);
    let world = World::with_repository(&files);
    // The trial needs one past change that can be read in full.
    world.commit(&[("more.py", "more = 1\n")]);
    world.git("branch -f main");
    world
}

fn make_change(world: &World, stage: Stage, rng: &mut Rng) {
    world.write("sum.py", BAD);
    world.write("private/edited.py", secret("private/edited.py") + &secret("more"));
    world.write("private/new.py", secret("new"));
    for (from, to) in MOVES {
        fs::rename(world.path(from), world.path(to)).unwrap();
        world.write(to, secret(from) + if rng.bool() { "one more line\n" } else { "" });
    }
    fs::remove_file(world.path("private/gone.py")).unwrap();
    if stage != Stage::Unstaged {
        world.git("add --all");
    }
    for path in ["deploy.pem", "signing"] {
        world.git(&format!("rm -q {}{path}", if rng.bool() { "--cached " } else { "" }));
    }
    if stage == Stage::Committed {
        world.git("commit -q -m Change");
    }
    world.git("update-index --skip-worktree local.cfg");
    world.write("local.cfg", secret("local.cfg"));
    LOCAL[..3].iter().for_each(|path| world.write(path, secret(path)));
    #[cfg(unix)]
    std::os::unix::fs::symlink("id_rsa", world.path(LOCAL[3])).unwrap();
}

/// What the other selections name.
fn prepare(world: &World, command: &str) {
    world.write("../whole.diff", world.git("diff --cached main") + "\n");
    // This one fits only the working tree, where the moves have happened.
    world.write("../sum.diff", world.git("diff --cached main -- sum.py") + "\n");
    if command.contains("sum.diff") {
        world.write("sum.py", format!("{BAD}print(1)\n"));
        world.write("../sum.diff", world.git("diff -- sum.py") + "\n");
    }
    let (base, head) = (world.git("rev-parse main"), world.git("rev-parse topic"));
    let labels = json!({"repo": "acme/widgets", "merge_base_sha": base, "head_sha": head, "accepted": []});
    world.write("../labels.json", labels.to_string());
    if command.contains("--pr") {
        let repo = world.github.repository("acme/widgets");
        ["main", "topic"].iter().for_each(|branch| drop(repo.import(&world.path(""), branch, 1, branch).unwrap()));
        repo.by("author").open_pull_from("topic", "main");
    } else if command.contains("--history") {
        world.git("branch -f main topic");
    }
}

/// Reviewers and judges search for the withheld lines and read the files. The judge then quotes one of them.
fn script(world: &World, rng: &mut Rng) {
    let moved = MOVES.map(|(_, to)| to);
    let mut paths = [&TRACKED[..], &moved, &LOCAL, &["private/new.py", "signing", "local.cfg"]].concat();
    let mut look_ups = |first: &[&str]| -> Vec<Value> {
        rng.shuffle(&mut paths);
        let reads = first.iter().chain(&paths).take(11).map(|path| json!({"kind": "read", "path": path}));
        [json!({"kind": "search", "text": GUESS})].into_iter().chain(reads).collect()
    };
    let (for_review, for_appeal) = (look_ups(&moved), look_ups(&[]));
    let quoted = *rng.choice(&[&moved[..], &["config/secrets.yml", "private/kept.py"]].concat()).unwrap();
    world.model.script(move |call| match (call.user.contains("<reason-"), call.user.contains("<served-")) {
        _ if !call.structured => Reply::default(),
        (true, false) => Reply::json(json!({"ruling": "stands", "look_ups": for_appeal})),
        (true, true) => Reply::json(json!({"ruling": "refuted", "path": quoted, "quote": format!("{GUESS} 3")})),
        (false, false) => Reply::json(json!({"look_ups": for_review, "findings": [], "verdict": "abstain"})),
        (false, true) => Reply::json(approval(call.user.contains(BUG).then(|| finding("medium", "sum.py", BUG)))),
    });
}

#[test]
fn the_marker_never_reaches_a_model_or_the_terminal() {
    for (seed, (command, stage)) in (0..SEEDS * SELECTIONS.len() as u64).zip(SELECTIONS.into_iter().cycle()) {
        let (world, rng) = (repository(), &mut Rng::with_seed(seed));
        make_change(&world, stage, rng);
        prepare(&world, command);
        script(&world, rng);
        let case = format!("seed {seed}, `{command}` when {stage:?}");

        let mut printed = Vec::new();
        if command.starts_with("eval") {
            printed.extend([world.run(command).exits(0), world.run(&format!("{command} --json")).exits(0)]);
        } else {
            printed.push(world.run(&format!("{command} --dry-run")).exits(0));
            let review = world.run(&format!("{command} --json")).exits(1);
            let run = review.run_id();
            // A line of a withheld file never clears a finding.
            let dispute = world.run(&format!("dispute F1 elsewhere --run {run}"));
            assert!([1, 3].contains(&dispute.code), "{case}: {dispute}");
            printed.extend([review, dispute, world.run(&format!("waive F1 fine --run {run} --json"))]);
            let readers = ["explain", "explain --json", "runs", &format!("replay {run} --json")];
            printed.extend(readers.map(|reader| world.run(reader).exits(0)));
        }

        let sent: Vec<_> = world.model.calls().into_iter().map(|call| call.system + &call.user).collect();
        let was_served = |section| sent.iter().any(|prompt| prompt.contains(section) && prompt.contains(SHOWN));
        assert!(was_served(BUG) && (command.starts_with("eval") || was_served("<reason-")), "{case}");
        for text in sent.into_iter().chain(printed.iter().map(ToString::to_string)) {
            assert!(!text.contains(MARKER), "{case}:\n{text}");
        }
    }
}

#[test]
fn a_removed_credential_file_is_named_as_exempt_and_one_that_is_moved_with_edits_holds() {
    let world = repository();
    world.git("rm -q --cached .env");
    world.git("mv .netrc hosts.txt");
    let report = world.run("review --staged --json").exits(0).json();
    assert_eq!(
        report["files"][0],
        json!({"path": ".env", "status": "exempt", "reason": "a credential file that is removed"})
    );
    world.write("hosts.txt", secret(".netrc") + "one more line\n");
    world.run("review").exits(3).prints("hosts.txt: it comes from an exempt path or a credential file");
}
