//! Look-ups in files that come from GitHub's archives.

use std::sync::Arc;

use gavel_fakes::github::{Edit, FakeRepo, Fault};
use gavel_lookup::Archives;
use gavel_pipeline::Repository;
use gavel_tree::Tree;
use gavel_verdict::{LookUp, LookUpResult, PathGlobs};

use super::Site;

fn modules(directory: &str, count: usize) -> Vec<Edit> {
    (0..count).map(|at| Edit::write(format!("{directory}/m{at}.py"), format!("{directory}_{at} = 1\n"))).collect()
}

fn ask(tree: &Tree, look_up: LookUp) -> LookUpResult {
    tree.serve(&[look_up], &PathGlobs::default(), 60_000).unwrap().remove(0)
}

fn found(tree: &Tree, text: &str) -> Vec<String> {
    let excerpts = ask(tree, LookUp::Search { text: text.into(), path: None }).excerpts;
    excerpts.into_iter().map(|excerpt| format!("{}: {}", excerpt.path, excerpt.lines.join("\n"))).collect()
}

fn count(tree: &Tree, text: &str) -> String {
    ask(tree, LookUp::Search { text: text.into(), path: None }).note.unwrap()
}

async fn change(archives: &Archives, repo: &FakeRepo, base: Vec<Edit>, edits: Vec<Edit>) -> Arc<Tree> {
    let base = repo.commit("main", base);
    let head = repo.by("author").open_pull(edits).head();
    archives.tree(&repo.repository(), &base, &head).await.unwrap()
}

impl Site {
    fn archives(&self) -> Archives {
        Archives::new(self.client.clone())
    }

    /// How many archives and how many single blobs have been asked for.
    fn fetched(&self) -> (usize, usize) {
        (self.calls_to("/_archives/").len(), self.calls_to("/git/blobs/").len())
    }
}

#[tokio::test]
async fn the_change_is_laid_over_one_archive_and_a_push_fetches_only_what_it_changed() {
    let site = Site::start().await;
    let archives = site.archives();
    let long = format!("{}/caller.py", "deep/".repeat(30).trim_end_matches('/'));
    site.repo.commit("main", modules("src", 100));
    let base = site.repo.commit("main", [("pay.py", "def pay(a)"), (&long, "pay(1)"), ("gone.py", "pay(2)")]);
    let pull = site.repo.by("author").open_pull([Edit::write("pay.py", "def pay(a, b)"), Edit::delete("gone.py")]);

    for _ in 0..2 {
        let tree = archives.tree(&site.repo.repository(), &base, &pull.head()).await.unwrap();
        assert_eq!(found(&tree, "pay("), ["pay.py: def pay(a, b)".to_owned(), format!("{long}: pay(1)")]);
        assert_eq!((site.fetched(), site.calls_to("/git/trees/").len()), ((1, 1), 1));
    }
    pull.push([("pay.py", "def pay()")]);

    let tree = archives.tree(&site.repo.repository(), &base, &pull.head()).await.unwrap();
    assert_eq!((found(&tree, "def pay"), site.fetched()), (vec!["pay.py: def pay()".into()], (1, 2)));
}

#[tokio::test]
async fn a_pull_request_cannot_hide_or_alter_a_file_with_its_own_attributes() {
    for (attributes, added) in [("* export-ignore", 0), ("* export-ignore", 340), ("* export-subst", 80)] {
        let site = Site::start().await;
        let base = [modules("src", 80), vec![Edit::write("caller.py", "pay($Format:%H$)")]].concat();
        let own = vec![Edit::write(".gitattributes", attributes), Edit::write("new.py", "pay(2, $Format:%H$)")];

        let tree = change(&site.archives(), &site.repo, base, [modules("new", added), own].concat()).await;

        assert_eq!(found(&tree, "pay("), ["caller.py: pay($Format:%H$)", "new.py: pay(2, $Format:%H$)"]);
        let note = count(&tree, " = 1");
        assert!(note.contains(&format!("of {} matching", 80 + added)) && !note.contains("Not searched"), "{note}");
    }
}

#[tokio::test]
async fn what_the_bases_attributes_drop_or_rewrite_is_restored_or_named() {
    let site = Site::start().await;
    let archives = site.archives();
    let attributes = Edit::write(".gitattributes", "tests export-ignore\nversion export-subst\nwin/* eol=crlf\n");
    let base = [modules("tests", 3), modules("win", 60), vec![attributes, Edit::write("version", "$Format:%H$")]];

    let tree = change(&archives, &site.repo, base.concat(), modules("new", 1)).await;

    assert_eq!(found(&tree, "tests_2"), ["tests/m2.py: tests_2 = 1"]);
    assert_eq!(found(&tree, "win_59"), ["win/m59.py: win_59 = 1"]);
    assert_eq!((found(&tree, "Format"), site.fetched()), (vec!["version: $Format:%H$".into()], (1, 5)));

    let tree = change(&archives, &site.repo, modules("tests", 103), modules("tests/new", 2)).await;
    assert_eq!(found(&tree, "tests/new_").len(), 2);
    assert!(count(&tree, "tests_").contains("unavailable: 50 files, such as tests/m"), "{}", count(&tree, "tests_"));
    assert_eq!(site.fetched(), (2, 57));

    change(&archives, &site.repo, modules("tests", 103), modules("later", 1)).await;
    assert_eq!(site.fetched(), (2, 58));
}

