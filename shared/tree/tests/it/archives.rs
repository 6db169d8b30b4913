use flate2::Compression;
use flate2::write::GzEncoder;
use gavel_tree::Tree;
use tar::{Builder, EntryType, Header};

use crate::world::{ask, entry, note, pack, paths, read, search};

/// Writes names as they are given, which `tar` would refuse to do.
fn archive(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut builder = Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    for (kind, name, content) in entries {
        let mut header = Header::new_old();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(*kind);
        let (link, content) = if kind.is_symlink() || kind.is_hard_link() { (*content, "") } else { ("", *content) };
        header.set_link_name_literal(link).expect("a short name");
        header.set_size(content.len() as u64);
        header.set_cksum();
        builder.append(&header, content.as_bytes()).expect("memory");
    }
    builder.into_inner().and_then(GzEncoder::finish).expect("memory")
}

#[test]
fn only_bytes_that_hash_to_the_commits_blobs_are_taken() {
    let files = [("same", "pay(1)\n"), ("crlf", "pay(2)\n"), ("rewritten", "pay(3)\n"), ("dropped", "pay(4)\n")];
    let pack = pack();
    let tree = Tree::new(files.map(|(path, text)| entry(path, text.as_bytes())).into(), pack.clone()).unwrap();
    let archive = archive(&[
        (EntryType::XGlobalHeader, "pax_global_header", "15 comment=abc\n"),
        (EntryType::Regular, "top/rewritten", "pay(9)\n"),
        (EntryType::Regular, "top/extra", "pay(5)\n"),
        (EntryType::Regular, "top/crlf", "pay(2)\r\n"),
        (EntryType::Regular, "top/same", "pay(1)\n"),
    ]);

    pack.add_archive(&archive[..], tree.missing()).unwrap();

    let found = ask(&tree, search("pay(", ""));
    assert_eq!(paths(&found), ["crlf", "same"]);
    assert_eq!(found.excerpts[0].lines, ["pay(2)"]);
    assert!(note(&found).ends_with("unavailable: 2 files, such as dropped, rewritten."), "{}", note(&found));
    assert_eq!(
        note(&ask(&tree, read("rewritten"))),
        "Not served: this is in the commit, but its content could not be had."
    );
}

#[test]
fn a_hostile_archive_writes_no_file_and_reads_none() {
    let directory = tempfile::tempdir().unwrap();
    let inside = |name: &str| directory.path().join(name).display().to_string();
    std::fs::write(inside("private"), "canary\n").unwrap();
    let pack = pack();
    let tree = Tree::new(vec![entry("a", b"text\n"), entry("b", b"canary\n")], pack.clone()).unwrap();
    let archive = archive(&[
        (EntryType::Symlink, "top/link", &inside("")),
        (EntryType::Regular, "top/link/through", "text\n"),
        (EntryType::Regular, &inside("absolute"), "text\n"),
        (EntryType::Regular, &format!("top/../../../../..{}", inside("upward")), "text\n"),
        (EntryType::Link, "top/b", &inside("private")),
        (EntryType::Symlink, "top/b", &inside("private")),
    ]);

    pack.add_archive(&archive[..], tree.missing()).unwrap();

    assert_eq!(directory.path().read_dir().unwrap().count(), 1);
    assert_eq!(pack.bytes(), 5);
    assert_eq!(paths(&ask(&tree, read("b"))), [""; 0]);
}

#[test]
fn an_archive_that_is_cut_short_is_a_failure_to_retry() {
    let text = "line\n".repeat(1000);
    let whole = archive(&[(EntryType::Regular, "top/a", &text)]);
    for bytes in [&whole[..whole.len() / 2], &whole[..100], b"<html>"] {
        let pack = pack();
        let tree = Tree::new(vec![entry("a", text.as_bytes())], pack.clone()).unwrap();

        assert!(!pack.add_archive(bytes, tree.missing()).unwrap_err().is_permanent());
        assert_eq!(pack.bytes(), 0);
    }
}
