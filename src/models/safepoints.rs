//! A pause overlaps no running thread and no other pause, and every stop ends.
//!
//! Loom's timed waits never time out, so a wake-up that the stopper misses shows as a deadlock.

use super::{Plain, Thread, check, spawn};
use crate::mutator::Safepoints;
use std::sync::Arc;
use std::time::Duration;

#[derive(Default)]
struct Heap {
    world: Safepoints<Thread>,
    /// Pauses write this, and running threads read it.
    pauses: Plain<usize>,
}

impl Heap {
    fn try_pause(&self, caller: Option<&Thread>, give_up_after: Duration) -> bool {
        self.world.stop(caller, give_up_after).inspect(|_| self.pauses.update(|pauses| *pauses += 1)).is_some()
    }

    fn pause(&self, caller: Option<&Thread>) {
        while !self.try_pause(caller, Duration::MAX) {}
    }

    /// Stays attached and native at the end, so that nothing but that transition can wake a stopper.
    fn run_through_every_state(&self, thread: &Thread) {
        self.pauses.get();
        self.world.poll(thread);
        self.pauses.get();
        self.world.to_native(thread);
        self.world.to_running(thread);
        self.pauses.get();
        self.world.to_native(thread);
    }
}

#[test]
fn pauses_exclude_a_thread_that_polls_and_changes_state() {
    check(3, || {
        let heap = Arc::<Heap>::default();
        let thread = Thread::attach(&heap.world);
        let stopper = spawn(&heap, |heap| (0..2).for_each(|_| heap.pause(None)));
        heap.run_through_every_state(&thread);
        stopper.join().unwrap();
        assert_eq!(heap.pauses.get(), 2);
    });
}

#[test]
fn a_stop_that_gives_up_runs_no_pause_and_strands_no_thread() {
    check(3, || {
        let heap = Arc::<Heap>::default();
        let thread = Thread::attach(&heap.world);
        let stopper = spawn(&heap, |heap| heap.try_pause(None, Duration::ZERO));
        heap.run_through_every_state(&thread);
        let has_paused = stopper.join().unwrap();
        assert_eq!(heap.pauses.get(), usize::from(has_paused));
    });
}

#[test]
fn threads_that_attach_pause_and_detach_take_turns() {
    check(2, || {
        let heap = Arc::<Heap>::default();
        let visit = |heap: &Heap| {
            let thread = Thread::attach(&heap.world);
            heap.pauses.get();
            heap.pause(Some(&thread));
            heap.pauses.get();
            heap.world.leave(&thread);
        };
        let visitors = [spawn(&heap, visit), spawn(&heap, visit)];
        // As `fork` does, from outside.
        heap.pause(None);
        visitors.into_iter().for_each(|visitor| visitor.join().unwrap());
        assert_eq!(heap.pauses.get(), 3);
    });
}

/// Memory granted in a pause is lost if another pause comes before its thread has run.
#[test]
fn a_parked_thread_runs_between_two_pauses() {
    check(4, || {
        let heap = Arc::<Heap>::default();
        let thread = Thread::attach(&heap.world);
        let stopper = spawn(&heap, |heap| (0..2).for_each(|_| heap.pause(None)));
        heap.world.poll(&thread);
        assert!(heap.pauses.get() <= 1);
        heap.world.leave(&thread);
        stopper.join().unwrap();
    });
}
