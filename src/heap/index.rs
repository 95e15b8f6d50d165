//! The index of old space: where objects start, and which words are slots. With it a card is scanned without reading a
//! header, and the heap never needs to be parsable.

use super::{Attribute, BLOCK_BYTES, CARD_BYTES, Heap, Region, Stage, UNARMED, bit_in_block};
use crate::object::{Address, Header, ObjectRef, SetBits, Slot, SlotKind, SlotMasks, Span, WORD, WeakKind};
use crate::os;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// The bits gathered for one block.
#[derive(Default, Clone, Copy)]
struct Bits {
    starts: u64,
    refs: u64,
    values: u64,
}

impl Heap {
    #[inline(always)]
    fn add_bits(&self, block: Address, bits: Bits, shared: bool, has_values: bool) {
        let update = |word: &AtomicU64, keep: u64, set: u64| {
            if shared {
                let _ = word.fetch_update(Release, Relaxed, |old| Some(old & keep | set));
            } else {
                word.store(word.load(Relaxed) & keep | set, Release);
            }
        };
        // The refs go last, and release the rest to a thread that is scanning another part of the same card.
        if has_values {
            update(self.tables.values(block), !bits.refs, bits.values);
        }
        update(&self.tables.index(block).starts, !0, bits.starts);
        update(&self.tables.index(block).refs, !0, bits.refs);
    }

    /// Enters consecutive objects in the index, and appends those with trace callbacks to `traced`.
    /// `shared` says that other threads may be indexing the same blocks.
    pub fn index_run(&self, run: Span, shared: bool, traced: &mut Vec<ObjectRef>) {
        os::with_fast_instructions(
            #[inline(always)]
            || match self.layouts.has_values() {
                false => self.index_objects::<false>(run, shared, traced),
                true => self.index_objects::<true>(run, shared, traced),
            },
        );
    }

    #[inline(always)]
    fn index_objects<const VALUES: bool>(&self, run: Span, shared: bool, traced: &mut Vec<ObjectRef>) {
        let shapes = self.layouts.shapes();
        let (mut at, mut block) = (run.start, run.start.align_down(BLOCK_BYTES));
        let (mut here, mut next) = (Bits::default(), Bits::default());
        // Runs of like objects are common, and skipping their look-up takes two loads out of the loop's critical path.
        let (mut known, mut size, mut masks) = (Header(0), WORD, None);
        while at < run.end {
            if at - block >= BLOCK_BYTES {
                self.add_bits(block, here, shared, VALUES);
                here = std::mem::take(&mut next);
                block += BLOCK_BYTES;
                if at - block >= BLOCK_BYTES {
                    self.add_bits(block, std::mem::take(&mut here), shared, VALUES);
                    block = at.align_down(BLOCK_BYTES);
                }
            }
            let header = ObjectRef::at(at).header();
            if header != known {
                let shape = shapes.of(header);
                (known, size, masks) = if header.0 == 0 {
                    (header, WORD, None)
                } else {
                    (header, shape.size(header), shape.masks(header))
                };
                if size == 0 {
                    // No layout is empty, so this reports the header.
                    self.layouts.of(header);
                }
            }
            let bit = bit_in_block(at);
            if let Some(SlotMasks { refs, values, .. }) = masks {
                here.starts |= 1 << bit;
                here.refs |= refs << bit;
                next.refs |= refs >> 1 >> (63 - bit);
                if VALUES {
                    here.values |= values << bit;
                    next.values |= values >> 1 >> (63 - bit);
                }
            } else if header.0 != 0 {
                here.starts |= 1 << bit;
                self.index_general(ObjectRef::at(at), shared, traced);
            }
            at += size;
        }
        self.add_bits(block, here, shared, VALUES);
        if next.refs != 0 {
            self.add_bits(block + BLOCK_BYTES, next, shared, VALUES);
        }
    }

