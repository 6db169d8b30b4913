//! The real client reads changes from the fake GitHub.

use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering};

use async_trait::async_trait;
use gavel_app::{Grant, Persona};
use gavel_change::{Change, Content, FileChange, FileStatus, SYMLINK_MODE};
use gavel_fakes::github::{Edit, FakeGitHub, FakeRepo, Fault};
use gavel_github::{Compared, GitHub, Repo, Transport};
use gavel_local::SqliteStore;
use gavel_pipeline::{Expect, Failure, Item, Key, Recovery, Store, SystemClock, Table, Time, Written};
use http::{Request, Response};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01";
const LIMIT: usize = 5000;

/// Passes calls on until its allowance is spent, and can alter the comparison and the trees.
struct Relay {
    github: FakeGitHub,
    allowance: AtomicIsize,
    alter: fn(String) -> String,
}

#[async_trait]
impl Transport for Relay {
    async fn send(&self, request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>, Failure> {
        if self.allowance.fetch_sub(1, Ordering::SeqCst) <= 0 {
            self.github.fail("GET", "", 1, Fault::throttled(403, 60));
        }
        let is_listing = ["/compare/", "/trees/"].iter().any(|part| request.uri().path().contains(part));
        let altered = |body| (self.alter)(String::from_utf8(body).expect("JSON")).into_bytes();
        Ok(self.github.handle(request).map(|body| if is_listing { altered(body) } else { body }))
    }
}

/// Fails whoever touches it.
struct NoStore;

#[async_trait]
impl Store for NoStore {
    async fn get(&self, _: &Key) -> Result<Option<Item>, Failure> {
        panic!("a small change read the cache")
    }

    async fn put(&self, _: &Key, _: Item, _: Expect) -> Result<Written, Failure> {
        panic!("a small change wrote the cache")
    }

    async fn delete(&self, _: &Key) -> Result<(), Failure> {
        panic!("a small change wrote the cache")
    }

    async fn list(&self, _: &str, _: &str) -> Result<Vec<(String, Item)>, Failure> {
        panic!("a small change read the cache")
    }

    async fn add(&self, _: &Key, _: i64, _: i64, _: Time) -> Result<Option<i64>, Failure> {
        panic!("a small change wrote the cache")
    }
}

struct Scene {
    github: FakeGitHub,
    repo: FakeRepo,
    head: String,
    cache: Table,
}

impl Scene {
    fn new(base: Vec<Edit>, head: Vec<Edit>) -> Self {
        let github = FakeGitHub::new(Arc::new(SystemClock));
        let repo = github.repository("acme/shop");
        repo.commit("main", base);
        let head = repo.commit("topic", head);
        Self { github, repo, head, cache: Table::new(Arc::new(NoStore), Arc::new(SystemClock)) }
    }

    /// Each of `count` files has 200 lines, and its hundredth changes.
    fn editing(count: usize) -> Self {
        let files = |hundredth: &str| {
            let text = |n| format!("{}{hundredth} {n}\n{}", "above\n".repeat(99), "below\n".repeat(100));
            (0..count).map(|n| Edit::write(format!("src/d{}/f{n:04}.rs", n / 1000), text(n))).collect()
        };
        Self::new(files("old"), files("new"))
    }

    fn with_cache(self) -> Self {
        let store = SqliteStore::in_memory().expect("a store");
        Self { cache: Table::new(Arc::new(store), Arc::new(SystemClock)), ..self }
    }

    fn client(&self, allowance: isize, alter: fn(String) -> String) -> Repo {
        let relay = Arc::new(Relay { github: self.github.clone(), allowance: allowance.into(), alter });
        let client = GitHub::new(self.github.url(), relay, self.github.tokens(), Arc::new(SystemClock));
        client.repo(&self.repo.repository(), Persona::Gatekeeper, Grant::Read)
    }

    fn plain_client(&self) -> Repo {
        self.client(isize::MAX, |body| body)
    }

    async fn read_with(&self, client: Repo, limit: usize) -> Result<Compared, Failure> {
        sendable(client.change(&self.repo.tip("main"), &self.head, limit, &self.cache)).await
    }

    async fn read(&self) -> Change {
        self.read_with(self.plain_client(), LIMIT).await.expect("a change").change
    }

