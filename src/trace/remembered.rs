//! What the collector remembers between pauses about references that its next evacuation must find.

use crate::heap::{ARMED, Attribute, BLOCK_BYTES, CARD_BYTES, Census, Heap, Region, UNARMED, YoungMap, bit_in_block};
use crate::mutator::with_claim;
use crate::object::{Address, Header, ObjectRef, Slot, SlotKind, Span, WeakKind};
use crate::os::sync::Held;
use rustc_hash::FxHashMap;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

/// A place that holds references: a card, or an object with a trace callback.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source(Address);

impl Source {
    #[inline(always)]
    pub fn card(slot: Address) -> Self {
        Self(slot.align_down(CARD_BYTES))
    }

    pub fn object(object: ObjectRef) -> Self {
        Self(object.address() + 1)
    }

    pub fn as_object(self) -> Option<ObjectRef> {
        (self.0.raw() & 1 != 0).then(|| ObjectRef::at(self.0 - 1))
    }

    pub fn address(self) -> Address {
        self.0
    }
}

/// What one thread has found: sources of references to young objects, and to candidates.
#[derive(Default)]
pub struct Findings {
    pub to_young: Vec<Source>,
    pub to_candidates: Vec<(Region, Source)>,
}

impl Findings {
    /// Notes that `source`, which is old, refers to an address in the heap.
    #[inline]
    pub fn note(&mut self, heap: &Heap, source: Source, target: Address) {
        if heap.is_young(target) {
            if self.to_young.last() != Some(&source) {
                self.to_young.push(source);
            }
        } else if heap.tables.attribute(target).has_remembered_set() {
            let entry = (Region::of(target), source);
            if entry.0 != Region::of(source.0) && self.to_candidates.last() != Some(&entry) {
                self.to_candidates.push(entry);
            }
        }
    }

    #[inline(always)]
    pub fn note_slot(&mut self, heap: &Heap, source: Source, slot: Slot) {
        match slot.kind {
            SlotKind::Ambiguous => heap.guesses(slot.address.load()).for_each(|guess| self.note(heap, source, guess)),
            _ => heap.address_in(slot).into_iter().for_each(|target| self.note(heap, source, target)),
        }
    }

    pub fn note_callback_slots(&mut self, heap: &Heap, object: ObjectRef, header: Header) {
        heap.layouts
            .of(header)
            .visit_undescribed(object, header, &mut |slot| self.note_slot(heap, Source::object(object), slot));
    }

    pub fn note_object(&mut self, heap: &Heap, object: ObjectRef) {
        heap.for_each_field(object, |slot| self.note_slot(heap, Source::card(slot.address), slot));
        self.note_callback_slots(heap, object, object.header());
    }

    /// Looks again at a place that was logged, and may have died since.
    pub fn note_source(&mut self, heap: &Heap, source: Source) {
        match source.as_object() {
            None => heap.for_each_slot_on_card::<true>(source.0, |slot| self.note_slot(heap, source, slot)),
            Some(object) if is_old_callback_object(heap, object) => {
                self.note_callback_slots(heap, object, object.header())
            }
            Some(_) => {}
        }
    }

    pub fn append(&mut self, mut other: Self) {
        self.to_young.append(&mut other.to_young);
        self.to_candidates.append(&mut other.to_candidates);
    }
}

/// The young generation's side: its objects, and the old places that may refer to them.
#[derive(Default)]
pub struct Ledger {
    pub young_runs: Vec<Span>,
    /// Young objects that stayed in place. Their cards are marked in use, so that allocation goes around them.
    pub kept: Vec<Span>,
    /// The barriers' logs, and what the last pause left.
    pub sources: Vec<Source>,
    /// Old objects with trace callbacks that must be armed before the next young interval or marking.
    pub disarmed: Vec<ObjectRef>,
}

impl Ledger {
    pub fn young_map(&self) -> YoungMap {
        YoungMap::new(self.young_runs.clone())
    }

    pub fn arm_objects(&mut self) {
        self.disarmed.drain(..).for_each(|object| object.set_header(object.header().with(Header::ARMED)));
    }

