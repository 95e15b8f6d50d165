//! The old generation's cycle: the steps of each stage, and the pauses that lead from one stage to the next.

use super::Collector;
use super::chores::{Chore, Chores};
use super::pause::Paused;
use crate::heap::{ARMED, Census, Destination, REGION_BYTES, Region, Stage, Usage};
use crate::mutator::{Finalizer, Mutator};
use crate::object::{Address, ObjectRef, Span, WORD};
use crate::os::sync::{Held, Patience};
use crate::policy::{Heuristics, Need, Occupancy, Way, choose_candidates};
use crate::report::{GcEvent, GcStat, Millis};
use crate::trace::*;
use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

const REGIONS_PER_SWEEP: usize = 8;

/// What the threads that take steps share.
#[derive(Default)]
pub struct CycleWork {
    pub marker: Marker,
    pub chores: Chores,
    /// Dead objects with finalizers, and those of them that the marker has not been given yet.
    resurrected: Mutex<Watchlist<Finalizer>>,
    to_resurrect: Mutex<Vec<Vec<Address>>>,
    /// Once this is set, a mark no longer means that the object was reachable, or that it has been scanned.
    pub has_resurrected: AtomicBool,
    swept: Mutex<Vec<Census>>,
}

/// What the pauses of one cycle pass on to each other.
#[derive(Default)]
pub struct CycleRecord {
    pub id: usize,
    /// Set from the first pause until the log has reported the end.
    started: Option<Instant>,
    is_announced: bool,
    last_ended: Option<Instant>,
    at_start: Usage,
    at_sweep: Usage,
    at_last_end: Usage,
    weak: WeakHolders,
    dead_large: Vec<Span>,
    live_large: usize,
    /// An idle program can afford to evacuate whatever is sparse.
    pub is_thorough: bool,
    pub evacuating: Vec<Region>,
}

impl Collector {
    /// Does one short piece of the current stage. `thread` is `None` in a pause.
    pub(super) fn step(&self, thread: Option<&Mutator>) -> Progress {
        let (heap, work) = (&self.heap, &self.cycle);
        let progress = work.chores.do_one(|chore| self.perform(chore, thread));
        if progress != Progress::Done || heap.stage() > Stage::Resurrecting {
            return progress;
        }
        if heap.stage() == Stage::Resurrecting {
            // Only now, so that weak references are cleared, and all finalizable objects found, by the same marks. The
            // lock is held until the marker has them, so that no other step finds marking done meanwhile.
            let mut to_resurrect = work.to_resurrect.lock().held();
            work.has_resurrected.fetch_or(!to_resurrect.is_empty(), SeqCst);
            to_resurrect.drain(..).for_each(|batch| work.marker.grey(batch));
        }
        work.marker.step(heap, &self.logs, thread.is_none())
    }

    fn perform(&self, chore: Chore, thread: Option<&Mutator>) {
        let (heap, work) = (&self.heap, &self.cycle);
        let copier = || thread.expect("pauses finish an evacuation by other means");
        match chore {
            Chore::ClearWeak { holders, includes_ephemerons } => clear_unmarked(heap, &holders, includes_ephemerons),
            Chore::GreyQueued(region) => {
 let queued = self.mortality.lock().held().queued.objects_in(region).map(ObjectRef::address).collect();
 work.marker.grey(queued);
}
            Chore::FindFinalizable(region) => {
                let dead = self.mortality.lock().held().finalizable.take_unmarked(heap, region);
                if !dead.is_empty() {
work.to_resurrect.lock().held().push(dead.iter().map(|(object, _)| object.address()).collect());
}
                work.resurrected.lock().held().extend(heap, dead);
            }
            Chore::Release(region) => {
                let dead = self.mortality.lock().held().watched.take_unmarked(heap, region);
                dead.into_iter().for_each(|(object, ())| release(heap, object));
            }
            Chore::Sweep { regions, rearm } => {
                let census: Vec<_> = regions.into_iter().map(|region| heap.sweep(region, rearm)).collect();
                work.swept.lock().held().extend(census);
            }
            Chore::Rearm(span) => heap.tables.set_cards(span, ARMED),
            Chore::Rebuild(region) => rebuild_remembered_sets(heap, region, &self.candidates, thread.is_none()),
            Chore::Copy(region) => copy_region(heap, copier(), region),
            Chore::Update(region) => {
                if update_references_to(heap, copier(), region, &self.candidates) {
                    work.chores.add([Chore::Update(region)]);
                }
            }
        }
    }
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
        collector.cycle.chores.add(collector.mortality.lock().held().queued.old_regions().into_iter().map(Chore::GreyQueued));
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

