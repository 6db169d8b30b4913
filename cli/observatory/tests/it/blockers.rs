//! What became of the blockers that the real stages raised.

use std::time::Duration;

use gavel_observatory::{Blockers, Counts, Group, Listing};
use gavel_system_tests::{World, approve, high, low, medium};

use crate::SUM;

const BAD: [(&str, &str); 4] = [
    SUM[0],
    ("src/a.py", "limit = limit_of(None)\n"),
    ("src/b.py", "timeout = -seconds\n"),
    ("src/c.py", "print(1)\n"),
];

async fn counted(world: &World) -> Blockers {
    Blockers::of(&Listing::read(&world.table, 7, None, 100).await.expect("a listing").runs)
}

fn numbers(Counts { fixed, waived, withdrawn, open, .. }: Counts) -> [usize; 4] {
    [fixed, waived, withdrawn, open]
}

fn lines(groups: &[Group]) -> Vec<(&str, [usize; 4])> {
    groups.iter().map(|group| (group.name.as_str(), numbers(group.counts))).collect()
}

#[tokio::test]
async fn each_blocker_counts_once_by_its_last_status_however_many_rounds_carried_it() {
    let world = World::start();
    world.policy("threshold = 'medium'");
    world.model.finds([
        high("src/sum.py", "return a - b"),
        medium("src/a.py", "limit = limit_of(None)").citing("builtin#reliability"),
        medium("src/b.py", "timeout = -seconds"),
        low("src/c.py", "print(1)"),
    ]);
    let pull = world.opens(BAD).await;
    let first = counted(&world).await.total;
    assert_eq!((numbers(first), first.fixed_percent), ([0, 0, 0, 3], None));

    pull.by("admin").comment("/gavel waive F2 None is the default limit");
    world.drain().await;
    for round in 0..2 {
        world.clock.advance(Duration::from_mins(5));
        world.pushes(&pull, [("src/d.py", format!("step = {round}\n"))]).await;
    }
    world.clock.advance(Duration::from_mins(5));
    world.model.answers(approve().fixed("F1", "src/sum.py"));
    world.pushes(&pull, [gavel_fakes::github::Edit::delete("src/sum.py")]).await;

    let blockers = counted(&world).await;
    assert_eq!((numbers(blockers.total), blockers.total.fixed_percent), ([1, 1, 0, 1], Some(50)));
    assert_eq!(lines(&blockers.by_reviewer), [("code", [1, 1, 0, 1])]);
    assert_eq!(lines(&blockers.by_severity), [("medium", [0, 1, 0, 1]), ("high", [1, 0, 0, 0])]);
    let principles = [("builtin#reliability", [0, 1, 0, 0]), ("builtin#correctness", [1, 0, 0, 1])];
    assert_eq!(lines(&blockers.by_principle), principles);
    let reasons = blockers.waivers.iter().flat_map(|one| &one.finding.waiver).map(|act| act.why.as_str());
    assert_eq!(reasons.collect::<Vec<_>>(), ["None is the default limit"]);
}

#[tokio::test]
async fn a_blocker_that_follows_its_code_to_another_pull_request_counts_once_but_not_across_repositories() {
    let world = World::start();
    world.model.finds([high("src/sum.py", "return a - b")]);
    world.opens(SUM).await;
    world.opens([SUM[0], BAD[3]]).await;
    assert_eq!(counted(&world).await.total.open, 1);

    world.github.repository("acme/gears").by("author").open_pull(SUM);
    world.drain().await;
    assert_eq!(counted(&world).await.total.open, 2);
}

#[tokio::test]
async fn a_blocker_is_still_counted_while_the_next_round_is_in_review() {
    let world = World::start();
    world.model.finds([high("src/sum.py", "return a - b")]);
    let pull = world.opens(SUM).await;
    world.pause(gavel_pipeline::Stage::Review);
    world.clock.advance(Duration::from_mins(5));

    world.pushes(&pull, [BAD[3]]).await;

    assert_eq!(counted(&world).await.total.open, 1);
}

#[tokio::test]
async fn a_waived_blocker_that_a_newer_pull_request_also_has_counts_as_waived() {
    let world = World::start();
    world.model.finds([high("src/sum.py", "return a - b")]);
    let older = world.opens(SUM).await;
    world.clock.advance(Duration::from_mins(5));
    world.opens([SUM[0], BAD[3]]).await;

    older.by("admin").comment("/gavel waive F1 it is meant to subtract");
    world.drain().await;

    let blockers = counted(&world).await;
    assert_eq!((numbers(blockers.total), blockers.waivers[0].subject.as_str()), ([0, 1, 0, 0], "#1"));
}

#[tokio::test]
async fn a_closed_pull_request_has_no_open_blocker() {
    let world = World::start();
    world.model.finds([high("src/sum.py", "return a - b")]);
    let pull = world.opens(SUM).await;
    assert_eq!(counted(&world).await.total.open, 1);

    pull.close();
    world.drain().await;

    assert_eq!(counted(&world).await.total, Counts::default());
}
