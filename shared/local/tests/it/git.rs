use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use gavel_change::{Change, Content, FileChange, FileStatus, SYMLINK_MODE, TreeEntry};
use gavel_local::Git;
use tempfile::TempDir;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01";

pub struct Checkout(TempDir);

impl Checkout {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let checkout = Self(TempDir::new().expect("a directory"));
        checkout.run("init --initial-branch main");
        checkout.run("config user.name tester");
        checkout.run("config user.email tester@example.com");
        files.iter().for_each(|(path, text)| checkout.write(path, text));
        checkout.commit();
        checkout
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn run(&self, arguments: &str) {
        let mut git = Command::new("git");
        git.current_dir(&self.0).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        assert!(git.args(arguments.split(' ')).output().expect("git").status.success(), "git {arguments}");
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().expect("a parent")).expect("a directory");
        fs::write(self.path(path), content).expect("a file");
    }

    pub fn commit(&self) {
        self.run("add --all");
        self.run("commit --allow-empty --message work");
    }

    pub fn git(&self) -> Git {
        Git::open(self.0.path()).expect("a repository")
    }
}

fn named<'a>(change: &'a Change, path: &str) -> &'a FileChange {
    change.files.iter().find(|file| file.path == path).expect("a changed file")
}

fn paths(change: &Change) -> Vec<&str> {
    change.files.iter().map(|file| file.path.as_str()).collect()
}

fn snapshot(directory: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let entries = fs::read_dir(directory).expect("a directory").map(|entry| entry.expect("an entry").path());
    let read = |path: PathBuf| fs::read(&path).map_or_else(|_| snapshot(&path), |bytes| vec![(path.clone(), bytes)]);
    entries.flat_map(read).collect()
}

#[test]
fn the_working_tree_is_read_without_writing_to_the_repository() {
    let checkout = Checkout::with(&[(".gitignore", "ignored\n"), ("edited", "a\n"), ("gone", "b\n"), ("same", "c\n")]);
    checkout.run("config core.splitIndex true");
    checkout.write("staged", "d\n");
    checkout.run("add staged");
    for path in ["edited", "ignored", "sub/untracked"] {
        checkout.write(path, "new\n");
    }
    fs::remove_file(checkout.path("gone")).unwrap();
    let before = snapshot(&checkout.path(".git"));

    let change = Git::open(&checkout.path("sub")).unwrap().change("main", None).unwrap();

    assert_eq!(paths(&change), ["edited", "gone", "staged", "sub/untracked"]);
    assert_eq!(change.changed_lines(), 5);
    assert!(snapshot(&checkout.path(".git")) == before);
    checkout.commit();
    assert_eq!(checkout.git().change("main~", Some("main")).unwrap(), change);
}

#[test]
fn every_kind_of_file_is_accounted_for() {
    let long: String = (0..100).map(|number| format!("line {number}\n")).collect();
    let checkout = Checkout::with(&[("guarded/a", &long), ("run", "x\n")]);
    fs::remove_file(checkout.path("guarded/a")).unwrap();
    checkout.write("é\t\"\\\n", long.replace("line 50", "changed"));
    checkout.write("image.txt", PNG);
    checkout.write("archive.png", b"\x1f\x8b\x08\0");
    checkout.write("latin", b"caf\xe9\n");
    checkout.write("huge", vec![b'x'; 17 << 20]);
    symlink("/etc/hostname", checkout.path("link")).unwrap();
    fs::set_permissions(checkout.path("run"), fs::Permissions::from_mode(0o755)).unwrap();
    fs::create_dir(checkout.path("dep")).unwrap();
    checkout.run(&format!("update-index --add --cacheinfo 160000,{},dep", "1".repeat(40)));

    let change = checkout.git().change("HEAD", None).unwrap();

    let renamed = named(&change, "é\t\"\\\n");
    assert_eq!((renamed.status, renamed.old_path.as_deref()), (FileStatus::Renamed, Some("guarded/a")));
    assert_eq!(renamed.surroundings[0].lines.len(), 101);
    let contents = ["image.txt", "archive.png", "dep", "huge"].map(|path| named(&change, path).content.clone());
    assert_eq!(contents, [Content::Media, Content::Binary, Content::Submodule, Content::too_large()]);
    assert_eq!(named(&change, "latin").hunks()[0].lines[0].text, "caf⟦\\xe9⟧");
    let link = named(&change, "link");
    assert_eq!((link.new_mode, link.hunks()[0].lines[0].text.as_str()), (Some(SYMLINK_MODE), "/etc/hostname"));
    assert_eq!(named(&change, "run").new_mode, Some(0o100_755));
}

