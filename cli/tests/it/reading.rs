//! What `review` reads of a working tree or a diff, what it names as unread, and what it leaves out.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::world::{BAD, DIFF, GOOD, Runs, World};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01";
const BOTH_WAYS: [&str; 2] = ["review", "review --diff ../change.diff"];

/// Stages everything, and saves it as the diff of [`BOTH_WAYS`].
fn stage(world: &World) {
    world.git("add --all");
    world.git("diff --binary --output=../change.diff main");
}

fn prompts(world: &World) -> String {
    world.model.calls().into_iter().map(|call| call.user).collect()
}

#[test]
fn a_program_that_starts_like_an_image_holds_under_any_name_but_an_images() {
    let world = World::with_repository(&[]);
    world.write("logo.png", PNG);
    world.run("review").exits(0).prints("logo.png: an image or font");

    for name in ["x.jsx", "x.go", "Dockerfile"] {
        world.write(name, [&b"GIF89a=1;/*"[..], &[0; 64], b"*/ console.log(1)"].concat());
    }
    world.run("review").exits(3).prints("3 files went unread");
    stage(&world);
    for words in BOTH_WAYS {
        world.run(words).exits(3).prints("3 files went unread").prints("x.jsx: it is binary");
    }
}

#[test]
fn an_image_that_gets_another_name_or_mode_holds() {
    let world = World::with_repository(&[]);
    world.git("checkout -q main");
    for name in ["a.png", "b.png", "c.png"] {
        world.write(name, [PNG, name.as_bytes()].concat());
    }
    world.commit(&[]);
    world.git("mv a.png a.jsx");
    world.git("mv c.png d.png");
    fs::set_permissions(world.path("b.png"), fs::Permissions::from_mode(0o755)).unwrap();
    stage(&world);
    for words in BOTH_WAYS {
        world.run(words).exits(3).prints("2 files went unread").prints("a.jsx: it").prints("b.png: it");
    }
}

#[test]
fn one_letter_of_a_file_that_is_not_utf8_is_a_change_that_the_reviewer_sees() {
    for words in BOTH_WAYS {
        let world = World::with_repository(&[]);
        world.git("checkout -q main");
        world.write("a.py", b"role = '\xe0'\n");
        world.commit(&[]);
        let versions: [(&[u8], &str); 4] = [
            (b"\xe1", "⟦\\xe1⟧"),
            (b"\xe2", "⟦\\xe2⟧"),
            (b"\\xe2", "\\xe2"),
            ("⟦\\xe2⟧".as_bytes(), "⟦\\xe2\\x9f\\xa6⟧\\xe2⟧"),
        ];
        for (letter, shown) in versions {
            world.write("a.py", [b"role = '", letter, b"'\n"].concat());
            stage(&world);
            world.run(words).exits(0);
            let prompt = world.review_calls().pop().unwrap().user;
            assert!(prompt.contains(&format!("- 1 | role = '⟦\\xe0⟧'\n+ 1 | role = '{shown}'")), "{prompt}");
        }
    }
}

#[test]
fn utf16_holds_and_says_so() {
    let world = World::with_repository(&[]);
    world.write("a.ps1", b"\xff\xfel\0s\0\n\0");
    world.run("review").exits(3).prints("a.ps1: it is UTF-16");
    stage(&world);
    world.run(BOTH_WAYS[1]).exits(3).prints("a.ps1: it is UTF-16");
    world.run("review --diff a.ps1").exits(2).tells("line 1: this is UTF-16");
}

#[test]
fn no_part_of_a_diff_is_skipped_after_a_good_one() {
    let world = World::new();
    let review = |part: &str| world.gavel("review --diff -").fed(&format!("{DIFF}{part}"));
    review("Subject: [PATCH] More\nContent-Transfer-Encoding: base64\n\nZGlmZg==\n")
        .exits(2)
        .tells("line 9: this mail");
    review(&DIFF.chars().flat_map(|letter| [letter, '\0']).collect::<String>())
        .exits(2)
        .tells("line 8: this part is UTF-16");
    review("b.py --- Python\n1 safe()  1 unsafe()\n").exits(3).prints("the text from line 8");
    review(&format!("Subject: More\n\n1c1\n< safe()\n---\n> unsafe()\n{DIFF}"))
        .exits(3)
        .prints("the text from line 10");
}

#[test]
fn a_merge_in_a_log_holds_until_its_own_edits_are_shown() {
    let world = World::with_repository(&[]);
    world.commit(&[("a.py", "a = 1\n")]);
    world.git("checkout -q -b side main");
    world.commit(&[("b.py", "b = 1\n")]);
    world.git("merge -q --no-commit topic");
    world.commit(&[("merged.py", "only_in_the_merge()\n")]);

    world.git("log -p --output=../change.diff main..");
    world.run(BOTH_WAYS[1]).exits(3).prints("the diff says `Merge: ");
    world.git("log -p --first-parent --output=../change.diff main..");
    world.run(BOTH_WAYS[1]).exits(0);
    assert!(prompts(&world).contains("only_in_the_merge()"));
}

