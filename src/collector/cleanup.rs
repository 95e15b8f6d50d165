//! The end of a sweep: freeing, sizing the heap, and choosing what to evacuate.

use super::chores::Chore;
use super::pause::Paused;
use crate::heap::{Census, Destination, REGION_BYTES, Region, Stage};
use crate::object::Span;
use crate::os::sync::Held;
use crate::policy::{Heuristics, Need, Occupancy, Way, choose_candidates};
use crate::report::GcStat;
use std::collections::BTreeSet;
use std::time::Instant;

impl Paused<'_> {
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
        let scattered = census.iter().map(|census| census.garbage).sum();
        heap.report.stats.set(GcStat::OldGarbageBytes, scattered);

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
        // A cycle that came early says little about the cost of one that is due.
        let served = became_old.max(space.capacity.saturating_sub(marked) / 4);
        planner.strategy.observe_cycle(effort.cost_ns + in_this_pause, served, scattered > empty.len() * REGION_BYTES);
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

    pub fn clean_up(&mut self) {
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
}
