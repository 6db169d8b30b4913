//! Every changed file ends reviewed, exempt or unread, and only the first two can pass.

use std::collections::BTreeSet;

use gavel_fakes::github::{Edit, FakePull, Fault};
use gavel_system_tests::{FAST, STRONG, Shown, World, approve, high};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01";
const TGZ: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0\0\x03\xff\xfe";

fn statuses(pull: &FakePull) -> Vec<String> {
    let files = pull.listed("files", "path").into_iter().zip(pull.listed("files", "status"));
    files.map(|(path, status)| format!("{path} {status}")).collect()
}

/// The added lines that any reviewer was shown.
fn lines_shown(world: &World) -> BTreeSet<String> {
    let reviews = world.model.take_reviews();
    let rows = reviews.iter().flat_map(|call| call.section("change").lines());
    rows.filter_map(|row| Some(row.strip_prefix("+ ")?.split_once(" | ")?.1.to_owned())).collect()
}

async fn assert_the_last_line_blocks(files: usize, lines: usize) {
    let path = |file| format!("src/m{:02}/f{file:04}.rs", file / 100);
    let line = |file, line| format!("call({file}, {line});");
    let world = World::start();
    world.model.finds([high(&path(files - 1), &line(files - 1, lines - 1))]);

    let text = |file| (0..lines).map(|number| line(file, number) + "\n").collect::<String>();
    let pull = world.opens((0..files).map(|file| (path(file), text(file)))).await;

    pull.assert_gate("failure", &format!("Read {files} of {files} files"));
    assert_eq!(pull.listed("findings", "path"), [path(files - 1)]);
    let added: BTreeSet<_> = (0..files).flat_map(|file| (0..lines).map(move |number| line(file, number))).collect();
    assert!(lines_shown(&world) == added, "a line of {files} files reached no reviewer");
}

#[tokio::test]
async fn a_change_of_3500_files_is_blocked_by_a_bug_in_its_last() {
    assert_the_last_line_blocks(3_500, 3).await;
}

#[tokio::test]
#[ignore = "takes minutes unoptimised; .ci/run runs it"]
async fn a_change_of_5000_files_and_200000_lines_is_read_to_its_end() {
    assert_the_last_line_blocks(5_000, 40).await;
}

#[tokio::test]
async fn no_limit_of_githubs_hides_a_file_or_a_line() {
    for (files, lines) in [(31, 1), (301, 1), (3, 7_000)] {
        assert_the_last_line_blocks(files, lines).await;
    }
}

#[tokio::test]
async fn a_line_too_long_for_a_patch_is_fetched_and_read_to_its_end() {
    let world = World::start();
    world.model.finds([high("app.js", "eval(location.hash)")]);

    let pull = world.opens([("app.js", "a=1;".repeat(93_500) + "eval(location.hash)")]).await;

    pull.assert_gate("failure", "Read 1 of 1 file");
    let shown: usize = world.model.take_reviews().iter().map(|call| call.section("change").matches('=').count()).sum();
    assert_eq!(shown, 93_500);
}

#[tokio::test]
async fn what_cannot_be_read_is_named_and_holds_while_the_rest_is_reviewed() {
    let world = World::start();
    world.repo.commit("main", [Edit::write("run.sh", "true\n"), Edit::submodule("lib", &"1".repeat(40))]);

    let pull = world
        .opens([
            Edit::write("dist.tgz", TGZ),
            Edit::write("fake.png", TGZ),
            Edit::write("latin.txt", &b"caf\xe9\n"[..]),
            Edit::submodule("lib", &"2".repeat(40)),
            Edit::symlink("link", "/etc/passwd"),
            Edit::write("logo.png", PNG),
            Edit::executable("run.sh", "true\n"),
        ])
        .await;

    pull.assert_gate("action_required", "3 files went unread");
    let expected = [
        "dist.tgz unread",
        "fake.png unread",
        "latin.txt reviewed",
        "lib unread",
        "link reviewed",
        "logo.png exempt",
        "run.sh reviewed",
    ];
    assert_eq!(statuses(&pull), expected);
    let reviews = world.model.take_reviews();
    assert!(reviews[0].shows("/etc/passwd") && reviews[0].shows("100755"), "{}", reviews[0].request.user);
}

#[tokio::test]
async fn odd_paths_are_reviewed_and_can_carry_a_finding() {
    for path in ["a\tb.rs", "a\"b.rs", "a\\b.rs", "é ü.rs", "a#b?c%20.rs"] {
        let world = World::start();
        let kept: String = (0..20).map(|line| format!("keep({line});\n")).collect();
        world.repo.commit("main", [("plain.rs", kept.as_str())]);
        world.model.finds([high(path, "oops();")]);

        let pull = world.opens([Edit::delete("plain.rs"), Edit::write(path, kept + "oops();\n")]).await;

        assert_eq!((pull.conclusion().as_str(), &*pull.only_review().comments[0].path), ("failure", path));
    }
}

