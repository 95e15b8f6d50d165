//! Young pauses: copying the survivors or promoting everything in place, and learning from the result.

use super::cause::{Demand, Kind};
use super::mixed::REGION_NS;
use super::pause::Paused;
use crate::heap::{REGION_BYTES, Stage};
use crate::os::sync::Held;
use crate::policy::{CopySample, Way};
use crate::report::{GcEvent, GcStat, Millis, PauseLine};
use crate::trace::{Candidate, Evacuated, PHASES, evacuate};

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

    pub(super) fn learn_from(&mut self, evacuated: &Evacuated, allocated: usize) {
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
