//! The bill's arithmetic.

use gavel_observatory::{Bill, Period};
use gavel_pipeline::{Clock, Key, Repository, Retention, RunId, Time};
use gavel_records::Call;
use gavel_system_tests::World;

use crate::{SUM, newest};

/// 2027-01-01, at 00:00 UTC.
const JANUARY: u64 = 1_798_761_600_000;

fn call(repository: (u64, u64, &str), pull: u64, at: u64, microdollars: Option<u64>) -> Call {
    let (installation, id, name) = repository;
    Call {
        run: RunId::of(&(id, at)),
        repository: Repository { installation, id, name: name.into() },
        pull: Some(pull),
        model: "openai/local".into(),
        input_tokens: 100,
        output_tokens: 10,
        microdollars,
        started: Time(at),
        finished: Time(at + 5),
    }
}

async fn bill(calls: &[Call], period: Period) -> Bill {
    let world = World::start();
    for (index, call) in calls.iter().enumerate() {
        let key = Key::new(format!("usage#{}", call.started.day()), index.to_string());
        world.table.put(&key, call, Retention::Record).await.expect("a write");
    }
    Bill::read(&world.table, period).await.expect("a bill")
}

fn csv(bill: &Bill) -> Vec<String> {
    let mut bytes = Vec::new();
    bill.write_csv(&mut bytes).expect("a write");
    String::from_utf8_lossy(&bytes).lines().skip(1).map(str::to_owned).collect()
}

#[tokio::test]
async fn the_bill_has_every_call_that_the_stages_made() {
    let world = World::start();
    let pull = world.opens(SUM).await;
    let first = newest(&world).await.cost.microdollars;
    world.clock.advance(std::time::Duration::from_mins(1));
    world.pushes(&pull, [("src/more.py", "one = 1\n")]).await;
    let both = first + newest(&world).await.cost.microdollars;
    let Bill { total, closed, .. } = Bill::read(&world.table, Period::month_of(world.clock.now())).await.unwrap();
    assert_eq!((total.pull_requests, total.runs, total.calls), (1, 2, world.model.calls().len() as u64));
    assert!(first > 0 && total.microdollars == both.into() && !closed);
}

#[tokio::test]
async fn months_and_installations_are_kept_apart_and_a_renamed_repository_is_one() {
    let calls = [
        call((1, 7, "acme/zebra"), 4, JANUARY - 1, Some(1)),
        call((1, 7, "acme/zebra"), 4, JANUARY, Some(100_001)),
        call((1, 7, "acme/renamed"), 4, JANUARY + 1, Some(200_002)),
        call((1, 8, "acme/gears"), 4, JANUARY + 2, Some(3)),
        call((2, 9, "other/tools"), 1, JANUARY, Some(2_000_000)),
        call((2, 9, "other/tools"), 2, JANUARY + 86_400_000, Some(5)),
    ];
    let bill = bill(&calls, Period::between("2026-12-31", "2027-01-01").unwrap()).await;
    let lines = [
        r#""2026-12",1,7,"acme/renamed",1,1,1,0,100,10,1,0.000001,"""#,
        r#""2027-01",1,7,"acme/renamed",1,2,2,0,200,20,300003,0.300003,"""#,
        r#""2027-01",1,8,"acme/gears",1,1,1,0,100,10,3,0.000003,"""#,
        r#""2027-01",2,9,"other/tools",1,1,1,0,100,10,2000000,2.000000,"""#,
    ];
    assert_eq!(csv(&bill), lines);
    let owed: Vec<_> = bill.installations.iter().map(|line| (line.installation, line.sums.microdollars)).collect();
    assert_eq!(owed, [(1, 1), (1, 300_006), (2, 2_000_000)]);
    assert_eq!((bill.total.dollars.as_str(), bill.total.pull_requests), ("2.300007", 3));
    assert!(bill.closed && !bill.partly_expired);
}

#[tokio::test]
async fn sums_are_exact_beyond_any_float_and_an_unpriced_call_is_not_free() {
    let priced = |microdollars| call((1, 7, "acme/widgets"), 1, JANUARY, microdollars);
    let uncounted = Call { input_tokens: 0, output_tokens: 0, model: "openai/mute".into(), ..priced(Some(0)) };
    let calls = [priced(Some(u64::MAX)), priced(Some(2)), priced(Some(0)), priced(None), uncounted];
    let total = bill(&calls, Period::month("2027-01").unwrap()).await.total;
    assert_eq!((total.dollars.as_str(), total.calls, total.unpriced_calls), ("18446744073709.551617", 5, 2));
    assert_eq!(total.unpriced_models, ["openai/local", "openai/mute"]);
}

#[tokio::test]
async fn no_cell_can_be_a_formula() {
    for (name, cell) in [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-1", "'-1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("\t=1", "' =1"),
        ("a\r\n=1", "a  =1"),
        ("a\",=1", "a\"\",=1"),
    ] {
        let lines = csv(&bill(&[call((0, 1, name), 1, JANUARY, Some(1))], Period::month("2027-01").unwrap()).await);
        assert!(lines[0].starts_with(&format!("\"2027-01\",0,1,\"{cell}\",1,")), "{lines:?}");
    }
}

#[tokio::test]
async fn a_period_is_real_days_in_order() {
    assert_eq!(Period::month("2028-02").unwrap(), Period::between("2028-02-01", "2028-02-29").unwrap());
    assert!(bill(&[], Period::month("2025-12").unwrap()).await.partly_expired);
    for (period, fault) in [
        (Period::month("2027-13"), "not a month"),
        (Period::month("2027-01-05"), "not a month"),
        (Period::between("2027-02-30", "2027-03-01"), "not a day"),
        (Period::between("2027-01-01T10:00", "2027-03-01"), "not a day"),
        (Period::between("2027-01-02", "2027-01-01"), "before it starts"),
        (Period::between("0001-01-01", "9999-12-31"), "at most 400 days"),
    ] {
        assert!(period.unwrap_err().message.contains(fault), "{fault}");
    }
}
