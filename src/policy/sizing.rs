//! The heap's capacity: a multiple of the live size, which rises while collecting is costly and falls while it is cheap.

use super::{MB, Options};

/// Room for a young generation, however little is live.
const BASE_BYTES: usize = 32 * MB;
const LEAST_FACTOR: f64 = 1.5;

pub struct Sizing {
    min: usize,
    max: usize,
    base: usize,
    factor: f64,
    greatest_factor: f64,
    target: usize,
}

impl Sizing {
    pub fn new(options: &Options, max: usize) -> Self {
        // A host that names a limit has said how much memory it can spare.
        let greatest_factor = if options.max_heap.is_some() { 4.0 } else { 2.0 };
        let base = BASE_BYTES + options.young.unwrap_or(0) * 3 / 2;
        let mut sizing =
            Self { min: options.min_heap.unwrap_or(0).min(max), max, base, factor: 2.0, greatest_factor, target: 0 };
        sizing.shrink_to_fit(0);
        sizing
    }

    fn fitting(&self, live: usize) -> usize {
        ((live as f64 * self.factor) as usize + self.base).clamp(self.min, self.max)
    }

    /// After a cycle. `cost` is the share of the time since the one before that collecting took.
    pub fn observe(&mut self, live: usize, cost: f64) {
        let change = if cost > 0.05 {
            1.25
        } else if cost < 0.01 {
            0.9
        } else {
            1.0
        };
        self.factor = (self.factor * change).clamp(LEAST_FACTOR, self.greatest_factor);
        // Shrinking is gradual, since memory that is given back must be faulted in again.
        self.target = self.fitting(live).max(self.target / 4 * 3);
    }

    pub fn shrink_to_fit(&mut self, live: usize) {
        self.target = self.fitting(live);
    }

    pub fn min(&self) -> usize {
        self.min
    }

    pub fn target(&self) -> usize {
        self.target
    }

    /// How far the heap may overshoot rather than make an allocation of `bytes` wait for a cycle.
    pub fn stretched(&self, bytes: usize) -> usize {
        (self.target + self.target / 6 + bytes).min(self.max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_within_three_times_the_live_size_and_the_limits() {
        let mut sizing = Sizing::new(&Options::default(), 4000 * MB);
        (0..10).for_each(|_| sizing.observe(1000 * MB, 0.5));
        assert!((2000 * MB..2800 * MB).contains(&sizing.stretched(0)));
        sizing.observe(3000 * MB, 0.5);
        assert_eq!(sizing.target(), 4000 * MB);
        (0..20).for_each(|_| sizing.observe(10 * MB, 0.0));
        assert!(sizing.target() < 64 * MB);
    }
}
