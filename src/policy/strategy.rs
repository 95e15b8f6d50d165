//! Chooses how objects become old, by what each way has been measured to cost per byte allocated.
//!
//! Only copying shows how much survives. So the other ways run on credit, which is renewed each time that a
//! copying interval, a probe, confirms them.

use super::MB;
use super::estimate::Estimate;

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
const FULL_PROBE_SPACING: usize = 40;

/// One interval that ended in a copying pause.
pub struct CopySample {
    pub allocated: usize,
    pub wanted_eden: usize,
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
    confirmations: u32,
    /// Bytes to allocate before copying gets another try.
    credit: usize,
    since_full_probe: usize,
}

impl Default for Strategy {
    fn default() -> Self {
        Self {
            index_per_byte: Estimate::guess(INDEX_GUESS),
            old_per_byte: Estimate::guess(0.05),
            confirmations: 0,
            credit: 0,
            since_full_probe: 0,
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
            + sample.promoted as f64 * self.old_per_byte.mean;
        let tenuring = allocated * (self.index_per_byte.mean + COLD_NS_PER_BYTE + self.old_per_byte.mean);
        // A pause that is dear for another reason, such as many roots, would be no cheaper for not copying.
        let is_from_survival = sample.promoted.max(sample.survived / 2) + sample.cards * 64 > sample.allocated / 16;
        if !self.probes_cheaply(sample.wanted_eden) {
            self.since_full_probe = 0;
        }
        self.confirmations = if copying > tenuring && is_from_survival { self.confirmations + 1 } else { 0 };
        if self.confirmations == 1 && sample.survived > sample.allocated / 8 * 7 {
            self.confirmations = 2;
        }
        self.credit = match self.confirmations {
            0 | 1 => 0,
            2 => 2 * sample.allocated,
            _ => (capacity / 4).max(LEAST_CREDIT),
        };
    }

    /// Whether the next copying interval should have a small eden. That shows at little cost when objects have begun to
    /// die young. Only a full one shows when they would die within it, so that is tried when it costs little in all.
    pub fn probes_cheaply(&self, wanted_eden: usize) -> bool {
        self.is_probing() && self.since_full_probe < wanted_eden * FULL_PROBE_SPACING
    }

    pub fn is_probing(&self) -> bool {
        self.confirmations >= 2
    }

    pub fn observe_promotion(&mut self, bytes: usize, ns: f64) {
        // Only another promotion could correct the estimate, so one descheduled pause must not rule that out.
        self.index_per_byte
            .observe((ns / bytes.max(1) as f64).min(self.index_per_byte.mean * 1.5), (bytes as f64 / 8e6).min(1.0));
    }

    /// After a cycle that cost the program `ns`, and left room for `room` bytes to become old.
    pub fn observe_cycle(&mut self, ns: f64, room: usize) {
        self.old_per_byte.observe(ns / room.max(1) as f64, 1.0);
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

    #[test]
    fn follows_a_change_of_phase_both_ways() {
        let mut strategy = Strategy::default();
        let mut after = |promoted: usize| {
            let sample = CopySample {
                allocated: 1 << 24,
                wanted_eden: 1 << 24,
                survived: promoted / 2,
                busy_cpus: 1,
                promoted,
                cards: 0,
                pause_ns: 2e4 + promoted as f64 * 0.3,
            };
            strategy.observe_copying(&sample, 1 << 30);
            let way = strategy.way();
            strategy.spend(usize::MAX);
            assert_eq!(strategy.way(), Way::Copy);
            way
        };
        let ways = [1 << 10, 1 << 24, 1 << 24, 1 << 24, 1 << 10].map(&mut after);
        assert_eq!(ways, [Way::Copy, Way::Copy, Way::InPlace, Way::BornOld, Way::Copy]);
    }
}
