//! What the list and the charts say of runs that the real stages made.

use std::time::Duration;

use gavel_observatory::{Bill, Board, Charts, Detail, Listing, Period, Row, Standing, State};
use gavel_pipeline::{Clock, Stage, Time};
use gavel_records::Run;
use gavel_system_tests::{Purpose, World, approve, high, request_changes};
use gavel_verdict::{Code, ModelVerdict, Verdict};
use serde_json::json;

use crate::{SUM, newest, rows};

const MINUTE: Duration = Duration::from_mins(1);

#[tokio::test]
async fn a_run_is_shown_in_each_stage_in_turn() {
    let world = World::start();
    let mut board = Board::new(1);
    Stage::ALL[1..].iter().for_each(|stage| world.pause(*stage));
    // Only a push waits in `dispatch` for long enough to be seen.
    let pull = world.opens(SUM).await;
    world.clock.advance(MINUTE);
    pull.push([("src/sum.py", "total = 0\n")]);
    world.drain_for(Duration::ZERO).await;
    assert_eq!(rows(&world, &mut board).await[0].stage, Some(Stage::Dispatch));
    for stage in Stage::ALL[1..].iter().filter(|stage| **stage != Stage::Lookup) {
        world.drain().await;
        let row = rows(&world, &mut board).await.remove(0);
        assert_eq!((row.stage, row.answers), (Some(*stage), (*stage == Stage::Review).then_some((0, 2))));
        world.clock.advance(MINUTE);
        world.resume(*stage);
    }
    world.drain().await;
    let row = rows(&world, &mut board).await.remove(0);
    assert_eq!((row.state, row.stage), (State::Decided(Verdict::Approve), None));
    assert_eq!((row.repository.as_str(), row.pull, row.author.as_str()), ("acme/widgets", Some(1), "author"));
    let before_the_wait_for_post = world.clock.now().0 - 60_000 - row.started.0;
    assert!((180_000..=before_the_wait_for_post).contains(&row.verdict_ms.unwrap()), "{row:?}");
    assert_eq!(row.cost.calls as usize, world.model.calls().len());
}

#[tokio::test]
async fn a_waiver_leaves_the_first_verdicts_time_and_overruling_and_the_row_says_it_let_the_run_pass() {
    let world = World::start();
    world.model.finds([high("src/sum.py", "return a - b")]);
    // Without a time of posting, as on this machine, only the decision tells how long the verdict took.
    world.pause(Stage::Post);
    let pull = world.opens(SUM).await;
    let before = newest(&world).await;
    assert_eq!((before.verdict_ms.is_some(), before.overruled), (true, 1));

    world.clock.advance(MINUTE);
    pull.by("admin").comment("/gavel waive F1 it is meant to subtract");
    world.drain().await;

    let after = newest(&world).await;
    assert_eq!((after.verdict_ms, after.overruled), (before.verdict_ms, 1));
    assert_eq!(after.reason.as_deref(), Some("a waiver let it pass: F1"));
}

#[tokio::test]
async fn a_waiver_days_later_and_then_a_merge_are_noticed() {
    let world = World::start();
    world.model.finds([high("src/sum.py", "return a - b")]);
    let pull = world.opens(SUM).await;
    let mut board = Board::new(7);
    world.clock.advance(Duration::from_hours(48));
    let before = rows(&world, &mut board).await.remove(0);
    assert_eq!((before.state, before.overruled), (State::Decided(Verdict::RequestChanges), 1));

    pull.by("admin").comment("/gavel waive F1 it is meant to subtract");
    world.drain_for(MINUTE).await;
    let after = rows(&world, &mut board).await.remove(0);
    assert_eq!(after.state, State::Decided(Verdict::Approve));
    assert!(after.verdict_ms < Some(60_000), "the wait for a person is left out: {after:?}");

    pull.by("admin").merge();
    world.drain_for(MINUTE).await;
    assert_eq!(rows(&world, &mut board).await[0].standing, Standing::Merged);
}

#[tokio::test]
async fn a_push_supersedes_the_run_before_it_whether_or_not_that_had_a_verdict() {
    let world = World::start();
    let mut board = Board::new(1);
    let pull = world.opens(SUM).await;
    world.pause(Stage::Aggregate);
    for text in ["two = 2\n", "three = 3\n"] {
        world.clock.advance(MINUTE);
        board.refresh(&world.table).await.unwrap();
        world.pushes(&pull, [("src/more.py", text)]).await;
    }
    let rows = rows(&world, &mut board).await;
    let shown: Vec<_> = rows.iter().map(|row| (row.state.name(), row.standing)).collect();
    let superseded = Standing::Superseded;
    assert_eq!(shown, [("running", Standing::Current), ("stopped", superseded), ("approve", superseded)]);
    assert!(rows[1].cost.microdollars > 0, "a stopped run's calls were still paid for");

    world.clock.advance(Duration::from_hours(4));
    assert_eq!(newest(&world).await.state, State::Overdue);
}

#[tokio::test]
async fn a_listing_keeps_to_its_days_its_repository_and_its_limit() {
    let world = World::start();
    for name in ["acme/widgets", "acme/gears", "acme/widgets"] {
        world.clock.advance(Duration::from_hours(24));
        let repo =
            if name == "acme/gears" { world.github.repository(name).by("author") } else { world.repo.by("author") };
        repo.open_pull(SUM);
        world.drain().await;
    }
    let list = async |days, name, limit| {
        let Listing { runs, cut, .. } = Listing::read(&world.table, days, name, limit).await.unwrap();
        (runs.iter().map(|row| format!("{}{}", row.repository, row.subject)).collect::<Vec<_>>().join(" "), cut)
    };
    assert_eq!(list(3, None, 3).await, ("acme/widgets#2 acme/gears#1 acme/widgets#1".into(), false));
    assert_eq!(list(2, None, 9).await, ("acme/widgets#2 acme/gears#1".into(), false));
    assert_eq!(list(3, None, 1).await, ("acme/widgets#2".into(), true));
    assert_eq!(list(3, Some("ACME/gears"), 1).await, ("acme/gears#1".into(), false));
    assert_eq!(list(3, Some("acme/widgets"), 1).await, ("acme/widgets#2".into(), true));
}

