//! Evacuates old regions while the program runs. Whatever is left undone here, the mixed pause that ends the evacuation
//! does with its usual code, so it can come at any time.

use super::{Candidates, Ledger, Mortality, Pause, Scope, for_each_pinned_by};
use crate::heap::{Attribute, Heap, Region};
use crate::mutator::Mutator;
use crate::object::{ObjectRef, Slot, moved_word};
use crate::os::sync::Held;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const CARDS_PER_STEP: usize = 1024;

/// Copies through a thread's GCLAB, depth first.
struct Healer<'a> {
    heap: &'a Heap,
    thread: &'a Mutator,
    /// This thread's copies, whose slots may still hold old addresses.
    copies: Vec<ObjectRef>,
}

impl Healer<'_> {
    fn evacuate(&mut self, object: ObjectRef) -> ObjectRef {
        let (settled, is_our_copy) = self.thread.evacuate(self.heap, object);
        self.copies.extend(is_our_copy.then_some(settled));
        settled
    }

    fn heal(&mut self, slot: Slot) {
        let word = slot.address.word().load(Acquire);
        let target = self.heap.encoding.address_in(word, slot.kind);
        if self.heap.tables.attribute_anywhere(target) == Attribute::EVACUATING
            && let Some(object) = self.heap.old_referent(target, slot.kind)
        {
            // If this fails, the program has stored there, and it holds only settled addresses.
            let _ = slot.address.word().compare_exchange(
                word,
                moved_word(word, object, self.evacuate(object)),
                Release,
                Relaxed,
            );
        }
    }

    /// Must run before the next safepoint. Past `follow` copies it stops following references, and logs them instead.
    fn finish(&mut self, mut follow: usize) {
        while let Some(copy) = self.copies.pop() {
            let heap = self.heap;
            heap.for_each_field(copy, |slot| {
                if follow > 0 {
                    self.heal(slot);
                }
                self.thread.remember_if_needed(heap, slot.address);
            });
            follow = follow.saturating_sub(1);
        }
    }
}

/// From here on the program holds only settled addresses: what cannot be updated is pinned, and the other roots move.
pub fn open_evacuation(pause: Pause, thread: &Mutator, regions: &[Region], ledger: &Ledger, mortality: &Mortality) {
    let heap = pause.heap;
    regions.iter().for_each(|&region| heap.tables.set_attribute(region, Attribute::EVACUATING));
    let map = ledger.young_map();
    let pin = |object: ObjectRef| {
        if heap.tables.attribute(object.address()) == Attribute::EVACUATING {
            heap.pin_for_concurrent_evacuation(object);
        }
    };
    pause.for_each_pinned(Scope::All, &map, pin);
    for_each_pinned_by(heap, &map, mortality.watched.objects(), pin);
    let mut healer = Healer { heap, thread, copies: Vec::new() };
    pause.for_each_root_slot(Scope::All, |slot| healer.heal(slot));
    healer.finish(0);
}

pub fn copy_region(heap: &Heap, thread: &Mutator, region: Region) {
    let mut healer = Healer { heap, thread, copies: Vec::new() };
    for object in heap.indexed_objects(region.span()) {
        healer.evacuate(object);
        healer.finish(4096);
    }
}

/// Updates some of the cards in a region's remembered set. Returns whether more are left.
pub fn update_references_to(heap: &Heap, thread: &Mutator, region: Region, candidates: &Mutex<Candidates>) -> bool {
    let sources = {
        let mut candidates = candidates.lock().held();
        let sources = &mut candidates.by_region.get_mut(&region).expect("an evacuating region is a candidate").sources;
        sources.split_off(sources.len().saturating_sub(CARDS_PER_STEP))
    };
    sources.iter().for_each(|source| source.address().prefetch());
    let mut healer = Healer { heap, thread, copies: Vec::new() };
    for source in &sources {
        match source.as_object() {
            // Only a pause may rewrite what a trace callback visits.
            Some(object) => candidates.lock().held().objects_to_update.push(object),
            // The copies of the objects on such a card are healed by whoever makes them.
            None if heap.tables.attribute(source.address()) == Attribute::EVACUATING => {}
            None => heap.for_each_slot_on_card::<true>(source.address(), |slot| healer.heal(slot)),
        }
        healer.finish(4096);
    }
    sources.len() == CARDS_PER_STEP
}
