//! Marks the old generation as it was when marking began (snapshot at the beginning), in short steps that any thread can
//! take: the collector's own, an allocating one, or the workers of a pause.
//!
//! Between steps all work is in one pool, so a pause never has to wait for more than a step. A step that is the only one
//! marks without atomics. Young objects are never entered, so no entry goes stale when a young pause comes between steps.

use super::ephemerons::Waiting;
use super::mark_step::{STEP, Step};
use super::{Clearer, Ledger, Pause, Scope};
use crate::heap::Heap;
use crate::mutator::{Logs, Snapshot};
use crate::object::{Address, Fates, ObjectRef, Slot};
use crate::os::{self, sync::Held};
use crate::report::GcStat;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// How long steps keep using atomics after a second marker was turned away.
const SHARED_STEPS: usize = 8;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Progress {
    Worked,
    /// Other threads hold all the work that there is.
    Blocked,
    Done,
}

#[derive(Default)]
struct Pool {
    batches: Vec<Vec<Address>>,
    steps_running: usize,
    is_exclusive: bool,
    shared_steps_left: usize,
    /// Keys and values not yet looked at, and those whose keys were unmarked then.
    ephemerons: Vec<(Address, Address)>,
    waiting: Waiting<Address>,
    weak: WeakHolders,
}

/// Marked objects with weak slots.
#[derive(Default)]
pub struct WeakHolders {
    /// The library's own, in batches. They can be cleared while the program runs.
    pub builtin: Vec<Vec<ObjectRef>>,
    pub hosts: Vec<ObjectRef>,
}

#[derive(Default)]
pub struct Marker {
    pool: Mutex<Pool>,
    /// Entries processed since marking began.
    work_done: AtomicUsize,
}

impl Marker {
    /// Greys what the roots and all young objects refer to. The young objects' weak slots count as strong.
    pub fn start(&self, pause: Pause, ledger: &Ledger) {
        let heap = pause.heap;
        let mut entries = Vec::new();
        pause.for_each_pinned(Scope::Snapshot, &ledger.young_map(), |object| entries.push(object.address()));
        entries.retain(|&object| !heap.is_young(object));
        let mut no_ephemerons = Vec::new();
        let mut snapshot = Snapshot::new(heap, &mut entries, &mut no_ephemerons);
        let mut grey = |slot| crate::object::Visitor::strong(&mut snapshot, slot);
        pause.for_each_root_slot(Scope::Snapshot, &mut grey);
        let large = heap.space().young_large().to_vec();
        for object in ledger.young_runs.iter().flat_map(|&run| heap.objects_in(run)).chain(large) {
            heap.layouts.of(object.header()).visit_all(object, object.header(), &mut grey);
        }
        self.work_done.store(0, Relaxed);
        self.grey(entries);
    }

    pub fn grey(&self, entries: Vec<Address>) {
        if !entries.is_empty() {
            self.pool.lock().held().batches.push(entries);
        }
    }

    pub fn work_done(&self) -> usize {
        self.work_done.load(Relaxed)
    }

    /// Adds those that have been found since the last call.
    pub fn take_weak_holders(&self, logs: &Logs, holders: &mut WeakHolders) {
        let found = &mut self.pool.lock().held().weak;
        holders.builtin.append(&mut found.builtin);
        holders.hosts.append(&mut found.hosts);
        holders.hosts.append(&mut logs.weak_holders.lock().held());
        holders.hosts.sort_unstable();
        holders.hosts.dedup();
    }

    /// Drops all state, when marking is over or abandoned.
    pub fn reset(&self, logs: &Logs) {
        *self.pool.lock().held() = Pool::default();
        logs.snapshots.lock().held().clear();
        logs.weak_holders.lock().held().clear();
        logs.ephemerons.lock().held().clear();
    }