    /// Frees what the sweep emptied, and sizes the heap. Returns the other swept regions, whose gaps are not offered yet.
    pub fn free_the_dead(&mut self) -> Vec<Census> {
        let (collector, heap) = (self.collector, &self.collector.heap);
        let mut census = std::mem::take(&mut *collector.cycle.swept.lock().held());
        let mut empty: Vec<_> = census.extract_if(.., |census| census.live == 0).map(|census| census.region).collect();
        empty.sort_unstable();
        let (mut space, books) = (heap.space(), &mut *self.books);
        empty.iter().for_each(|region| _ = space.old_regions.remove(region));
        space.free_regions(heap, &empty);
        for extent in books.cycle.dead_large.drain(..) {
            heap.tables.clear(extent, false);
            space.free_large(heap, extent);
        }
        let (record, planner, usage) = (&mut books.cycle, &mut books.planner, space.usage);
        let marked = census.iter().map(|census| census.live).sum::<usize>() + record.live_large;
        space.usage.old = marked + usage.old_ever.saturating_sub(record.at_sweep.old_ever);
        // What became old during marking was kept unseen, and is often dead.
        planner.live = marked
            .saturating_sub(record.at_sweep.old_ever.saturating_sub(record.at_start.old_ever))
            .max(marked / 3 * 2);
        heap.report.stats.set(GcStat::LiveBytes, marked);
        heap.report.stats.set(GcStat::OldGarbageBytes, census.iter().map(|census| census.garbage).sum());

        let effort = collector
            .pacing
            .end(record.started.is_some() && planner.cpus > heap.report.stats.get(GcStat::AttachedThreads) as usize);
        let elapsed = record.last_ended.replace(Instant::now()).map_or(0.0, |ended| ended.elapsed().as_nanos() as f64);
        let in_this_pause = self.started.elapsed().as_nanos() as f64;
        planner.sizing.observe(
            planner.live,
            (effort.cost_ns + in_this_pause + std::mem::take(&mut planner.paused_ns)) / elapsed.max(1.0),
        );
        planner.resize(heap, &mut space);
        planner.strategy.observe_cycle(effort.cost_ns + in_this_pause, space.capacity.saturating_sub(marked));
        let used = usage.old_ever.saturating_sub(record.at_start.old_ever);
        planner.pacer.observe(
            record.at_start.old,
            collector.cycle.marker.work_done(),
            used,
            effort.unaided,
            effort.had_spare_cpu,
        );
        let since = std::mem::replace(&mut record.at_last_end, usage);
        let became_old = usage.old_ever.saturating_sub(since.old_ever).max(1);
        planner.rule.outside_gaps =
            ((usage.old_ever_outside_gaps - since.old_ever_outside_gaps) as f64 / became_old as f64).min(1.0);
        heap.set_stage(Stage::Idle);
        census
    }

    /// The bytes of whole regions that the coming intervals will miss.
    pub fn regions_short(&self) -> usize {
        let (heap, planner) = (&self.collector.heap, &self.books.planner);
        let space = heap.space();
        let for_eden = if planner.strategy.way() == Way::BornOld || !heap.options.has_young() {
            0
        } else {
            planner.eden_to_keep(heap, &space)
        };
        let for_big_objects =
            (space.capacity.saturating_sub(space.usage.old) as f64 * planner.rule.outside_gaps * 0.75) as usize;
        let old_regions = space.region_bytes_in_use() - space.young_regions.len() * REGION_BYTES;
        (old_regions + for_eden + for_big_objects).saturating_sub(planner.sizing.target())
    }