#[test]
fn no_setting_or_attribute_hides_an_edit() {
    let checkout = Checkout::with(&[(".gitattributes", "a binary\nb diff=hide\n"), ("a", "1\n"), ("b", "1\n")]);
    for setting in ["diff.external true", "diff.hide.textconv true", "diff.noprefix true", "color.ui always"] {
        checkout.run(&format!("config {setting}"));
    }
    checkout.write("a", "2\n");
    checkout.write("b", "2\n");
    assert_eq!(checkout.git().change("HEAD", None).unwrap().changed_lines(), 4);
}

#[test]
fn line_endings_that_a_commit_would_undo_are_no_change() {
    let checkout = Checkout::with(&[(".gitattributes", "* text eol=crlf\n"), ("a", "1\n2\n")]);
    checkout.write("a", "1\r\n2\r\n3\r\n");
    assert_eq!(checkout.git().change("HEAD", None).unwrap().changed_lines(), 1);
}

#[test]
fn a_revision_is_never_an_option() {
    let checkout = Checkout::with(&[("a", "1\n")]);
    for rev in ["--output=written", "--all", "-h", "", "^HEAD", "HEAD..HEAD", "HEAD:a", "missing"] {
        let failure = checkout.git().change(rev, Some("HEAD")).unwrap_err();
        assert!(failure.is_permanent(), "{rev}");
    }
    assert_eq!(checkout.git().resolve("--all").unwrap_err().message, "\"--all\" names no commit in this repository");
    assert!(!checkout.path("written").exists());
}

#[test]
fn a_tree_lists_every_path_and_reads_a_link_as_its_target() {
    let checkout = Checkout::with(&[("AGENTS.md", "rules"), ("d\n/x", "odd"), ("docs/a 1", "a")]);
    symlink("../AGENTS.md", checkout.path("docs/CLAUDE.md")).unwrap();
    checkout.commit();
    let tree = checkout.git().tree("HEAD").unwrap();
    let read = |TreeEntry { path, mode, sha, .. }| {
        format!("{mode} {path} {}", String::from_utf8(tree.blob(&sha).unwrap()).unwrap())
    };
    assert_eq!(
        tree.entries().unwrap().into_iter().map(read).collect::<Vec<_>>(),
        ["100644 AGENTS.md rules", "100644 d\n/x odd", "120000 docs/CLAUDE.md ../AGENTS.md", "100644 docs/a 1 a"]
    );
    assert!(tree.blob(&"1".repeat(40)).is_err());
}

#[test]
fn a_worktree_shares_the_repositorys_identity_and_has_its_own_branch() {
    let checkout = Checkout::with(&[("a", "1\n")]);
    checkout.run("worktree add -b topic linked");
    checkout.write("linked/a", "2\n");
    let (main, linked) = (checkout.git(), Git::open(&checkout.path("linked")).unwrap());
    assert_eq!(linked.identity(), main.identity());
    assert_ne!(Checkout::with(&[]).git().identity(), main.identity());
    assert_eq!((linked.branch().unwrap().as_deref(), linked.user().as_str()), (Some("topic"), "tester"));
    assert_eq!(paths(&linked.change("main", None).unwrap()), ["a"]);
    checkout.run("switch --detach");
    assert_eq!(main.branch().unwrap(), None);
}

#[test]
fn the_remotes_default_branch_comes_first() {
    let checkout = Checkout::with(&[]);
    let git = checkout.git();
    assert_eq!(git.default_branch().unwrap().unwrap().name, "main");
    checkout.run("update-ref refs/remotes/origin/develop HEAD");
    checkout.run("symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/develop");
    checkout.commit();
    let default = git.default_branch().unwrap().unwrap();
    assert_eq!((default.name.as_str(), default.commit), ("develop", git.resolve("HEAD~").unwrap()));
    assert_eq!(git.merge_base("origin/develop", "HEAD", None).unwrap(), git.resolve("HEAD~").unwrap());
}

#[test]
fn a_directory_outside_any_repository_is_refused() {
    let failure = Git::open(TempDir::new().unwrap().path()).unwrap_err();
    assert!(failure.message.contains("can't be read as a git working tree"), "{failure}");
}

