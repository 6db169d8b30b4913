//! Budgets. The most that a call can cost is reserved before it is made, so racing runs can't overspend.
//! A worker that dies keeps its reservation, which errs on the side of spending less.

use gavel_pipeline::{Failure, Key, Metric, Retention, Table};
use gavel_records::{Call, OpenCall, Run, dollars};

#[derive(Clone)]
struct Account {
    partition: String,
    name: &'static str,
    limit: u64,
}

pub struct Meter<'a> {
    pub table: &'a Table,
    pub run: &'a Run,
}

#[must_use]
pub struct Reservation {
    accounts: Vec<Account>,
    amount: u64,
}

#[must_use]
pub enum Reserved {
    Yes(Reservation),
    /// It would fit if the calls now in flight cost less than they reserved.
    NotYet(String),
    Never(String),
}

/// Counts what is spent and what is reserved.
const HELD: &str = "held";
const SPENT: &str = "spent";

impl Meter<'_> {
    pub async fn reserve(&self, amount: u64) -> Result<Reserved, Failure> {
        let mut reservation = Reservation { accounts: Vec::new(), amount };
        for account in self.accounts() {
            let added = self.add(&account, HELD, signed(amount), account.limit).await;
            if let Ok(Some(_)) = added {
                reservation.accounts.push(account);
                continue;
            }
            self.release(reservation).await;
            added?;
            let (why, left) = (account.too_small_for(amount), self.left(&account).await?);
            if left >= amount {
                return Ok(Reserved::NotYet(why));
            }
            // A budget can have no room long before 80% of it is spent.
            Metric::BudgetNearlySpent.record(1.0);
            return Ok(Reserved::Never(why));
        }
        Ok(Reserved::Yes(reservation))
    }

    /// Why a whole review of about this cost can't be afforded, if it can't.
    pub async fn refusal(&self, estimate: u64) -> Result<Option<String>, Failure> {
        for account in self.accounts() {
            if self.left(&account).await? < estimate {
                Metric::BudgetNearlySpent.record(1.0);
                return Ok(Some(account.too_small_for(estimate)));
            }
        }
        Ok(None)
    }

    pub async fn release(&self, reservation: Reservation) {
        for account in &reservation.accounts {
            self.adjust(account, HELD, -signed(reservation.amount)).await;
        }
    }

    /// For a call that cost nothing.
    pub async fn cancel(&self, reservation: Reservation, open: OpenCall) {
        if let Err(failure) = open.cancel(self.table).await {
            tracing::error!(%failure, "the bill has an estimate of a call that cost nothing");
        }
        self.release(reservation).await;
    }

    /// Bills the call and replaces its reservation with `charge`. The answer is paid for, so this can't fail it.
    pub async fn settle(&self, reservation: Reservation, charge: u64, open: OpenCall, call: &Call) {
        if let Err(failure) = open.close(self.table, call).await {
            tracing::error!(%failure, model = call.model, call.microdollars, "the bill has only an estimate of a call");
        }
        Metric::ModelDollars.record(call.tally().microdollars as f64 / 1e6);
        for account in &reservation.accounts {
            let spent = self.adjust(account, SPENT, signed(charge)).await;
            self.adjust(account, HELD, signed(charge) - signed(reservation.amount)).await;
            if spent.is_some_and(|spent| spent >= signed(account.limit) / 5 * 4) {
                Metric::BudgetNearlySpent.record(1.0);
            }
        }
    }

    fn accounts(&self) -> Vec<Account> {
        let (run, day) = (self.run, self.table.now().day());
        let installation = run.target.repository.installation;
        let author = run.author.to_lowercase();
        [
            (format!("budget#run#{}", run.id), "the run's", Some(run.budgets.run)),
            (format!("budget#{installation}#{day}#{author}"), "the author's daily", run.budgets.author_daily),
            (format!("budget#{installation}#{day}"), "the installation's daily", run.budgets.installation_daily),
        ]
        .into_iter()
        .filter_map(|(partition, name, limit)| Some(Account { partition, name, limit: limit? }))
        .collect()
    }

    async fn left(&self, account: &Account) -> Result<u64, Failure> {
        let spent = self.add(account, SPENT, 0, u64::MAX).await?.unwrap_or(i64::MAX);
        Ok(account.limit.saturating_sub(spent.unsigned_abs()))
    }

    async fn adjust(&self, account: &Account, counter: &str, amount: i64) -> Option<i64> {
        let added = self.add(account, counter, amount, u64::MAX).await;
        added.inspect_err(|failure| tracing::warn!(%failure, "a budget was not adjusted")).ok().flatten()
    }

    async fn add(&self, account: &Account, counter: &str, amount: i64, ceiling: u64) -> Result<Option<i64>, Failure> {
        let expires = self.table.now() + Retention::Source.span();
        self.table.store.add(&Key::new(&account.partition, counter), amount, signed(ceiling), expires).await
    }
}

impl Account {
    fn too_small_for(&self, amount: u64) -> String {
        format!("{} budget of {} has no room for {} more", self.name, dollars(self.limit), dollars(amount.max(10_000)))
    }
}

/// Leaves room for sums and differences.
fn signed(amount: u64) -> i64 {
    amount.min(1 << 60) as i64
}
