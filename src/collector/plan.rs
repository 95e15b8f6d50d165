//! Puts the policies to work: feeds them what the heap looks like, and sets up the interval until the next pause.

use super::pause::Paused;
use crate::heap::{Destination, Heap, REGION_BYTES, Space, Stage};
use crate::mutator::Logs;
use crate::object::Header;
use crate::os::sync::Held;
use crate::policy::*;
use crate::trace::{Tenuring, promote_in_place};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// From this capacity on, huge pages gain more than they waste.
const HUGE_PAGES_FROM: usize = 64 * MB;
const LEAST_EDEN: usize = 64 << 10;
/// Mixed pauses come sooner, and have more time for old regions, with a small eden.
const EDEN_WHILE_MIXED: usize = 4 * MB;

/// What stands between the free memory and its use by old objects.
#[derive(Clone, Copy, Default)]
pub struct RoomRule {
    pub kept_for_eden: usize,
    /// The share of new old objects that need whole regions, because no gap will do.
    pub outside_gaps: f64,
}

impl RoomRule {
    pub fn headroom(self, space: &Space) -> Headroom {
        let regions =
            (space.free_region_bytes() + space.young_regions.len() * REGION_BYTES).saturating_sub(self.kept_for_eden);
        let usable_gaps = (regions as f64 * (1.0 / self.outside_gaps.max(1e-6) - 1.0)) as usize;
        // Gaps cannot hold eden, but they can stand in for it until the cycle is over.
        let gaps =
            space.gap_bytes(Destination::Old).min(if self.outside_gaps > 0.05 { usable_gaps } else { usize::MAX });
        Headroom { capacity: space.capacity, available: regions + gaps, consumed: space.usage.old_ever }
    }
}

pub struct Planner {
    pub sizing: Sizing,
    pub predictor: Predictor,
    pub nursery: Nursery,
    pub strategy: Strategy,
    pub pacer: Pacer,
    pub rule: RoomRule,
    pub tenuring: Tenuring,
    pub cpus: usize,
    pub live: usize,
    /// Of the last young pause.
    pub copied: usize,
    pub cards: usize,
    /// The highest recent share of eden that survived.
    pub survival: f64,
    /// When the interval began, and what had been allocated by then.
    pub interval_start: (Instant, usize),
    pub is_cheap_probe: bool,
    /// Time in pauses since the last cycle ended.
    pub paused_ns: f64,
    uses_huge_pages: bool,
}

impl Planner {
    pub fn begin(heap: &Heap, logs: &Logs, cpus: usize) -> Self {
        let (options, mut space) = (&heap.options, heap.space());
        let sizing = Sizing::new(options, heap.max_bytes);
        let room = Headroom { capacity: sizing.target(), available: sizing.target(), consumed: 0 };
        let mut planner = Self {
            predictor: Predictor::new(options.pause_goal.as_nanos() as f64),
            nursery: Nursery::default(),
            strategy: Strategy::default(),
            pacer: Pacer::new(options.heuristics, room),
            rule: RoomRule::default(),
            tenuring: Tenuring { threshold: Header::MAX_AGE, survivor_bytes: 0 },
            live: 0,
            copied: 0,
            cards: 0,
            survival: 1.0,
            interval_start: (Instant::now(), 0),
            is_cheap_probe: false,
            paused_ns: 0.0,
            uses_huge_pages: false,
            sizing,
            cpus,
        };
        planner.resize(heap, &mut space);
        logs.remembers.store(options.has_young(), Relaxed);
        planner.set_budget(heap, logs, &mut space);
        space.publish(heap);
        planner
    }

    /// Applies the sizing's target.
    pub fn resize(&mut self, heap: &Heap, space: &mut Space) {
        self.set_capacity(heap, space, self.sizing.target());
    }

    pub fn set_capacity(&mut self, heap: &Heap, space: &mut Space, bytes: usize) {
        space.capacity = bytes.next_multiple_of(REGION_BYTES).min(heap.max_bytes).max(space.region_bytes_in_use());
        if space.capacity >= HUGE_PAGES_FROM && !std::mem::replace(&mut self.uses_huge_pages, true) {
            heap.use_huge_pages_throughout();
        }
    }

    /// The eden that the next interval should have if there is room.
    pub fn wanted_eden(&self, heap: &Heap, space: &Space) -> usize {
        // While little has been surviving, a pause in which all does is rare enough to overrun a little.
        let daring = if self.survival < 0.5 { 1.4 } else { 1.0 };
        let within_goal = ((self.predictor.young_limit(self.cards) as f64 * daring) as usize)
            .saturating_sub(self.tenuring.survivor_bytes.min(space.usage.young));
        heap.options.young.unwrap_or_else(|| self.nursery.wanted().min(within_goal).max(LEAST_EDEN))
    }

    pub fn eden_to_keep(&self, heap: &Heap, space: &Space) -> usize {
        let share = if heap.options.young.is_some() { 0.75 } else { 0.35 };
        self.wanted_eden(heap, space).min((space.capacity.saturating_sub(self.live) as f64 * share) as usize)
    }

