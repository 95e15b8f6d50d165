//! The GCLocker: a deferred collection runs once, of the strongest kind asked for, and nobody is left waiting.

use super::{Plain, Thread, check, spawn};
use crate::collector::GcCause;
use crate::collector::cause::{Counts, Demand, Kind};
use crate::collector::locker::{Locker, Ticket};
use crate::mutator::{Participant, Safepoints};
use loom::thread::JoinHandle;
use std::sync::Arc;
use std::time::Duration;

/// Calls the locker in the order that `Collector` does.
#[derive(Default)]
struct Heap {
    world: Safepoints<Thread>,
    locker: Locker,
    counts: Plain<Counts>,
    is_deferred: Plain<bool>,
}

impl Heap {
    fn enter(&self, thread: &Thread) {
        self.world.poll(thread);
        Locker::wait_for_entry(&self.world, thread);
        assert!(!self.is_deferred.get(), "an entry overtook a pending collection");
        thread.holds_locker.update(|holds| *holds = true);
    }

    fn exit(&self, thread: &Thread) {
        thread.holds_locker.update(|holds| *holds = false);
        if let Some(Ticket { demand, counts }) = self.locker.exit(thread, || self.counts.get()) {
            assert!(self.request(thread, demand, counts), "the ticket went out before the last exit");
            self.world.lift_alert();
        }
    }

    /// Returns false if the collection was deferred.
    fn request(&self, thread: &Thread, demand: Demand, since: Counts) -> bool {
        while !self.counts.get().has_served(demand.kind, since) {
            let Some(world) = self.world.stop(Some(thread), Duration::MAX) else { continue };
            let holders = world.threads().filter(|thread| thread.holds_locker.get()).count();
            self.is_deferred.update(|is_deferred| *is_deferred = holders > 0);
            if holders > 0 {
                self.locker.defer(&world, holders, demand);
                return false;
            }
            self.counts.update(|counts| counts.count(demand.kind));
        }
        true
    }

    fn assert_collected(&self, kinds: &[Kind]) {
        let mut expected = Counts::default();
        kinds.iter().for_each(|&kind| expected.count(kind));
        assert_eq!(self.counts.get(), expected);
        assert!(!Thread::attach(&self.world).presence().is_alerted(), "the alert was never lifted");
    }
}

/// Starts a thread that is already in a critical section, and ends it after `body`.
fn spawn_holder(heap: &Arc<Heap>, body: fn(&Heap, &Thread)) -> JoinHandle<()> {
    let thread = Thread::attach(&heap.world);
    heap.enter(&thread);
    spawn(heap, move |heap| {
        body(heap, &thread);
        heap.exit(&thread);
        heap.world.leave(&thread);
    })
}

#[test]
fn a_stalled_allocation_gets_one_collection_while_holders_come_and_go() {
    check(1, || {
        let heap = Arc::<Heap>::default();
        let thread = Thread::attach(&heap.world);
        let holders = [
            spawn_holder(&heap, |heap, thread| heap.world.poll(thread)),
            spawn_holder(&heap, |heap, thread| {
                heap.world.to_native(thread);
                heap.world.to_running(thread);
                heap.exit(thread);
                heap.enter(thread);
            }),
        ];
        while !heap.request(&thread, Demand::of(GcCause::AllocationFailure), Counts::default()) {
            heap.world.wait_while_alerted(&thread);
        }
        heap.world.leave(&thread);
        holders.into_iter().for_each(|holder| holder.join().unwrap());
        heap.assert_collected(&[Kind::Young]);
    });
}

#[test]
fn the_last_exit_drops_a_request_that_another_collection_served() {
    check(3, || {
        let heap = Arc::<Heap>::default();
        let thread = Thread::attach(&heap.world);
        let holder = spawn_holder(&heap, |heap, thread| heap.world.poll(thread));
        for _ in 0..2 {
            heap.request(&thread, Demand::of(GcCause::Young), Counts::default());
        }
        heap.world.leave(&thread);
        holder.join().unwrap();
        heap.assert_collected(&[Kind::Young]);
    });
}

#[test]
fn the_strongest_deferred_demand_wins() {
    check(3, || {
        let heap = Arc::<Heap>::default();
        let thread = Thread::attach(&heap.world);
        heap.enter(&thread);
        let holder = spawn_holder(&heap, |heap, thread| {
            assert!(!heap.request(thread, Demand::of(GcCause::Explicit), Counts::default()));
        });
        assert!(!heap.request(&thread, Demand::of(GcCause::Young), Counts::default()));
        heap.exit(&thread);
        heap.world.leave(&thread);
        holder.join().unwrap();
        heap.assert_collected(&[Kind::Full]);
    });
}
