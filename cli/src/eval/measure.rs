//! Shares and means with their 95% intervals. What could not be measured is absent, never zero.

use std::fmt;

use serde::Serialize;

/// The normal quantile that leaves 2.5% on each side.
const Z: f64 = 1.959_964;
const RESAMPLES: usize = 2_000;

#[derive(Clone, Copy, Serialize)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Copy, Serialize)]
pub struct Share {
    count: usize,
    of: usize,
    #[serde(flatten)]
    estimate: Option<Estimate>,
}

impl Share {
    /// Takes each change's count, and what that is out of. The findings of one change tend to be right or wrong
    /// together, so the interval is as wide as if they always were: it is Wilson's, at Kish's effective sample size.
    pub fn by_change(changes: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let (mut count, mut of, mut squares) = (0, 0, 0);
        for (its_count, its_size) in changes {
            count += its_count;
            of += its_size;
            squares += its_size * its_size;
        }
        let estimate = (of > 0).then(|| wilson(count as f64 / of as f64, (of * of) as f64 / squares as f64));
        Self { count, of, estimate }
    }

    /// Takes one outcome for each change.
    pub fn among(outcomes: impl IntoIterator<Item = bool>) -> Self {
        Self::by_change(outcomes.into_iter().map(|yes| (yes.into(), 1)))
    }
}

/// Wilson's score interval, which stays honest for small counts and at 0% and 100%.
fn wilson(value: f64, n: f64) -> Estimate {
    let scale = 1.0 + Z * Z / n;
    let centre = (value + Z * Z / (2.0 * n)) / scale;
    let reach = Z * (value * (1.0 - value) / n + Z * Z / (4.0 * n * n)).sqrt() / scale;
    Estimate { value, low: (centre - reach).clamp(0.0, value), high: (centre + reach).clamp(value, 1.0) }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(Estimate { value, low, high }) = self.estimate else { return f.write_str("nothing to measure") };
        let [value, low, high] = [value, low, high].map(|share| share * 100.0);
        write!(f, "{value:.0}% ({low:.0} to {high:.0}), {} of {}", self.count, self.of)
    }
}

/// With a seeded bootstrap interval, since a few large changes make up most of a cost. There is at least one value.
pub fn mean(values: &[f64]) -> Estimate {
    let (mut random, n) = (fastrand::Rng::with_seed(0), values.len());
    let resample = |_| (0..n).map(|_| values[random.usize(..n)]).sum::<f64>() / n as f64;
    let mut means: Vec<f64> = (0..RESAMPLES).map(resample).collect();
    means.sort_by(f64::total_cmp);
    let tail = RESAMPLES / 40;
    Estimate { value: values.iter().sum::<f64>() / n as f64, low: means[tail], high: means[RESAMPLES - 1 - tail] }
}
