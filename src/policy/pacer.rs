//! When marking starts, and when allocating threads must help it, so that it ends just before the room does.

use super::Heuristics;

/// The room for old objects, as it stands.
#[derive(Clone, Copy)]
pub struct Headroom {
    pub capacity: usize,
    pub available: usize,
    /// All that has ever become old.
    pub consumed: usize,
}

pub struct Pacer {
    heuristics: Heuristics,
    /// The share of the room after a cycle that the next one needs in order to finish without help.
    runway_share: f64,
    /// Both as the last cycle left them.
    available: usize,
    consumed: usize,
    /// Marking work for each old byte at the start.
    work_per_byte: f64,
}

impl Pacer {
    pub fn new(heuristics: Heuristics, room: Headroom) -> Self {
        Self { heuristics, runway_share: 0.3, available: room.available, consumed: 0, work_per_byte: 1.0 / 32.0 }
    }

    /// The bytes that may still become old before marking should start.
    pub fn until_start(&self, room: Headroom) -> usize {
        let leaving =
            |runway: usize| room.available.saturating_sub(runway.min(self.available.max(room.available) * 3 / 5));
        let adaptive = leaving((self.available.max(room.available) as f64 * self.runway_share) as usize);
        match self.heuristics {
            Heuristics::Adaptive => adaptive,
            Heuristics::Static => leaving(room.capacity / 5),
            Heuristics::Compact => adaptive.min((self.consumed + room.capacity / 10).saturating_sub(room.consumed)),
            Heuristics::Aggressive => 0,
        }
    }

    pub fn expected_work(&self, old_bytes: usize) -> usize {
        (old_bytes as f64 * self.work_per_byte) as usize
    }

    /// After a cycle that began with `old_bytes`, and took `work`. `used` bytes became old meanwhile, and the collector's
    /// own threads did `unaided` of the work. Without a CPU to spare for them, an early start only makes cycles frequent.
    pub fn observe(&mut self, old_bytes: usize, work: usize, used: usize, unaided: f64, has_spare_cpu: bool) {
        self.work_per_byte = work as f64 / old_bytes.max(1) as f64;
        let needed = used as f64 / unaided.max(0.2) * 1.25 / self.available.max(1) as f64;
        self.runway_share = if has_spare_cpu { needed.max(self.runway_share * 0.8).clamp(0.1, 0.5) } else { 0.15 };
    }

    pub fn note_room(&mut self, room: Headroom) {
        (self.available, self.consumed) = (room.available, room.consumed);
    }
}

/// Whether a thread that allocates should help first. `done` and `spent` are the shares of the expected work and of the
/// room at the start.
pub fn is_behind(done: f64, spent: f64) -> bool {
    // The work may turn out greater than expected, so the last of the room is never spent without helping.
    spent > 0.3 + 0.6 * done.min(1.0)
}