    /// Removes from `census` the regions that are worth evacuating, and returns them, best first.
    pub fn choose(&self, census: &mut Vec<Census>) -> Vec<Census> {
        let heap = &self.collector.heap;
        let regions_short = if self.books.cycle.is_thorough { usize::MAX / 4 } else { self.regions_short() };
        let free = if self.books.cycle.is_thorough {
            0
        } else {
            heap.space().capacity.saturating_sub(self.books.planner.live)
        };
        census.sort_unstable_by_key(|census| census.live);
        let regions: Vec<_> = census
            .iter()
            .map(|census| Occupancy { live: census.live, garbage: census.garbage, gaps: census.gap_bytes })
            .collect();
        let heuristics = if self.books.cycle.is_thorough { Heuristics::Adaptive } else { heap.options.heuristics };
        let mut chosen =
            choose_candidates(heuristics, &regions, &Need { region_bytes: REGION_BYTES, regions_short, free })
                .into_iter()
                .peekable();
        let mut indices = 0..;
        census.extract_if(.., |_| chosen.next_if_eq(&indices.next().unwrap_or_default()).is_some()).collect()
    }

    pub fn offer_gaps(&self, census: &mut [Census]) {
        // Gaps are taken from the end, and so in address order.
        census.sort_unstable_by_key(|census| std::cmp::Reverse(census.region));
        let (heap, mut space) = (&self.collector.heap, self.collector.heap.space());
        census.iter().for_each(|census| space.offer_gaps(heap, Destination::Old, census));
    }

    fn clean_up(&mut self) {
        let (collector, heap) = (self.collector, &self.collector.heap);
        let mut census = self.free_the_dead();
        heap.report.stats.add(GcStat::MarkingCycles, 1);
        let chosen = if heap.options.has_young() { self.choose(&mut census) } else { Vec::new() };
        self.offer_gaps(&mut census);
        if chosen.is_empty() {
            self.become_idle();
        } else {
            self.begin_rebuilding(chosen);
        }
        if !self.has_young() {
            self.plan_interval();
        }
        collector.pacing.begin(self.books.planner.rule, &heap.space(), 0);
    }

    fn begin_rebuilding(&mut self, chosen: Vec<Census>) {
        let (collector, heap) = (self.collector, &self.collector.heap);
        let mut candidates = collector.candidates.lock().held();
        candidates.enlist(heap, chosen.into_iter());
        // Concurrent evacuation keeps the size of a set out of the pauses.
        candidates.source_limit = if heap.options.evacuates_concurrently() {
            usize::MAX
        } else {
            self.books.planner.predictor.card_limit().max(4096)
        };
        let space = heap.space();
        let large = space.large_objects().filter(|(object, _)| heap.layouts.of(object.header()).may_hold_references());
        let large: BTreeSet<_> = large
            .flat_map(|(_, extent)| Span::new(Region::of(extent.start).start(), extent.end).steps(REGION_BYTES))
            .map(Region::of)
            .collect();
        collector.cycle.chores.add(space.old_regions.iter().copied().chain(large).map(Chore::Rebuild));
        heap.set_stage(Stage::Rebuilding);
    }

    pub fn become_idle(&mut self) {
        let (heap, planner) = (&self.collector.heap, &mut self.books.planner);
        heap.set_stage(Stage::Idle);
        let mut space = heap.space();
        if space.region_bytes_in_use() > heap.max_bytes {
            space.overdraw(heap);
        }
        planner.resize(heap, &mut space);
        planner.pacer.note_room(planner.rule.headroom(&space));
        drop(space);
        self.books.cycle.is_thorough = false;
        self.collector.pacing.note_cycle_end(self.books.planner.live);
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
