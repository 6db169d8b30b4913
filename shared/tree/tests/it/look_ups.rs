use std::sync::{Arc, Mutex};

use gavel_change::TreeEntry;
use gavel_tree::{MAX_TREE_BYTES, MAX_TREE_FILES, Tree, blob_id, size};
use gavel_verdict::{LookUp, PathGlobs};

use crate::world::{ask, entry, list, note, pack, paths, read, search, tree};

fn numbered(count: usize) -> String {
    (1..=count).map(|number| format!("line {number}\n")).collect()
}

#[test]
fn a_search_shows_the_definition_then_source_then_tests_then_generated_files() {
    let tree = tree(&[
        ("a/api.pb.go", "pay(1)\n"),
        ("a/client.py", "# @generated\npay(2)\n"),
        ("a/test_pay.py", "pay(3)\n"),
        ("b.md", "pay(4)\n"),
        ("shop/cart.py", "1\n2\n3\npay(5)\n5\n6\n7\n"),
        ("shop/pay.py", "def pay(amount):\n    a\n    b\n    return c\n"),
    ]);

    let found = ask(&tree, search("pay(", ""));

    assert_eq!(paths(&found), ["shop/pay.py", "shop/cart.py", "a/test_pay.py", "b.md", "a/api.pb.go", "a/client.py"]);
    assert_eq!(found.excerpts[0].lines.last().unwrap(), "    return c");
    assert_eq!((found.excerpts[1].first_line, found.excerpts[1].lines.join(" ")), (2, "2 3 pay(5) 5 6".into()));
    assert_eq!(note(&found), "6 matching lines in 6 files, all shown.");
}

#[test]
fn a_grouped_constant_is_a_definition_and_part_of_a_longer_name_comes_last() {
    let tree = tree(&[
        ("a.go", "\treturn ErrGoneForever\n"),
        ("a_test.go", "var ErrGone = fake()\n"),
        ("b.go", "\treturn ErrGone\n"),
        ("c.go", "var (\n\tErrGone   = errors.New()\n)\n"),
    ]);

    assert_eq!(paths(&ask(&tree, search("ErrGone", ""))), ["c.go", "b.go", "a_test.go", "a.go"]);
}

#[test]
fn a_file_with_many_matches_leaves_room_for_the_others() {
    let found = ask(&tree(&[("a.py", "pay()\n".repeat(500)), ("z.py", "x = pay()\n".into())]), search("pay(", ""));

    assert_eq!(paths(&found), ["a.py", "z.py"]);
    assert!(note(&found).starts_with("Shows 40 of 501 matching lines in 2 files."), "{}", note(&found));
}

#[test]
fn a_search_names_the_files_that_it_has_no_room_for() {
    let files: Vec<_> = (10..52).map(|at| (format!("m{at}.py"), "pay()\n")).collect();

    let found = ask(&tree(&files), search("pay", ""));

    assert!(note(&found).ends_with("Files not shown include: m50.py (1), m51.py (1)."), "{}", note(&found));
}

#[test]
fn a_search_is_literal_and_keeps_to_a_file_a_directory_or_a_glob() {
    let tree = tree(&[("app/[id].ts", "a.*b"), ("app/i.ts", "a.*b"), ("app.py", "a.*b"), ("apps/x.py", "axb a.*b")]);
    for (path, expected) in [
        ("app/[id].ts", &["app/[id].ts"][..]),
        ("./app/", &["app/[id].ts", "app/i.ts"]),
        ("*.py", &["app.py", "apps/x.py"]),
        ("apps/**", &["apps/x.py"]),
        ("app/{", &[]),
    ] {
        assert_eq!(paths(&ask(&tree, search("a.*b", path))), expected, "{path}");
    }
    assert!(note(&ask(&tree, search("a.b", ""))).starts_with("No match."));
    assert!(note(&ask(&tree, search(" ", ""))).starts_with("A search needs text"));
    assert_eq!(paths(&ask(&tree, search("{\n  axb\n}", ""))), ["apps/x.py"]);
}

#[test]
fn a_read_has_a_default_and_a_longest_range_and_gives_the_files_length() {
    let tree = tree(&[("a", numbered(1000))]);
    for (from_line, to_line, expected) in [
        (None, None, "Lines 1-200 of 1000."),
        (Some(0), Some(u32::MAX), "Lines 1-400 of 1000."),
        (Some(40), Some(42), "Lines 40-42 of 1000."),
        (Some(990), Some(3), "Lines 990-1000 of 1000."),
        (Some(u32::MAX), None, "The file has 1000 lines."),
    ] {
        let found = ask(&tree, LookUp::Read { path: "a".into(), from_line, to_line });
        assert_eq!(note(&found), expected);
        assert!(found.excerpts.iter().all(|it| it.lines[0] == format!("line {}", it.first_line)));
    }
}