#[test]
fn a_rename_that_makes_a_program_of_prose_or_an_image_shows_what_is_in_it() {
    let checkout = Checkout::with(&[("notes.md", "drop_table()\n"), ("tool", "true\n")]);
    checkout.write("logo.png", PNG);
    checkout.commit();
    ["mv notes.md notes.py", "mv logo.png deploy.sh", "mv tool tool.sh"].into_iter().for_each(|git| checkout.run(git));

    let change = checkout.git().change("HEAD", None).unwrap();

    let lines = |path| (named(&change, path).status, named(&change, path).changed_lines());
    assert_eq!([lines("notes.md"), lines("notes.py")], [(FileStatus::Removed, 1), (FileStatus::Added, 1)]);
    assert_eq!((&named(&change, "deploy.sh").content, lines("tool.sh")), (&Content::Media, (FileStatus::Renamed, 0)));
}

#[test]
fn paths_that_are_not_utf8_stay_apart() {
    let checkout = Checkout::with(&[]);
    for name in [b"caf\xe8", b"caf\xe9"] {
        let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name);
        // Some file systems take only UTF-8.
        let Ok(()) = fs::write(checkout.0.path().join(name), "x\n") else { return };
    }
    assert_eq!(paths(&checkout.git().change("HEAD", None).unwrap()), ["caf⟦\\xe8⟧", "caf⟦\\xe9⟧"]);
}

#[test]
fn a_file_and_a_directory_can_take_each_others_place() {
    let checkout = Checkout::with(&[("a", "1\n"), ("b/c", "2\n"), ("d/e", "3\n")]);
    fs::remove_file(checkout.path("a")).unwrap();
    ["b", "d"].into_iter().for_each(|directory| fs::remove_dir_all(checkout.path(directory)).unwrap());
    ["a/x", "b", ":(glob)*", "--help"].into_iter().for_each(|path| checkout.write(path, path));
    symlink("a", checkout.path("d")).unwrap();

    let change = checkout.git().change("HEAD", None).unwrap();

    checkout.commit();
    assert_eq!(change, checkout.git().change("HEAD~", Some("HEAD")).unwrap());
}

#[test]
fn a_file_in_conflict_and_one_that_is_to_be_added_are_read_from_disk() {
    let checkout = Checkout::with(&[("a", "1\n")]);
    checkout.write("a", "2\n");
    checkout.run("stash");
    checkout.write("a", "3\n");
    checkout.commit();
    let popped = Command::new("git").current_dir(&checkout.0).args(["stash", "pop"]).output().unwrap();
    assert!(!popped.status.success());
    checkout.write("new", "4\n");
    checkout.run("add --intent-to-add new");

    let change = checkout.git().change("HEAD", None).unwrap();

    assert_eq!([named(&change, "a").changed_lines(), named(&change, "new").changed_lines()], [4, 1]);
}

#[test]
fn a_sparse_checkout_removes_nothing() {
    let checkout = Checkout::with(&[("in/a", "1\n"), ("out/b", "2\n")]);
    checkout.run("sparse-checkout set --sparse-index in");
    checkout.write("in/a", "3\n");
    checkout.write("elsewhere/c", "4\n");
    let change = checkout.git().change("HEAD", None).unwrap();
    assert_eq!((paths(&change), change.left_out.len()), (vec!["elsewhere/c", "in/a"], 0));
}

#[test]
fn only_what_changes_counts_towards_the_limits() {
    let rows = "1,2\n".repeat(gavel_change::MAX_LINES + 1);
    let checkout = Checkout::with(&[("old.csv", &rows), (".gitattributes", "*.big filter=first\n")]);
    checkout.run("config filter.first.clean head");
    fs::rename(checkout.path("old.csv"), checkout.path("moved.csv")).unwrap();
    checkout.write("filtered.big", &rows);
    let change = checkout.git().change("HEAD", None).unwrap();
    assert_eq!((change.over_limit, change.changed_lines()), (None, 10));

    checkout.write("copy.csv", &rows);
    assert_eq!(checkout.git().change("HEAD", None).unwrap(), gavel_change::OverLimit::Lines.into());
    checkout.commit();
    assert_eq!(checkout.git().change("HEAD~", Some("HEAD")).unwrap(), gavel_change::OverLimit::Lines.into());
}

#[test]
fn large_files_are_past_the_limit_when_rewritten_and_not_when_barely_edited() {
    let (names, text) = (["a", "b", "c", "d", "e"], |letter: &str| (letter.repeat(9_999) + "\n").repeat(1_400));
    let checkout = Checkout::with(&[]);
    checkout.run("config core.compression 0");
    names.iter().for_each(|name| checkout.write(name, text("x")));
    checkout.commit();
    for (content, limit) in [(text("x") + "more\n", None), (text("y") + "more\n", Some(gavel_change::OverLimit::Text))]
    {
        names.iter().for_each(|name| checkout.write(name, &content));
        assert_eq!(checkout.git().change("HEAD", None).unwrap().over_limit, limit);
    }
}
