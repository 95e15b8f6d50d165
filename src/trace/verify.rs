//! `verify=on`: checks the whole heap at the start of each pause, and marking's result at its end. It finds the host's
//! mistakes as well as the collector's, so each message names the likely one.

use super::{Candidates, Graph, Hold, Ledger, Mortality, ObjectSet, Pause, Scope, Source};
use crate::heap::{Attribute, DIRTY, Heap, POISON, Region, Stage, UNARMED, YoungMap, bit_in_block, cards_of};
use crate::object::{
    Address, GC_LAYOUT_CONSERVATIVE, GC_LAYOUT_HOLDS_ADDRESSES, Header, ObjectRef, Slot, SlotKind, Span, WORD,
};
use crate::report::fatal;
use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

fn describe_slot(heap: &Heap, holder: Option<ObjectRef>, slot: Address) -> String {
    match holder.map(|holder| (heap.describe(holder), slot - holder.address(), heap.layouts.size_of(holder))) {
        None => format!("the root at {slot:?}"),
        Some((holder, offset, size)) if offset < size => format!("offset {offset} of {holder}"),
        Some((holder, ..)) => format!("the slot at {slot:?} that is traced for {holder}"),
    }
}

struct Verifier<'a> {
    heap: &'a Heap,
    map: YoungMap,
    objects: ObjectSet,
    logged: BTreeSet<Source>,
    /// The remembered sets that should be complete.
    remembered: BTreeSet<(Region, Source)>,
    complete: BTreeSet<Region>,
}

fn all_objects(heap: &Heap, ledger: &Ledger) -> Vec<ObjectRef> {
    let (space, mut objects) = (heap.space(), Vec::new());
    let mut runs = ledger.young_runs.clone();
    runs.sort();
    runs.into_iter().for_each(|run| heap.check_run(run, &mut objects));
    for region in &space.old_regions {
        let mut inside = heap.indexed_objects(region.span()).peekable();
        while let Some(object) = inside.next() {
            heap.check_header(object, inside.peek().map_or(region.span().end, |next| next.address()), &mut objects);
        }
    }
    space.large_objects().for_each(|(object, extent)| heap.check_header(object, extent.end, &mut objects));
    objects
}

impl Verifier<'_> {
    /// Returns the object that the slot refers to.
    fn check_slot(&self, holder: Option<ObjectRef>, slot: Slot) -> Option<ObjectRef> {
        let (heap, word) = (self.heap, slot.address.load());
        let is_poison = word == usize::from_ne_bytes([POISON; WORD]) && slot.kind != SlotKind::Value;
        let target = heap.address_in(slot);
        if slot.kind == SlotKind::Ambiguous || (target.is_none() && !is_poison) {
            return None;
        }
        let object = target.and_then(|target| match slot.kind {
            SlotKind::Interior => self.map.object_around(heap, target),
            _ => self.objects.contains(target).then_some(ObjectRef::at(target)),
        });
        if object.is_none() {
            let cause = match target.and_then(|target| self.map.object_around(heap, target)) {
                Some(around) => format!(
                    "it points inside {}; declare the slot with GC_INTERIOR or GC_VALUE",
                    heap.describe(around)
                ),
                None if target.is_some_and(|target| heap.is_young(target) && target.load() == 0) => {
 "the object there has an overwritten header (offset 0 holds 0); look for a memset that includes the gc_header".to_owned() }
                None if is_poison => "it was read from an object that had died or moved; a root is missing".to_owned(),
                None => "no object is there; if one was, it died or moved while no root held it".to_owned(),
            };
            fatal(format_args!(
                "{} holds the bad pointer {word:#x}: {cause}",
                describe_slot(heap, holder, slot.address)
            ));
        }
        object
    }

    fn check_remembered(&self, holder: ObjectRef, source: Source, slot: Slot, target: ObjectRef) {
        let (heap, region) = (self.heap, Region::of(target.address()));
        let is_forgotten = match heap.is_young(target.address()) {
            true => true,
            false => {
                self.complete.contains(&region)
                    && region != Region::of(source.address())
                    && !self.remembered.contains(&(region, source))
            }
        };
        if is_forgotten && !self.logged.contains(&source) {
            let remedy = if source.as_object().is_some() {
                "call gc_write on the object when changing it"
            } else {
                "make it with gc_store"
            };
            fatal(format_args!(
                "a store skipped the barrier: {} refers to {}, which could be lost; {remedy}. Only a thread's latest allocation \
                 may be filled with plain stores, until its next safepoint",
                describe_slot(heap, Some(holder), slot.address),
                heap.describe(target)
            ));
        }
    }

    fn check_object(&self, object: ObjectRef, remembers: bool) {
        let (heap, header) = (self.heap, object.header());
        let (layout, is_old) = (heap.layouts.of(header), !heap.is_young(object.address()));
        let check = |source, slot| {
            if let Some(target) = self.check_slot(Some(object), slot).filter(|_| is_old) {
                self.check_remembered(object, source, slot, target);
            }
        };
        heap.for_each_field(object, |slot| {
            let is_indexed = heap.tables.index(slot.address).refs.load(Relaxed) >> bit_in_block(slot.address) & 1 != 0;
            if is_indexed != is_old {
                fatal(format_args!("the index is wrong about {}", describe_slot(heap, Some(object), slot.address)));
            }
            check(Source::card(slot.address), slot);
        });
        layout.visit_undescribed(object, header, &mut |slot| check(Source::object(object), slot));
        if is_old {
            for card in cards_of(Span::sized(object.address(), heap.layouts.size_of(object))) {
                let state = heap.tables.card(card).load(Relaxed);
                let is_unlogged = state == DIRTY && remembers && !self.logged.contains(&Source::card(card));
                if state == UNARMED || is_unlogged {
                    fatal(format_args!("a card of {} is in state {state}", heap.describe(object)));
                }
            }
        }
        if layout.trace.is_none() && !layout.has_flag(GC_LAYOUT_CONSERVATIVE | GC_LAYOUT_HOLDS_ADDRESSES) {
            (WORD..layout.fixed_size / WORD * WORD)
                .step_by(WORD)
                .for_each(|offset| self.check_unlisted(object, offset));
        }
    }

    fn check_unlisted(&self, object: ObjectRef, offset: usize) {
        let (heap, address) = (self.heap, object.address() + offset);
        let targets =
            [SlotKind::Plain, SlotKind::Value].into_iter().filter_map(|kind| heap.address_in(Slot::new(address, kind)));
        if let Some(target) =
            targets.into_iter().find(|&target| target != object.address() && self.objects.contains(target))
            && heap.layouts.of(object.header()).kind_at(offset, 0).is_none()
        {
            fatal(format_args!(
                "{} refers to {}, but is not listed in its layout, so it would not be kept alive or updated; add the offset to \
                 refs, or set GC_LAYOUT_HOLDS_ADDRESSES if the word is only a number",
                describe_slot(heap, Some(object), address),
                heap.describe(ObjectRef::at(target))
            ));
        }
    }
}

