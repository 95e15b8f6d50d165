//! What a thread owes before it allocates: a pause that has been brought forward, or help with the cycle.

use super::cause::{Demand, Kind};
use super::plan::RoomRule;
use super::{Collector, GcCause, GcOutcome};
use crate::heap::{Space, Stage};
use crate::mutator::{Mutator, Participant};
use crate::os::sync::Held;
use crate::policy::{MB, is_behind};
use crate::report::GcStat;
use std::sync::Mutex;
use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// How far off-heap memory may grow before a collection, at the least.
const EXTERNAL_SLACK: isize = 64 * MB as isize;

#[derive(Clone, Copy, Default)]
struct Pace {
    rule: RoomRule,
    available_at_start: usize,
    /// 0 after marking.
    expected_work: usize,
}

/// Relaxed throughout: these only steer.
pub struct Pacing {
    pace: Mutex<Pace>,
    background_ns: AtomicUsize,
    assist_ns: AtomicUsize,
    cycles_ended: AtomicUsize,
    external: AtomicIsize,
    /// The off-heap bytes at which a young collection is due, and a whole cycle.
    young_at: AtomicIsize,
    cycle_at: AtomicIsize,
}

impl Default for Pacing {
    fn default() -> Self {
        Self {
            pace: Mutex::default(),
            background_ns: 0.into(),
            assist_ns: 0.into(),
            cycles_ended: 0.into(),
            external: 0.into(),
            young_at: EXTERNAL_SLACK.into(),
            cycle_at: EXTERNAL_SLACK.into(),
        }
    }
}

/// What the steps of a cycle took.
pub struct Effort {
    /// What the program felt of it.
    pub cost_ns: f64,
    /// The share that the collector's own threads did.
    pub unaided: f64,
    pub had_spare_cpu: bool,
}

impl Pacing {
    pub fn begin(&self, rule: RoomRule, space: &Space, expected_work: usize) {
        *self.pace.lock().held() = Pace { rule, available_at_start: rule.headroom(space).available, expected_work };
    }

    pub fn end(&self, has_spare_cpu: bool) -> Effort {
        let [background, assists] = [&self.background_ns, &self.assist_ns].map(|ns| ns.swap(0, Relaxed) as f64);
        // Even on a CPU of its own, marking costs the program barriers, cache and memory bandwidth.
        let cost_ns = assists + background * if has_spare_cpu { 0.25 } else { 1.0 };
        Effort {
            cost_ns,
            unaided: background / (background + assists).max(1.0),
            had_spare_cpu: has_spare_cpu && background > 0.0,
        }
    }

    pub fn add_background_time(&self, time: Duration) {
        self.background_ns.fetch_add(time.as_nanos() as usize, Relaxed);
    }

    pub fn cycles_ended(&self) -> usize {
        self.cycles_ended.load(Relaxed)
    }

    pub fn external_bytes(&self) -> isize {
        self.external.load(Relaxed).max(0)
    }

    pub fn note_young_collection(&self) {
        self.young_at.store(self.external_bytes().saturating_add(EXTERNAL_SLACK), Relaxed);
    }

    /// A cycle costs in proportion to the live size, so the allowance grows with that too.
    pub fn note_cycle_end(&self, live: usize) {
        self.cycles_ended.fetch_add(1, Relaxed);
        self.cycle_at
            .store(self.external_bytes().saturating_mul(2).saturating_add(EXTERNAL_SLACK + live as isize), Relaxed);
        self.note_young_collection();
    }

    #[inline(always)]
    fn is_external_due(&self) -> bool {
        self.external.load(Relaxed) > self.young_at.load(Relaxed)
    }
}

impl Collector {
    pub fn add_external(&self, bytes: i64) {
        self.pacing.external.fetch_add(bytes.clamp(-1 << 48, 1 << 48) as isize, Relaxed);
        if bytes > 0
            && self.pacing.is_external_due()
            && let Some(thread) = self.own_attachment().filter(|thread| thread.is_running())
        {
            // Its next allocation takes the slow path, and collects.
            thread.inline.limit.set(0);
        }
    }

