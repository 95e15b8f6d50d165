//! One worker's copy loop. It goes depth first, from a stack of slots, so that an object ends up next to its children.
//!
//! The loop is compiled four times. `RICH` is for heaps whose slots are not all plain, and for resolving ephemerons.
//! `SHARED` is for when other workers may reach the same objects.

use super::Source;
use super::card_scan::claim_cards;
use super::ephemerons::Waiting;
use super::harvest::Harvest;
use super::slices::Slice;
use super::tasks::{CALLBACK, CHUNKS, SLICE, TAG_MASK, Tasks, prefetch_from};
use super::worklist::Worklist;
use crate::heap::{Attribute, Destination, Heap, Lab, Tables, YoungMap};
use crate::object::*;
use crate::os;

const CHUNKS_PER_TASK: usize = 16;
/// Tasks between looks at the other workers.
const ROUND: usize = 256;
/// Tasks after which a pause counts as large. Waking a worker costs about as much.
const TASKS_BEFORE_WAKING: usize = 24 * ROUND;

/// What all workers of one evacuation share.
pub struct Plan<'a> {
    pub heap: &'a Heap,
    pub map: &'a YoungMap,
    pub chunks: &'a [Address],
    pub tenuring_threshold: usize,
    /// The bytes of survivors after which a worker promotes the rest.
    pub survivor_limit: usize,
}

pub struct Evacuator<'a> {
    plan: &'a Plan<'a>,
    pub heap: &'a Heap,
    tables: Tables,
    shapes: Shapes,
    tasks: Tasks,
    survivors: Lab,
    old: Lab,
    tenuring_threshold: usize,
    cards: Vec<Address>,
    /// While this is not empty the worker runs alone, and looks up each object that it reaches.
    waiting: Waiting<ObjectRef>,
    released: Vec<ObjectRef>,
    pub harvest: Harvest,
}

