//! What the client reads, past the first page and past GitHub's limits.

use std::sync::Arc;

use gavel_app::{Grant, Persona};
use gavel_fakes::github::{Edit, Fault, NewPull, Role};
use gavel_github::{GitHub, HttpTransport, Permission, PersonalToken, RequiredCheck, State};

use super::Site;

#[tokio::test]
async fn a_pull_request_is_read_through_its_life() {
    let site = Site::start().await;
    let pull = site.pull();
    let read = site.reader().pull(pull.number).await.unwrap().unwrap();
    assert_eq!((read.state, read.draft, read.merged, read.body.as_str()), (State::Open, false, false, ""));
    assert_eq!((read.changed_files, read.additions, read.deletions), (Some(1), Some(1), Some(1)));
    assert_eq!((read.head.sha.to_string(), read.base.sha.to_string()), (pull.head(), site.repo.tip("main")));
    assert_eq!(read.head.repo_id, Some(read.base.repo.id));
    assert_eq!((read.user.unwrap().login, read.author_association), ("author".into(), "COLLABORATOR".into()));

    pull.merge();
    let read = site.reader().pull(pull.number).await.unwrap().unwrap();
    assert_eq!((read.state, read.merged), (State::Closed, true));
    assert_eq!(site.reader().pull(99).await.unwrap(), None);
}

#[tokio::test]
async fn a_strangers_stacked_draft_from_a_fork_shows_as_one() {
    let site = Site::start().await;
    let new = NewPull { fork: true, draft: true, stack_base: Some("main".into()), ..NewPull::default() };
    let pull = site.repo.by("stranger").open_pull_with(new, [("a", "a\n")]);
    let read = site.reader().pull(pull.number).await.unwrap().unwrap();
    assert_ne!(read.head.repo_id, Some(read.base.repo.id));
    assert_eq!((read.draft, read.stack_base.as_deref(), &*read.author_association), (true, Some("main"), "NONE"));
}

#[tokio::test]
async fn two_pull_requests_with_one_head_are_both_found() {
    let site = Site::start().await;
    let pull = site.pull();
    site.repo.set_branch("lax", "main");
    site.repo.open_pull_from(&pull.branch(), "lax");
    site.repo.open_pull([("other", "x\n")]).close();
    let found = site.reader().open_pulls().await.unwrap();
    let mut bases: Vec<_> = found.iter().map(|pull| pull.base.branch.as_str()).collect();
    bases.sort_unstable();
    assert_eq!(bases, ["lax", "main"]);
}

#[tokio::test]
async fn commits_past_githubs_cap_are_known_to_be_missing() {
    let site = Site::start().await;
    site.fake.configure(|settings| settings.brief = true);
    let pull = site.pull();
    for _ in 1..250 {
        pull.by("pusher").push_empty_commit();
    }
    let listed = site.reader().pull_commits(pull.number).await.unwrap();
    assert_eq!((listed.commits.len(), listed.complete), (250, true));
    assert_eq!(listed.commits[1].author.as_deref(), Some("pusher"));
    pull.push_empty_commit();
    assert!(!site.reader().pull_commits(pull.number).await.unwrap().complete);
}

#[tokio::test]
async fn a_list_is_read_to_its_last_page() {
    let site = Site::start().await;
    let issue = site.repo.open_issue("Spec", "Text");
    let ids: Vec<_> = (0..201).map(|n| issue.comment(&n.to_string())).collect();
    let comments = site.reader().issue_comments(issue.number).await.unwrap();
    assert_eq!(comments.iter().map(|comment| comment.id).collect::<Vec<_>>(), ids);
    assert_eq!(site.calls_to("/comments"), [200; 3]);
}

#[tokio::test]
async fn branches_and_the_checks_that_they_require() {
    let site = Site::start().await;
    let sha = site.repo.commit("release/1#2", [("a", "a\n")]);
    site.repo.require_check("release/1#2", "gavel", Some(101));
    site.repo.protect("release/1#2", "build", None);
    let reader = site.reader();
    assert_eq!(reader.repository().await.unwrap().unwrap().default_branch, "main");
    let branches = reader.branches().await.unwrap();
    assert_eq!(branches.iter().map(|branch| branch.protected).collect::<Vec<_>>(), [false, true]);
    assert_eq!(reader.branch("release/1#2").await.unwrap().unwrap().sha, sha);
    assert_eq!(reader.branch("gone").await.unwrap(), None);
    let required = |context: &str, integration_id| RequiredCheck { context: context.into(), integration_id };
    assert_eq!(
        reader.branch_rules("release/1#2").await.unwrap(),
        [required("build", None), required("gavel", Some(101))]
    );
    site.repo.require_reviews("main", 2);
    assert_eq!(reader.branch_rules("main").await.unwrap(), []);
    assert_eq!(
        [reader.required_reviews("main").await.unwrap(), reader.required_reviews("release/1#2").await.unwrap()],
        [2, 0]
    );

    let message = "Upgrade to GitHub Pro or make this repository public".into();
    site.fake.fail("GET", "/rules/", usize::MAX, Fault::Reply { status: 403, message, headers: [].into() });
    assert_eq!(reader.branch_rules("release/1#2").await.unwrap(), [required("build", None)]);
}