#[test]
fn long_lines_are_cut_other_encodings_escaped_and_credentials_masked() {
    let long = format!("{0}needle{0}", "é ".repeat(1000));
    let key = format!("key = ghp_{}", "a1B2".repeat(9));
    let tree = tree(&[("long", long.as_bytes()), ("latin", b"caf\xe9\r\n"), ("settings", key.as_bytes())]);

    let line = &ask(&tree, search("needle", "")).excerpts[0].lines[0];
    assert!(line.len() < 560 && line.contains("needle") && line.matches("bytes cut]").count() == 2, "{line}");
    assert_eq!(ask(&tree, read("latin")).excerpts[0].lines, ["caf⟦\\xe9⟧\r"]);
    assert_eq!(ask(&tree, search("caf", "")).excerpts[0].lines, ["caf⟦\\xe9⟧\r"]);
    assert_eq!(ask(&tree, search("key", "")).excerpts[0].lines, ["key = [masked]"]);
}

#[test]
fn a_credential_is_masked_wherever_its_file_is_cut() {
    let pod = "env:\n- name: DB_PASSWORD\n  value: Tr0ub4dor3xyz\n- name: MODE\n  value: needle\n";
    let pod = tree(&[("pod.yaml", pod)]);
    for look_up in [search("needle", ""), LookUp::Read { path: "pod.yaml".into(), from_line: Some(3), to_line: None }] {
        assert_eq!(ask(&pod, look_up).excerpts[0].lines[0], "  value: [masked]");
    }
    for (lead, gap) in [0, 9000].into_iter().flat_map(|lead| (0..400).step_by(3).map(move |gap| (lead, gap))) {
        let [lead, gap] = [lead, gap].map(|bytes| ".".repeat(bytes));
        let secret = r#" "password": "Tr0ub4dor3xyz" "#;
        let line = format!("{lead}{secret}{gap}needle{gap}{secret}{}", ".".repeat(600));
        let tree = tree(&[("one.json", line)]);
        for look_up in [search("needle", ""), search("Tr0ub", ""), read("one.json")] {
            let shown = &ask(&tree, look_up).excerpts[0].lines[0];
            assert!(!shown.contains("Tr0") && !shown.contains("xyz") && shown.len() < 560, "{shown}");
        }
    }
}

#[test]
fn no_cut_off_part_of_a_credential_shows_when_masking_shrinks_a_long_line() {
    let token = format!("ghp_{}", "a1B2".repeat(990));
    for shift in 0..12 {
        let near = format!("ghp_{}{}", "Zz".repeat(20), " ".repeat(shift + 1));
        let tree = tree(&[("min.js", format!("{near}{token} needle {token} {near}"))]);
        let shown = &ask(&tree, search("needle", "")).excerpts[0].lines[0];
        assert!(!shown.contains("Zz"), "{shown}");
    }
}

#[test]
fn a_search_says_which_text_it_passed_over() {
    let tree =
        tree(&[("prod.tfvars", &b"old_name = 3"[..]), ("a.py", b"old_name('\0')"), ("a.png", b"\x89\0old_name")]);
    let found = ask(&tree, search("old_name", ""));
    assert!(found.excerpts.is_empty());
    assert!(note(&found).contains("1 file, such as a.py. Files that are named as credentials"), "{found:?}");
    assert!(note(&ask(&tree, search("old_name", "*.tfvars"))).contains("named as credentials"));
}

#[test]
fn a_list_gives_whole_paths_and_a_wrong_path_gets_a_hint() {
    let tree = tree(&[("src/a.rs", ""), ("src/pay/card.rs", ""), ("src/pay/cash.rs", ""), ("top", "")]);

    assert_eq!(ask(&tree, list("")).names, ["src/", "top"]);
    assert_eq!(ask(&tree, read("src")).names, ["src/pay/", "src/a.rs"]);
    assert_eq!(ask(&tree, list("**/ca*.rs")).names, ["src/pay/card.rs", "src/pay/cash.rs"]);
    assert!(note(&ask(&tree, read("src/Card.ts"))).ends_with("similar name: src/pay/card.rs"));
    assert!(note(&ask(&tree, read("src/pay/x/y.rs"))).ends_with("The nearest directory is src/pay/"));
}

