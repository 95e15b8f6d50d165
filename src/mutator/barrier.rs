//! The slow halves of the write barriers. None of them is a safepoint.

use super::{Mutator, Participant};
use crate::heap::{ARMED, Attribute, CARD_BYTES, DIRTY, Heap, Stage, cards_of};
use crate::object::{Address, Header, ObjectRef, Slot, SlotKind, Span, Visitor, WORD};
use crate::os::sync::{Held, Patience, impl_for_atomic};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicUsize};

const SNAPSHOT_BATCH: usize = 1024;
const CARD_BATCH: usize = 256;

/// Set in a snapshot entry that may point inside its object.
pub const INTERIOR_ENTRY: usize = 1;

/// Where the barriers of all threads hand in their work, a batch at a time.
#[derive(Default)]
pub struct Logs {
    pub snapshots: Mutex<Vec<Vec<Address>>>,
    /// Objects whose weak slots a snapshot passed over, and the ephemerons among those slots, as snapshot entries.
    pub weak_holders: Mutex<Vec<ObjectRef>>,
    pub ephemerons: Mutex<Vec<(Address, Address)>>,
    /// Cards and objects logged since the last young pause, and the number that the pause goal allows.
    pub logged: AtomicUsize,
    pub logged_limit: AtomicUsize,
    /// Whether dirty cards are logged. While objects are born old there is nothing to remember, and the sweep rearms.
    pub remembers: AtomicBool,
}

impl Logs {
    pub fn are_full(&self) -> bool {
        self.logged.load(Relaxed) > self.logged_limit.load(Relaxed)
    }
}

/// A card byte, which loom can stand in for.
pub trait CardCell {
    fn is_armed(&self) -> bool;
    fn try_dirty(&self) -> bool;
}

impl_for_atomic!(CardCell for AtomicU8 {
    #[inline(always)]
    fn is_armed(&self) -> bool {
        self.load(Acquire) == ARMED
    }

    #[inline(always)]
    fn try_dirty(&self) -> bool {
        self.compare_exchange(ARMED, DIRTY, AcqRel, Acquire).is_ok()
    }
});

/// Dirties a card after its snapshot, and returns whether this thread must log it.
///
/// A thread stores only once it has seen the card dirty, and the release orders the winner's snapshot before that. A
/// loser's snapshot may hold newer values, which does no harm.
#[inline(always)]
pub fn dirty_card(card: &impl CardCell, snapshot: impl FnOnce()) -> bool {
    card.is_armed() && {
        snapshot();
        card.try_dirty()
    }
}

/// The entry under which the marker should hear of what a slot refers to, if that is old.
#[inline(always)]
pub fn snapshot_entry(heap: &Heap, slot: Slot) -> Option<Address> {
    let address = heap.address_in(slot).filter(|&address| !heap.is_young(address))?;
    Some(if slot.kind == SlotKind::Interior { address.align_down(WORD) + INTERIOR_ENTRY } else { address })
}

/// Runs `trace` on an old object with a trace callback, unless it is disarmed, and so in a log. A thread that wants to
/// change the object waits meanwhile.
pub fn with_claim(object: ObjectRef, disarm: bool, trace: impl FnOnce(Header)) -> bool {
    let mut patience = Patience::default();
    loop {
        let header = object.acquire_header();
        if !header.has(Header::ARMED) {
            return false;
        }
        if !header.has(Header::BUSY) && object.replace_header(header, header.with(Header::BUSY)).is_ok() {
            trace(header);
            object.clear_bits(Header::BUSY | if disarm { Header::ARMED } else { 0 });
            return true;
        }
        patience.wait();
    }
}

/// Turns the visits of a trace callback into work for the marker.
pub struct Snapshot<'a> {
    heap: &'a Heap,
    entries: &'a mut Vec<Address>,
    ephemerons: &'a mut Vec<(Address, Address)>,
    pub saw_weak: bool,
}

impl<'a> Snapshot<'a> {
    pub fn new(heap: &'a Heap, entries: &'a mut Vec<Address>, ephemerons: &'a mut Vec<(Address, Address)>) -> Self {
        Self { heap, entries, ephemerons, saw_weak: false }
    }

    fn guess(&mut self, address: Address) {
        if !self.heap.is_young(address) {
            self.entries.push(address + INTERIOR_ENTRY);
        }
    }
}

impl Visitor for Snapshot<'_> {
    fn strong(&mut self, slot: Slot) {
        match slot.kind {
            SlotKind::Ambiguous => self.heap.guesses(slot.address.load()).for_each(|guess| self.guess(guess)),
            _ => self.entries.extend(snapshot_entry(self.heap, slot)),
        }
    }

    fn conservative(&mut self, word: Address) {
        if let Some(guess) = self.heap.guess(word.load()) {
            self.guess(guess);
        }
    }

    fn weak(&mut self, _: Slot) {
        self.saw_weak = true;
    }

    fn ephemeron(&mut self, key: Slot, value: Slot) {
        self.saw_weak = true;
        match (snapshot_entry(self.heap, key), snapshot_entry(self.heap, value)) {
            (Some(key), Some(value)) => self.ephemerons.push((key, value)),
            (_, value) => self.entries.extend(value),
        }
    }
}

