//! The GCLocker. Entering and leaving change only the thread's own depth, which a pause adds up.
//!
//! A pause that finds holders gives up, and raises the alert. That blocks outermost entries, so the holders drain. The
//! last one out notes the collection counts before it can be stopped, and its request is dropped if they have changed:
//! it would find the young generation nearly empty.

use super::cause::{Counts, Demand};
use crate::mutator::{Participant, Safepoints, StoppedThreads};
use crate::os::sync::{Held, Mutex};

#[derive(Default)]
struct Pending {
    holders: usize,
    demand: Option<Demand>,
}

#[derive(Default)]
pub struct Locker(Mutex<Pending>);

/// The last holder's duty: to ask for the collection, and then to lift the alert either way.
#[must_use]
pub struct Ticket {
    pub demand: Demand,
    pub counts: Counts,
}

impl Locker {
    /// Comes before an outermost entry, with no safepoint between.
    #[inline(always)]
    pub fn wait_for_entry<T: Participant>(world: &Safepoints<T>, thread: &T) {
        while thread.presence().is_alerted() {
            world.wait_while_alerted(thread);
        }
    }

    pub fn defer<T: Participant>(&self, world: &StoppedThreads<T>, holders: usize, demand: Demand) {
        let mut pending = self.0.lock().held();
        *pending = Pending { holders, demand: Some(pending.demand.map_or(demand, |earlier| earlier.and(demand))) };
        world.raise_alert();
    }

    /// Comes after an outermost exit, with no safepoint between.
    #[inline(always)]
    pub fn exit(&self, thread: &impl Participant, counts: impl FnOnce() -> Counts) -> Option<Ticket> {
        if !thread.presence().is_alerted() {
            return None;
        }
        let mut pending = self.0.lock().held();
        pending.holders -= 1;
        let is_last = pending.holders == 0;
        pending.demand.take_if(|_| is_last).map(|demand| Ticket { demand, counts: counts() })
    }

    /// In the child of a `fork`, where only the forking thread is left. Returns whether the alert must stay.
    pub fn keep_holder(&self, is_holder: bool) -> bool {
        let mut pending = self.0.lock().held();
        *pending = Pending { holders: is_holder.into(), demand: pending.demand.filter(|_| is_holder) };
        pending.demand.is_some()
    }
}
