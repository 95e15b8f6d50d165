//! Which candidates a young pause evacuates too, or opens for concurrent evacuation, and when the rest are dropped.

use super::chores::Chore;
use super::pause::Paused;
use crate::heap::{REGION_BYTES, Stage};
use crate::os::sync::Held;
use crate::policy::Heuristics;
use crate::report::GcStat;
use crate::trace::{Candidate, Source, open_evacuation};

/// What freeing an old region costs a pause, apart from copying.
pub const REGION_NS: f64 = 3000.0;

impl Paused<'_> {
    /// Returns whether any old region was evacuated.
    pub fn evacuate_in_increments(&mut self, allocated: Option<usize>, promotes_all: bool) -> bool {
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
}
