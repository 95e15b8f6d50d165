//! The load barrier, and the accesses that need it together with the write barrier. None of them is a safepoint.

use super::Mutator;
use crate::heap::{Attribute, Heap};
use crate::object::{Address, ObjectRef, Slot, SlotKind, WORD, moved_word};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

impl Mutator {
    /// The address that an object has from now on, having copied it if it is being evacuated.
    #[inline]
    pub fn settled(&self, heap: &Heap, object: ObjectRef) -> ObjectRef {
        if heap.tables.attribute(object.address()) != Attribute::EVACUATING {
            return object;
        }
        let (settled, is_our_copy) = self.evacuate(heap, object);
        if is_our_copy {
            heap.for_each_field(settled, |slot| self.remember_if_needed(heap, slot.address));
            self.local().copied_in_barriers += heap.layouts.size_of(settled);
        }
        settled
    }

    /// As `settled`, but leaves it to the caller to remember the slots of a copy that it made.
    pub fn evacuate(&self, heap: &Heap, object: ObjectRef) -> (ObjectRef, bool) {
        let local = self.local();
        let (settled, is_our_copy) = heap.evacuate_concurrently(&mut local.gclab, object);
        local.copied_bytes += if is_our_copy { heap.layouts.size_of(settled) } else { 0 };
        (settled, is_our_copy)
    }

    /// Logs the card of a slot that got its content without a barrier.
    #[inline]
    pub fn remember_if_needed(&self, heap: &Heap, slot: Address) {
        if self.is_armed(heap, slot) {
            self.before_armed_store(heap, slot, slot.load());
        }
    }

    /// The load barrier. Slots that are not values are read as interior, which is right for plain ones too.
    #[inline(always)]
    pub fn load(&self, heap: &Heap, slot: Address, is_value: bool) -> usize {
        let word = slot.word().load(Acquire);
        let slot = Slot::new(slot, if is_value { SlotKind::Value } else { SlotKind::Interior });
        let is_moving = self.inline.evacuating.get() != 0
            && heap.tables.attribute_anywhere(heap.encoding.address_in(word, slot.kind)) == Attribute::EVACUATING;
        if is_moving { self.heal(heap, slot, word) } else { word }
    }

    #[inline(never)]
    fn heal(&self, heap: &Heap, slot: Slot, word: usize) -> usize {
        let Some(object) = heap.old_referent(heap.encoding.address_in(word, slot.kind), slot.kind) else { return word };
        let healed = moved_word(word, object, self.settled(heap, object));
        // Memory outside the heap is rewritten only in pauses. If the exchange fails, a store has put a settled address there.
        if healed != word && heap.tables.contains(slot.address) {
            let _ = slot.address.word().compare_exchange(word, healed, Release, Relaxed);
        }
        healed
    }

    pub fn compare_and_swap(
        &self,
        heap: &Heap,
        slot: Address,
        expected: usize,
        desired: usize,
        is_value: bool,
    ) -> Result<(), usize> {
        if self.is_armed(heap, slot) {
            self.before_armed_store(heap, slot, desired);
        }
        loop {
            // The slot may hold the old address of the very object that is expected.
            let raw = slot.word().load(SeqCst);
            let found = self.load(heap, Address::of(&raw const raw), is_value);
            if found != expected {
                return Err(found);
            }
            if slot.word().compare_exchange(raw, desired, SeqCst, Relaxed).is_ok() {
                return Ok(());
            }
        }
    }

    /// Copies word by word, since a marker may be reading the destination.
    pub fn copy_slots(&self, heap: &Heap, to: Address, from: Address, count: usize, is_value: bool) {
        let copy = |index: usize| self.store(heap, to + index * WORD, self.load(heap, from + index * WORD, is_value));
        if count > 0 && heap.is_young_anywhere(to) && self.inline.evacuating.get() == 0 {
            to.copy_from(from, count * WORD);
        } else if to <= from {
            (0..count).for_each(copy);
        } else {
            (0..count).rev().for_each(copy);
        }
    }
}
