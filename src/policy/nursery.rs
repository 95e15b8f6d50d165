//! How large eden should be. A small one stays in cache; a large one gives objects time to die. So it grows while pauses
//! take a noticeable share of the time, and shrinks while they take next to none.

use super::MB;

const FIRST_BYTES: usize = 4 * MB;
const LEAST_BYTES: usize = 4 * MB;

pub struct Nursery {
    wanted: usize,
    calm_pauses: usize,
}

impl Default for Nursery {
    fn default() -> Self {
        Self { wanted: FIRST_BYTES, calm_pauses: 0 }
    }
}

impl Nursery {
    /// After a pause of `pause_ns` that ended `run_ns` of filling an eden of `bytes`.
    pub fn observe(&mut self, bytes: usize, pause_ns: f64, run_ns: f64) {
        let share = pause_ns / run_ns.max(1.0);
        self.calm_pauses = if share < 0.02 { self.calm_pauses + 1 } else { 0 };
        if share > 0.04 {
            self.wanted = self.wanted.max(bytes * if share > 0.2 { 4 } else { 2 });
        } else if self.calm_pauses >= 4 {
            self.calm_pauses = 0;
            self.wanted = (self.wanted.min(bytes) * 3 / 4).max(LEAST_BYTES);
        }
    }

    pub fn wanted(&self) -> usize {
        self.wanted
    }
}
