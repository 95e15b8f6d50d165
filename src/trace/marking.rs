//! Marks the old generation as it was when marking began (snapshot at the beginning), in short steps that any thread can
//! take: the collector's own, an allocating one, or the workers of a pause.
//!
//! Between steps all work is in one pool, so a pause never has to wait for more than a step. A step that is the only one
//! marks without atomics. Young objects are never entered, so no entry goes stale when a young pause comes between steps.

use super::ephemerons::Waiting;
use super::slices::Slice;
use super::{Clearer, Ledger, Pause, Scope};
use crate::heap::{Attribute, BLOCK_BYTES, Heap, Tables, UNARMED, YoungMap, bit_in_block, extend, nonzero_bytes};
use crate::mutator::{INTERIOR_ENTRY, Logs, Snapshot, snapshot_entry, with_claim};
use crate::object::{Address, Fates, Header, ObjectRef, SetBits, Shapes, Slot, SlotKind, SlotMasks, WORD, WeakKind};
use crate::os::{self, sync::Held};
use crate::report::GcStat;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

const SLICE_ENTRY: usize = 2;
/// The work in one step: some tens of microseconds.
const STEP: usize = 4096;
/// Entries whose loads are in flight.
const LOOKAHEAD: usize = 16;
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
        pause.for_each_pinned(Scope::All, &YoungMap::new(ledger.young_runs.clone()), |object| {
            entries.push(object.address())
        });
        entries.retain(|&object| !heap.is_young(object));
        let mut snapshot = Snapshot { heap, entries: &mut entries, ephemerons: &mut Vec::new(), saw_weak: false };
        let mut grey = |slot| crate::object::Visitor::strong(&mut snapshot, slot);
        pause.for_each_root_slot(Scope::All, &mut grey);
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
        self.0.tables.contains(object.address()) && self.0.is_young(object.address())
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

struct Step<'a> {
    heap: &'a Heap,
    tables: Tables,
    shapes: Shapes,
    in_pause: bool,
    /// Whether the index cannot tell all that there is to do for an object.
    reads_headers: bool,
    stack: Vec<Address>,
    ephemerons: Vec<(Address, Address)>,
    waiting: Waiting<Address>,
    weak_hosts: Vec<ObjectRef>,
    weak_builtin: Vec<ObjectRef>,
    /// In entries and objects, and a share for the slots of arrays.
    work: usize,
}

impl<'a> Step<'a> {
    fn new(heap: &'a Heap, in_pause: bool) -> Self {
        Self {
            heap,
            tables: heap.tables,
            shapes: heap.layouts.shapes(),
            in_pause,
            reads_headers: heap.layouts.has_unindexed_slots() || heap.layouts.has_interior(),
            stack: Vec::new(),
            ephemerons: Vec::new(),
            waiting: Waiting::default(),
            weak_hosts: Vec::new(),
            weak_builtin: Vec::new(),
            work: 0,
        }
    }

    /// The object that an entry names, unless it names none, or one that is new and not indexed yet.
    fn object_of(&self, entry: Address) -> Option<ObjectRef> {
        let object = ObjectRef::at(entry.align_down(WORD));
        match entry.raw() & INTERIOR_ENTRY {
            0 => Some(object),
            _ if self.tables.is_marked(object) => None,
            _ => {
                self.heap.indexed_object_around(object.address()).filter(|object| !self.heap.is_young(object.address()))
            }
        }
    }

    fn resolve(&mut self, key: Address, value: Address) {
        match self.object_of(key).filter(|&key| !self.tables.is_marked(key)) {
            Some(key) => self.waiting.file(key, value),
            None => self.stack.push(value),
        }
    }

    /// Returns the work done. Entries wait in a short queue while their objects and mark bits load.
    #[inline(always)]
    fn run<const RICH: bool, const SHARED: bool>(&mut self) -> usize {
        let mut queue = [Address::NULL; LOOKAHEAD];
        let (mut taken, mut done) = (0, 0);
        loop {
            while taken - done < LOOKAHEAD && self.work < STEP {
                let Some(entry) = self.stack.pop() else { break };
                // Where entries have been leading to several objects each, the whole block will be read.
                if self.work > 3 * done {
                    (0..BLOCK_BYTES / 64).for_each(|line| (entry.align_down(BLOCK_BYTES) + line * 64).prefetch());
                } else {
                    entry.prefetch();
                }
                Address::of(self.tables.index(entry)).prefetch();
                Address::of(self.tables.mark_word(entry)).prefetch();
                queue[taken % LOOKAHEAD] = entry;
                taken += 1;
            }
            if done == taken {
                return self.work;
            }
            let entry = queue[done % LOOKAHEAD];
            done += 1;
            if entry == entry.align_down(WORD) { self.mark_from::<RICH, SHARED>(entry) } else { self.run_other(entry) }
        }
    }