#[test]
fn a_path_in_a_diff_cannot_borrow_an_exempt_directory() {
    let world = World::with_repository(&[(".github/gavel.toml", "exempt = ['vendor/']")]);
    world.gavel("review --diff -").fed(&DIFF.replace("sum.py", "vendor/../sum.py")).prints("Files: 1 reviewed");
}

#[test]
fn uncommitted_edits_in_a_submodule_are_unread() {
    let world = World::with_repository(&[]);
    world.git("checkout -q main");
    world.write("dep/sum.py", GOOD);
    for words in ["init -q", "add --all", "commit -q -m First"] {
        world.git(&format!("-C dep {words}"));
    }
    world.commit(&[]);
    world.git("checkout -q -b edits");
    world.git("config diff.ignoreSubmodules all");
    world.git("-C dep config status.showUntrackedFiles no");
    world.run("review").exits(0).prints("the change is empty");

    for path in ["dep/sum.py", "dep/new.py"] {
        world.git("-C dep checkout -q .");
        world.write(path, BAD);
        world.run("review").exits(3).prints("dep: it is a submodule with uncommitted edits");
    }
}

#[test]
fn untracked_credentials_and_binaries_are_left_out_and_named_and_the_rest_is_listed() {
    let world = World::with_repository(&[]);
    let key = "-----BEGIN OPENSSH PRIVATE KEY-----\nsesame\n-----END OPENSSH PRIVATE KEY-----\n";
    let account = r#"{"private_key": "-----BEGIN PRIVATE KEY-----\nsesame"}"#;
    let secret = [
        (".env", "A=sesame"),
        ("api/.env.local", "A=sesame"),
        ("dev.pem", "sesame"),
        ("deploy", key),
        ("a.json", account),
    ];
    let binary = [("cpu.prof", "\x1f\0sesame"), ("server", "\x7fELF\0sesame")];
    for (path, text) in secret.iter().chain(&binary).chain(&[(".env.example", "A=sample"), ("new.py", GOOD)]) {
        world.write(path, text);
    }
    world.git("init -q nested");

    let ran = world.run("review").exits(0).tells("untracked, and part of the review: .env.example, new.py\n");
    let ran =
        ran.tells("left out of the review: .env, a.json, api/.env.local, cpu.prof, deploy, dev.pem, nested/, server\n");
    ran.prints(".env: left out, as an untracked credential file").prints("cpu.prof: left out, as an untracked binary");
    assert!(prompts(&world).contains("A=sample") && !prompts(&world).contains("sesame"));

    world.git("add .env cpu.prof");
    world.run("review").exits(3).prints("cpu.prof: it is binary");
    assert!(prompts(&world).contains("File: \".env\""), "a file that will be committed is reviewed");
}

#[test]
fn copies_and_variants_of_credential_files_are_left_out_too() {
    let world = World::with_repository(&[]);
    let names = "credentials.json.bak secrets.env.bak .envrc.local env.local .secrets.toml secret.yaml \
        terraform.tfvars.json prod.tfstate.backup .netrc~";
    names.split_whitespace().for_each(|path| world.write(path, "A=sesame"));
    world.write("deploy", "# prod\n-----BEGIN PRIVATE KEY-----\nsesame\n-----END PRIVATE KEY-----\n");
    world.write("secrets.py", GOOD);
    world.run("review").exits(0).tells("untracked, and part of the review: secrets.py\n");
    assert!(!prompts(&world).contains("sesame"));
}

#[test]
fn edits_that_git_is_told_to_overlook_are_named_and_not_sent() {
    let world = World::with_repository(&[("a.yml", "a: 1\n"), ("b.yml", "b: 1\n"), ("same.yml", "c: 1\n")]);
    world.git("update-index --assume-unchanged a.yml same.yml");
    world.git("update-index --skip-worktree b.yml");
    ["a.yml", "b.yml"].into_iter().for_each(|path| world.write(path, "password: sesame\n"));

    world
        .run("review")
        .exits(0)
        .tells("left out of the review: a.yml, b.yml\n")
        .prints("a.yml: left out, as local edits");
    assert!(!prompts(&world).contains("sesame"));
}

#[test]
fn a_change_past_a_limit_holds_with_no_call() {
    let world = World::with_repository(&[]);
    for name in ["a.csv", "b.csv"] {
        world.write(name, "1,2\n".repeat(200_001));
    }
    world.run("review").exits(3).prints("more than 400000 changed lines");
    stage(&world);
    for words in BOTH_WAYS {
        world.run(words).exits(3).prints("more than 400000 changed lines");
    }
    assert_eq!(world.model.calls(), []);

    world.write("../answer.json", crate::world::approval([]).to_string());
    world.run("decide ../answer.json --diff ../change.diff").exits(3).prints("more than 400000 changed lines");
}