#[tokio::test]
async fn roles_become_permissions() {
    let site = Site::start().await;
    site.repo.grant("maintainer", Role::Maintain);
    site.repo.grant("triager", Role::Triage);
    use Permission::{Admin, None, Read, Write};
    for (login, expected) in [("admin", Admin), ("maintainer", Write), ("triager", Read), ("helper[bot]", None)] {
        assert_eq!(site.reader().permission(login).await.unwrap(), expected, "{login}");
    }
}

#[tokio::test]
async fn files_keep_their_bytes_and_their_odd_names() {
    let site = Site::start().await;
    let (name, bytes) = ("docs/é ?#%\t\"x\".bin", vec![0, 159, 146, 150]);
    let sha = site.repo.commit("main", [Edit::write(name, bytes.clone()), Edit::symlink("docs/link", "../README")]);
    site.repo.commit("main", [("README", "hello\n")]);
    let reader = site.reader();
    assert_eq!(reader.file(name, &sha).await.unwrap(), Some(bytes));
    assert_eq!(reader.file("README", &sha).await.unwrap(), None);
    assert_eq!(reader.file("docs/link", "main").await.unwrap().unwrap(), b"hello\n");
    // The id that git gives this content.
    assert_eq!(reader.blob("ce013625030ba8dba906f756967f9e9ca394464a").await.unwrap().unwrap(), b"hello\n");
    assert_eq!(reader.blob(&"0".repeat(40)).await.unwrap(), None);
}

#[tokio::test]
async fn a_truncated_tree_is_read_in_parts() {
    let site = Site::start().await;
    let files = (0..30).map(|n| Edit::write(format!("d{}/e{}/f{n}", n % 2, n % 3), n.to_string()));
    site.repo.commit("main", files.chain([Edit::symlink("link", "d0"), Edit::submodule("vendor", &"a".repeat(40))]));
    let whole = site.reader().tree("main").await.unwrap().unwrap();
    assert_eq!((whole.len(), site.calls_to("/trees/").len()), (32, 1));
    assert!(whole[30].is_symlink() && whole[31].is_submodule());

    site.fake.configure(|settings| settings.tree_entries = 6);
    assert_eq!(site.reader().tree("main").await.unwrap().unwrap(), whole);
    assert!(site.calls_to("/trees/").len() > 3);
    assert_eq!(site.reader().tree("gone").await.unwrap(), None);
}

#[tokio::test]
async fn the_merge_queue_is_read_in_order_across_pages() {
    let site = Site::start().await;
    site.fake.configure(|settings| settings.brief = true);
    assert_eq!(site.reader().merge_queue("main").await.unwrap(), None);
    let pulls: Vec<_> = (0..101).map(|n| site.repo.open_pull([(format!("f{n}"), "x\n")])).collect();
    let built: Vec<_> = pulls.iter().map(|pull| pull.enqueue()).collect();
    let queue = site.reader().merge_queue("main").await.unwrap().unwrap();
    assert_eq!(queue.iter().map(|entry| entry.head_commit.clone().unwrap()).collect::<Vec<_>>(), built);
    assert_eq!((queue[100].pull, &queue[100].pull_head.to_string()), (101, &pulls[100].head()));
    assert_eq!(queue[100].base_commit.as_ref(), Some(&built[99]));
}

#[tokio::test]
async fn a_jobs_log_is_behind_a_redirect() {
    let site = Site::start().await;
    let job = site.pull().fail_job("test", "error: 1 failed\n");
    assert_eq!(site.reader().job_log(job).await.unwrap().unwrap(), "error: 1 failed\n");
    assert_eq!(site.calls_to("logs"), [302, 200]);
    assert_eq!(site.reader().job_log(job + 1).await.unwrap(), None);
}

#[tokio::test]
async fn a_person_or_nobody_reads_by_enterprise_servers_addresses() {
    let site = Site::start().await;
    site.pull().enqueue();
    let client = |token: Option<String>| {
        let (url, token) = (format!("{}/api/v3/", site.fake.url()), PersonalToken(token.map(Into::into)));
        let github = GitHub::new(url, Arc::new(HttpTransport::new()), Arc::new(token), site.clock.clone());
        github.repo(&site.repo.repository(), Persona::Reviewer, Grant::Read)
    };
    assert!(client(None).pull(1).await.unwrap().is_some());
    site.repo.make_private();
    assert_eq!(client(None).pull(1).await.unwrap(), None);
    let author = client(Some(site.fake.personal_token("author")));
    assert_eq!(author.pull_commits(1).await.unwrap().commits.len(), 1);
    assert_eq!(author.merge_queue("main").await.unwrap().unwrap().len(), 1);
}
