//! What the client writes, and what GitHub turns down.

use gavel_app::Persona;
use gavel_fakes::github::FakeGitHub;
use gavel_github::{
    Annotation, AnnotationLevel, CheckAction, Conclusion, DiffSide, NewCheckRun, NewReview, ReviewComment, ReviewEvent,
    ReviewState,
};

use super::{Site, assert_refused};

fn pending(head_sha: String) -> NewCheckRun {
    let (name, title, summary) = ("gavel".into(), "Reviewing".into(), "Soon".into());
    NewCheckRun {
        name,
        head_sha: head_sha.into(),
        title,
        summary,
        external_id: "run-1".into(),
        ..NewCheckRun::default()
    }
}

fn annotation() -> Annotation {
    let (path, title, message) = ("list.txt".into(), "F1".into(), "Wrong".into());
    Annotation { path, start_line: 10, end_line: 10, level: AnnotationLevel::Failure, title, message }
}

pub(super) fn review(commit_id: String, event: ReviewEvent, anchors: &[(u32, DiffSide)]) -> NewReview {
    let comment = |&(line, side)| ReviewComment {
        path: "list.txt".into(),
        line,
        side,
        start_line: None,
        start_side: None,
        body: "Here".into(),
    };
    NewReview { commit_id, event, body: "Verdict".into(), comments: anchors.iter().map(comment).collect() }
}

#[tokio::test]
async fn a_check_run_completes_once_and_a_newer_one_replaces_it() {
    let site = Site::start().await;
    let (pull, gatekeeper) = (site.pull(), site.writer(Persona::Gatekeeper));
    let run = gatekeeper.create_check_run(&pending(pull.head())).await.unwrap().accepted().unwrap();
    assert_eq!((run.is_completed(), run.external_id.as_str()), (false, "run-1"));

    let retry = CheckAction { label: "Retry".into(), description: "Again".into(), identifier: "retry".into() };
    let (conclusion, annotations, actions) = (Some(Conclusion::Failure), vec![annotation(); 50], vec![retry]);
    let failed = NewCheckRun { conclusion, annotations, actions, ..pending(pull.head()) };
    gatekeeper.update_check_run(run.id, &failed).await.unwrap().accepted().unwrap();
    let twice = gatekeeper.update_check_run(run.id, &failed).await.unwrap().accepted().unwrap();
    assert_eq!(twice.output.annotations_count, 100);
    let reopened = gatekeeper.update_check_run(run.id, &pending(pull.head())).await.unwrap().accepted().unwrap();
    assert_eq!((reopened.is_completed(), reopened.conclusion.as_deref()), (true, Some("failure")));

    let passed = NewCheckRun { conclusion: Some(Conclusion::Success), ..pending(pull.head()) };
    let newer = gatekeeper.create_check_run(&passed).await.unwrap().accepted().unwrap();
    assert!(pull.check("gavel").unwrap().passes());
    let app = gatekeeper.identity().await.unwrap().app_id;
    let listed = gatekeeper.check_runs(&pull.head(), "gavel", app).await.unwrap();
    assert_eq!(listed.iter().map(|run| run.id).collect::<Vec<_>>(), [newer.id, run.id]);
    assert_eq!(gatekeeper.check_runs(&pull.head(), "gavel", app + 1).await.unwrap(), []);
    assert_eq!(gatekeeper.check_runs(&pull.head(), "build", None).await.unwrap(), []);
}

#[tokio::test]
async fn a_check_run_past_a_limit_is_refused() {
    let site = Site::start().await;
    let (pull, gatekeeper) = (site.pull(), site.writer(Persona::Gatekeeper));
    for (run, reason) in [
        (NewCheckRun { summary: "é".repeat(32_768), ..pending(pull.head()) }, "bytesize"),
        (NewCheckRun { annotations: vec![annotation(); 51], ..pending(pull.head()) }, "50 annotations"),
        (pending("0".repeat(40)), "No commit found"),
    ] {
        assert_refused(gatekeeper.create_check_run(&run).await.unwrap(), reason);
    }
    assert_eq!(pull.check("gavel"), None);
}

#[tokio::test]
async fn a_review_lands_only_if_every_anchor_is_in_a_hunk() {
    let site = Site::start().await;
    let (pull, reviewer) = (site.pull(), site.writer(Persona::Reviewer));
    let changes = |anchors: &[_]| review(pull.head(), ReviewEvent::RequestChanges, anchors);
    for line in [6, 14] {
        let refused = reviewer.create_review(1, &changes(&[(10, DiffSide::Right), (line, DiffSide::Right)])).await;
        assert_refused(refused.unwrap(), "Line could not be resolved");
    }
    assert_eq!(pull.reviews(), []);
    let good = changes(&[(7, DiffSide::Right), (13, DiffSide::Right), (10, DiffSide::Left)]);
    let posted = reviewer.create_review(1, &good).await.unwrap().accepted().unwrap();
    assert_eq!((posted.state, posted.commit_id.clone()), (ReviewState::ChangesRequested, Some(pull.head())));
    assert_eq!(pull.reviews()[0].comments.len(), 3);
    assert_eq!(reviewer.reviews(1).await.unwrap(), [posted]);

    site.fake.configure(|settings| settings.save_refused_review = true);
    assert_refused(reviewer.create_review(1, &changes(&[(1, DiffSide::Right)])).await.unwrap(), "Line");
    assert_eq!((pull.reviews()[1].body.as_str(), pull.reviews()[1].comments.len()), ("Verdict", 0));
}