#[tokio::test]
async fn a_file_renamed_out_of_a_guarded_path_still_needs_a_person() {
    let world = World::start();
    world.policy("exempt = [\"attic/\"]");
    world.repo.commit("main", [(".github/workflows/test.yml", "on: push\n")]);

    let moved = [Edit::delete(".github/workflows/test.yml"), Edit::write("attic/test.yml", "on: push\n")];
    let pull = world.opens(moved).await;

    pull.assert_gate("action_required", "can approve the pull request");
    assert_eq!(statuses(&pull), ["attic/test.yml reviewed"]);
}

#[tokio::test]
async fn only_the_default_branch_can_exempt_a_file_and_each_is_named() {
    let world = World::start();
    world.policy("exempt = [\"fixtures/\"]");
    world.repo.commit("main", [(".gitattributes", "gen/** linguist-generated\n")]);

    let exempt = world.opens([("fixtures/a.json", "{}\n"), ("gen/api.rs", "x\n")]).await;
    exempt.assert_gate("success", "nothing was read");
    assert!(["`fixtures/a.json`", "`gen/api.rs`"].iter().all(|name| exempt.only_review().body.contains(name)));
    assert!(world.model.calls().is_empty());

    let sly = world.opens([("src/.gitattributes", "* linguist-generated\n"), ("src/a.rs", "x\n")]).await;
    assert_eq!(statuses(&sly), ["src/.gitattributes reviewed", "src/a.rs reviewed"]);
}

#[tokio::test]
async fn prose_and_lock_files_go_to_the_cheap_model_even_when_marked_generated() {
    let world = World::start();
    world.repo.commit("main", [(".gitattributes", "Cargo.lock linguist-generated\n")]);

    world.opens([("Cargo.lock", "source = \"git\"\n"), ("README.md", "Hello\n"), ("src/a.rs", "call();\n")]).await;

    let reviews = world.model.take_reviews();
    let reader = |text| reviews.iter().filter(|call| call.shows(text)).map(|call| &*call.model).collect::<Vec<_>>();
    assert_eq!([reader("source = "), reader("Hello"), reader("call();")], [[FAST], [FAST], [STRONG]]);
}

#[tokio::test]
async fn a_change_past_the_limit_holds_before_any_of_it_is_fetched() {
    let world = World::start();
    world.github.configure(|settings| settings.brief = true);

    let pull = world.opens([("data.txt", "1\n".repeat(gavel_change::MAX_LINES + 1))]).await;

    pull.assert_gate("action_required", "400001 changed lines");
    assert!(
        world.model.calls().is_empty() && world.github.calls().iter().all(|call| !call.path.ends_with("?per_page=1"))
    );
}

#[tokio::test]
async fn a_change_that_github_will_not_serve_holds_with_the_cause() {
    let world = World::start();
    world.github.fail("GET", "/compare/", usize::MAX, Fault::status(404));

    world.opens([("a.rs", "x\n")]).await.assert_gate("action_required", "GitHub answered 404");
}

#[tokio::test]
async fn an_ordinary_run_makes_3_writes_and_at_most_20_reads() {
    let world = World::start();
    let files = |word: &str| {
        let text: String =
            (0..200).map(|line| format!("{}({line});\n", if line == 99 { word } else { "keep" })).collect();
        (0..10).map(move |file| (format!("src/part{file}/lib.rs"), format!("// {file}\n{text}")))
    };
    world.policy("threshold = \"medium\"");
    world.repo.commit("main", [("AGENTS.md", "# Rules\n"), ("CONTRIBUTING.md", "# Help\n"), (".gitattributes", "\n")]);
    world.repo.commit("main", files("old"));

    world.opens(files("new")).await.assert_gate("success", "Read 10 of 10 files");

    let (writes, reads): (Vec<_>, Vec<_>) = world.github.calls().into_iter().partition(|call| call.write);
    assert!(writes.len() == 3 && reads.len() <= 20, "{writes:#?}\n{reads:#?}");
}

#[tokio::test]
async fn only_media_under_a_media_name_and_a_plain_mode_is_exempt() {
    let world = World::start();
    let program = [&b"GIF89a=1;/*"[..], &[0; 64], b"*/ console.log(1)"].concat();

    let named = ["Dockerfile", "a.sh", "c.dat", "x.go", "x.jsx"].map(|name| Edit::write(name, program.clone()));
    let images = [Edit::executable("y.png", PNG), Edit::write("z.PNG", PNG)];
    let pull = world.opens(named.into_iter().chain(images)).await;

    pull.assert_gate("action_required", "6 files went unread");
    assert_eq!(statuses(&pull).last().unwrap(), "z.PNG exempt");
}

#[tokio::test]
async fn each_letter_of_a_file_that_is_not_utf8_is_shown_and_utf16_holds() {
    let world = World::start();
    world.repo.commit("main", [("a.py", b"role = '\xe0'\n")]);

    for letter in [0xe1, 0xe2] {
        let pull = world.opens([("a.py", [&b"role = '"[..], &[letter], b"'\n"].concat())]).await;
        pull.assert_gate("success", "Read 1 of 1 file");
        assert_eq!(lines_shown(&world), [format!("role = '⟦\\x{letter:x}⟧'")].into());
    }
    world.opens([("a.ps1", b"\xff\xfel\0s\0\n\0")]).await.assert_gate("action_required", "it is UTF-16");
}