#[tokio::test]
async fn a_large_change_takes_a_second_archive_and_a_truncated_listing_is_read_in_parts() {
    let site = Site::start().await;
    site.fake.configure(|settings| settings.tree_entries = 120);

    let tree = change(&site.archives(), &site.repo, modules("src", 100), modules("new", 100)).await;

    assert!(count(&tree, " = 1").starts_with("Shows 40 of 200 matching lines"));
    assert_eq!(site.fetched(), (2, 0));
}

#[tokio::test]
async fn a_listing_stops_soon_after_its_limit() {
    let site = Site::start().await;
    site.fake.configure(|settings| settings.tree_entries = 20);
    let head = site.repo.commit("main", (0..60).flat_map(|at| modules(&format!("d{at}"), 10)));

    let listing = site.reader().tree_within(&head, 25).await.unwrap().unwrap();

    assert!((26..40).contains(&listing.len()) && site.calls_to("/git/trees/").len() < 20);
}

#[tokio::test]
async fn links_and_submodules_serve_nothing() {
    let site = Site::start().await;
    let base = vec![Edit::symlink("old", "a"), Edit::write("a", "one"), Edit::submodule("module", &"1".repeat(40))];

    let tree =
        change(&site.archives(), &site.repo, base, vec![Edit::symlink("new", "../a"), ("b", "two").into()]).await;

    for (path, kind) in [("old", "link"), ("new", "link"), ("module", "submodule")] {
        let result = ask(&tree, LookUp::Read { path: path.into(), from_line: None, to_line: None });
        assert!(result.excerpts.is_empty() && result.note.unwrap().contains(kind), "{path}");
    }
}

#[tokio::test]
async fn what_is_kept_for_one_installation_is_never_served_to_another() {
    let site = Site::start().await;
    let archives = site.archives();
    let head = site.repo.commit("main", [("private.py", "canary"), ("other.py", "")]);
    let own = site.repo.repository();
    assert_eq!(found(&archives.tree(&own, &head, &head).await.unwrap(), "canary").len(), 1);
    let rival = site.fake.repository("rival/widgets");

    assert!(archives.tree(&rival.repository(), &head, &head).await.is_err());
    // Under another installation, even the same repository must be fetched again with that one's token.
    site.fake.fail("GET", "/tarball/", 1, Fault::status(451));
    let moved = Repository { installation: rival.repository().installation, ..own };
    assert!(archives.tree(&moved, &head, &head).await.err().unwrap().message.contains("451"));
    assert_eq!(found(&*change(&archives, &rival, modules("src", 2), modules("new", 1)).await, "canary"), [""; 0]);
}

#[tokio::test]
async fn only_the_last_few_repositories_are_kept() {
    let site = Site::start().await;
    let archives = site.archives();
    let repos = Vec::from_iter((0..5).map(|at| site.fake.repository(&format!("acme/r{at}"))));
    let heads = Vec::from_iter(repos.iter().map(|repo| repo.commit("main", modules("src", 2))));

    for (at, downloads) in [(0, 1), (1, 2), (2, 3), (3, 4), (0, 4), (4, 5), (0, 5), (1, 6)] {
        archives.tree(&repos[at].repository(), &heads[at], &heads[at]).await.unwrap();
        assert_eq!(site.fetched().0, downloads, "repository {at}");
    }
}

#[tokio::test]
async fn a_failed_download_is_tried_again_and_what_had_arrived_is_kept() {
    let site = Site::start().await;
    let archives = site.archives();
    let base = site.repo.commit("main", modules("src", 40));
    let head = site.repo.by("author").open_pull(modules("new", 1)).head();
    let tree = async || archives.tree(&site.repo.repository(), &base, &head).await;

    for (path, status) in [("/tarball/", 502), ("/_archives/", 503), ("/_archives/", 200), ("/git/blobs/", 502)] {
        site.fake.fail("GET", path, 1, Fault::status(status));
        let failure = tree().await.err().unwrap();
        assert!(!failure.is_permanent() && !failure.message.contains("until="), "{failure}");
    }

    assert!(count(&tree().await.unwrap(), " = 1").contains("of 41 matching lines"));
    assert_eq!(site.fetched(), (3, 2));
}
