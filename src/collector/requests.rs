//! From a request for a collection to the pause that serves it. Every function here is a safepoint, for an anchored thread.

use super::cause::{Counts, Demand, Kind};
use super::{Collector, GcCause, GcOutcome};
use crate::heap::Stage;
use crate::mutator::{Mutator, Participant, Stopped};
use crate::os::sync::{Held, Patience};
use crate::policy::Mode;
use crate::report::GcEvent;
use crate::trace::Progress;

pub fn locker_holders(world: &Stopped) -> usize {
    world.threads().filter(|thread| thread.local().locker_depth > 0).count()
}

impl Collector {
    pub(super) fn counts(&self) -> Counts {
        *self.counts.lock().held()
    }

    pub fn collect(&self, thread: &Mutator, cause: GcCause) -> GcOutcome {
        match cause {
            _ if self.heap.options.mode == Mode::Epsilon => GcOutcome::Ignored,
            GcCause::Step => {
                self.world.poll(thread);
                self.advance(thread, true)
            }
            GcCause::Idle => self.collect_while_idle(thread),
            _ => self.request(thread, Demand::of(cause), self.counts()),
        }
    }

    /// Runs the collection, unless one since `counts` has served the demand, or the GCLocker is held.
    pub(super) fn request(&self, thread: &Mutator, demand: Demand, counts: Counts) -> GcOutcome {
        self.request_as(thread, demand, counts, false)
    }

    /// `is_due` marks the end of an interval, which the collector may meet with a pause that moves nothing.
    pub(super) fn request_as(&self, thread: &Mutator, demand: Demand, counts: Counts, is_due: bool) -> GcOutcome {
        let is_served = || self.counts().has_served(demand.kind, counts) || thread.local().granted.is_some();
        let world = loop {
            if is_served() {
                return GcOutcome::Skipped;
            }
            match self.stop(thread) {
                Some(world) => break world,
                None if thread.is_collector => return GcOutcome::Deferred,
                None => {}
            }
        };
        let (options, holders) = (&self.heap.options, locker_holders(&world));
        let has_young = self.logs.remembers.load(std::sync::atomic::Ordering::Relaxed);
        if holders > 0 && (has_young || !is_due) {
            if !thread.is_collector {
                self.locker.defer(&world, holders, demand);
            }
            return GcOutcome::Deferred;
        }
        let mut paused = self.begin_pause(thread, world);
        paused.books.cycle.is_thorough |= demand.cause == GcCause::Idle && self.heap.stage() == Stage::Idle;
        let needs_cycle = demand.kind == Kind::StartMarking;
        if demand.kind >= Kind::Full || options.mode == Mode::Passive || !(options.has_young() || is_due || needs_cycle)
        {
            paused.collect_whole_heap(demand, holders == 0);
        } else if has_young || (options.has_young() && !is_due) {
            paused.collect_young(demand, is_due);
        } else {
            // Objects are being born old, so there is nothing to collect but by marking.
            paused.plan_interval();
            self.counts.lock().held().count(demand.kind);
            if paused.start_marking_if_due(needs_cycle) {
                let id = paused.books.cycle.id;
                paused.end(GcEvent::MarkingPause, id, format_args!("Pause Init Mark ({})", demand.cause.log_name()));
            } else {
                paused.resume();
            }
        }
        GcOutcome::Collected
    }

    /// Moves the cycle on by a step or a pause. Mixed pauses are left to allocation unless `is_eager`.
    /// `Skipped` means that there was nothing to do.
    pub(super) fn advance(&self, thread: &Mutator, is_eager: bool) -> GcOutcome {
        let mut patience = Patience::default();
        loop {
            let stage = self.heap.stage();
            let progress = if stage == Stage::Idle { return GcOutcome::Skipped } else { self.step(Some(thread)) };
            match progress {
                Progress::Worked => return GcOutcome::Collected,
                Progress::Blocked if patience.is_exhausted() || thread.is_polled() => {
                    patience.wait();
                    return GcOutcome::Collected;
                }
                Progress::Blocked => patience.wait(),
                Progress::Done if stage <= Stage::Sweeping => {
                    let Some(world) = self.stop(thread) else {
                        return if thread.is_collector { GcOutcome::Deferred } else { GcOutcome::Collected };
                    };
                    self.begin_pause(thread, world).remark();
                    return GcOutcome::Collected;
                }
                Progress::Done if is_eager || self.heap.options.evacuates_concurrently() => {
                    let outcome = self.request(thread, Demand::of(GcCause::Young), self.counts());
                    return if outcome == GcOutcome::Deferred { outcome } else { GcOutcome::Collected };
                }
                Progress::Done => return GcOutcome::Skipped,
            }
        }
    }

    /// Helps until the cycle is over, or `is_enough`. Returns false if the GCLocker stands in the way.
    pub(super) fn finish_cycle(&self, thread: &Mutator, is_enough: impl Fn() -> bool) -> bool {
        // Another cycle may follow at once, and is no concern of the caller's.
        let (cycle, is_over) = (self.pacing.cycles_ended(), || self.heap.stage() == Stage::Idle);
        while !is_over() && self.pacing.cycles_ended() == cycle && !is_enough() {
            if self.advance(thread, true) == GcOutcome::Deferred {
                return false;
            }
            if !is_enough() {
                self.world.poll(thread);
            }
        }
        true
    }

    pub(super) fn collect_while_idle(&self, thread: &Mutator) -> GcOutcome {
        let is_closing = || thread.is_collector && self.background.is_closing();
        if !self.finish_cycle(thread, is_closing) {
            return GcOutcome::Deferred;
        }
        let outcome = self.request(thread, Demand::of(GcCause::Idle), self.counts());
        if outcome == GcOutcome::Deferred || !self.finish_cycle(thread, is_closing) {
            return GcOutcome::Deferred;
        }
        let least = {
            let (planner, mut space) = (&mut self.books.lock().held().planner, self.heap.space());
            planner.sizing.shrink_to_fit(planner.live);
            planner.resize(&self.heap, &mut space);
            planner.sizing.min()
        };
        self.uncommit_down_to(thread, least);
        let mut space = self.heap.space();
        if space.committed_bytes() > least {
            space.release_gaps(&self.heap);
        }
        outcome
    }

    /// In pieces, since the kernel is slow at it.
    pub(super) fn uncommit_down_to(&self, thread: &Mutator, bytes: usize) {
        while self.heap.space().uncommit_down_to(&self.heap, bytes, 2 << 20) {
            self.world.poll(thread);
        }
    }
}