    #[inline(always)]
    pub(super) fn is_owed_anything(&self, thread: &Mutator) -> bool {
        thread.is_polled()
            || self.heap.options.stress != 0
            || self.pacing.is_external_due()
            || (std::mem::take(&mut thread.local().tlab.has_claimed)
                && (self.heap.stage() != Stage::Idle || self.background.is_needed(&self.heap)))
    }

    /// The slow path of `gc_safepoint`. Returns whether there was anything to do.
    #[inline(always)]
    pub fn safepoint(&self, thread: &Mutator) -> bool {
        thread.is_polled().then(|| thread.anchored(|| self.poll(thread))).is_some()
    }

    fn poll(&self, thread: &Mutator) {
        if thread.is_polled() {
            thread.needs_scrub.set(true);
        }
        self.world.poll(thread);
        if self.logs.are_full() && self.is_collecting() && !thread.presence().is_alerted() {
            self.request_as(thread, Demand::of(GcCause::Young), self.counts(), true);
        }
    }

    /// For an anchored thread that is about to allocate.
    pub(super) fn pay_dues(&self, thread: &Mutator) {
        self.poll(thread);
        if self.background.is_needed(&self.heap) {
            self.background.wake(self, thread.inline.slow);
        }
        if !self.is_collecting() || thread.presence().is_alerted() {
            return;
        }
        if self.pacing.is_external_due() {
            self.collect_for_external(thread);
        }
        if self.heap.options.stress != 0 {
            self.stress(thread);
        }
        if self.heap.stage() != Stage::Idle
            && (self.heap.options.stress == 0 || std::mem::take(&mut thread.local().tlab.has_claimed))
        {
            self.assist(thread);
        }
    }

    fn collect_for_external(&self, thread: &Mutator) {
        if self.logs.remembers.load(Relaxed) {
            self.request(thread, Demand::of(GcCause::Young), self.counts());
        }
        let (external, cycle_at) = (self.pacing.external_bytes(), self.pacing.cycle_at.load(Relaxed));
        if external > cycle_at && self.heap.stage() == Stage::Idle {
            self.request(thread, Demand::of(GcCause::StartMarking), self.counts());
        }
        if external > cycle_at && (external / 3 > cycle_at / 2 || !self.background.is_running()) {
            self.finish_cycle(thread, || false);
        }
        self.pacing.note_young_collection();
    }

    fn stress(&self, thread: &Mutator) {
        let (local, every) = (thread.local(), self.heap.options.stress);
        local.allocations_under_stress += 1;
        if local.allocations_under_stress % every == 0 {
            let kind = match local.allocations_under_stress / every {
                round if round % 128 == 0 => Kind::Full,
                round if round % 16 == 8 => Kind::StartMarking,
                _ => Kind::Young,
            };
            self.request(thread, Demand { kind, cause: GcCause::Young }, self.counts());
            self.advance(thread, false);
        }
    }

    fn is_behind(&self) -> bool {
        let pace = *self.pacing.pace.lock().held();
        let spent =
            1.0 - pace.rule.headroom(&self.heap.space()).available as f64 / pace.available_at_start.max(1) as f64;
        let done = match self.heap.stage() {
            Stage::Marking => self.cycle.marker.work_done() as f64 / pace.expected_work.max(1) as f64,
            Stage::Rebuilding | Stage::Evacuating => 0.25,
            _ => 1.0,
        };
        is_behind(done, spent)
    }

    /// Helps for a short while if the cycle is behind. With no thread of its own to move it on, it always is a little.
    fn assist(&self, thread: &Mutator) {
        if self.background.is_running() && !self.is_behind() {
            return;
        }
        let (started, longest) = (Instant::now(), (self.heap.options.pause_goal / 8).min(Duration::from_millis(1)));
        let mut steps = 0;
        while self.advance(thread, false) == GcOutcome::Collected && !thread.is_polled() && started.elapsed() < longest
        {
            steps += 1;
            if steps % 4 == 0 && !self.is_behind() {
                break;
            }
        }
        self.world.poll(thread);
        self.account_assist(started);
    }

    pub(super) fn account_assist(&self, started: Instant) {
        let ns = started.elapsed().as_nanos() as usize;
        self.pacing.assist_ns.fetch_add(ns, Relaxed);
        self.heap.report.stats.add(GcStat::AssistNs, ns);
        self.heap.report.span("Assist", started);
    }
}