/// `remembers` says whether dirty cards are being logged.
pub fn verify_heap(pause: Pause, ledger: &Ledger, candidates: &Candidates, remembers: bool) {
    let (heap, stage) = (pause.heap, pause.heap.stage());
    let objects = all_objects(heap, ledger);
    let complete = candidates.by_region.iter().filter(|(region, candidate)| {
        stage >= Stage::Mixed
            && heap.tables.attribute(region.start()) == Attribute::CANDIDATE
            && candidate.sources.len() <= candidates.source_limit
    });
    let mut verifier = Verifier {
        heap,
        map: ledger.young_map(),
        objects: ObjectSet::default(),
        logged: ledger.sources.iter().copied().collect(),
        remembered: complete
            .clone()
            .flat_map(|(&region, candidate)| candidate.sources.iter().map(move |&source| (region, source)))
            .collect(),
        complete: complete.map(|(&region, _)| region).collect(),
    };
    objects.iter().for_each(|&object| _ = verifier.objects.insert(object));
    pause.for_each_root_slot(Scope::All, |slot| {
        let is_stale = verifier.check_slot(None, slot).is_some_and(|target| target.header().has(Header::FORWARDED));
        if is_stale {
            fatal(format_args!(
                "the root at {:?} holds the bad pointer of a moved object; a load skipped gc_load",
                slot.address
            ));
        }
    });
    // Until a sweep ends, the dead may refer to what it has already taken away.
    let may_be_dead = |object: ObjectRef| {
        (Stage::Releasing..=Stage::Sweeping).contains(&stage)
            && !heap.is_young(object.address())
            && !heap.tables.is_marked(object)
    };
    for object in objects.into_iter().filter(|&object| !object.header().has(Header::FORWARDED) && !may_be_dead(object))
    {
        verifier.check_object(object, remembers);
    }
}

/// Traces the heap a second time, and checks that marking found all that this does.
pub fn verify_marks(pause: Pause, ledger: &Ledger, mortality: &Mortality) {
    let (heap, graph) = (pause.heap, Graph::new(pause.heap, ledger));
    graph.traverse(&graph.roots(pause, mortality), |holder, link| {
        let is_found = heap.is_young(link.target.address()) || heap.tables.is_marked(link.target);
        // A guess may have come to point at a dead object by chance, since marking began.
        if !is_found && link.hold != Hold::Guessed {
            fatal(format_args!(
                "marking missed {}, which {} refers to. Its earlier reference was overwritten without gc_store or gc_write, \
                 which storing NULL needs too, or it was taken from a weak place without gc_keep_alive",
                heap.describe(link.target),
                describe_slot(heap, holder, link.slot)
            ));
        }
        is_found
    });
}
