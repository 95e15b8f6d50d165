//! What every pause does first and last.

use super::{Books, Collector};
use crate::heap::{Claimant, Destination, Stage};
use crate::mutator::{Mutator, Registrations, Room, Stopped};
use crate::os::{self, sync::Held};
use crate::report::{GcEvent, GcStat, Millis, PauseLine, Transition};
use crate::trace::{Ledger, Pause, Source, verify_heap};
use std::fmt::Display;
use std::sync::MutexGuard;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// The collector's own threads do not hold the program up for a thread that is slow to stop.
const BACKGROUND_PATIENCE: Duration = Duration::from_millis(20);

/// A pause in progress. The fields drop in order, so the threads resume last.
pub struct Paused<'a> {
    pub collector: &'a Collector,
    pub caller: &'a Mutator,
    pub books: MutexGuard<'a, Books>,
    registrations: MutexGuard<'a, Registrations>,
    pub started: Instant,
    pub grants_as: Claimant,
    /// Those that have allocated since the last pause.
    pub busy_threads: usize,
    pub used_before: usize,
    cpu_before: (Duration, Duration),
    pub details: Vec<PauseLine>,
    pub world: Stopped<'a>,
}

impl Collector {
    /// `None` if the threads were not stopped for this caller, whose reason may be gone.
    pub(super) fn stop<'a>(&'a self, caller: &'a Mutator) -> Option<Stopped<'a>> {
        let world =
            self.world.stop(Some(caller), if caller.is_collector { BACKGROUND_PATIENCE } else { Duration::MAX })?;
        self.heap.report.stats.add(GcStat::SafepointWaitTotalNs, world.waited.as_nanos() as usize);
        // The host may have switched collection off while this thread waited for it.
        Some(world).filter(|_| !caller.is_collector || self.is_collecting())
    }

    pub(super) fn begin_pause<'a>(&'a self, caller: &'a Mutator, world: Stopped<'a>) -> Paused<'a> {
        let (heap, started) = (&self.heap, Instant::now());
        let cpu_before = if heap.report.log.is_detailed() { os::cpu_times() } else { Default::default() };
        caller.needs_scrub.set(true);
        let mut books = self.books.lock().held();
        let busy_threads = world.threads().filter(|thread| thread.inline.top.get() != 0).count();
        world.threads().for_each(|thread| self.harvest(thread, &mut books.ledger));
        heap.retire_shared_cursors();
        let (registrations, used_before) = (self.roots.registrations(), heap.space().used_bytes());
        let mut paused = Paused {
            collector: self,
            caller,
            books,
            registrations,
            started,
            grants_as: Claimant::Stalled,
            busy_threads,
            used_before,
            cpu_before,
            details: Vec::new(),
            world,
        };
        if heap.options.verify {
            let (pause, books) = paused.split();
            verify_heap(pause, &books.ledger, &self.candidates.lock().held(), self.logs.remembers.load(Relaxed));
            paused.started = Instant::now();
        }
        paused
    }

    /// Takes over everything that a thread has gathered.
    pub(super) fn harvest(&self, thread: &Mutator, ledger: &mut Ledger) {
        let heap = &self.heap;
        thread.retire_buffers(heap);
        let local = thread.local();
        // Room that was granted but not taken is zero, and so passes for padding.
        local.granted.take_if(|room| matches!(room, Room::Small(_)));
        ledger.young_runs.append(&mut local.tlab.sealed.runs);
        ledger.sources.extend(local.dirty_cards.drain(..).map(Source::card));
        let unarmed = [&mut local.tlab, &mut local.immovables, &mut local.gclab].map(|lab| &mut lab.sealed.traced);
        for objects in unarmed.into_iter().chain([&mut local.written_objects]) {
            if self.logs.remembers.load(Relaxed) {
                ledger.sources.extend(objects.iter().copied().map(Source::object));
            }
            ledger.disarmed.append(objects);
        }
        self.cycle.marker.grey(std::mem::take(&mut local.snapshots));
        heap.report.stats.add(GcStat::CopiedBytes, std::mem::take(&mut local.copied_bytes));
        heap.report.stats.add(GcStat::MutatorCopiedBytes, std::mem::take(&mut local.copied_in_barriers));
        self.file_mortals(thread, 1);
    }

    /// Enters a thread's new finalizers and watched objects in the heap's lists, if there are at least so many.
    #[inline]
    pub(super) fn file_mortals(&self, thread: &Mutator, at_least: usize) {
        let local = thread.local();
        if local.watched.len() + local.finalizers.len() >= at_least {
            let mut mortality = self.mortality.lock().held();
            mortality.watched.extend(&self.heap, local.watched.drain(..).map(|object| (object, ())));
            mortality.finalizable.extend(&self.heap, local.finalizers.drain(..));
        }
    }

    /// Tells a thread, whose buffers are retired, what to do until the next pause.
    pub(super) fn brief(&self, thread: &Mutator) {
        let (has_young, stage) = (self.logs.remembers.load(Relaxed), self.heap.stage());
        thread.inline.barrier_span.set(if has_young || stage.takes_snapshots() { self.heap.tables.span } else { 0 });
        thread.inline.evacuating.set((stage == Stage::Evacuating).into());
        thread.local().tlab.redirect(if has_young { Destination::Eden } else { Destination::Old });
    }
}