    /// The bytes that may become old before a cycle should start.
    pub fn until_marking(&self, heap: &Heap, space: &Space) -> usize {
        let room = self.rule.headroom(space);
        match heap.options.marks_concurrently() || heap.options.heuristics != Heuristics::Adaptive {
            true => self.pacer.until_start(room),
            false => room.available.saturating_sub(space.capacity / 64),
        }
    }

    fn set_budget(&mut self, heap: &Heap, logs: &Logs, space: &mut Space) {
        let has_young = logs.remembers.load(Relaxed);
        self.rule.kept_for_eden = if has_young { self.eden_to_keep(heap, space) } else { 0 };
        let budget = if has_young {
            let room = space.free_region_bytes() + space.gap_bytes(Destination::Eden);
            let within_room =
                (room.saturating_sub(2 * REGION_BYTES).max(room / 2) as f64 / (1.1 + self.survival)) as usize;
            self.is_cheap_probe =
                self.strategy.way() == Way::Copy && self.strategy.probes_cheaply(self.wanted_eden(heap, space));
            let limit = match heap.stage() {
                _ if self.is_cheap_probe => within_room.min(PROBE_EDEN),
                // A probe expects everything to survive, and is not worth the longest pause that the goal allows.
                _ if self.strategy.way() == Way::Copy && self.strategy.is_probing() => {
                    within_room.min(self.predictor.young_limit(0) / 3)
                }
                Stage::Rebuilding | Stage::Mixed => within_room.min(EDEN_WHILE_MIXED),
                _ => within_room,
            };
            let eden = heap.options.young.unwrap_or_else(|| self.wanted_eden(heap, space).min(limit).max(LEAST_EDEN));
            self.tenuring.survivor_bytes = eden / 8;
            eden
        } else if heap.stage() != Stage::Idle || heap.options.mode < Mode::Generational {
            usize::MAX
        } else if self.strategy.way() == Way::BornOld {
            self.until_marking(heap, space).min(self.strategy.credit())
        } else {
            self.until_marking(heap, space)
        };
        space.budget = budget.min(isize::MAX as usize / 2) as isize;
        logs.logged.store(0, Relaxed);
        logs.logged_limit.store(if has_young { self.predictor.card_limit().max(1024) } else { usize::MAX }, Relaxed);
        self.interval_start = (Instant::now(), space.usage.allocated_ever);
    }
}

impl Paused<'_> {
    pub fn has_young(&self) -> bool {
        self.collector.logs.remembers.load(Relaxed)
    }

    pub fn allocated_in_interval(&self) -> usize {
        self.collector.heap.space().usage.allocated_ever.saturating_sub(self.books.planner.interval_start.1)
    }

    /// Makes all young objects old in place. Objects are born old until an interval is planned otherwise.
    pub fn end_young_generation(&mut self) -> usize {
        let collector = self.collector;
        let (pause, books) = self.split();
        let mortality = &mut collector.mortality.lock().held();
        let promoted = promote_in_place(pause, &mut books.ledger, mortality, &collector.candidates);
        collector.logs.remembers.store(false, Relaxed);
        promoted
    }

    /// Decides whether new objects are young, and how many may be allocated before the next pause.
    pub fn plan_interval(&mut self) {
        let (collector, heap) = (self.collector, &self.collector.heap);
        if !self.has_young() {
            let allocated = self.allocated_in_interval();
            self.books.planner.strategy.spend(allocated);
        }
        let (options, stage, planner) = (&heap.options, heap.stage(), &self.books.planner);
        let space = heap.space();
        let room = space.free_region_bytes() + space.gap_bytes(Destination::Eden);
        // Born-old allocation would hide a missing barrier from the verifier, which would rather have the heap grow.
        let is_starved = room < (planner.wanted_eden(heap, &space) / 4).clamp(REGION_BYTES, 2 * MB)
            && space.gap_bytes(Destination::Old) > 4 * room
            && !(options.verify && space.capacity < heap.max_bytes);
        drop(space);
        let prefers_old = planner.strategy.way() == Way::BornOld && options.young.is_none() && !options.verify;
        // Cards that marking has dirtied without a young generation are in no log until the sweep has rearmed them.
        let can_have_young =
            options.has_young() && (self.has_young() || stage == Stage::Idle || stage.has_candidates());
        if stage.has_candidates() || (can_have_young && !prefers_old && !is_starved) {
            if !self.has_young() {
                self.books.ledger.forget_sources(heap);
            }
            collector.logs.remembers.store(true, Relaxed);
        } else if self.has_young() {
            self.end_young_generation();
        }
        let (planner, mut space) = (&mut self.books.planner, heap.space());
        planner.set_budget(heap, &collector.logs, &mut space);
        let has_spare_cpu = planner.cpus > self.busy_threads;
        let eden = if self.has_young() && has_spare_cpu { space.budget as usize } else { 0 };
        space.plan_zeroing(heap, eden);
    }

    /// Hands free memory above `min-heap` back to the OS.
    pub fn return_memory(&mut self) {
        let (heap, planner) = (&self.collector.heap, &mut self.books.planner);
        let mut space = heap.space();
        planner.sizing.shrink_to_fit(planner.live);
        planner.resize(heap, &mut space);
        space.uncommit_down_to(heap, planner.sizing.min(), usize::MAX);
        if space.committed_bytes() > planner.sizing.min() {
            space.release_gaps(heap);
        }
    }
}
