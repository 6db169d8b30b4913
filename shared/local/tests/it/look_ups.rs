//! Look-ups in a checkout serve the files under review, and nothing else that is on the disk.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use gavel_change::Change;
use gavel_tree::Tree;
use gavel_verdict::{LookUp, LookUpResult, PathGlobs};

use crate::git::Checkout;

fn ask(tree: &Tree, look_up: LookUp) -> LookUpResult {
    tree.serve(&[look_up], &PathGlobs::default(), 60_000).expect("an answer").remove(0)
}

fn read(tree: &Tree, path: &str) -> Vec<String> {
    let result = ask(tree, LookUp::Read { path: path.into(), from_line: None, to_line: None });
    result.excerpts.into_iter().flat_map(|excerpt| excerpt.lines).collect()
}

fn holders(tree: &Tree, text: &str) -> Vec<String> {
    let result = ask(tree, LookUp::Search { text: text.into(), path: None });
    result.excerpts.into_iter().map(|excerpt| excerpt.path).collect()
}

fn working_files(checkout: &Checkout) -> Tree {
    let git = checkout.git();
    git.files_after("main", &git.change("main", None).expect("a change")).expect("a tree")
}

fn diff(checkout: &Checkout, arguments: &[&str]) -> Change {
    let output = Command::new("git").current_dir(checkout.path("")).arg("diff").args(arguments).output();
    Change::parse(&output.expect("git").stdout).expect("a diff")
}

#[test]
fn nothing_outside_the_files_under_review_is_served() {
    let outside = Checkout::with(&[("private", "canary\n")]);
    let checkout = Checkout::with(&[(".gitignore", "ignored\n"), ("local.toml", "shared\n"), ("gone", "canary\n")]);
    symlink(outside.path("private"), checkout.path("old_link")).unwrap();
    checkout.commit();
    symlink(outside.path("private"), checkout.path("new_link")).unwrap();
    symlink(outside.path(""), checkout.path("directory")).unwrap();
    fs::remove_file(checkout.path("gone")).unwrap();
    checkout.run("update-index --skip-worktree local.toml");
    for path in ["ignored", ".env", ".git/note", "local.toml", "new.py"] {
        checkout.write(path, "canary\n");
    }

    let tree = working_files(&checkout);
    checkout.write("later.py", "canary\n");

    assert_eq!(holders(&tree, "canary"), ["new.py"]);
    assert_eq!(read(&tree, "local.toml"), ["shared"]);
    let absolute = outside.path("private").display().to_string();
    let upward = format!("../{}/private", outside.path("").file_name().unwrap().display());
    let paths = "ignored .env .git/note .git/config gone old_link new_link directory/private later.py";
    for path in paths.split(' ').chain([absolute.as_str(), &upward]) {
        assert_eq!(read(&tree, path), [""; 0], "{path}");
    }
    let names = ask(&tree, LookUp::List { path: ".".into() }).names;
    assert_eq!(names, [".gitignore", "directory", "local.toml", "new.py", "new_link", "old_link"]);
}

#[test]
fn attributes_and_filters_cannot_hide_or_alter_a_commits_files() {
    let checkout = Checkout::with(&[("caller.py", "pay($Format:%H$, $Id$)\n")]);
    checkout.write(".gitattributes", "*.py export-ignore export-subst ident eol=crlf -diff\n");
    checkout.commit();
    checkout.write(".git/info/attributes", "*.py filter=upper\n");
    checkout.run("config filter.upper.smudge rev");

    let tree = checkout.git().files("main").unwrap();

    assert_eq!(read(&tree, "caller.py"), ["pay($Format:%H$, $Id$)"]);
    assert_eq!(holders(&tree, "pay("), ["caller.py"]);
}

#[test]
fn a_base_with_its_change_has_the_files_of_the_commit_that_follows() {
    let mut random = fastrand::Rng::with_seed(14);
    let checkout = Checkout::with(&[]);
    let paths = ["a.py", "b.py", "c.md", "d/e.py", "d/f.py"];
    let lines: [&[u8]; 6] = [b"one\n", b"two\r\n", b"\n", b"caf\xe9\n", "⟦\\x\n".as_bytes(), b"no end"];
    for round in 0..15 {
        for path in paths.map(|path| checkout.path(path)) {
            let mut content = if path.is_symlink() { Vec::new() } else { fs::read(&path).unwrap_or_default() };
            let _ = fs::remove_file(&path);
            fs::create_dir_all(checkout.path("d")).unwrap();
            let at = random.usize(..=content.len());
            let added = Vec::from_iter((0..random.usize(..20)).map(|_| lines[random.usize(..lines.len())])).concat();
            content.splice(at..(at + random.usize(..9)).min(content.len()), added);
            match random.u8(..8) {
                0 => {}
                1 => symlink("a.py", &path).unwrap(),
                2 => fs::write(path.with_extension("rs"), content).unwrap(),
                _ => fs::write(&path, content).unwrap(),
            }
        }
        let laid_over = working_files(&checkout);
        checkout.commit();
        let committed = checkout.git().files("main").unwrap();

        let names = |tree| ask(tree, LookUp::List { path: "**".into() }).names;
        assert_eq!(names(&laid_over), names(&committed), "round {round}");
        for path in names(&committed) {
            assert_eq!(read(&laid_over, &path), read(&committed, &path), "round {round}: {path}");
        }
    }
}

#[test]
fn a_diff_is_served_whether_or_not_the_checkout_has_it_yet() {
    let checkout = Checkout::with(&[("pay.py", "one\n"), ("caller.py", "pay()\n")]);
    let served = |diff: &Change| checkout.git().files_for_diff(diff).unwrap().map(|tree| read(&tree, "pay.py"));
    checkout.write("pay.py", "one\ntwo\n");
    let appended = diff(&checkout, &[]);
    assert_eq!(served(&appended).unwrap(), ["one", "two"]);

    checkout.commit();
    assert_eq!(served(&appended).unwrap(), ["one", "two"]);

    checkout.write("pay.py", "three\n");
    checkout.write("notes.txt", "pay()\n");
    let tree = checkout.git().files_for_diff(&diff(&checkout, &["main~"])).unwrap().unwrap();
    assert_eq!(read(&tree, "pay.py"), ["three"]);
    assert_eq!(holders(&tree, "pay()"), ["caller.py"]);

    checkout.commit();
    assert_eq!(served(&appended), None);
}

#[test]
fn a_diff_cannot_bring_in_a_file_from_outside_the_commit() {
    let checkout = Checkout::with(&[(".gitignore", "ignored\n")]);
    checkout.write("ignored", "canary\n");
    for from in ["ignored", ".git/config", "../ignored"] {
        let text = format!("diff --git a/{from} b/copy\nsimilarity index 100%\ncopy from {from}\ncopy to copy\n");
        let copied = Change::parse(text.as_bytes()).unwrap();
        assert!(checkout.git().files_for_diff(&copied).unwrap().is_none(), "{from}");
    }
}

#[test]
fn every_file_is_searched_when_they_are_read_by_several_processes() {
    let files: Vec<_> = (0..1200).map(|at| (format!("m{at}.py"), format!("{}pay({at})\n", "#\n".repeat(at)))).collect();
    let checkout = Checkout::with(&Vec::from_iter(files.iter().map(|(path, text)| (path.as_str(), text.as_str()))));

    let result = ask(&checkout.git().files("main").unwrap(), LookUp::Search { text: "pay(".into(), path: None });

    assert!(result.note.unwrap().starts_with("Shows 40 of 1200 matching lines in 1200 files."));
}
