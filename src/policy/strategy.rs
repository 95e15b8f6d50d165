//! Chooses how objects become old, by what each way has been measured to cost per byte allocated.
//!
//! Only copying shows how much survives. So the other ways run on credit, which is renewed each time that a
//! copying interval, a probe, confirms them.

use super::MB;
use super::estimate::Estimate;
use std::ops::RangeInclusive;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Way {
    Copy,
    InPlace,
    BornOld,
}

/// What the barrier's slow path costs the program for each card that it logs.
const LOGGING_NS: f64 = 15.0;
/// Old memory is not in cache when it is allocated, as a small eden is.
const COLD_NS_PER_BYTE: f64 = 0.03;

const INDEX_GUESS: f64 = 0.05;
pub const PROBE_EDEN: usize = MB;
const LEAST_CREDIT: usize = 64 * MB;
/// The edens that pass between full probes. It doubles with each one that changes nothing.
const FULL_PROBE_SPACING: RangeInclusive<usize> = 20..=160;

/// One interval that ended in a copying pause.
pub struct CopySample {
    pub allocated: usize,
    pub is_cheap_probe: bool,
    pub survived: usize,
    pub promoted: usize,
    pub cards: usize,
    pub pause_ns: f64,
    pub busy_cpus: usize,
}

pub struct Strategy {
    index_per_byte: Estimate,
    /// What marking and sweeping cost the program, for each byte that becomes old.
    old_per_byte: Estimate,
    are_deaths_scattered: bool,
    confirmations: u32,
    /// Bytes to allocate before copying gets another try.
    credit: usize,
    since_full_probe: usize,
    full_probe_spacing: usize,
    /// The usual share that survives a cheap probe. A fall well below it calls for a full one.
    vouched_survival: f64,
}

impl Default for Strategy {
    fn default() -> Self {
        Self {
            index_per_byte: Estimate::guess(INDEX_GUESS),
            old_per_byte: Estimate::guess(0.05),
            are_deaths_scattered: false,
            confirmations: 0,
            credit: 0,
            since_full_probe: 0,
            full_probe_spacing: *FULL_PROBE_SPACING.start(),
            vouched_survival: 1.0,
        }
    }
}

impl Strategy {
    pub fn observe_copying(&mut self, sample: &CopySample, capacity: usize) {
        // What is not being measured is slowly given the benefit of the doubt again.
        self.index_per_byte.observe(self.index_per_byte.mean.min(INDEX_GUESS), 0.2);
        let allocated = sample.allocated as f64;
        // A pause holds up all of the program's CPUs, where the other costs fall on one thread.
        let copying = sample.pause_ns * sample.busy_cpus as f64
            + sample.cards as f64 * LOGGING_NS
            + sample.promoted.max(sample.survived) as f64 * self.old_per_byte.mean;
        let tenuring = allocated * (self.index_per_byte.mean + COLD_NS_PER_BYTE + self.old_per_byte.mean);
        // A pause that is dear for another reason, such as many roots, would be no cheaper for not copying. And where old
        // objects die scattered, copying packs the survivors, which pays later in ways that cannot be timed here.
        let survival = (sample.survived as f64 / allocated).min(1.0);
        let least_load = if self.are_deaths_scattered { 0.55 } else { 0.1 };
        let is_from_survival = survival + (sample.cards * 64) as f64 / allocated > least_load;
        if !sample.is_cheap_probe {
            self.since_full_probe = 0;
            self.full_probe_spacing = match self.is_probing() {
                true => (self.full_probe_spacing * 2).min(*FULL_PROBE_SPACING.end()),
                false => *FULL_PROBE_SPACING.start(),
            };
        } else if survival < self.vouched_survival * 0.8 {
            // The program has changed, and more may die in a full eden.
            (self.since_full_probe, self.vouched_survival) = (usize::MAX, survival);
        } else {
            self.vouched_survival = self.vouched_survival.max(survival * 0.95);
        }
        self.confirmations = if copying > tenuring && is_from_survival { self.confirmations + 1 } else { 0 };
        if self.confirmations == 1 && sample.survived > sample.allocated / 8 * 7 {
            self.confirmations = 2;
        }
        self.credit = match self.confirmations {
            _ if self.since_full_probe == usize::MAX => 0,
            0 | 1 => 0,
            2 => 2 * sample.allocated,
            _ => (capacity / 4).max(LEAST_CREDIT),
        };
    }

    /// Whether the next copying interval should have a small eden. That shows at little cost when objects have begun to
    /// die young. Only a full one shows when they would die within it, so that is tried when it costs little in all.
    pub fn probes_cheaply(&self, wanted_eden: usize) -> bool {
        self.is_probing() && self.since_full_probe < wanted_eden * self.full_probe_spacing
    }

    pub fn is_probing(&self) -> bool {
        self.confirmations >= 2
    }

    pub fn observe_promotion(&mut self, bytes: usize, ns: f64) {
        // Only another promotion could correct the estimate, so one descheduled pause must not rule that out.
        self.index_per_byte
            .observe((ns / bytes.max(1) as f64).min(self.index_per_byte.mean * 1.5), (bytes as f64 / 8e6).min(1.0));
    }

