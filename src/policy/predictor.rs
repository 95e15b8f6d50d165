//! Predicts an evacuating pause as a fixed part, plus a cost for each byte copied and each card scanned.

use super::estimate::Estimate;

/// Shorter work is mostly cold caches, and says little about the cost of more.
const TELLING_NS: f64 = 300_000.0;
const BYTE_GUESS: f64 = 0.6;
const CARD_GUESS: f64 = 30.0;

pub struct Predictor {
    goal: f64,
    fixed: Estimate,
    per_byte: Estimate,
    per_card: Estimate,
}

impl Predictor {
    pub fn new(goal: f64) -> Self {
        Self {
            goal,
            fixed: Estimate::guess(20_000.0),
            per_byte: Estimate::guess(BYTE_GUESS),
            per_card: Estimate::guess(CARD_GUESS),
        }
    }

    /// Copying and scanning are interleaved, so their time is split as it was predicted to be.
    pub fn observe(&mut self, fixed_ns: f64, work_ns: f64, bytes: usize, cards: usize) {
        self.fixed.observe(fixed_ns.min(self.goal / 4.0), 1.0);
        // An estimate that is too high keeps pauses too short to correct it, so it fades while nothing confirms it.
        if work_ns < TELLING_NS {
            self.per_byte.observe(self.per_byte.mean.min(BYTE_GUESS), 0.1);
            self.per_card.observe(self.per_card.mean.min(CARD_GUESS), 0.1);
        }
        let parts = [self.per_byte.mean * bytes as f64, self.per_card.mean * cards as f64];
        let expected = parts[0] + parts[1];
        if expected > 0.0 {
            // One descheduled pause must not throw the estimates far.
            let (ratio, weight) =
                ((work_ns / expected).min(4.0), (expected.min(work_ns) / TELLING_NS).powi(2).min(1.0));
            for (cost, part) in [&mut self.per_byte, &mut self.per_card].into_iter().zip(parts) {
                cost.observe(cost.mean * ratio, weight * part / expected);
            }
        }
    }

    /// Errs on the long side.
    pub fn work_ns(&self, bytes: usize, cards: usize) -> f64 {
        self.per_byte.high() * bytes as f64 + self.per_card.high() * cards as f64
    }

    /// The time that a pause can plan to spend copying and scanning.
    pub fn allowance(&self) -> f64 {
        (self.goal * 0.9 - self.fixed.mean).max(self.goal / 4.0)
    }

    /// The young generation that keeps to the goal even if the program suddenly keeps all that it allocates.
    pub fn young_limit(&self, cards: usize) -> usize {
        ((self.allowance() - self.work_ns(0, cards.min(self.card_limit()))) / self.per_byte.high()) as usize
    }

    /// The logged cards at which a pause is brought forward.
    pub fn card_limit(&self) -> usize {
        (self.allowance() * 0.4 / self.per_card.high()) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs pauses in which everything survives, under a cost per byte that `load` gives for each. Returns the share that
    /// met the goal, and the mean share of the goal that they used.
    fn simulate(load: impl Fn(usize) -> f64) -> (f64, f64) {
        const GOAL: f64 = 2e6;
        let mut predictor = Predictor::new(GOAL);
        let pauses = (0..2000).map(|pause| {
            let (bytes, cards) = (predictor.young_limit(5000), 5000);
            let work = bytes as f64 * load(pause) + cards as f64 * 40.0;
            predictor.observe(50_000.0, work, bytes, cards);
            (50_000.0 + work) / GOAL
        });
        let pauses: Vec<f64> = pauses.collect();
        (pauses.iter().filter(|&&share| share <= 1.0).count() as f64 / 2000.0, pauses.iter().sum::<f64>() / 2000.0)
    }

    #[test]
    fn pauses_meet_the_goal_without_wasting_it() {
        let noise = |pause: usize| ((pause as f64 * 12.9898).sin() * 43758.5453).fract().abs();
        let loads: [(&str, &dyn Fn(usize) -> f64); 5] = [
            ("steady and cheap", &|_| 0.1),
            ("steady and dear", &|_| 2.0),
            ("step", &|pause| if pause / 500 % 2 == 0 { 0.2 } else { 1.0 }),
            ("oscillating", &|pause| if pause % 2 == 0 { 0.3 } else { 0.6 }),
            ("noisy", &|pause| 0.3 + 0.3 * noise(pause)),
        ];
        for (name, load) in loads {
            let (met, used) = simulate(load);
            assert!(met >= 0.99 && used >= 0.45, "{name}: {met} met the goal, using {used} of it");
        }
    }
}