#[test]
fn exempt_paths_links_binaries_and_paths_that_leave_the_commit_are_never_served() {
    let pack = pack();
    let files = ["ok", "private/a", "b.pem", ".git/config", "x/.GIT/config", "../up", "/root", "link", "module"];
    let mut listing = Vec::from(files.map(|path| entry(path, b"canary")));
    (listing[7].mode, listing[8].mode) = ("120000".into(), "160000".into());
    listing.push(entry("binary", b"canary\0"));
    [&b"canary"[..], b"canary\0"].iter().for_each(|bytes| pack.add(&blob_id(bytes), bytes).unwrap());
    let tree = Tree::new(listing, pack).unwrap();
    let exempt = PathGlobs::try_from(vec!["private/".to_owned(), "*.pem".into()]).unwrap();
    let ask = |look_up| tree.serve(&[look_up], &exempt, 60_000).unwrap().remove(0);

    assert_eq!(paths(&ask(search("canary", ""))), ["ok"]);
    assert_eq!(ask(list(".")).names, ["binary", "link", "module", "ok"]);
    for path in files[1..].iter().chain(&["binary", "/ok", "x/../ok", "./private/a", "private", "priv*/*", "link/ok"]) {
        assert_eq!(paths(&ask(read(path))), [""; 0], "{path}");
        assert_eq!(paths(&ask(search("canary", path))), [""; 0], "{path}");
    }
    assert_eq!(ask(list("private")).names, [""; 0]);
    assert_eq!(note(&ask(read("a"))), "Not found in this commit.");
}

#[test]
fn a_batch_shares_its_budget_and_gives_the_same_answer_each_time() {
    let files: Vec<_> =
        (0..300).map(|at| (format!("src/m{at}.py"), numbered(if at < 298 { 3 } else { 900 }))).collect();
    let tree = tree(&files);
    let batch = [read("src/m299.py"), search("line", ""), read("src/m1.py"), list("src"), read("src/m298.py")];
    let mut random = fastrand::Rng::with_seed(14);
    for bytes in (0..12).map(|_| random.usize(2500..12_000)) {
        let results = tree.serve(&batch, &PathGlobs::default(), bytes).unwrap();

        let sizes: Vec<_> = results.iter().map(size).collect();
        assert!(sizes.iter().sum::<usize>() <= bytes, "{sizes:?} of {bytes}");
        assert!([0, 1, 3, 4].iter().all(|&at| sizes[at] > bytes / 10), "{sizes:?} of {bytes}");
        assert_eq!(note(&results[2]), "Lines 1-3 of 3.");
        assert_eq!(results, tree.serve(&batch, &PathGlobs::default(), bytes).unwrap());
    }
    let starved = tree.serve(&batch, &PathGlobs::default(), 0).unwrap();
    assert!(starved.iter().all(|it| it.excerpts.is_empty() && it.names.is_empty() && it.note.is_some()));
}

#[test]
fn a_blob_is_loaded_once_and_only_when_a_look_up_needs_it() {
    let loaded = Arc::new(Mutex::new(0));
    let counter = loaded.clone();
    let tree = Tree::new(vec![entry("a", b"one"), entry("b", b"two")], pack()).unwrap().loading(move |ids, pack| {
        *counter.lock().unwrap() += ids.len();
        ids.iter().try_for_each(|id| pack.add(id, b"text"))
    });
    for (look_up, expected) in [(list(""), 0), (read("a"), 1), (search("x", ""), 2), (search("y", ""), 2)] {
        ask(&tree, look_up);
        assert_eq!(*loaded.lock().unwrap(), expected);
    }
}

#[test]
fn a_repository_past_a_limit_is_refused_for_good() {
    let huge = TreeEntry { size: Some(MAX_TREE_BYTES + 1), ..entry("a", b"") };
    for (listing, limit) in [(vec![huge], "2 GiB"), (vec![entry("a", b""); MAX_TREE_FILES + 1], "200000 files")] {
        let failure = Tree::new(listing, pack()).err().unwrap();
        assert!(failure.is_permanent() && failure.message.ends_with(limit), "{failure}");
    }
}

#[test]
fn a_path_may_have_windows_separators_or_a_frameworks_brackets() {
    let files = ["src/app.py", "app/[slug]/page.tsx", "app/[post-id]/page.tsx", "app/[[...all]]/page.tsx", "v1.txt"];
    let tree = tree(&files.map(|path| (path, "needle\n")));
    let asked = [r"src\app.py", "app/[slug]/*.tsx", "**/[post-id]/*", r"app\[[...all]]\*.tsx", "v[0-9].txt"];
    for (asked, file) in asked.into_iter().zip(files) {
        assert_eq!(paths(&ask(&tree, search("needle", asked))), [file], "{asked}");
        assert_eq!(ask(&tree, list(asked)).names, [file], "{asked}");
    }
    assert_eq!(paths(&ask(&tree, read(r".\src\app.py"))), ["src/app.py"]);

    let exempt = gavel_verdict::PathGlobs::try_from(vec!["src/".into(), "app/[slug]/".into()]).unwrap();
    for result in tree.serve(&[read(r"src\app.py"), read("app/[slug]/page.tsx")], &exempt, 60_000).unwrap() {
        assert!(result.excerpts.is_empty() && note(&result).contains("exempts"), "{result:?}");
    }
}