impl Paused<'_> {
    pub fn split(&mut self) -> (Pause<'_>, &mut Books) {
        let Collector { heap, roots, workers, .. } = self.collector;
        (Pause { world: &self.world, heap, roots, registrations: &self.registrations, workers }, &mut self.books)
    }

    pub fn next_id(&mut self) -> usize {
        self.books.next_id += 1;
        self.books.next_id - 1
    }

    /// Serves the allocations that wait, before any other thread can take the memory.
    fn grant(&self) {
        let mut stalled: Vec<_> = self.world.threads().filter(|thread| thread.local().stalled.is_some()).collect();
        stalled.sort_by_key(|thread| std::cmp::Reverse(thread.local().stalled.map(|request| request.bytes)));
        for thread in stalled {
            if let (Some(request), None) = (thread.local().stalled, &thread.local().granted) {
                thread.local().granted = thread.find_room(&self.collector.heap, request, self.grants_as);
                if thread.local().granted.is_some() {
                    self.world.wake(thread);
                }
            }
        }
    }

    /// Ends a pause that collected nothing, and is not reported.
    pub fn resume(mut self) {
        self.prepare_to_resume();
    }

    fn prepare_to_resume(&mut self) {
        let collector = self.collector;
        if !collector.logs.remembers.load(Relaxed) {
            self.books.ledger.forget_sources(&collector.heap);
        }
        self.world.threads().for_each(|thread| collector.brief(thread));
        self.grant();
        collector.heap.report.stats.set(GcStat::QueuedFinalizers, collector.mortality.lock().held().queued.len());
        collector.heap.space().publish(&collector.heap);
    }

    pub fn end(mut self, event: GcEvent, id: usize, name: impl Display) {
        let (collector, report) = (self.collector, &self.collector.heap.report);
        let sizes = {
            let space = collector.heap.space();
            Transition(self.used_before, space.used_bytes(), space.capacity.min(collector.heap.max_bytes))
        };
        self.prepare_to_resume();
        let were_woken = collector.workers.were_woken.swap(false, Relaxed);
        report.stats.add(GcStat::ParallelPauses, were_woken.into());
        let duration = self.started.elapsed();
        self.books.planner.paused_ns += duration.as_nanos() as f64;
        report.span(&name, self.started);
        report.timeline.iter().for_each(|timeline| timeline.heap_size(sizes.1, sizes.2));
        let log = &report.log;
        log.detail("gc,start", format_args!("GC({id}) {name}"));
        log.debug("safepoint", format_args!("GC({id}) Reaching safepoint: {}", Millis(self.world.waited)));
        let workers = collector.workers.count;
        let task = match event {
            GcEvent::YoungPause | GcEvent::MixedPause => "evacuation",
            GcEvent::FullPause => "full compaction",
            GcEvent::MarkingPause | GcEvent::MarkingCycle => "marking",
        };
        log.detail(
            "gc,task",
            format_args!("GC({id}) Using {} workers of {workers} for {task}", if were_woken { workers } else { 1 }),
        );
        self.details.iter().for_each(|line| log.pause_line(id, line));
        log.summary(format_args!("GC({id}) {name} {sizes} {}", Millis(duration)));
        if log.is_detailed() {
            let (now, before) = (os::cpu_times(), self.cpu_before);
            let [user, system, real] = [now.0 - before.0, now.1 - before.1, duration].map(|time| time.as_secs_f64());
            log.detail("gc,cpu", format_args!("GC({id}) User={user:.2}s Sys={system:.2}s Real={real:.2}s"));
        }
        log::trace!(target: "gleaner::heap::lab", "pause");
        report.event(event, duration);
        self.announce_cycle();
        let slow_paths = self.caller.inline.slow;
        drop(self);
        collector.background.wake(collector, slow_paths);
    }
}
