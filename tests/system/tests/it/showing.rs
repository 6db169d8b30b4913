//! What a review and a check put first, put inline, and don't repeat.

use gavel_pipeline::Failure;
use gavel_system_tests::{Answer, Reply, Shown, World, approve, high, low, medium};

const CHANGE: [(&str, &str); 1] = [("a.py", "total = a - b\nlimit = None\n")];
const HINT: &str = "Only low findings block this. To make them suggestions, set `threshold = \"medium\"`";

#[tokio::test]
async fn a_low_finding_whose_quote_is_nowhere_after_the_repair_is_a_suggestion_marked_as_unverified() {
    let world = World::start();
    world.model.answers(approve().with(low("a.py", "invented()")));

    let pull = world.opens(CHANGE).await;

    pull.assert_gate("success", "**Unverified:** its quote is not in that file");
    assert_eq!(pull.listed("findings", "status"), ["suggestion"]);
    assert!(world.model.calls().iter().any(|call| call.is_repair()));
    assert!(pull.only_review().comments.is_empty());
}

#[tokio::test]
async fn a_low_finding_whose_repair_never_came_still_holds() {
    let world = World::start();
    world.model.reviews(|call| match call.is_repair() {
        true => Reply::from(Failure::permanent("the credit is spent")),
        false => approve().with(low("a.py", "invented()")).into(),
    });

    world.opens(CHANGE).await.assert_gate("action_required", "the credit is spent");
}

#[tokio::test]
async fn a_medium_bug_under_a_high_threshold_goes_inline_once_and_is_marked_as_not_blocking() {
    let world = World::start();
    world.policy("threshold = 'high'");
    world.model.finds([medium("a.py", "total = a - b"), low("a.py", "limit = None")]);

    let pull = world.opens(CHANGE).await;

    pull.assert_gate("success", "#### Not blocking");
    let review = pull.only_review();
    assert!(
        !review.body.contains("nothing to fix") && review.body.contains("<summary>1 suggestion<"),
        "{}",
        review.body
    );
    assert_eq!(review.comments.len(), 1);
    assert!(review.comments[0].body.starts_with("**F1** medium · not blocking"), "{}", review.comments[0].body);

    pull.by("admin").dismiss(review.id);
    world.pushes(&pull, [("b.py", "step = 1\n")]).await;
    let again = pull.last_review();
    assert!(again.comments.is_empty() && !again.body.contains("**Fix:**"), "{}", again.body);
    assert_eq!(again.body.matches("(still open)").count(), 2, "{}", again.body);
}

#[tokio::test]
async fn inline_comments_that_do_not_block_are_capped_and_come_after_the_blockers() {
    let world = World::start();
    world.policy("threshold = 'high'");
    let line = |number: usize| format!("value_{number} = compute({number})\n");
    let findings = (0..15).map(|number| medium("a.py", &line(number))).chain([high("a.py", &line(15))]);
    world.model.answers(findings.fold(approve(), Answer::with));

    let review = world.opens([("a.py", (0..16).map(line).collect::<String>())]).await.only_review();

    let marked: Vec<_> = review.comments.iter().map(|comment| comment.body.contains("not blocking")).collect();
    assert_eq!(marked, [vec![false], vec![true; 10]].concat());
    assert_eq!(review.body.matches("**Fix:**").count(), 5, "the rest are in the body, in full");
}

#[tokio::test]
async fn with_annotations_a_medium_bug_that_does_not_block_is_a_warning() {
    let world = World::start();
    world.policy("threshold = 'high'\nfindings_as = 'annotations'");
    world.model.finds([medium("a.py", "total = a - b"), low("a.py", "limit = None")]);

    let annotations = world.opens(CHANGE).await.gate().annotations;

    let shown: Vec<_> = annotations.iter().map(|one| (&one["annotation_level"], &one["title"])).collect();
    assert_eq!(shown, [(&"warning".into(), &"F1 medium, not blocking".into())]);
}

#[tokio::test]
async fn spent_credit_is_the_headline() {
    let world = World::start();
    world.model.answers(Failure::permanent("the account's quota or credit is spent"));

    let title = world.opens(CHANGE).await.gate().title;

    assert!(
        title.starts_with("On hold: the code reviewer did not answer: ") && title.contains("credit is spent"),
        "{title}"
    );
}

#[tokio::test]
async fn a_change_that_only_low_findings_block_says_how_a_team_would_change_that() {
    for (other, is_hinted) in [(low("a.py", "total = a - b"), true), (medium("a.py", "total = a - b"), false)] {
        let world = World::start();
        world.model.finds([low("a.py", "limit = None"), other]);

        let pull = world.opens(CHANGE).await;

        assert_eq!(pull.conclusion(), "failure");
        assert_eq!([pull.gate().summary, pull.only_review().body].map(|text| text.contains(HINT)), [is_hinted; 2]);
    }
}