    /// Marks an object, and all that it reaches within its block. Neighbours mostly refer to each other, so they are marked
    /// in waves, as words of bits, and the index gives a whole wave's slots without a header being read.
    #[inline(always)]
    fn mark_from<const RICH: bool, const SHARED: bool>(&mut self, first: Address) {
        let block = first.align_down(BLOCK_BYTES);
        // Relaxed: a mark publishes nothing, and the objects were complete before marking began.
        let marked_before = self.tables.mark_word(block).load(Relaxed);
        let mut wave = 1 << bit_in_block(first) & !marked_before;
        self.work += 1;
        if wave == 0 {
            return;
        }
        let index = self.tables.index(block);
        let (refs, starts) = (index.refs.load(Acquire), index.starts.load(Relaxed));
        let values = if RICH && self.heap.layouts.has_values() { self.tables.values(block).load(Relaxed) } else { 0 };
        // The last object may go on past the block.
        let needs_header = if self.reads_headers { !0 } else { 1 << (starts | 1).ilog2() };
        let mut marked = marked_before;
        while wave != 0 {
            marked |= wave;
            let mut reached = 0;
            let indexed = SlotMasks { refs: extend(wave & !needs_header, starts, 0) & refs & !starts, values };
            self.follow::<RICH>(indexed, ObjectRef::at(block), block, &mut reached);
            for object in SetBits(wave & needs_header).map(|bit| ObjectRef::at(block + bit * WORD)) {
                if RICH && !self.waiting.is_empty() {
                    self.stack.extend(self.waiting.release(object));
                }
                let header = object.header();
                match self.shapes.of(header).masks(header) {
                    Some(masks) => self.follow::<RICH>(masks, object, block, &mut reached),
                    None => self.scan_general(object, header, SHARED),
                }
            }
            wave = reached & !marked;
        }
        self.work += (marked ^ marked_before).count_ones() as usize;
        if SHARED {
            // Two markers may both scan a small object, which is cheaper than agreeing on who does.
            self.tables.mark_word(block).fetch_or(marked, Relaxed);
        } else {
            // Only the bytes that changed, since another card may be a gap that its owner is blackening.
            for bit in SetBits(nonzero_bytes(marked ^ marked_before)) {
                self.tables.mark_bit(block + bit * WORD).0.store((marked >> bit) as u8, Relaxed);
            }
        }
    }

    /// Adds the slots' targets to `reached` if they are in `block`, and to the stack if they are not.
    #[inline(always)]
    fn follow<const RICH: bool>(&mut self, masks: SlotMasks, from: ObjectRef, block: Address, reached: &mut u64) {
        let (base, span) = (self.tables.base, self.tables.span);
        for slot in masks.slots(from) {
            let word = slot.address.load();
            let target = if RICH { self.heap.encoding.address_in(word, slot.kind) } else { Address::new(word) };
            let is_near = target - block < BLOCK_BYTES;
            *reached |= u64::from(is_near) << bit_in_block(target);
            if std::hint::select_unpredictable(is_near, Address::NULL, target) - base < span {
                self.push_if_old(target);
            }
        }
    }

    #[inline(always)]
    fn push_if_old(&mut self, target: Address) {
        if self.tables.attribute(target) == Attribute::OLD || self.is_old_large(target) {
            self.stack.push(target);
        }
    }

    #[inline(always)]
    fn is_old_large(&self, target: Address) -> bool {
        self.tables.attribute(target) == Attribute::LARGE && self.tables.card(target).load(Relaxed) != UNARMED
    }

    #[inline(never)]
    fn run_other(&mut self, entry: Address) {
        if entry.raw() & SLICE_ENTRY != 0 {
            self.scan_slice(Slice::from_word(entry.raw()));
        } else if let Some(object) = self.object_of(entry) {
            self.stack.push(object.address());
        }
    }

    fn scan_slice(&mut self, slice: Slice) {
        let header = slice.object().header();
        let layout = self.heap.layouts.of(header);
        let slice =
            slice.narrow(layout, header.length(), |later| self.stack.push(Address::new(later.to_word() | SLICE_ENTRY)));
        let (pushed_before, mut slots) = (self.stack.len(), 0);
        slice.for_each_slot(layout, header.length(), |slot| {
            slots += 1;
            match slot.kind {
                SlotKind::Interior => self.stack.extend(snapshot_entry(self.heap, slot)),
                _ => self.heap.address_in(slot).into_iter().for_each(|target| self.push_if_old(target)),
            }
        });
        self.stack[pushed_before..].reverse();
        self.work += 1 + slots / 8;
    }

    #[inline(never)]
    fn scan_general(&mut self, object: ObjectRef, header: Header, is_shared: bool) {
        let (byte, bit) = self.tables.mark_bit(object.address());
        if is_shared && byte.fetch_or(bit, Relaxed) & bit != 0 {
            return;
        }
        let (layout, shape) = (self.heap.layouts.of(header), self.shapes.of(header));
        if shape.has_fields {
            self.scan_slice(Slice::whole(object));
        }
        let mut visitor =
            Snapshot { heap: self.heap, entries: &mut self.stack, ephemerons: &mut self.ephemerons, saw_weak: false };
        if !shape.has_callback || self.in_pause || WeakKind::of(header).is_some() {
            layout.visit_undescribed(object, header, &mut visitor);
        } else {
            // If the object is disarmed, the barrier that did so has taken its snapshot.
            with_claim(object, false, |header| layout.visit_undescribed(object, header, &mut visitor));
        }
        if visitor.saw_weak {
            if WeakKind::of(header).is_some() { &mut self.weak_builtin } else { &mut self.weak_hosts }.push(object);
        }
    }
}