#[tokio::test]
async fn a_body_is_measured_in_characters() {
    let site = Site::start().await;
    let (pull, reviewer) = (site.pull(), site.writer(Persona::Reviewer));
    let of = |length| NewReview { body: "é".repeat(length), ..review(pull.head(), ReviewEvent::Comment, &[]) };
    assert_refused(reviewer.create_review(1, &of(65_537)).await.unwrap(), "too long");
    reviewer.create_review(1, &of(65_536)).await.unwrap().accepted().unwrap();
}

#[tokio::test]
async fn on_its_own_pull_request_an_app_can_only_comment() {
    let site = Site::start().await;
    let (pull, reviewer) = (site.repo.by("gavel[bot]").open_pull([("a", "a\n")]), site.writer(Persona::Reviewer));
    for event in [ReviewEvent::Approve, ReviewEvent::RequestChanges] {
        assert_refused(reviewer.create_review(1, &review(pull.head(), event, &[])).await.unwrap(), "your own");
    }
    let comment = review(pull.head(), ReviewEvent::Comment, &[]);
    let posted = reviewer.create_review(1, &comment).await.unwrap().accepted().unwrap();
    assert!(posted.user.unwrap().is_bot);
    assert_refused(reviewer.dismiss_review(1, posted.id, "Stale").await.unwrap(), "commented");
}

#[tokio::test]
async fn a_review_is_dismissed_once() {
    let site = Site::start().await;
    let (id, reviewer) = (site.pull().by("admin").request_changes("No"), site.writer(Persona::Reviewer));
    let dismissed = reviewer.dismiss_review(1, id, "Fixed").await.unwrap().accepted().unwrap();
    assert_eq!(dismissed.state, ReviewState::Dismissed);
    assert_refused(reviewer.dismiss_review(1, id, "Fixed").await.unwrap(), "dismissed");
}

#[tokio::test]
async fn a_comment_is_kept_up_to_date_until_someone_deletes_it() {
    let site = Site::start().await;
    let (pull, doctor) = (site.pull(), site.writer(Persona::CiDoctor));
    let comment = doctor.create_comment(1, "First").await.unwrap().accepted().unwrap();
    site.wait(std::time::Duration::from_secs(5));
    let edited = doctor.update_comment(comment.id, "Second").await.unwrap().accepted().unwrap();
    assert_eq!((pull.comments()[0].body.as_str(), edited.updated_at.since(edited.created_at).as_secs()), ("Second", 5));
    pull.delete_comment(comment.id);
    assert_refused(doctor.update_comment(comment.id, "Third").await.unwrap(), "gone");
}

#[tokio::test]
async fn the_secretary_files_issues_and_finds_its_own() {
    let site = Site::with(FakeGitHub::with_four_apps).await;
    site.pull();
    let secretary = site.writer(Persona::Secretary);
    let filed = secretary.create_issue("Later", "Details").await.unwrap().accepted().unwrap();
    assert_eq!(secretary.issues_created_by("gavel-secretary[bot]").await.unwrap(), std::slice::from_ref(&filed));
    assert_eq!(site.reader().issue(2).await.unwrap(), Some(filed));
    assert!(site.reader().issue(1).await.unwrap().unwrap().is_pull);
    assert_eq!(site.reader().issue(3).await.unwrap(), None);
    site.repo.turn_off_issues();
    assert_refused(secretary.create_issue("Later", "Details").await.unwrap(), "disabled");
}

#[tokio::test]
async fn a_token_does_only_its_own_job_in_its_own_repository() {
    let site = Site::start().await;
    let pull = site.pull();
    let approval = review(pull.head(), ReviewEvent::Approve, &[]);
    for failure in [
        site.reader().create_review(1, &approval).await.unwrap_err(),
        site.writer(Persona::Gatekeeper).create_review(1, &approval).await.unwrap_err(),
        site.writer(Persona::Reviewer).create_check_run(&pending(pull.head())).await.unwrap_err(),
        site.writer(Persona::Reviewer).create_issue("Later", "").await.unwrap_err(),
        site.writer(Persona::Secretary).file("list.txt", "main").await.unwrap_err(),
        site.writer(Persona::Secretary).merge_queue("main").await.unwrap_err(),
    ] {
        assert!(failure.is_permanent() && failure.message.contains("not accessible by integration"), "{failure}");
    }
    let other = site.fake.repository("acme/other").repository();
    let narrowed = gavel_pipeline::Repository { name: other.name, ..site.repo.repository() };
    let client = site.client.repo(&narrowed, Persona::Gatekeeper, gavel_app::Grant::Read);
    assert_eq!(client.repository().await.unwrap(), None);
}