    /// After a cycle that cost the program `ns`, for `bytes` that became old. `are_deaths_scattered` says that most of the
    /// garbage lay among live objects.
    pub fn observe_cycle(&mut self, ns: f64, bytes: usize, are_deaths_scattered: bool) {
        self.old_per_byte.observe(ns / bytes.max(1) as f64, 1.0);
        if are_deaths_scattered && !self.are_deaths_scattered {
            self.since_full_probe = usize::MAX;
        }
        self.are_deaths_scattered = are_deaths_scattered;
    }

    pub fn old_ns_per_byte(&self) -> f64 {
        self.old_per_byte.mean
    }

    pub fn spend(&mut self, bytes: usize) {
        self.credit = self.credit.saturating_sub(bytes);
        self.since_full_probe = self.since_full_probe.saturating_add(bytes);
    }

    pub fn credit(&self) -> usize {
        self.credit
    }

    pub fn reset(&mut self) {
        (self.confirmations, self.credit) = (0, 0);
    }

    pub fn way(&self) -> Way {
        match (self.credit, self.confirmations) {
            (0, _) => Way::Copy,
            (_, ..=2) => Way::InPlace,
            _ => Way::BornOld,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EDEN: usize = 16 * MB;

    /// Runs intervals as the planner would, until `bytes` are allocated, and returns the way of each. `survival` gives the
    /// share that outlives an eden of some size.
    fn run(strategy: &mut Strategy, bytes: usize, survival: impl Fn(usize) -> f64) -> Vec<(Way, usize)> {
        let mut intervals = Vec::new();
        while intervals.iter().map(|&(_, allocated)| allocated).sum::<usize>() < bytes {
            let allocated = match strategy.way() {
                Way::Copy if strategy.probes_cheaply(EDEN) => PROBE_EDEN,
                Way::Copy | Way::InPlace => EDEN,
                Way::BornOld => strategy.credit(),
            };
            intervals.push((strategy.way(), allocated));
            let survived = (allocated as f64 * survival(allocated)) as usize;
            let pause_ns = 2e4 + survived as f64 * 0.6;
            let sample = CopySample {
                allocated,
                is_cheap_probe: allocated == PROBE_EDEN,
                survived,
                promoted: survived,
                cards: 0,
                pause_ns,
                busy_cpus: 1,
            };
            match strategy.way() {
                Way::Copy => strategy.observe_copying(&sample, 256 * MB),
                _ => strategy.spend(allocated),
            }
        }
        intervals
    }

    fn share_copied(intervals: &[(Way, usize)]) -> f64 {
        let bytes = |wanted: &dyn Fn(Way) -> bool| -> usize {
            intervals.iter().filter(|&&(way, _)| wanted(way)).map(|&(_, bytes)| bytes).sum()
        };
        bytes(&|way| way == Way::Copy) as f64 / bytes(&|_| true) as f64
    }

    #[test]
    fn follows_a_change_of_phase_both_ways() {
        let strategy = &mut Strategy::default();
        assert_eq!(share_copied(&run(strategy, 256 * MB, |_| 0.001)), 1.0);
        let growing: Vec<_> = run(strategy, 96 * MB, |_| 1.0).into_iter().map(|(way, _)| way).collect();
        assert_eq!(growing, [Way::Copy, Way::InPlace, Way::InPlace, Way::Copy, Way::BornOld]);
        assert_eq!(share_copied(&run(strategy, 256 * MB, |_| 0.001)), 1.0);
    }

    #[test]
    fn dear_cycles_are_no_reason_to_copy_what_all_survives() {
        let mut strategy = Strategy::default();
        strategy.observe_cycle(1e9, MB, false);
        let (allocated, survived, promoted) = (EDEN, EDEN, EDEN / 8 * 7);
        let sample =
            CopySample { allocated, is_cheap_probe: false, survived, promoted, cards: 0, pause_ns: 1e7, busy_cpus: 1 };
        strategy.observe_copying(&sample, 256 * MB);
        assert_eq!(strategy.way(), Way::InPlace);
    }

    #[test]
    fn probes_cost_little_while_everything_survives() {
        assert!(share_copied(&run(&mut Strategy::default(), 16_000 * MB, |_| 1.0)) < 0.03);
    }

    #[test]
    fn a_fall_in_survival_is_checked_with_a_full_eden() {
        let strategy = &mut Strategy::default();
        strategy.observe_cycle(1e6, 100 * MB, true);
        run(strategy, 4000 * MB, |_| 1.0);
        assert!(share_copied(&run(strategy, 1000 * MB, |eden| if eden == EDEN { 0.35 } else { 0.6 })) > 0.9);
    }

    #[test]
    fn deaths_that_only_a_full_eden_shows_are_found() {
        let strategy = &mut Strategy::default();
        run(strategy, 96 * MB, |_| 1.0);
        assert!(share_copied(&run(strategy, 2000 * MB, |eden| if eden == EDEN { 0.1 } else { 1.0 })) > 0.8);
    }
}
