//! Moving one object, and the identity hash that must survive the move.
//!
//! A hash comes from the object's address, so asking for one costs a header bit. The first move after that appends it.

use super::{ARMED, Heap, Lab, Region, UNARMED, cards_of};
use crate::object::{Address, GC_LAYOUT_IMMOVABLE, Header, ObjectRef, Span, WORD};
use crate::os::sync::Held;
use crate::report::GcStat;
use std::sync::atomic::Ordering::Relaxed;

/// Spreads every bit of the input over the output.
pub fn scramble(word: usize) -> usize {
    let fold = |word: usize| {
        let product = word as u128 * 0x9e37_79b9_7f4a_7c15;
        product as usize ^ (product >> 64) as usize
    };
    fold(fold(word ^ 0x5851_f42d_4c95_7f2d))
}

impl Heap {
    fn hash_of_address(&self, object: ObjectRef) -> usize {
        let salt = self.tables.facts(Region::of(object.address())).salt.load(Relaxed) as usize;
        scramble(object.address().raw() ^ salt.rotate_right(24))
    }

    pub fn identity_hash(&self, object: ObjectRef) -> u64 {
        let header = object.header();
        if header.has(Header::GROWN) {
            return (object.address() + self.layouts.shapes().of(header).bare_size(header)).load() as u64;
        }
        if !header.has(Header::HASHED) {
            object.set_bits(Header::HASHED);
        }
        self.hash_of_address(object) as u64
    }

    /// The bytes that an object takes where it is, even if it has been forwarded.
    #[inline(always)]
    pub fn size_before_move(&self, object: ObjectRef) -> usize {
        let header = object.acquire_header();
        match header.forwardee() {
            None => self.layouts.shapes().of(header).size(header),
            Some(copy) => self.layouts.size_of(copy) - if header.has(Header::GREW) { WORD } else { 0 },
        }
    }

    #[inline(always)]
    pub fn size_after_move(&self, header: Header) -> usize {
        self.layouts.shapes().of(header).size(header) + if header.grows_on_move() { WORD } else { 0 }
    }

    /// Writes the object at `to`, which may overlap it, with `header`. Returns the header that forwards to the copy.
    #[inline(always)]
    pub fn write_copy(&self, object: ObjectRef, header: Header, to: Address) -> Header {
        let size = self.layouts.shapes().of(header).size(header);
        to.copy_from(object.address(), size);
        if header.grows_on_move() {
            (to + size).store(self.hash_of_address(object));
            Header::forwarding_to(ObjectRef::initialize(to, header.with(Header::GROWN))).with(Header::GREW)
        } else {
            Header::forwarding_to(ObjectRef::initialize(to, header))
        }
    }

    /// Copies an object of any kind into a buffer, without publishing the copy. Returns the forwarding header and the
    /// copy's extent, or `None` if the object cannot move or there is no room.
    pub fn copy_into(&self, lab: &mut Lab, object: ObjectRef, header: Header) -> Option<(Header, Span)> {
        let (layout, size) = (self.layouts.of(header), self.size_after_move(header));
        if layout.has_flag(GC_LAYOUT_IMMOVABLE) {
            return None;
        }
        let to = lab.allocate_aligned(self, size, layout.alignment, self.encoding.offset)?;
        Some((self.write_copy(object, header, to), Span::sized(to, size)))
    }

    /// For the pause that opens a concurrent evacuation.
    pub fn pin_for_concurrent_evacuation(&self, object: ObjectRef) {
        if !object.header().has(Header::STAYS) {
            object.set_bits(Header::STAYS);
            self.concurrent_stayers.lock().held().push(object);
        }
    }

    pub fn take_concurrent_stayers(&self) -> Vec<ObjectRef> {
        std::mem::take(&mut self.concurrent_stayers.lock().held())
    }

    /// Settles the address of an object in an evacuating region while the program runs: by copying it, by taking
    /// another thread's copy, or, with no room, by making it stay. The flag tells whether this call made the copy.
    pub fn evacuate_concurrently(&self, lab: &mut Lab, object: ObjectRef) -> (ObjectRef, bool) {
        let header = object.acquire_header();
        if header.has(Header::FORWARDED | Header::STAYS) {
            return (header.forwardee().unwrap_or(object), false);
        }
        // The copy starts out unarmed, because sealing it will log it.
        let copy = self.copy_into(lab, object, header.without(Header::ARMED));
        for card in copy.iter().flat_map(|(_, span)| cards_of(*span)) {
            // Stores to the copy can follow at once. A card that is shared with an earlier copy may be dirty by now.
            let _ = self.tables.card(card).compare_exchange(UNARMED, ARMED, Relaxed, Relaxed);
        }
        let proposal = copy.map_or(header.with(Header::STAYS), |(forwarding, _)| forwarding);
        let (settled, won) = crate::object::settle(object.address().word(), header, proposal);
        match copy {
            Some((_, span)) if !won => lab.undo(span),
            None if won => {
                self.concurrent_stayers.lock().held().push(object);
                self.report.stats.add(GcStat::FailedCopies, 1);
            }
            _ => {}
        }
        (settled.forwardee().unwrap_or(object), won && copy.is_some())
    }
}