/// Whether a card must be scanned for holding this word. The slot's kind is unknown, so any tag or box is let through.
#[inline(always)]
fn needs_remembering(heap: &Heap, word: usize) -> bool {
    let address = heap.bare_address(word);
    match heap.tables.attribute_anywhere(address) {
        Attribute::OLD => false,
        Attribute::LARGE => heap.is_young(address),
        _ => true,
    }
}

impl Mutator {
    #[inline(always)]
    pub(super) fn is_armed(&self, heap: &Heap, slot: Address) -> bool {
        slot - heap.tables.base < self.inline.barrier_span.get() && heap.tables.card(slot).load(Relaxed) == ARMED
    }

    #[inline(always)]
    pub fn store(&self, heap: &Heap, slot: Address, word: usize) {
        if self.is_armed(heap, slot) {
            self.before_armed_store(heap, slot, word);
        }
        slot.store(word);
    }

    #[inline(always)]
    pub fn before_armed_store(&self, heap: &Heap, slot: Address, word: usize) {
        if heap.stage().takes_snapshots() || needs_remembering(heap, word) {
            self.dirty(heap, slot);
        }
    }

    #[inline(never)]
    fn dirty(&self, heap: &Heap, slot: Address) {
        let local = self.local();
        let snapshot = || {
            if heap.stage().takes_snapshots() {
                heap.for_each_slot_on_card::<true>(slot, |slot| local.snapshots.extend(snapshot_entry(heap, slot)));
            }
        };
        if dirty_card(heap.tables.card(slot), snapshot) && self.logs.remembers.load(Relaxed) {
            local.dirty_cards.push(slot.align_down(CARD_BYTES));
            self.count_logged(local.dirty_cards.len());
        }
        self.hand_in_full_snapshots();
    }

    /// Dirties the cards of an old object that was filled, or is about to be, without barriers.
    pub fn dirty_cards_of(&self, heap: &Heap, span: Span) {
        for card in cards_of(span) {
            if self.is_armed(heap, card) {
                self.dirty(heap, card);
            }
        }
    }

    #[inline(always)]
    fn count_logged(&self, length: usize) {
        if length.is_multiple_of(CARD_BATCH) {
            self.logs.logged.fetch_add(CARD_BATCH, Relaxed);
            if self.logs.are_full() {
                // The next safepoint of either kind takes its slow path, and brings the pause forward.
                self.inline.limit.set(0);
                self.set_poll(true);
            }
        }
    }

    #[inline(always)]
    fn hand_in_full_snapshots(&self) {
        let snapshots = &mut self.local().snapshots;
        if snapshots.len() >= SNAPSHOT_BATCH {
            let full = std::mem::replace(snapshots, Vec::with_capacity(SNAPSHOT_BATCH + 8));
            self.logs.snapshots.lock().held().push(full);
        }
    }

    /// The barrier for an object with a trace callback.
    pub fn write_object(&self, heap: &Heap, object: ObjectRef) {
        let local = self.local();
        let snapshot = |header| {
            if heap.stage().takes_snapshots() {
                let mut ephemerons = Vec::new();
                let mut visitor = Snapshot::new(heap, &mut local.snapshots, &mut ephemerons);
                heap.layouts.of(header).visit_undescribed(object, header, &mut visitor);
                if visitor.saw_weak {
                    self.logs.weak_holders.lock().held().push(object);
                    self.logs.ephemerons.lock().held().append(&mut ephemerons);
                }
            }
        };
        if with_claim(object, true, snapshot) {
            local.written_objects.push(object);
            if self.logs.remembers.load(Relaxed) {
                self.count_logged(local.written_objects.len());
            }
            self.hand_in_full_snapshots();
        }
    }

    /// Makes an object that was found in a weak place safe to use, unless it has been found dead.
    pub fn keep_alive(&self, heap: &Heap, object: ObjectRef) -> Option<ObjectRef> {
        match heap.stage() {
            _ if heap.is_young(object.address()) => {}
            Stage::Marking if !heap.tables.is_marked(object) => self.grey(object),
            Stage::Resurrecting | Stage::Releasing if !heap.tables.is_marked(object) => return None,
            Stage::Evacuating => return Some(self.settled(heap, object)),
            _ => {}
        }
        Some(object)
    }

    pub fn grey(&self, object: ObjectRef) {
        self.local().snapshots.push(object.address());
        self.hand_in_full_snapshots();
    }
}