    fn reads(&self, fragment: &str) -> usize {
        self.github.calls().iter().filter(|call| call.status == 200 && call.path.contains(fragment)).count()
    }
}

/// A stage awaits these futures inside a `Send` one.
fn sendable<F: Future + Send>(future: F) -> F {
    future
}

fn named<'a>(change: &'a Change, path: &str) -> &'a FileChange {
    change.files.iter().find(|file| file.path == path).expect("a changed file")
}

fn assert_complete(change: &Change, count: usize) {
    assert_eq!((change.files.len(), change.changed_lines()), (count, 2 * count));
    for (n, file) in change.files.iter().enumerate() {
        assert_eq!(file.locate(&format!("new {n}"), None).map(|found| found.line), Some(100), "{}", file.path);
    }
}

#[tokio::test]
async fn ten_files_cost_eleven_reads_and_no_cache() {
    let scene = Scene::editing(10);
    let mut change = scene.read().await;
    scene.plain_client().add_surroundings(&mut change, &scene.head, |file| !file.path.ends_with("f0000.rs")).await;

    assert_complete(&change, 10);
    assert_eq!(scene.reads("/repos/"), 11);
    let shown: Vec<_> = change.files.iter().map(|file| file.shown()[0].lines.len()).collect();
    assert_eq!(shown, [8, 22, 22, 22, 22, 22, 22, 22, 22, 8]);
}

#[tokio::test]
async fn surroundings_that_cannot_be_read_leave_the_change_whole() {
    let scene = Scene::editing(3);
    let mut change = scene.read().await;
    sendable(scene.client(0, |body| body).add_surroundings(&mut change, &scene.head, |_| true)).await;
    assert_eq!(change, scene.read().await);
}

#[tokio::test]
async fn every_path_is_read_at_any_size() {
    for count in [31, 301, 3001] {
        let scene = Scene::editing(count).with_cache();
        assert_complete(&scene.read().await, count);
        assert_eq!(scene.reads("/blobs/"), 2 * count.saturating_sub(300));
    }
}

#[tokio::test]
async fn a_rate_limit_is_resumed_from_and_no_work_is_lost() {
    let scene = Scene::editing(700).with_cache();
    let mut stops = 0;
    // The allowance is less than one batch needs.
    let change = loop {
        match scene.read_with(scene.client(83, |body| body), LIMIT).await {
            Ok(compared) => break compared.change,
            Err(failure) => assert!(matches!(failure.recovery, Recovery::Retry(Some(_))), "{failure}"),
        }
        stops += 1;
        assert!(stops < 10, "the reading starts again each time");
    };
    assert_complete(&change, 700);
    assert_eq!((stops, scene.reads("/blobs/")), (9, 800));
}

#[tokio::test]
async fn too_many_files_are_refused_before_any_blob_is_read() {
    let scene = Scene::editing(401);
    let failure = scene.read_with(scene.plain_client(), 400).await.unwrap_err();
    assert!(failure.is_permanent());
    assert_eq!(
        (failure.message.as_str(), scene.reads("/blobs/")),
        ("the change has 401 files, and the limit is 400", 0)
    );
}

#[tokio::test]
async fn a_truncated_tree_hides_nothing() {
    let scene = Scene::editing(320);
    scene.github.configure(|settings| settings.tree_entries = 100);
    assert_complete(&scene.read().await, 320);
}

#[tokio::test]
async fn a_patch_that_disagrees_with_its_counts_is_replaced_from_blobs() {
    let scene = Scene::editing(2);
    let cut_short = scene.client(isize::MAX, |body| body.replace("-old 0\\n+new 0\\n", " old 0\\n"));
    assert_complete(&scene.read_with(cut_short, LIMIT).await.unwrap().change, 2);
    assert_eq!(scene.reads("/blobs/"), 2);
}

#[tokio::test]
async fn what_the_base_gained_since_is_no_part_of_the_change() {
    let scene = Scene::editing(1);
    let fork = scene.repo.tip("main");
    scene.repo.commit("main", [("later", "text\n")]);
    let compared = scene.read_with(scene.plain_client(), LIMIT).await.unwrap();
    assert_eq!(compared.merge_base, fork);
    assert_complete(&compared.change, 1);
}

