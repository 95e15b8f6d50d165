//! The whole heap in one pause: the cycle's own marking and sweeping, and then the sliding compaction.

use super::cause::{Demand, Kind};
use super::pause::Paused;
use crate::heap::{Claimant, REGION_BYTES, Stage};
use crate::os::sync::Held;
use crate::policy::Way;
use crate::report::{GcEvent, GcStat};
use crate::trace::compact;

impl Paused<'_> {
    fn abandon_cycle(&mut self) {
        let (collector, heap) = (self.collector, &self.collector.heap);
        self.finish_deciding();
        if heap.stage() == Stage::Marking {
            self.abandon_marking();
        }
        if heap.stage() == Stage::Evacuating {
            let regions = self.close_evacuation();
            self.evacuate(regions);
        }
        collector.cycle.chores.clear();
        collector.candidates.lock().held().dismiss_all(heap);
        heap.set_stage(Stage::Idle);
    }

    /// Serves any demand. One for less than a full collection compacts only if `may_move` and the heap is fragmented.
    pub fn collect_whole_heap(mut self, demand: Demand, may_move: bool) {
        let (collector, heap) = (self.collector, &self.collector.heap);
        let id = self.next_id();
        self.abandon_cycle();
        self.end_young_generation();
        self.start_marking();
        self.advance_to_cleanup(None);
        let mut census = self.free_the_dead();
        // Compaction moves everything, so it takes more to be worth it than evacuation does.
        let is_fragmented = || {
            let gain: usize = self.choose(&mut census.clone()).iter().map(|census| REGION_BYTES - census.live).sum();
            gain > heap.space().capacity.saturating_sub(self.books.planner.live) / 3
        };
        if heap.options.moving && may_move && (demand.kind >= Kind::Full || is_fragmented()) {
            let (pause, books) = self.split();
            compact(
                pause,
                &mut books.ledger,
                &mut collector.mortality.lock().held(),
                census,
                demand.kind == Kind::LastResort,
            );
            heap.report.stats.set(GcStat::OldGarbageBytes, 0);
            self.books.planner.rule.outside_gaps = 0.0;
        } else {
            self.offer_gaps(&mut census);
        }
        self.become_idle();
        if demand.kind >= Kind::Full {
            self.grants_as = Claimant::Collector;
        }
        if demand.kind == Kind::LastResort {
            heap.space().overdraw(heap);
        }
        if demand.cause.returns_memory() {
            self.return_memory();
        }
        if self.books.planner.strategy.way() != Way::BornOld || demand.cause.returns_memory() {
            self.books.planner.strategy.reset();
        }
        self.plan_interval();
        heap.report.stats.add(GcStat::FullCollections, 1);
        collector.counts.lock().held().count(demand.kind.max(Kind::StartMarking));
        self.end(GcEvent::FullPause, id, format_args!("Pause Full ({})", demand.cause.log_name()));
    }
}
