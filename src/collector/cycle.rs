//! The old generation's cycle: the pauses that lead from one stage to the next.

use super::chores::Chore;
use super::pause::Paused;
use crate::heap::{Destination, REGION_BYTES, Region, Stage, Usage};
use crate::object::{Span, WORD};
use crate::os::sync::{Held, Patience};
use crate::report::{GcEvent, Millis};
use crate::trace::*;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

const FIBERS_PER_SCAN: usize = 64;
const REGIONS_PER_SWEEP: usize = 8;

/// What the pauses of one cycle pass on to each other.
#[derive(Default)]
pub struct CycleRecord {
    pub id: usize,
    /// Set from the first pause until the log has reported the end.
    pub started: Option<Instant>,
    is_announced: bool,
    pub last_ended: Option<Instant>,
    pub at_start: Usage,
    pub at_sweep: Usage,
    pub at_last_end: Usage,
    weak: WeakHolders,
    pub dead_large: Vec<Span>,
    pub live_large: usize,
    /// An idle program can afford to evacuate whatever is sparse.
    pub is_thorough: bool,
    pub evacuating: Vec<Region>,
}

impl Paused<'_> {
    /// Returns whether it started. Where marking is not concurrent, the whole cycle runs at once.
    pub fn start_marking_if_due(&mut self, is_demanded: bool) -> bool {
        let (collector, heap) = (self.collector, &self.collector.heap);
        let planner = &self.books.planner;
        // The next young pause may promote as much as the last.
        let is_due = || {
            planner.until_marking(heap, &heap.space()) <= if self.has_young() { planner.copied } else { REGION_BYTES }
        };
        if heap.stage() != Stage::Idle || !(is_demanded || (collector.is_collecting() && is_due())) {
            return false;
        }
        self.books.cycle.id = self.next_id();
        (self.books.cycle.started, self.books.cycle.is_announced) = (Some(Instant::now()), false);
        self.start_marking();
        if heap.options.marks_concurrently() {
            self.plan_interval();
        } else {
            self.advance_to_cleanup(None);
            self.clean_up();
            self.take_steps(None);
        }
        true
    }

    pub fn start_marking(&mut self) {
        let (collector, heap) = (self.collector, &self.collector.heap);
        let (pause, books) = self.split();
        books.ledger.arm_objects();
        collector.cycle.marker.start(pause, &books.ledger);
        collector
            .cycle
            .chores
            .add(collector.mortality.lock().held().queued.old_regions().into_iter().map(Chore::GreyQueued));
        let fibers = collector.roots.fibers.begin_snapshot();
        collector.cycle.chores.add(fibers.chunks(FIBERS_PER_SCAN).map(|fibers| Chore::ScanFibers(fibers.to_vec())));
        heap.set_stage(Stage::Marking);
        let (space, planner) = (heap.space(), &books.planner);
        books.cycle.at_start = space.usage;
        collector.pacing.begin(planner.rule, &space, planner.pacer.expected_work(space.usage.old));
    }

    /// Takes steps until the stage's work is done, or until `deadline`. Without one, the workers help.
    fn take_steps(&self, deadline: Option<Instant>) -> bool {
        let collector = self.collector;
        let work = |wake: &dyn Fn()| {
            let (mut patience, mut steps) = (Patience::default(), 0);
            loop {
                match collector.step(None) {
                    Progress::Done => return true,
                    Progress::Blocked => patience.wait(),
                    Progress::Worked if deadline.is_some_and(|deadline| Instant::now() > deadline) => return false,
                    Progress::Worked => (patience, steps) = (Patience::default(), steps + 1),
                }
                if steps == 4 && deadline.is_none() {
                    wake();
                }
            }
        };
        let phase = if collector.heap.stage() <= Stage::Resurrecting { "Mark" } else { "Sweep" };
        collector.workers.with_help(&collector.heap, phase, |_| _ = work(&|| ()), work)
    }

    /// Goes through the stages until the sweep is done, and returns true; or until `deadline`.
    pub fn advance_to_cleanup(&mut self, deadline: Option<Instant>) -> bool {
        loop {
            let stage = self.collector.heap.stage();
            // Marking's leftovers are worth a try. Chores are left to the concurrent steps.
            let has_chores = deadline.is_some() && !self.collector.cycle.chores.are_done();
            if has_chores || !self.take_steps(deadline) {
                return false;
            }
            match stage {
                Stage::Marking => self.begin_resurrecting(),
                Stage::Resurrecting => self.begin_releasing(),
                Stage::Releasing => self.begin_sweeping(),
                _ => return true,
            }
        }
    }

    /// The pause for when a stage from marking to sweeping seems to have no steps left.
    pub fn remark(mut self) {
        let budget = (self.collector.heap.options.pause_goal / 8).min(Duration::from_millis(1));
        let is_swept = self.advance_to_cleanup(Some(self.started + budget));
        if is_swept {
            self.clean_up();
        }
        let id = self.books.cycle.id;
        self.end(GcEvent::MarkingPause, id, if is_swept { "Pause Cleanup" } else { "Pause Remark" });
    }

    fn clear_weak(&mut self, after_finalizers: bool, includes_builtin: bool) {
        let (collector, heap) = (self.collector, &self.collector.heap);
        let (pause, books) = self.split();
        let weak = &mut books.cycle.weak;
        collector.cycle.marker.take_weak_holders(&collector.logs, weak);
        pause.run_weak_hooks(&MarkFates(heap), after_finalizers, Scope::All);
        if includes_builtin {
            clear_unmarked(heap, &weak.hosts, after_finalizers);
            let batches = if after_finalizers { std::mem::take(weak).builtin } else { weak.builtin.clone() };
            collector.cycle.chores.add(
                batches.into_iter().map(|holders| Chore::ClearWeak { holders, includes_ephemerons: after_finalizers }),
            );
        }
    }

    fn begin_resurrecting(&mut self) {
        let collector = self.collector;
        let mortality = collector.mortality.lock().held();
        if collector.heap.options.verify {
            let (pause, books) = self.split();
            verify_marks(pause, &books.ledger, &mortality);
        }
        let regions = mortality.finalizable.old_regions();
        // If nothing can be resurrected, clearing once is enough.
        self.clear_weak(false, !regions.is_empty());
        collector.cycle.chores.add(regions.into_iter().map(Chore::FindFinalizable));
        collector.cycle.has_resurrected.store(false, SeqCst);
        collector.heap.set_stage(Stage::Resurrecting);
    }

    fn begin_releasing(&mut self) {
        let (collector, heap) = (self.collector, &self.collector.heap);
        self.clear_weak(true, true);
        collector.cycle.marker.reset(&collector.logs);
        // A dead object's trace callback must not run after its release callback.
        let ledger = &mut self.books.ledger;
        ledger.sources.retain(|source| source.as_object().is_none_or(|object| heap.tables.is_marked(object)));
        ledger.disarmed.retain(|&object| heap.tables.is_marked(object));
        let mut mortality = collector.mortality.lock().held();
        mortality.queued.absorb(std::mem::take(&mut *collector.cycle.resurrected.lock().held()));
        collector.cycle.chores.add(mortality.watched.old_regions().into_iter().map(Chore::Release));
        heap.set_stage(Stage::Releasing);
    }

    /// Nothing that the sweep frees is reused until all of it is done, so no dead object ever refers to reused memory.
    fn begin_sweeping(&mut self) {
        let (collector, heap, rearm) = (self.collector, &self.collector.heap, !self.has_young());
        let (mut space, record) = (heap.space(), &mut self.books.cycle);
        space.withdraw_gaps(Destination::Old);
        (record.at_sweep, record.live_large) = (space.usage, 0);
        for (object, extent) in
            space.large_objects().filter(|(object, _)| !heap.is_young(object.address())).collect::<Vec<_>>()
        {
            if !heap.tables.is_marked(object) {
                record.dead_large.push(space.remove_large(object));
                continue;
            }
            record.live_large += extent.bytes();
            heap.tables.clear_marks(Span::sized(object.address(), WORD));
            if rearm && heap.layouts.of(object.header()).may_hold_references() {
                collector.cycle.chores.add([Chore::Rearm(Span::sized(object.address(), heap.layouts.size_of(object)))]);
            }
        }
        let regions: Vec<_> = space.old_regions.iter().copied().collect();
        collector.cycle.chores.add(
            regions.chunks(REGIONS_PER_SWEEP).rev().map(|regions| Chore::Sweep { regions: regions.to_vec(), rearm }),
        );
        heap.set_stage(Stage::Sweeping);
    }

    /// Logs the beginning and the end of marking, after the lines of the pause in which they came.
    pub fn announce_cycle(&mut self) {
        let (heap, record) = (&self.collector.heap, &mut self.books.cycle);
        let Some(started) = record.started else { return };
        if !std::mem::replace(&mut record.is_announced, true) {
            heap.report.log.summary(format_args!("GC({}) Concurrent Mark Cycle", record.id));
        }
        if !(Stage::Marking..=Stage::Sweeping).contains(&heap.stage()) {
            record.started = None;
            heap.report.log.summary(format_args!(
                "GC({}) Concurrent Mark Cycle {}",
                record.id,
                Millis(started.elapsed())
            ));
            heap.report.event(GcEvent::MarkingCycle, started.elapsed());
        }
    }

    pub fn abandon_marking(&mut self) {
        let (collector, heap) = (self.collector, &self.collector.heap);
        collector.cycle.marker.reset(&collector.logs);
        let space = heap.space();
        space.old_regions.iter().for_each(|region| heap.tables.clear_marks(region.span()));
        space.large_objects().for_each(|(object, _)| heap.tables.clear_marks(Span::sized(object.address(), WORD)));
        self.books.cycle.started = None;
        heap.report.log.summary(format_args!("GC({}) Concurrent Mark Abort", self.books.cycle.id));
    }

    /// Brings any cycle to a point where no object's fate is half decided. Marking that has decided nothing goes on.
    pub fn finish_deciding(&mut self) {
        if (Stage::Resurrecting..=Stage::Sweeping).contains(&self.collector.heap.stage()) {
            self.advance_to_cleanup(None);
            self.clean_up();
            if !self.collector.heap.options.marks_concurrently() {
                self.take_steps(None);
            }
        }
    }
}