impl<'a> Evacuator<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        Self {
            plan,
            heap: plan.heap,
            tables: plan.heap.tables,
            shapes: plan.heap.layouts.shapes(),
            tasks: Tasks::default(),
            survivors: Lab::for_copies(Destination::Survivor),
            old: Lab::for_copies(Destination::Old),
            tenuring_threshold: plan.tenuring_threshold,
            cards: Vec::new(),
            waiting: Waiting::default(),
            released: Vec::new(),
            harvest: Harvest::default(),
        }
    }

    pub fn finish(mut self) -> Harvest {
        self.survivors.retire(self.heap);
        self.old.retire(self.heap);
        self.harvest.survivor_runs.append(&mut self.survivors.sealed.runs);
        self.harvest.disarmed.append(&mut self.old.sealed.traced);
        self.harvest
    }

    pub fn push_heap_roots(&mut self, callback_objects: &[ObjectRef]) {
        self.tasks
            .stack
            .extend((0..self.plan.chunks.len()).step_by(CHUNKS_PER_TASK).rev().map(|first| first << 3 | CHUNKS));
        self.tasks.stack.extend(callback_objects.iter().map(|object| object.address().raw() | CALLBACK));
    }

    /// Works until every worker is done. `wake` is called once the work has proved large.
    pub fn drain(&mut self, list: &Worklist<Vec<usize>>, worker: usize, wake: &dyn Fn()) {
        let (is_rich, mut done) = (self.heap.is_rich(), 0);
        loop {
            while !self.tasks.stack.is_empty() {
                os::with_fast_instructions(
                    #[inline(always)]
                    || match (is_rich, list.is_alone()) {
                        (false, true) => self.run_round::<false, false>(),
                        (false, false) => self.run_round::<false, true>(),
                        (true, true) => self.run_round::<true, false>(),
                        (true, false) => self.run_round::<true, true>(),
                    },
                );
                done += ROUND;
                // Keeps runs short, since the next pause walks a whole one to find an object that a stack points into.
                self.survivors.seal_main(self.heap);
                if self.tasks.stack.len() >= 2 {
                    if done + self.tasks.stack.len() > TASKS_BEFORE_WAKING {
                        wake();
                    }
                    if list.is_anyone_hungry() {
                        list.share(worker, self.tasks.take_older_half());
                    }
                }
            }
            list.finish_batch();
            let Some(batch) = list.steal(worker) else { return };
            self.tasks.take_on(batch);
        }
    }

    pub fn help(&mut self, list: &Worklist<Vec<usize>>, worker: usize) {
        if let Some(batch) = list.steal(worker) {
            self.tasks.take_on(batch);
            self.drain(list, worker, &|| ());
        }
    }

    /// Evacuates the values of ephemerons as their keys are reached, to a fixed point. No other worker may be running.
    pub fn resolve_ephemerons(&mut self) {
        loop {
            if !self.tasks.stack.is_empty() {
                self.run_round::<true, false>();
            } else if let Some(value) = self.released.pop() {
                self.reach(value);
            } else if let Some((key, value)) = self.harvest.ephemerons.pop() {
                self.harvest.weak_visits += 1;
                if fate(self.heap, key).is_some() { self.released.push(value) } else { self.waiting.file(key, value) }
            } else {
                return;
            }
        }
    }

    pub fn waits_for_keys(&self) -> bool {
        !self.waiting.is_empty()
    }

    #[inline(always)]
    fn run_round<const RICH: bool, const SHARED: bool>(&mut self) {
        for _ in 0..ROUND {
            let Some(task) = self.tasks.pop(self.heap) else { return };
            let at = Address::new(task & !TAG_MASK);
            match task & TAG_MASK {
                0 => self.update_field::<RICH, SHARED>(Slot::new(at, SlotKind::Plain)),
                1 if RICH => self.update_field::<RICH, SHARED>(Slot::new(at, SlotKind::Value)),
                _ => self.run_other(task),
            }
        }
    }

    #[inline(never)]
    fn run_other(&mut self, task: usize) {
        let at = Address::new(task & !TAG_MASK);
        match task & TAG_MASK {
            CHUNKS => self.scan_chunks(task >> 3),
            SLICE => self.scan_slice(Slice::from_word(task)),
            CALLBACK => self.run_callback(ObjectRef::at(at)),
            // A layout that was registered during this pause has no objects yet, so this is no value.
            _ => self.update_field::<true, true>(Slot::new(at, SlotKind::Interior)),
        }
    }

    fn scan_chunks(&mut self, first: usize) {
        let (heap, chunks) = (self.heap, self.plan.chunks);
        let mut cards = std::mem::take(&mut self.cards);
        claim_cards(heap, &chunks[first..chunks.len().min(first + CHUNKS_PER_TASK)], &mut cards);
        self.harvest.cards += cards.len();
        for card in cards.drain(..).rev() {
            heap.for_each_slot_on_card::<true>(card, |slot| _ = self.push_slot::<true>(slot));
        }
        self.cards = cards;
        self.tasks.note_bulk();
    }

    fn scan_slice(&mut self, slice: Slice) {
        let header = slice.object().header();
        let layout = self.heap.layouts.of(header);
        let slice = slice.narrow(layout, header.length(), |later| self.tasks.stack.push(later.to_word() | SLICE));
        let pushed_before = self.tasks.stack.len();
        slice.for_each_slot(layout, header.length(), |slot| _ = self.push_slot::<true>(slot));
        self.tasks.stack[pushed_before..].reverse();
        self.tasks.note_bulk();
    }

    #[inline(always)]
    fn address_in<const RICH: bool>(&self, word: usize, kind: SlotKind) -> Address {
        if RICH { self.heap.encoding.address_in(word, kind) } else { Address::new(word) }
    }

    /// Returns the slot's target, unless this pause has nothing to do with that.
    #[inline(always)]
    fn push_slot<const RICH: bool>(&mut self, slot: Slot) -> Option<Address> {
        let target = self.address_in::<RICH>(slot.address.load(), slot.kind);
        (self.tables.attribute_anywhere(target) != Attribute::OLD).then(|| {
            self.tasks.stack.push(slot.address.raw() | if RICH { slot.kind as usize } else { 0 });
            target
        })
    }

    /// Queues the slots of an object that this worker has just copied from `original`, or kept there.
    #[inline(always)]
    fn scan<const RICH: bool>(&mut self, original: ObjectRef, object: ObjectRef, header: Header, shape: &Shape) {
        match shape.masks(header) {
            Some(masks) => masks.slots_reversed(object).for_each(|slot| {
                if let Some(target) = self.push_slot::<RICH>(slot) {
                    prefetch_from(original.address(), target);
                }
            }),
            None => {
                if shape.has_callback {
                    self.tasks.stack.push(object.address().raw() | CALLBACK);
                }
                if shape.has_fields {
                    self.tasks.stack.push(Slice::whole(object).to_word() | SLICE);
                }
            }
        }
    }

    /// Brings a slot up to date, and returns where it then points, if that may need remembering.
    #[inline(always)]
    pub fn update<const RICH: bool, const SHARED: bool>(&mut self, slot: Slot) -> Option<Address> {
        let word = slot.address.load();
        let target = self.address_in::<RICH>(word, slot.kind);
        let attribute = self.tables.attribute_anywhere(target);
        if !attribute.is_in_collection_set() {
            if attribute == Attribute::LARGE && self.heap.is_young(target) {
                self.keep_large(target, slot.kind);
            }
            return (attribute != Attribute::OLD).then_some(target);
        }
        let object = if RICH { self.referent(target, slot.kind)? } else { ObjectRef::at(target) };
        let moved = self.forward::<RICH, SHARED>(object, attribute);
        slot.address.store(if RICH { moved_word(word, object, moved) } else { moved.address().raw() });
        (self.tables.attribute(moved.address()) != Attribute::OLD).then_some(moved.address())
    }

    #[inline(always)]
    fn update_field<const RICH: bool, const SHARED: bool>(&mut self, slot: Slot) {
        if let Some(target) = self.update::<RICH, SHARED>(slot)
            && self.is_settled_old(slot.address)
        {
            self.harvest.findings.note(self.heap, Source::card(slot.address), target);
        }
    }

    /// Objects that stay in the collection set are looked at again at the end, when their generation is known.
    #[inline(always)]
    pub fn is_settled_old(&self, address: Address) -> bool {
        !self.tables.attribute(address).is_in_collection_set() && !self.heap.is_young(address)
    }

    #[inline(always)]
    pub fn referent(&self, target: Address, kind: SlotKind) -> Option<ObjectRef> {
        if kind == SlotKind::Interior {
            self.plan.map.object_around(self.heap, target)
        } else {
            Some(ObjectRef::at(target))
        }
    }

    /// Updates a slot that is no field of an object, at once.
    pub fn update_root(&mut self, slot: Slot) {
        self.update::<true, true>(slot);
    }

    /// Keeps an object alive, and returns its address from now on.
    pub fn reach(&mut self, object: ObjectRef) -> ObjectRef {
        let mut word = object.address().raw();
        word += self.heap.encoding.offset;
        self.update_root(Slot::new(Address::of(&raw mut word), SlotKind::Plain));
        ObjectRef::at(Address::new(word) - self.heap.encoding.offset)
    }

    /// The fast path reads the header once, and the age only of young objects. Everything else is out of line.
    #[inline(always)]
    fn forward<const RICH: bool, const SHARED: bool>(&mut self, object: ObjectRef, attribute: Attribute) -> ObjectRef {
        let header = if SHARED { object.acquire_header() } else { object.header() };
        if let Some(copy) = header.forwardee() {
            return copy;
        }
        let shape = self.shapes.of(header);
        if header.has(Header::STAYS | Header::HASHED) || shape.is_fussy {
            return self.forward_slow(object, header, attribute);
        }
        let size = shape.bare_size(header);
        let stays_young = attribute == Attribute::YOUNG && header.age() < self.tenuring_threshold;
        let lab = if stays_young { &mut self.survivors } else { &mut self.old };
        let Some(to) = lab.main.bump(size) else { return self.forward_slow(object, header, attribute) };
        // The guard region keeps these inside the reservation.
        (to + 256).prefetch();
        (object.address() + 512).prefetch();
        to.copy_words_from(object.address(), size);
        let copy = ObjectRef::initialize(to, if stays_young { header.older() } else { header });
        if !SHARED {
            object.set_header(Header::forwarding_to(copy));
        } else if let (standing, false) = settle(object.address().word(), header, Header::forwarding_to(copy)) {
            lab.main.top = to;
            return standing.forwardee().unwrap_or(object);
        }
        self.count_copy(header, attribute, stays_young, size);
        self.reached::<RICH>(object, copy, header, shape);
        copy
    }

    #[inline(always)]
    fn count_copy(&mut self, header: Header, attribute: Attribute, stays_young: bool, size: usize) {
        if stays_young {
            self.harvest.ages.add(header.age(), size);
        } else {
            self.harvest.old_bytes += size;
            if attribute != Attribute::YOUNG {
                self.harvest.from_old_bytes += size;
            }
        }
    }

    #[inline(always)]
    fn reached<const RICH: bool>(&mut self, original: ObjectRef, now: ObjectRef, header: Header, shape: &Shape) {
        if RICH && !self.waiting.is_empty() {
            self.released.extend(self.waiting.release(original));
        }
        self.scan::<RICH>(original, now, header, shape);
    }

    #[inline(never)]
    fn forward_slow(&mut self, object: ObjectRef, header: Header, attribute: Attribute) -> ObjectRef {
        if header.has(Header::STAYS) {
            return object;
        }
        let mut copy = None;
        if self.harvest.ages.total() > self.plan.survivor_limit {
            self.tenuring_threshold = 0;
        }
        if attribute == Attribute::YOUNG && header.age() < self.tenuring_threshold {
            copy = self.heap.copy_into(&mut self.survivors, object, header.older());
            if copy.is_none() {
                self.tenuring_threshold = 0;
            }
        }
        let stays_young = copy.is_some();
        let Some((forwarding, span)) = copy.or_else(|| self.heap.copy_into(&mut self.old, object, header)) else {
            self.harvest.failed_copies += usize::from(!self.heap.layouts.of(header).has_flag(GC_LAYOUT_IMMOVABLE));
            return self.keep(object, header);
        };
        let (standing, won) = settle(object.address().word(), header, forwarding);
        if won {
            self.count_copy(header, attribute, stays_young, span.bytes());
            self.reached::<true>(object, ObjectRef::at(span.start), header, self.shapes.of(header));
        } else {
            if stays_young { &mut self.survivors } else { &mut self.old }.undo(span);
        }
        standing.forwardee().unwrap_or(object)
    }

    /// The one path for every object that stays: pinned, immovable, large, or without room for a copy.
    fn keep(&mut self, object: ObjectRef, header: Header) -> ObjectRef {
        let (standing, won) = settle(object.address().word(), header, header.with(Header::STAYS));
        if won {
            self.adopt_stayer(object);
        }
        standing.forwardee().unwrap_or(object)
    }

    /// Takes on an object whose header says that it stays.
    pub fn adopt_stayer(&mut self, object: ObjectRef) {
        let header = object.header();
        if self.tables.attribute(object.address()) != Attribute::LARGE {
            self.harvest.stayers.push(object);
        } else if header.age() >= self.large_tenuring_age(header) && self.heap.index_large(object) {
            self.harvest.disarmed.push(object);
        }
        self.reached::<true>(object, object, header, self.shapes.of(header));
    }

    /// Staying young costs a large object nothing but being scanned again.
    fn large_tenuring_age(&self, header: Header) -> usize {
        match self.heap.layouts.of(header).may_hold_references() {
            false => Header::MAX_AGE,
            true => usize::from(self.shapes.of(header).size(header) <= crate::heap::REGION_BYTES),
        }
    }

    #[inline(never)]
    fn keep_large(&mut self, target: Address, kind: SlotKind) {
        if let Some(object) = self.referent(target, kind) {
            self.pin(object);
        }
    }

    /// Keeps an object alive and in place, if it could die or move in this pause.
    pub fn pin(&mut self, object: ObjectRef) {
        let is_at_risk =
            self.tables.attribute(object.address()).is_in_collection_set() || self.heap.is_young(object.address());
        let header = object.acquire_header();
        if is_at_risk && !header.has(Header::FORWARDED | Header::STAYS) {
            self.keep(object, header);
        }
    }
}

/// Where an object is after the evacuation so far, or `None` if it is at risk and has not been reached.
pub fn fate(heap: &Heap, object: ObjectRef) -> Option<ObjectRef> {
    match heap.tables.attribute_anywhere(object.address()) {
        Attribute::LARGE if !heap.is_young(object.address()) => Some(object),
        Attribute::LARGE | Attribute::YOUNG | Attribute::CONDEMNED => {
            let header = object.acquire_header();
            header.forwardee().or(header.has(Header::STAYS).then_some(object))
        }
        _ => Some(object),
    }
}