    /// For when nothing is young any more, and the remembered sets need nothing from the logs.
    pub fn forget_sources(&mut self, heap: &Heap) {
        for source in self.sources.drain(..).filter(|source| source.as_object().is_none()) {
            if heap.tables.card(source.0).load(Relaxed) != UNARMED && !heap.is_young(source.0) {
                heap.tables.card(source.0).store(ARMED, Relaxed);
            }
        }
        self.arm_objects();
    }
}

/// An entry may outlive its object, whose region may even have been reused.
pub fn is_old_callback_object(heap: &Heap, object: ObjectRef) -> bool {
    let (index, bit) = (heap.tables.index(object.address()), bit_in_block(object.address()));
    (index.starts.load(Relaxed) & !index.refs.load(Relaxed)) >> bit & 1 != 0
        && !object.header().has(Header::FORWARDED)
        && heap.layouts.shapes().of(object.header()).has_callback
}

/// An old region that is worth evacuating.
pub struct Candidate {
    pub census: Census,
    pub sources: Vec<Source>,
}

/// The candidates with their remembered sets. No other region has one.
#[derive(Default)]
pub struct Candidates {
    pub by_region: FxHashMap<Region, Candidate>,
    /// The next to be evacuated is last.
    pub order: Vec<Region>,
    /// A set that grows beyond this is abandoned, and its candidate dropped in the next pause.
    pub source_limit: usize,
    /// Objects with trace callbacks that refer to evacuating regions.
    pub objects_to_update: Vec<ObjectRef>,
}

impl Candidates {
    pub fn enlist(&mut self, heap: &Heap, chosen: impl DoubleEndedIterator<Item = Census>) {
        for census in chosen.rev() {
            heap.tables.set_attribute(census.region, Attribute::CANDIDATE);
            self.order.push(census.region);
            self.by_region.insert(census.region, Candidate { census, sources: Vec::new() });
        }
    }

    pub fn record(&mut self, heap: &Heap, found: &mut Vec<(Region, Source)>) {
        for (region, source) in found.drain(..) {
            // A region that is being evacuated cannot be dropped.
            let is_abandoned = |set: &Vec<_>| {
                set.len() > self.source_limit && heap.tables.attribute(region.start()) == Attribute::CANDIDATE
            };
            if let Some(candidate) =
                self.by_region.get_mut(&region).filter(|candidate| !is_abandoned(&candidate.sources))
            {
                candidate.sources.push(source);
            }
        }
    }

    /// Makes a candidate that is in `order` no more an ordinary old region.
    pub fn dismiss(&mut self, heap: &Heap, region: Region) {
        let candidate = self.by_region.remove(&region).expect("only candidates are dismissed");
        heap.tables.set_attribute(region, Attribute::OLD);
        heap.space().offer_gaps(heap, crate::heap::Destination::Old, &candidate.census);
    }

    pub fn dismiss_all(&mut self, heap: &Heap) {
        std::mem::take(&mut self.order).into_iter().for_each(|region| self.dismiss(heap, region));
    }
}

/// Adds one region's references to the remembered sets, while the program runs. Whatever changes meanwhile is logged.
pub fn rebuild_remembered_sets(heap: &Heap, region: Region, candidates: &Mutex<Candidates>, in_pause: bool) {
    let mut findings = Findings::default();
    for block in region.span().steps(BLOCK_BYTES) {
        heap.for_each_indexed_slot::<true>(block, !0, |slot| {
            let target = heap.encoding.address_in(slot.address.load(), slot.kind);
            if heap.tables.attribute_anywhere(target).has_remembered_set() {
                findings.note(heap, Source::card(slot.address), target);
            }
        });
    }
    if heap.layouts.has_unindexed_slots() {
        for object in
            heap.indexed_objects(region.span()).filter(|object| heap.layouts.shapes().of(object.header()).has_callback)
        {
            match in_pause || WeakKind::of(object.header()).is_some() {
                true => findings.note_callback_slots(heap, object, object.header()),
                false => _ = with_claim(object, false, |header| findings.note_callback_slots(heap, object, header)),
            }
        }
    }
    candidates.lock().held().record(heap, &mut findings.to_candidates);
}
