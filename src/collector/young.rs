//! Young and mixed pauses.

use super::cause::{Demand, Kind};
use super::chores::Chore;
use super::pause::Paused;
use crate::heap::{REGION_BYTES, Stage};
use crate::os::sync::Held;
use crate::policy::{CopySample, Heuristics, Way};
use crate::report::{GcEvent, GcStat, Millis, PauseLine};
use crate::trace::{Candidate, Evacuated, PHASES, Source, evacuate, open_evacuation};

/// What freeing an old region costs a pause, apart from copying.
const REGION_NS: f64 = 3000.0;

impl Paused<'_> {
    /// `is_due` says that allocation or full logs asked for this pause. Only then does it tell how the program behaves.
    pub fn collect_young(mut self, demand: Demand, is_due: bool) {
        let (collector, heap) = (self.collector, &self.collector.heap);
        let (id, allocated) = (self.next_id(), self.allocated_in_interval());
        if heap.stage() == Stage::Rebuilding && collector.cycle.chores.are_done() {
            heap.set_stage(Stage::Mixed);
        }
        let mut is_mixed = false;
        if !is_due {
            self.books.planner.strategy.reset();
        }
        let is_in_place = self.promotes_in_place(is_due);
        if is_in_place {
            let promoted = self.end_young_generation();
            collector.logs.remembers.store(true, std::sync::atomic::Ordering::Relaxed);
            heap.report.stats.add(GcStat::PromotedInPlaceBytes, promoted);
            let ns = self.started.elapsed().as_nanos() as f64;
            self.books.planner.strategy.observe_promotion(promoted, ns);
            self.books.planner.strategy.spend(allocated.max(1));
            (self.books.planner.copied, self.books.planner.cards) = (0, 0);
        }
        if self.has_young() && (!is_in_place || heap.stage() == Stage::Mixed) {
            let sample = (is_due && !is_in_place).then_some(allocated);
            is_mixed = self.evacuate_in_increments(sample, demand.cause == super::GcCause::Idle);
        }
        heap.report.stats.add(GcStat::YoungCollections, 1);
        heap.report.stats.add(GcStat::MixedCollections, is_mixed.into());
        collector.counts.lock().held().count(demand.kind);
        self.plan_interval();
        let starts_marking = !is_mixed && self.start_marking_if_due(demand.kind == Kind::StartMarking);
        collector.pacing.note_young_collection();
        let (event, kind) = match (is_mixed, starts_marking) {
            (true, _) => (GcEvent::MixedPause, "Mixed"),
            (_, true) => (GcEvent::YoungPause, "Concurrent Start"),
            _ => (GcEvent::YoungPause, "Normal"),
        };
        let cause = if is_due { super::GcCause::Young } else { demand.cause };
        self.end(event, id, format_args!("Pause Young ({kind}) ({})", cause.log_name()));
    }

    fn promotes_in_place(&self, is_due: bool) -> bool {
        let (heap, planner) = (&self.collector.heap, &self.books.planner);
        // Copies that find no room end up promoted in place too, at far greater cost.
        let may_not_fit = || {
            let space = heap.space();
            let gaps =
                if planner.rule.outside_gaps > 0.05 { 0 } else { space.gap_bytes(crate::heap::Destination::Old) };
            let room = heap.max_bytes.saturating_sub(space.region_bytes_in_use()) + gaps;
            space.usage.young > 8 * REGION_BYTES && space.usage.young as f64 * planner.survival > room as f64
        };
        let is_preferred = planner.strategy.way() != Way::Copy;
        is_due
            && self.has_young()
            && match heap.stage() {
                Stage::Evacuating => false,
                Stage::Rebuilding | Stage::Mixed => is_preferred,
                _ => is_preferred || may_not_fit(),
            }
    }

    /// Takes the best candidates that should cost at most `ns` in all, and at least one if `must_progress`.
    fn pick_candidates(&mut self, mut ns: f64, must_progress: bool) -> Vec<Candidate> {
        let (heap, predictor) = (&self.collector.heap, &self.books.planner.predictor);
        let mut candidates = self.collector.candidates.lock().held();
        let mut room = self.room_for_copies();
        let mut picked = Vec::new();
        while let Some(&region) = candidates.order.last() {
            let candidate = &candidates.by_region[&region];
            let is_abandoned = candidate.sources.len() > candidates.source_limit;
            ns -= if is_abandoned {
                0.0
            } else {
                REGION_NS + predictor.work_ns(candidate.census.live, candidate.sources.len())
            };
            if !is_abandoned && (ns < 0.0 || candidate.census.live > room) && !(must_progress && picked.is_empty()) {
                break;
            }
            room = room.saturating_sub(candidate.census.live);
            candidates.order.pop();
            match is_abandoned {
                true => candidates.dismiss(heap, region),
                false => picked.extend(candidates.by_region.remove(&region)),
            }
        }
        picked
    }

    fn room_for_copies(&self) -> usize {
        let (heap, space) = (&self.collector.heap, self.collector.heap.space());
        let regions = self
            .books
            .planner
            .sizing
            .stretched(0)
            .max(space.capacity)
            .min(heap.max_bytes)
            .saturating_sub(space.region_bytes_in_use());
        (regions + space.gap_bytes(crate::heap::Destination::Old) / 2).saturating_sub(self.books.planner.copied) / 4 * 3
    }

    /// Returns whether any old region was evacuated.
    fn evacuate_in_increments(&mut self, allocated: Option<usize>, promotes_all: bool) -> bool {
        let (collector, heap) = (self.collector, &self.collector.heap);
        let planner = &mut self.books.planner;
        if promotes_all {
            planner.tenuring.threshold = 0;
        }
        let allowance = planner.predictor.allowance();
        let young_ns =
            self.started.elapsed().as_nanos() as f64 + planner.predictor.work_ns(planner.copied, planner.cards);
        let evacuates_in_pauses = heap.stage() == Stage::Mixed && !heap.options.evacuates_concurrently();
        let old = match heap.stage() {
            _ if evacuates_in_pauses => self.pick_candidates((allowance - young_ns) / 2.0, true),
            Stage::Evacuating if collector.cycle.chores.are_done() => self.close_evacuation(),
            _ => Vec::new(),
        };
        let is_mixed = !old.is_empty();
        let evacuated = self.evacuate(old);
        if let Some(allocated) = allocated.filter(|_| !is_mixed) {
            self.learn_from(&evacuated, allocated);
        }
        // The first increment was cautious. Others follow while there is time, and find next to nothing young.
        let mut may_go_on = evacuates_in_pauses && evacuated.failed_copies == 0;
        while may_go_on {
            let left = allowance * 0.75
                - self.started.elapsed().as_nanos() as f64
                - self.books.planner.predictor.work_ns(evacuated.ages.total(), 0);
            let optional = self.pick_candidates(left, false);
            may_go_on = !optional.is_empty() && self.evacuate(optional).failed_copies == 0;
        }
        if heap.stage() == Stage::Mixed {
            if is_mixed {
                self.give_way_to_marking(evacuated.failed_copies > 0);
            }
            if heap.options.evacuates_concurrently() {
                self.open_evacuation();
            }
            if heap.stage() == Stage::Mixed && collector.candidates.lock().held().order.is_empty() {
                self.become_idle();
            }
        }
        is_mixed
    }

    /// Marking cannot start while there are candidates. Once the room is nearly gone, they are kept only while evacuating
    /// them wins bytes about as cheaply as a cycle does.
    fn give_way_to_marking(&mut self, copies_failed: bool) {
        let heap = &self.collector.heap;
        if heap.options.heuristics == Heuristics::Adaptive && !self.books.cycle.is_thorough {
            let (planner, room) = (&self.books.planner, self.books.planner.rule.headroom(&heap.space()));
            let is_due = copies_failed || room.available < room.capacity.saturating_sub(planner.live) / 8;
            let mut candidates = self.collector.candidates.lock().held();
            let is_dear = |region| {
                let Candidate { census, sources } = &candidates.by_region[region];
                let by_marking = planner.strategy.old_ns_per_byte() * (REGION_BYTES - census.live) as f64;
                census.live > REGION_BYTES / 4
                    && planner.predictor.work_ns(census.live, sources.len()) > 2.0 * by_marking
            };
            if is_due && candidates.order.last().is_some_and(is_dear) {
                candidates.dismiss_all(heap);
            }
        }
    }

    pub fn evacuate(&mut self, old: Vec<Candidate>) -> Evacuated {
        let (collector, heap) = (self.collector, &self.collector.heap);
        let (old_regions, garbage) = (old.len(), old.iter().map(|candidate| candidate.census.garbage).sum::<usize>());
        let (pause, books) = self.split();
        let mut evacuated =
            evacuate(pause, &mut books.ledger, &mut collector.mortality.lock().held(), old, books.planner.tenuring);
        collector.candidates.lock().held().record(heap, &mut evacuated.findings.to_candidates);
        let [pre, merge, copy, post] = evacuated.times.map(|time| time.as_nanos() as f64);
        let planner = &mut books.planner;
        planner.predictor.observe(
            (pre + post - old_regions as f64 * REGION_NS).max(0.0),
            merge + copy,
            evacuated.copied_bytes(),
            evacuated.cards,
        );
        planner.tenuring.threshold = evacuated.ages.threshold(planner.tenuring.survivor_bytes / 2);
        let stats = &heap.report.stats;
        stats.set(GcStat::OldGarbageBytes, (stats.get(GcStat::OldGarbageBytes) as usize).saturating_sub(garbage));
        self.describe(&evacuated, old_regions);
        evacuated
    }

    fn learn_from(&mut self, evacuated: &Evacuated, allocated: usize) {
        let (pause_ns, capacity) = (self.started.elapsed().as_nanos() as f64, self.collector.heap.space().capacity);
        let run_ns = (self.started - self.books.planner.interval_start.0).as_nanos() as f64;
        let (heap, planner) = (&self.collector.heap, &mut self.books.planner);
        (planner.copied, planner.cards) = (evacuated.copied_bytes(), evacuated.cards);
        planner.survival =
            (evacuated.copied_bytes() as f64 / allocated.max(1) as f64).max(planner.survival * 0.7).min(1.0);
        if !planner.is_cheap_probe {
            // With more threads than CPUs, stopping and starting them is most of a pause's cost.
            planner.nursery.observe(allocated, pause_ns + 2.0 * self.world.waited.as_nanos() as f64, run_ns);
        }
        let sample = CopySample {
            allocated,
            is_cheap_probe: planner.is_cheap_probe,
            busy_cpus: planner.cpus.min(self.busy_threads).max(1),
            survived: allocated.saturating_sub(self.used_before.saturating_sub(heap.space().used_bytes())),
            promoted: evacuated.promoted_bytes,
            cards: evacuated.cards,
            pause_ns,
        };
        planner.strategy.observe_copying(&sample, capacity);
    }

    fn open_evacuation(&mut self) {
        let (collector, heap) = (self.collector, &self.collector.heap);
        let (mut room, mut regions) = (self.room_for_copies() / 2, Vec::new());
        let most = (self.books.planner.predictor.allowance() / 4.0 / REGION_NS) as usize;
        let mut candidates = collector.candidates.lock().held();
        while let Some(&region) = candidates.order.last() {
            let (live, sources) =
                (candidates.by_region[&region].census.live, candidates.by_region[&region].sources.len());
            if !regions.is_empty() && (live > room || regions.len() > most) {
                break;
            }
            room = room.saturating_sub(live);
            candidates.order.pop();
            if sources > candidates.source_limit { candidates.dismiss(heap, region) } else { regions.push(region) }
        }
        drop(candidates);
        if !regions.is_empty() {
            heap.set_stage(Stage::Evacuating);
            let caller = self.caller;
            collector.brief(caller);
            let (pause, books) = self.split();
            open_evacuation(pause, caller, &regions, &books.ledger, &collector.mortality.lock().held());
            // The chores are taken from the end, so all copying comes first.
            collector
                .cycle
                .chores
                .add(regions.iter().copied().map(Chore::Update).chain(regions.iter().copied().map(Chore::Copy)));
            books.cycle.evacuating = regions;
        }
    }

    /// Returns the evacuating regions, for the evacuation that finishes them.
    pub fn close_evacuation(&mut self) -> Vec<Candidate> {
        let collector = self.collector;
        collector.cycle.chores.clear();
        collector.heap.set_stage(Stage::Mixed);
        collector.heap.report.stats.add(GcStat::ConcurrentEvacuations, 1);
        let mut candidates = collector.candidates.lock().held();
        self.books.ledger.sources.extend(candidates.objects_to_update.drain(..).map(Source::object));
        self.books.cycle.evacuating.drain(..).filter_map(|region| candidates.by_region.remove(&region)).collect()
    }

    fn describe(&mut self, evacuated: &Evacuated, old_regions: usize) {
        use PauseLine::*;
        if evacuated.failed_copies > 0 {
            self.details.push(Summary("To-space exhausted".to_owned()));
        }
        if !self.collector.heap.report.log.is_detailed() {
            return;
        }
        let other = self.started.elapsed().saturating_sub(evacuated.times.iter().sum());
        let phases = PHASES.into_iter().zip(evacuated.times).chain([("Other", other)]);
        self.details.extend(phases.map(|(phase, time)| Detail("gc,phases", format!("  {phase}: {}", Millis(time)))));
        let [survived, promoted, from_old, old] =
            [evacuated.ages.total(), evacuated.promoted_bytes, evacuated.from_old_bytes, old_regions * REGION_BYTES]
                .map(|bytes| bytes >> 10);
        self.details.extend([
            Debug("gc,phases", format!("    Scanned Cards: {}", evacuated.cards)),
            Debug("gc,phases", format!("    Claimed Chunks: {}", evacuated.chunks)),
            Debug("gc,heap", format!("Survived: {survived}K, Promoted: {promoted}K")),
            Debug("gc,heap", format!("Old evacuated: {from_old}K of {old}K")),
            Debug("gc,age", format!("New threshold {}", self.books.planner.tenuring.threshold)),
        ]);
    }
}
