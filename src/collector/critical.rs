//! Critical sections, under either policy.

use super::cause::{Demand, Kind};
use super::locker::{Locker, Ticket};
use super::{Collector, GcCause, GcOutcome};
use crate::mutator::{Mutator, Participant};
use crate::object::{Address, SlotKind};
use crate::policy::Critical;
use crate::report::{GcStat, Result};
use std::time::Instant;

impl Collector {
    #[inline]
    pub fn enter_critical(&self, thread: &Mutator, handle: Option<Address>) -> Address {
        self.in_running(thread, || {
            let holds_locker = handle.is_none() || self.heap.options.critical == Critical::Lock;
            let may_wait = holds_locker && thread.local().locker_depth == 0;
            if thread.is_polled() || (may_wait && thread.presence().is_alerted()) {
                thread.anchored(|| self.wait_before_entry(thread, may_wait));
            }
            thread.local().locker_depth += usize::from(holds_locker);
            let object = handle.map_or(Address::NULL, |handle| self.object_in_root(thread, handle));
            thread.open_section(object, holds_locker);
            object
        })
    }

    #[cold]
    fn wait_before_entry(&self, thread: &Mutator, takes_locker: bool) {
        self.world.poll(thread);
        if takes_locker && thread.presence().is_alerted() {
            let started = Instant::now();
            Locker::wait_for_entry(&self.world, thread);
            self.heap.report.span("GCLocker Wait", started);
        }
    }

    /// The root may be of any kind.
    #[inline]
    fn object_in_root(&self, thread: &Mutator, root: Address) -> Address {
        let word = thread.load(&self.heap, root, false);
        let addresses = [SlotKind::Value, SlotKind::Plain].map(|kind| self.heap.encoding.address_in(word, kind));
        addresses.into_iter().find(|&address| self.heap.tables.contains(address)).unwrap_or(Address::new(word))
    }

    #[inline]
    pub fn exit_critical(&self, thread: &Mutator, object: Address) -> Result<()> {
        self.in_running(thread, || {
            let Some(index) = thread.local().sections.iter().rposition(|section| section.object == object) else {
                return Err(
                    self.misuse(&format!("unbalanced exit: this thread has no critical section open for {object:?}"))
                );
            };
            let ticket = self.close_section(thread, index);
            if ticket.is_some() || thread.is_polled() {
                thread.anchored(|| {
                    ticket.map(|ticket| self.redeem(thread, ticket));
                    self.world.poll(thread);
                });
            }
            Ok(())
        })
    }

    #[inline]
    fn close_section(&self, thread: &Mutator, index: usize) -> Option<Ticket> {
        let local = thread.local();
        let held_locker = local.sections.remove(index).holds_locker;
        local.locker_depth -= usize::from(held_locker);
        (held_locker && local.locker_depth == 0).then(|| self.locker.exit(thread, || self.counts()))?
    }

    /// Closes the sections that were opened since `serial`.
    pub(super) fn close_sections_from(&self, thread: &Mutator, serial: u64) {
        while let Some(index) = thread.local().sections.iter().rposition(|section| section.serial >= serial) {
            self.close_section(thread, index).map(|ticket| self.redeem(thread, ticket));
        }
    }

    #[cold]
    fn redeem(&self, thread: &Mutator, Ticket { demand, counts }: Ticket) -> GcOutcome {
        let cause = if demand.kind <= Kind::StartMarking { GcCause::GcLocker } else { demand.cause };
        let outcome = self.request(thread, Demand { cause, ..demand }, counts);
        self.heap.report.stats.add(GcStat::LockerCollections, usize::from(outcome == GcOutcome::Collected));
        self.world.lift_alert();
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ffi::*;

    /// Takes the exit apart, to put another collection between the last exit and its request.
    fn exit_with_deferred(cause: GcCause, between: Option<GcCause>) -> (GcOutcome, u64) {
        // SAFETY: valid arguments throughout.
        let heap = unsafe { gc_heap_create(c"max-heap=16m,critical=lock,workers=0".as_ptr()) };
        // SAFETY: as above.
        let (collector, thread) = unsafe { (&*heap, &*gc_thread_attach(heap).cast::<Mutator>()) };
        let result = thread.anchored(|| {
            collector.enter_critical(thread, None);
            assert_eq!(collector.collect(thread, cause), GcOutcome::Deferred);
            let ticket = collector.close_section(thread, 0).expect("the last exit gets the ticket");
            if let Some(between) = between {
                assert_eq!(collector.collect(thread, between), GcOutcome::Collected);
            }
            (collector.redeem(thread, ticket), collector.stat(GcStat::Collections))
        });
        assert!(!thread.presence().is_alerted());
        // SAFETY: as above.
        unsafe { gc_heap_destroy(heap) };
        result
    }

    #[test]
    fn the_last_exit_collects_unless_another_collection_served_it() {
        assert_eq!(exit_with_deferred(GcCause::Young, None), (GcOutcome::Collected, 1));
        assert_eq!(exit_with_deferred(GcCause::Young, Some(GcCause::Young)), (GcOutcome::Skipped, 1));
        assert_eq!(exit_with_deferred(GcCause::Young, Some(GcCause::Explicit)), (GcOutcome::Skipped, 1));
    }

    #[test]
    fn a_young_collection_does_not_serve_a_deferred_full_one() {
        assert_eq!(exit_with_deferred(GcCause::Explicit, Some(GcCause::Young)), (GcOutcome::Collected, 2));
    }
}