    #[inline(never)]
    fn index_general(&self, object: ObjectRef, shared: bool, traced: &mut Vec<ObjectRef>) {
        let header = object.header();
        let (layout, has_values) = (self.layouts.of(header), self.layouts.has_values());
        let add = |at: Address, refs: u64, kind: SlotKind| {
            self.add_bits(
                at,
                Bits { starts: 0, refs, values: if kind == SlotKind::Value { refs } else { 0 } },
                shared,
                has_values,
            );
        };
        let mut one_by_one = header.length();
        if let ([field], WORD) = (&*layout.element_fields, layout.element_size) {
            let mut at = object.address() + layout.fixed_size;
            while one_by_one > 0 {
                let words = one_by_one.min(64 - bit_in_block(at));
                add(at, u64::MAX >> (64 - words) << bit_in_block(at), field.kind);
                (at, one_by_one) = (at + words * WORD, one_by_one - words);
            }
        }
        layout.for_each_field(object, true, 0..one_by_one, |slot| {
            add(slot.address, 1 << bit_in_block(slot.address), slot.kind)
        });
        if layout.trace.is_some() || layout.has_flag(crate::object::GC_LAYOUT_CONSERVATIVE) {
            self.layouts.note_unindexed_slots();
        }
        // The library's weak objects never change, so only a copy made while the program runs has to be logged.
        if layout.trace.is_some() && (WeakKind::of(header).is_none() || self.stage() == Stage::Evacuating) {
            traced.push(object);
        }
    }

    /// The old small object, or the large object, that covers an address in the heap.
    pub fn indexed_object_around(&self, address: Address) -> Option<ObjectRef> {
        let (tables, word) = (&self.tables, address.align_down(WORD));
        let object = if tables.attribute(address) != Attribute::LARGE {
            (tables.card(address).load(Relaxed) != UNARMED).then(|| self.start_at_or_before(word))??
        } else if tables.index(word).starts.load(Relaxed) >> bit_in_block(word) & 1 != 0 {
            ObjectRef::at(word)
        } else {
            self.space().large_around(address)?
        };
        (address - object.address() < self.size_before_move(object)).then_some(object)
    }

    /// Needs only the index, and so trusts that the address is inside a small object.
    pub fn start_at_or_before(&self, address: Address) -> Option<ObjectRef> {
        let mut wanted = u64::MAX >> (63 - bit_in_block(address));
        for block in Span::new(Region::of(address).start(), address + 1).steps(BLOCK_BYTES).rev() {
            let index = self.tables.index(block);
            if let Some(bit) = (index.starts.load(Relaxed) & std::mem::replace(&mut wanted, !0)).checked_ilog2() {
                return (index.refs.load(Relaxed) >> bit & 1 == 0).then(|| ObjectRef::at(block + bit as usize * WORD));
            }
        }
        None
    }

    /// The old objects that start in these whole blocks, in order.
    pub fn indexed_objects(&self, span: Span) -> impl Iterator<Item = ObjectRef> + use<> {
        let tables = self.tables;
        span.steps(BLOCK_BYTES).flat_map(move |block| {
            let index = tables.index(block);
            SetBits(index.starts.load(Relaxed) & !index.refs.load(Relaxed))
                .map(move |bit| ObjectRef::at(block + bit * WORD))
        })
    }

    /// Visits the slots among the `wanted` words of a block. The index does not tell interior slots from plain ones, so
    /// in a heap that has any, all count as interior. `RICH` is `is_rich`.
    #[inline(always)]
    pub fn for_each_indexed_slot<const RICH: bool>(&self, block: Address, wanted: u64, mut visit: impl FnMut(Slot)) {
        let index = self.tables.index(block);
        let refs = index.refs.load(Acquire);
        let values = if RICH && self.layouts.has_values() { self.tables.values(block).load(Relaxed) } else { 0 };
        let other = if RICH && self.layouts.has_interior() { SlotKind::Interior } else { SlotKind::Plain };
        for bit in SetBits(refs & !index.starts.load(Relaxed) & wanted) {
            visit(Slot::new(block + bit * WORD, if values >> bit & 1 != 0 { SlotKind::Value } else { other }));
        }
    }

    #[inline(always)]
    pub fn for_each_slot_on_card<const RICH: bool>(&self, card: Address, visit: impl FnMut(Slot)) {
        let wanted = 0xff << bit_in_block(card.align_down(CARD_BYTES));
        self.for_each_indexed_slot::<RICH>(card.align_down(BLOCK_BYTES), wanted, visit);
    }
}
