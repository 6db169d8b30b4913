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
    /// With Wilson's score interval, which stays honest for small counts and at 0% and 100%.
    pub fn new(count: usize, of: usize) -> Self {
        let (value, n) = (count as f64 / of as f64, of as f64);
        let scale = 1.0 + Z * Z / n;
        let centre = (value + Z * Z / (2.0 * n)) / scale;
        let reach = Z * (value * (1.0 - value) / n + Z * Z / (4.0 * n * n)).sqrt() / scale;
        let estimate =
            || Estimate { value, low: (centre - reach).clamp(0.0, value), high: (centre + reach).clamp(value, 1.0) };
        Self { count, of, estimate: (of > 0).then(estimate) }
    }

    pub fn among(outcomes: impl IntoIterator<Item = bool>) -> Self {
        let (count, of) = outcomes.into_iter().fold((0, 0), |(count, of), yes| (count + usize::from(yes), of + 1));
        Self::new(count, of)
    }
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
