//! The mark loop. It is compiled four times, like the copy loop: `RICH` for heaps whose slots are not all plain, and
//! `SHARED` for when other steps are running.

use super::ephemerons::Waiting;
use super::slices::Slice;
use crate::heap::{Attribute, BLOCK_BYTES, Heap, Tables, UNARMED, bit_in_block, extend, nonzero_bytes};
use crate::mutator::{INTERIOR_ENTRY, Snapshot, snapshot_entry, with_claim};
use crate::object::{Address, Header, ObjectRef, SetBits, Shapes, SlotKind, SlotMasks, WORD, WeakKind};
use std::sync::atomic::Ordering::{Acquire, Relaxed};

const SLICE_ENTRY: usize = 2;
/// The work in one step: some tens of microseconds.
pub const STEP: usize = 4096;
/// Entries whose loads are in flight.
const LOOKAHEAD: usize = 16;

pub struct Step<'a> {
    heap: &'a Heap,
    tables: Tables,
    shapes: Shapes,
    in_pause: bool,
    /// Whether the index cannot tell all that there is to do for an object.
    pub reads_headers: bool,
    pub stack: Vec<Address>,
    pub ephemerons: Vec<(Address, Address)>,
    pub waiting: Waiting<Address>,
    pub weak_hosts: Vec<ObjectRef>,
    pub weak_builtin: Vec<ObjectRef>,
    /// In entries and objects, and a share for the slots of arrays.
    work: usize,
    blocks_with_slots: usize,
}

impl<'a> Step<'a> {
    pub fn new(heap: &'a Heap, in_pause: bool) -> Self {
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
            blocks_with_slots: 0,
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

    pub fn resolve(&mut self, key: Address, value: Address) {
        match self.object_of(key).filter(|&key| !self.tables.is_marked(key)) {
            Some(key) => self.waiting.file(key, value),
            None => self.stack.push(value),
        }
    }

    /// Returns the work done. Entries wait in a short queue while their objects and mark bits load.
    #[inline(always)]
    pub fn run<const RICH: bool, const SHARED: bool>(&mut self) -> usize {
        let mut queue = [(Address::NULL, 0); LOOKAHEAD];
        let (mut taken, mut done) = (0, 0);
        loop {
            while taken - done < LOOKAHEAD && self.work < STEP {
                let Some(entry) = self.stack.pop() else { break };
                // The whole block, since each wave would wait for a line of it, unless the objects have had no slots.
                if 8 * self.blocks_with_slots >= done {
                    (0..BLOCK_BYTES / 64).for_each(|line| (entry.align_down(BLOCK_BYTES) + line * 64).prefetch());
                } else {
                    entry.prefetch();
                }
                Address::of(self.tables.index(entry)).prefetch();
                Address::of(self.tables.mark_word(entry)).prefetch();
                queue[taken % LOOKAHEAD] = (entry, self.take_neighbours(entry));
                taken += 1;
            }
            if done == taken {
                return self.work;
            }
            let (entry, wave) = queue[done % LOOKAHEAD];
            done += 1;
            match entry == entry.align_down(WORD) {
                true => self.mark_from::<RICH, SHARED>(entry.align_down(BLOCK_BYTES), wave),
                false => self.run_other(entry),
            }
        }
    }

    /// A bit for an object, and for each of the next entries while they are objects in its block, as an array's often are.
    #[inline(always)]
    fn take_neighbours(&mut self, entry: Address) -> u64 {
        let mut wave = 1 << bit_in_block(entry);
        let is_neighbour = |next: &mut Address| {
            (next.raw() | entry.raw()).is_multiple_of(WORD) && (next.raw() ^ entry.raw()) < BLOCK_BYTES
        };
        while let Some(next) = self.stack.pop_if(is_neighbour) {
            wave |= 1 << bit_in_block(next);
        }
        wave
    }

    /// Marks some objects of a block, and all that they reach within it. Neighbours mostly refer to each other, so they are marked
    /// in waves, as words of bits, and the index gives a whole wave's slots without a header being read.
    #[inline(always)]
    fn mark_from<const RICH: bool, const SHARED: bool>(&mut self, block: Address, first: u64) {
        // Relaxed: a mark publishes nothing, and the objects were complete before marking began.
        let marked_before = self.tables.mark_word(block).load(Relaxed);
        let mut wave = first & !marked_before;
        self.work += 1;
        if wave == 0 {
            return;
        }
        let index = self.tables.index(block);
        let (refs, starts) = (index.refs.load(Acquire), index.starts.load(Relaxed));
        self.blocks_with_slots += usize::from(refs & !starts != 0);
        let values = if RICH && self.heap.layouts.has_values() { self.tables.values(block).load(Relaxed) } else { 0 };
        // The last object may go on past the block.
        let needs_header = if self.reads_headers { !0 } else { 1 << (starts | 1).ilog2() };
        let mut marked = marked_before;
        while wave != 0 {
            marked |= wave;
            let mut reached = 0;
            let indexed = SlotMasks::new(extend(wave & !needs_header, starts, 0) & refs & !starts, values);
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
                // Read again, since a slot may have led into a gap that has been blackened since the first look.
                let byte = self.tables.mark_bit(block + bit * WORD).0;
                byte.store(byte.load(Relaxed) | (marked >> bit) as u8, Relaxed);
            }
        }
    }

    /// Adds the slots' targets to `reached` if they are in `block`, and to the stack if they are not.
    #[inline(always)]
    fn follow<const RICH: bool>(&mut self, masks: SlotMasks, from: ObjectRef, block: Address, reached: &mut u64) {
        let (base, span, encoding) = (self.tables.base, self.tables.span, self.heap.encoding);
        for slot in masks.slots(from) {
            let word = slot.address.load();
            let target = if RICH { encoding.address_in(word, slot.kind) } else { Address::new(word) };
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
        let mut visitor = Snapshot::new(self.heap, &mut self.stack, &mut self.ephemerons);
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