#[tokio::test]
async fn every_kind_of_file_is_accounted_for() {
    let (old_commit, new_commit) = ("1".repeat(40), "2".repeat(40));
    let base = vec![Edit::submodule("dep", &old_commit), Edit::write("run", "a\n"), Edit::write("both", "b\n")];
    let head = vec![
        Edit::submodule("dep", &new_commit),
        Edit::executable("run", "a\n"),
        Edit::executable("both", "c\n"),
        Edit::symlink("link", "../secret"),
        Edit::write("bundle.js", "x".repeat(374_000)),
        Edit::write("vendor.tgz", b"\x1f\x8b\x08\0"),
        Edit::write("logo.txt", PNG),
        Edit::write("latin", b"caf\xe9\n"),
        Edit::write("empty", ""),
        Edit::write("huge", vec![0; 17 << 20]),
    ];
    let change = Scene::new(base, head).read().await;

    let file = |path| named(&change, path);
    let first_line = |path| file(path).hunks()[0].lines[0].text.as_str();
    assert_eq!(change.files.len(), 10);
    assert_eq!(
        ["dep", "vendor.tgz", "logo.txt", "huge", "empty"].map(|path| file(path).content.clone()),
        [Content::Submodule, Content::Binary, Content::Media, Content::too_large(), Content::Text(Vec::new())]
    );
    assert_eq!(file("dep").blob, Some(new_commit));
    for (path, lines) in [("run", 0), ("both", 2)] {
        assert_eq!((file(path).new_mode, file(path).changed_lines()), (Some(0o100_755), lines));
    }
    assert_eq!((file("link").new_mode, first_line("link")), (Some(SYMLINK_MODE), "../secret"));
    assert_eq!((first_line("bundle.js").len(), first_line("latin")), (374_000, "caf⟦\\xe9⟧"));
}

#[tokio::test]
async fn a_missing_blob_is_named_and_the_rest_is_read() {
    let scene = Scene::new(vec![Edit::write("a", "a\n")], vec![Edit::write("a", "b\n"), Edit::write("logo", PNG)]);
    scene.github.fail("GET", "/blobs/", usize::MAX, Fault::status(404));
    let change = scene.read().await;
    assert!(matches!(named(&change, "logo").content, Content::Unavailable(_)));
    assert_eq!(named(&change, "a").changed_lines(), 2);
}

#[tokio::test]
async fn a_rename_to_an_odd_path_has_both_names_even_past_the_listed_files() {
    let odd = "z/café\t\"a\\b\" #?%.rs";
    for padding in [0, 300] {
        let mut head = vec![Edit::delete("secure/key.rs"), Edit::write(odd, "key\n")];
        head.extend((0..padding).map(|n| Edit::write(format!("a/{n}"), format!("{n}\n"))));
        let change = Scene::new(vec![Edit::write("secure/key.rs", "key\n")], head).read().await;
        let renamed = named(&change, odd);
        assert_eq!((renamed.status, renamed.old_path.as_deref()), (FileStatus::Renamed, Some("secure/key.rs")));
        assert_eq!(change.files.len(), padding + 1);
    }
}

#[tokio::test]
async fn a_patch_that_lost_or_converted_bytes_is_replaced_from_blobs() {
    let alterations: [fn(String) -> String; 3] =
        [|body| body, |body| body.replace('\u{fffd}', "é"), |body| body.replace('\u{fffd}', "")];
    for alter in alterations {
        let scene = Scene::new(vec![Edit::write("a", "cafe\n")], vec![Edit::write("a", b"caf\xe9\n")]);
        let change = scene.read_with(scene.client(isize::MAX, alter), LIMIT).await.unwrap().change;
        assert_eq!(change.files[0].hunks()[0].lines[1].text, "caf⟦\\xe9⟧");
    }
}

#[tokio::test]
async fn an_exact_patch_needs_no_blob_whatever_its_line_endings() {
    let base = vec![Edit::write("a", "é\r\nb"), Edit::write("b", "1\n"), Edit::write("c", "1\n2")];
    let head = vec![Edit::write("a", "日本\r\nb\n"), Edit::write("b", "1"), Edit::write("c", "3\n2")];
    let scene = Scene::new(base, head);
    assert_eq!((scene.read().await.changed_lines(), scene.reads("/blobs/")), (8, 0));
}

#[tokio::test]
async fn two_paths_that_json_spells_alike_are_both_read() {
    let base = vec![Edit::write("cafX", "old\n"), Edit::write("cafY", "same\n")];
    let scene = Scene::new(base, vec![Edit::write("cafX", "new\n")]);
    let lossy = scene.client(isize::MAX, |body| body.replace("cafX", "caf\u{fffd}").replace("cafY", "caf\u{fffd}"));
    assert_eq!(scene.read_with(lossy, LIMIT).await.unwrap().change.changed_lines(), 2);
}
