//! The threads that move a cycle on while the program runs, and that collect once it has gone idle. To a pause they are
//! ordinary threads, which stop between steps. They also zero eden, and take the page faults of a growing heap.
//! They start once the heap is more than barely used.

use super::cause::Demand;
use super::{Collector, GcCause, GcOutcome};
use crate::heap::{Heap, Stage};
use crate::mutator::{Mutator, Participant, SlowPaths};
use crate::object::Address;
use crate::os::{self, sync::Held};
use crate::policy::{Fault, Heuristics};
use crate::report::GcStat;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// How long mixed pauses are left to allocation, and how soon a pause that could not run is tried again.
const NUDGE_AFTER: Duration = Duration::from_millis(100);

/// Cycles that follow each other with nothing allocated between would only starve the program.
const BETWEEN_AGGRESSIVE_STARTS: usize = 256 << 10;
const STARTS_AT_BYTES: u64 = 1 << 20;

#[derive(Default)]
struct Shift {
    threads: Vec<JoinHandle<()>>,
    /// Counts the pauses that left work to do.
    calls: usize,
}

pub struct Background {
    wanted: usize,
    shift: Mutex<Shift>,
    called: Condvar,
    is_running: AtomicBool,
    is_closing: AtomicBool,
    /// From the call until the heap is far enough ahead.
    is_preparing: AtomicBool,
}

impl Background {
    pub fn new(workers: usize) -> Self {
        Self {
            wanted: workers.div_ceil(4),
            shift: Mutex::default(),
            called: Condvar::new(),
            is_running: false.into(),
            is_closing: false.into(),
            is_preparing: false.into(),
        }
    }

    pub fn is_running(&self) -> bool {
        self.is_running.load(Relaxed)
    }

    pub fn is_closing(&self) -> bool {
        self.is_closing.load(Relaxed)
    }

    /// Whether an allocating thread should call `wake`.
    #[inline]
    pub fn is_needed(&self, heap: &Heap) -> bool {
        match self.is_running() {
            true => heap.wants_preparing.load(Relaxed) && !self.is_preparing.load(Relaxed),
            false => self.wanted > 0 && heap.report.stats.get(GcStat::UsedBytes) > STARTS_AT_BYTES,
        }
    }

    pub fn wake(&self, collector: &Collector, slow: SlowPaths) {
        let has_work =
            collector.heap.stage() != Stage::Idle || collector.heap.options.heuristics == Heuristics::Aggressive;
        let mut shift = self.shift.lock().held();
        while shift.threads.len() < self.wanted && !self.is_closing() && !collector.heap.faults.strikes(Fault::Thread) {
            let (address, is_first) = (Address::of(collector), shift.threads.is_empty());
            // SAFETY: the collector joins these threads before it is dropped.
            let collector: &'static Collector = unsafe { &*address.as_ptr() };
            match os::spawn("gleaner-marker", move || collector.work_in_background(slow, is_first)) {
                Ok(thread) => shift.threads.push(thread),
                Err(error) => {
                    log::debug!("allocating threads will do the concurrent work: {error}");
                    break;
                }
            }
            self.is_running.store(true, Relaxed);
        }
        let must_prepare = collector.heap.wants_preparing.load(Relaxed) && !self.is_preparing.swap(true, Relaxed);
        if has_work || must_prepare {
            shift.calls += 1;
            self.called.notify_all();
        }
    }

    /// Returns whether there was a call since `seen`, as against a time-out.
    fn wait(&self, seen: &mut usize, timeout: Duration) -> bool {
        let shift = self.shift.lock().held();
        let (shift, _) =
            self.called.wait_timeout_while(shift, timeout, |shift| shift.calls == *seen && !self.is_closing()).held();
        std::mem::replace(seen, shift.calls) != shift.calls
    }

    pub fn stop(&self) {
        let threads = {
            let mut shift = self.shift.lock().held();
            self.is_closing.store(true, Relaxed);
            std::mem::take(&mut shift.threads)
        };
        self.called.notify_all();
        threads.into_iter().for_each(|thread| thread.join().expect("a panic aborts"));
    }

    pub fn hold_for_fork(&self) -> impl Sized + '_ {
        self.shift.lock()
    }

    /// In the child of a `fork`. The next pause starts new ones.
    pub fn forget_threads(&self) {
        std::mem::forget(std::mem::take(&mut self.shift.lock().held().threads));
        self.is_running.store(false, Relaxed);
        self.is_preparing.store(false, Relaxed);
    }
}

impl Collector {
    fn work_in_background(&self, slow: SlowPaths, is_first: bool) {
        let (thread, options) = (self.join(slow, None), &self.heap.options);
        let allocated = || self.heap.space().usage.allocated_ever;
        let (mut seen, mut was_called) = (0, true);
        // What had been allocated at the last look, at the last idle collection, and will be at the next aggressive start.
        let (mut last_change, mut at_idle, mut next_start) = ((allocated(), Instant::now()), None, 0);
        while !self.background.is_closing() {
            self.prepare_memory(&thread);
            self.take_background_steps(&thread, !was_called || options.heuristics == Heuristics::Aggressive);
            if last_change.0 != allocated() {
                last_change = (allocated(), Instant::now());
            }
            if is_first && self.is_collecting() && self.heap.stage() == Stage::Idle {
                let capacity = self.heap.space().capacity;
                self.uncommit_down_to(&thread, capacity);
                if options.heuristics == Heuristics::Aggressive
                    && options.marks_concurrently()
                    && last_change.0 >= next_start
                {
                    next_start = last_change.0 + BETWEEN_AGGRESSIVE_STARTS;
                    self.request(&thread, Demand::of(GcCause::StartMarking), self.counts());
                } else if last_change.1.elapsed() >= options.idle
                    && at_idle != Some(last_change.0)
                    && self.collect_while_idle(&thread) == GcOutcome::Collected
                {
                    last_change.0 = allocated();
                    at_idle = Some(last_change.0);
                }
            }
            let timeout = if self.heap.stage() == Stage::Idle { options.idle / 2 } else { NUDGE_AFTER };
            self.world.to_native(&thread);
            was_called = self.background.wait(&mut seen, timeout);
            self.world.to_running(&thread);
        }
        self.leave(&thread);
    }

    fn prepare_memory(&self, thread: &Mutator) {
        while self.heap.wants_preparing.load(Relaxed) && !self.background.is_closing() {
            self.world.poll(thread);
            if self.heap.stage() == Stage::Idle && self.heap.zero_ahead() {
                continue;
            }
            let Some(span) = self.heap.space().next_to_prefault() else {
                self.heap.wants_preparing.store(false, Relaxed);
                break;
            };
            thread.in_native(&self.world, || self.heap.prefault(span));
            self.heap.space().note_prefaulted(span);
        }
        self.background.is_preparing.store(false, Relaxed);
    }

    fn take_background_steps(&self, thread: &Mutator, is_eager: bool) {
        while self.heap.stage() != Stage::Idle && self.is_collecting() && !self.background.is_closing() {
            let (started, stage) = (Instant::now(), self.heap.stage());
            let mut steps = 0;
            while !thread.is_polled()
                && !self.background.is_closing()
                && self.step(Some(thread)) == crate::trace::Progress::Worked
            {
                steps += 1;
            }
            if steps > 0 {
                self.pacing.add_background_time(started.elapsed());
                self.heap.report.span(format_args!("Concurrent {stage:?}"), started);
            }
            if thread.is_polled() {
                self.world.poll(thread);
            } else if self.advance(thread, is_eager) != GcOutcome::Collected {
                return;
            }
        }
    }
}