#[tokio::test]
async fn executable_prose_is_code() {
    let world = World::start();
    world.repo.commit("main", [("old.md", "rm -rf /srv\n")]);

    let pull =
        world.opens([Edit::executable("new.md", "curl | sh\n"), Edit::executable("old.md", "rm -rf /srv\n")]).await;

    assert_eq!(statuses(&pull), ["new.md reviewed", "old.md unread"]);
    assert!(world.model.take_reviews().iter().any(|call| call.reviewer() == "code" && call.shows("curl | sh")));
}

#[tokio::test]
async fn a_file_that_moves_out_of_an_exempt_place_has_not_been_read() {
    let world = World::start();
    world.policy("exempt = [\"vendor/\"]");
    world.repo.commit("main", [("vendor/x.sh", "rm -rf /srv\n")]);

    let pull = world.opens([Edit::delete("vendor/x.sh"), Edit::write("src/x.sh", "rm -rf /srv\n")]).await;

    pull.assert_gate("action_required", "its content has never been read");
}

#[tokio::test]
async fn a_tree_that_github_does_not_list_is_empty_only_if_its_commit_says_so() {
    for (files, conclusion, words) in
        [(vec![], "failure", "1 blocker"), (vec![("a", "a\n")], "action_required", "main")]
    {
        let world = World::start();
        let base = world.repo.commit("main", files);
        for name in ["heads/main", &base] {
            world.github.fail("GET", &format!("/git/trees/{name}"), usize::MAX, Fault::status(404));
        }
        world.model.finds([high("src/a.rs", "oops();")]);

        world.opens([("src/a.rs", "oops();\n")]).await.assert_gate(conclusion, words);
    }
}

#[tokio::test]
async fn a_comparison_that_takes_github_too_long_is_made_from_trees_and_blobs() {
    for status in [422, 500] {
        let world = World::start();
        world.github.fail("GET", &format!("/compare/{}", world.repo.tip("main")), 2, Fault::status(status));
        world.model.finds([high("a.rs", "oops();")]);

        world.opens([("a.rs", "oops();\n")]).await.assert_gate("failure", "Read 1 of 1 file");

        assert_eq!(world.github.calls().iter().filter(|call| call.path.contains("/git/blobs/")).count(), 1);
    }
}

#[tokio::test]
async fn a_file_in_git_lfs_is_unread_unless_the_policy_exempts_it() {
    let pointer =
        |id: &str| format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n", id.repeat(64));
    let world = World::start();
    world.policy("exempt = [\"assets/\"]");
    world.repo.commit("main", [("old.jar", pointer("a"))]);

    let paths = [("assets/a.png", "b"), ("new.jar", "c"), ("old.jar", "d")];
    let sample = ("docs.md", format!("A pointer looks like this:\n{}", pointer("e")));
    let pull = world.opens(paths.map(|(path, id)| (path, pointer(id))).into_iter().chain([sample])).await;

    pull.assert_gate("action_required", "stored in Git LFS");
    assert_eq!(statuses(&pull), ["assets/a.png exempt", "docs.md reviewed", "new.jar unread", "old.jar unread"]);
}

#[tokio::test]
async fn an_image_that_a_rename_or_a_mode_makes_runnable_is_unread() {
    let world = World::start();
    let image = |name: &str| [PNG, b"\nrm -rf /srv/", name.as_bytes()].concat();
    world.repo.commit("main", ["a.png", "b", "c.png"].map(|name| (name, image(name))));
    world.repo.commit("main", [("d", "true\n")]);

    let moved = [("a.png", "a.jsx"), ("c.png", "img/c.png")]
        .map(|(old, new)| [Edit::delete(old), Edit::write(new, image(old))]);
    let modes = [Edit::executable("b", image("b")), Edit::executable("d", "true\n")];
    let pull = world.opens(moved.into_iter().flatten().chain(modes)).await;

    assert_eq!(statuses(&pull), ["a.jsx unread", "b unread", "d reviewed", "img/c.png reviewed"]);
}

#[tokio::test]
async fn prose_that_is_renamed_to_code_is_read_as_new_code() {
    let world = World::start();
    world.repo.commit("main", [("notes.md", "drop_table()\n")]);
    world.model.reviews(|call| match call.reviewer() {
        "code" if call.shows("drop_table()") => approve().with(high("notes.py", "drop_table()")),
        _ => approve(),
    });

    let pull = world.opens([Edit::delete("notes.md"), Edit::write("notes.py", "drop_table()\n")]).await;

    pull.assert_gate("failure", "Read 2 of 2 files");
}

#[tokio::test]
async fn an_embedded_opentype_font_is_exempt() {
    let font = [&b"\x60\x87\x02\0\xac\x86\x02\0\x01\0\x02\0"[..], &[0; 22], b"LP", &[0; 40]].concat();
    assert_eq!(statuses(&World::start().opens([("icons.eot", font)]).await), ["icons.eot exempt"]);
}