    pub fn step(&self, heap: &Heap, logs: &Logs, in_pause: bool) -> Progress {
        let mut step = Step::new(heap, in_pause);
        let mut pool = self.pool.lock().held();
        if pool.is_exclusive {
            if !pool.batches.is_empty() {
                pool.shared_steps_left = SHARED_STEPS;
            }
            return Progress::Blocked;
        }
        let is_alone = pool.steps_running == 0;
        let mut unresolved = Vec::new();
        // Snapshots come last: by then most of what they hold is marked, and costs only a look at its bit.
        match pool.batches.pop().or_else(|| logs.snapshots.lock().held().pop()) {
            Some(batch) => step.stack = batch,
            None if !is_alone => return Progress::Blocked,
            None => {
                pool.ephemerons.append(&mut logs.ephemerons.lock().held());
                let first = pool.ephemerons.len().saturating_sub(STEP / 4);
                unresolved = pool.ephemerons.split_off(first);
                if unresolved.is_empty() {
                    return Progress::Done;
                }
            }
        }
        // Whoever marks must look its objects up among the waiting keys, so those are for one marker at a time.
        let has_ephemerons = !unresolved.is_empty() || !pool.waiting.is_empty();
        let is_exclusive = is_alone && (has_ephemerons || pool.shared_steps_left == 0);
        pool.shared_steps_left = if is_alone { pool.shared_steps_left.saturating_sub(1) } else { SHARED_STEPS };
        pool.is_exclusive = is_exclusive;
        pool.steps_running += 1;
        step.waiting = std::mem::take(&mut pool.waiting);
        if step.stack.len() >= 2 && pool.batches.is_empty() {
            pool.batches.push(step.stack.drain(..step.stack.len() / 2).collect());
        }
        step.reads_headers |= has_ephemerons;
        drop(pool);

        heap.report.stats.add(GcStat::WeakVisits, unresolved.len());
        unresolved.into_iter().for_each(|(key, value)| step.resolve(key, value));
        let done = os::with_fast_instructions(
            #[inline(always)]
            || match (heap.is_rich() || has_ephemerons, is_exclusive) {
                (false, true) => step.run::<false, false>(),
                (false, false) => step.run::<false, true>(),
                (true, true) => step.run::<true, false>(),
                (true, false) => step.run::<true, true>(),
            },
        );
        self.work_done.fetch_add(done, Relaxed);

        let mut pool = self.pool.lock().held();
        pool.steps_running -= 1;
        pool.is_exclusive = false;
        pool.batches.extend(Some(step.stack).filter(|stack| !stack.is_empty()));
        pool.ephemerons.append(&mut step.ephemerons);
        pool.weak.hosts.append(&mut step.weak_hosts);
        pool.weak.builtin.extend(Some(step.weak_builtin).filter(|batch| !batch.is_empty()));
        if has_ephemerons {
            pool.waiting = step.waiting;
        }
        Progress::Worked
    }
}

/// The fates of objects once marking is done.
pub struct MarkFates<'a>(pub &'a Heap);

impl Fates for MarkFates<'_> {
    fn fate(&self, object: ObjectRef) -> Option<ObjectRef> {
        let is_old = self.0.tables.contains(object.address()) && !self.is_young(object);
        (!is_old || self.0.tables.is_marked(object)).then_some(object)
    }

    fn is_young(&self, object: ObjectRef) -> bool {
        self.0.is_young_anywhere(object.address())
    }
}

/// Clears the weak slots of `holders` that refer to unmarked old objects.
pub fn clear_unmarked(heap: &Heap, holders: &[ObjectRef], includes_ephemerons: bool) {
    let fate = |slot: Slot| {
        let object = heap.old_referent(heap.address_in(slot).filter(|&target| !heap.is_young(target))?, slot.kind)?;
        Some((object, MarkFates(heap).fate(object)))
    };
    let mut clearer = Clearer { heap, fate, includes_ephemerons, visits: 0 };
    holders.iter().for_each(|&holder| clearer.clear(holder));
    heap.report.stats.add(GcStat::WeakVisits, clearer.visits);
}