#[tokio::test]
async fn a_damaged_run_is_counted_and_hides_no_other() {
    let world = World::start();
    world.opens(SUM).await;
    let damaged = newest(&world).await.id;
    world.opens([("src/other.py", "one = 1\n")]).await;
    world.store.items().get_mut(&Run::key(&damaged, "run")).unwrap().data = b"{".to_vec();
    let mut board = Board::new(1);
    assert_eq!((rows(&world, &mut board).await.len(), board.snapshot().unreadable), (1, 1));
}

#[tokio::test]
async fn the_charts_sum_the_rows() {
    let world = World::start();
    world.opens(SUM).await;
    let (model, now) = (newest(&world).await, world.clock.now());
    let row = |seconds: u64, verdict, code, overruled| Row {
        verdict_ms: Some(seconds * 1000),
        state: State::Decided(verdict),
        code: Some(code),
        started: Time(now.0 - seconds * 60_000),
        overruled,
        ..model.clone()
    };
    let rows = [
        row(5, Verdict::Hold, Code::Draft, 0),
        row(6, Verdict::Hold, Code::BudgetSpent, 0),
        row(40, Verdict::Hold, Code::BudgetSpent, 0),
        row(1000, Verdict::RequestChanges, Code::BlockingFinding, 1),
    ];
    let charts = Charts::of(&rows.each_ref(), Time(now.0 - 20 * 3_600_000), now);
    assert_eq!((charts.median_ms, charts.p95_ms), (Some(6000), Some(1_000_000)));
    assert_eq!(charts.times.iter().map(|bar| bar.1).collect::<Vec<_>>(), [1, 1, 0, 1, 0, 0, 0, 1]);
    assert_eq!(charts.holds, [(Code::BudgetSpent, 2), (Code::Draft, 1)]);
    assert_eq!((charts.overruled, charts.model_verdicts), (1, 8));
    let each = model.cost.microdollars;
    let spent: Vec<_> =
        charts.spending.iter().enumerate().filter(|(_, bar)| bar.1 > 0).map(|(hour, bar)| (hour, bar.1)).collect();
    assert_eq!((spent, charts.cost.microdollars), (vec![(3, each), (19, 3 * each)], 4 * each));
}

#[tokio::test]
async fn a_dispute_days_after_its_review_costs_the_same_on_the_board_as_on_the_bill() {
    let world = World::start();
    world.model.finds([high("src/sum.py", "return a - b")]);
    world.model.on(Purpose::Appeal, |_| json!({ "ruling": "stands", "reason": "It subtracts." }));
    let pull = world.opens(SUM).await;
    let mut board = Board::new(7);
    let reviewed = rows(&world, &mut board).await.remove(0);

    world.clock.advance(Duration::from_hours(48));
    pull.comment("/gavel dispute F1 it is meant to subtract");
    world.drain().await;
    world.clock.advance(Duration::from_hours(48));

    let period = Period::between(&reviewed.started.day(), &world.clock.now().day()).unwrap();
    let billed = Bill::read(&world.table, period).await.unwrap().total;
    assert_eq!(billed.calls, u64::from(reviewed.cost.calls) + 1);
    let listed = Listing::read(&world.table, 7, None, 1).await.unwrap().runs.remove(0);
    for row in [rows(&world, &mut board).await.remove(0), listed] {
        assert_eq!((row.cost.calls.into(), row.cost.microdollars.into()), (billed.calls, billed.microdollars));
    }
}

#[tokio::test]
async fn what_a_model_said_in_round_two_is_the_same_on_the_row_and_the_page_after_a_waiver() {
    for (answer, said, overruled) in
        [(request_changes(), ModelVerdict::RequestChanges, false), (approve(), ModelVerdict::Approve, true)]
    {
        // Each file is a shard of its own, and the reviewer approves the other one.
        let world = World::with(|setup| setup.settings.shard_bytes = 1_000);
        let pull = world.opens([("lib/steps.py", "step = 1\n".repeat(70))]).await;
        let answer = answer.with(high("src/sum.py", "return a - b"));
        world.model.reviews(move |call| if call.shows("return a - b") { answer.clone() } else { approve() });
        world.clock.advance(MINUTE);
        let sum = format!("{}{}", SUM[0].1, "sums = 1\n".repeat(60));
        world.pushes(&pull, [("src/sum.py", sum), ("lib/steps.py", "step = 2\n".repeat(70))]).await;
        let shown = async || {
            let Detail { row, report, answers, .. } =
                Detail::read(&world.table, &newest(&world).await.id).await.unwrap().unwrap();
            assert!(answers.len() > 1 && row.round == Some(2));
            let reviewer = report.unwrap().reviewers.remove(0);
            assert_eq!((reviewer.model_verdict, reviewer.overruled), (Some(said), overruled));
            assert_eq!(row.overruled, usize::from(overruled));
            row.state
        };
        assert_eq!(shown().await, State::Decided(Verdict::RequestChanges));

        world.clock.advance(MINUTE);
        pull.by("admin").comment("/gavel waive F1 it is meant to subtract");
        world.drain().await;

        assert_eq!(shown().await, State::Decided(Verdict::Approve));
    }
}
