//! The CI doctor.

use std::time::Duration;

use gavel_pipeline::{Failure, Stage};
use serde_json::json;

use crate::scene::*;

const LOG: &str =
    "Compiling cart\nassertion failed: 3 != 7\n##[error]Process completed with exit code 101.\nCleaning up\n";

fn diagnoses(world: &World, cause: &str, quote: &str) {
    let answer =
        format!("```json\n{}\n```", json!({ "cause": cause, "quote": quote, "suggested_fix": "Add the fee." }));
    world.model.on(Purpose::Diagnosis, move |_| Reply::Text(answer.clone()));
}

async fn fails(world: &World, pull: &FakePull, job: &str) -> Vec<String> {
    pull.fail_job(job, LOG);
    world.drain().await;
    gavel_comments(pull)
}

#[tokio::test]
async fn the_doctor_is_off_by_default() {
    let world = team("");
    diagnoses(&world, "A wrong sum", "3 != 7");
    assert_eq!(fails(&world, &world.opens([(CART, cart(FIX))]).await, "test").await, [""; 0]);
    assert_eq!(world.model.calls_for(Purpose::Diagnosis).len(), 0);
}

#[tokio::test]
async fn one_comment_is_kept_up_to_date() {
    let world = team("ci_doctor = true");
    let pull = world.opens([(CART, cart(FIX))]).await;
    let causes = ["A wrong sum", "A lint", "Another sum", "A new head"];
    for (cause, job, shown) in [(0, "test", &[0][..]), (1, "lint", &[0, 1]), (2, "test", &[1, 2]), (3, "test", &[3])] {
        if cause == 3 {
            pull.push_empty_commit();
        }
        diagnoses(&world, causes[cause], "assertion failed: 3 != 7");
        let comments = fails(&world, &pull, job).await;
        assert_eq!(comments.len(), 1);
        assert_says(&comments[0], "assertion failed: 3 != 7");
        assert_eq!((0..4).filter(|index| comments[0].contains(causes[*index])).collect::<Vec<_>>(), shown);
    }
    pull.by("admin").delete_comment(pull.comments()[0].id);
    assert_eq!(fails(&world, &pull, "test").await.len(), 1);
}

#[tokio::test]
async fn a_diagnosis_whose_quote_is_not_in_the_log_is_dropped() {
    let world = team("ci_doctor = true");
    let pull = world.opens([(CART, cart(FIX))]).await;
    for quote in ["out of memory", " "] {
        diagnoses(&world, "A guess", quote);
        assert_eq!(fails(&world, &pull, "test").await, [""; 0]);
    }
    assert_eq!(world.model.calls_for(Purpose::Diagnosis).len(), 2);
}

#[tokio::test]
async fn credentials_in_a_log_never_reach_the_model() {
    let world = team("ci_doctor = true");
    let token = format!("ghp_{}", "a1".repeat(18));
    world.opens([(CART, cart(FIX))]).await.fail_job("test", &format!("using {token}\n{LOG}"));
    world.drain().await;
    let call = world.model.calls_for(Purpose::Diagnosis).remove(0);
    assert!(call.mentions("3 != 7") && !call.mentions(&token));
}

#[tokio::test]
async fn the_doctor_never_touches_the_verdict() {
    for is_blocked in [true, false] {
        let world = team("ci_doctor = true");
        let pull = if is_blocked { blocked(&world).await } else { world.opens([(CART, cart(FIX))]).await };
        let before = (world.repo.check_runs(&pull.head()), pull.reviews());
        diagnoses(&world, "A wrong sum", "3 != 7");
        assert_eq!(fails(&world, &pull, "test").await.len(), 1);
        world.model.on(Purpose::Diagnosis, |_| Failure::permanent("the model is down"));
        fails(&world, &pull, "lint").await;
        assert_eq!((world.repo.check_runs(&pull.head()), pull.reviews()), before);
    }
}

#[tokio::test]
async fn a_pending_check_does_not_show_the_doctors_waits() {
    let world = team("ci_doctor = true");
    world.pause(Stage::Aggregate);
    let pull = world.opens([(CART, cart(FIX))]).await;
    world.model.on(Purpose::Diagnosis, |_| Failure::retry_after(Duration::from_mins(10), "too many requests"));
    pull.fail_job("test", LOG);
    world.drain_for(Duration::from_mins(1)).await;
    assert_eq!((world.model.calls_for(Purpose::Diagnosis).len(), &*pull.gate().title), (1, "Reviewing"));
}
