//! How a word refers to an object: the kinds of slot, and the host's tags and boxes.

use super::{Address, ObjectRef};
use crate::report::{Error, Result};

/// A slot that holds NULL, a plain reference, or an address outside the heap.
pub const GC_SLOT_REF: u32 = 0;
/// A slot that holds a value as `gc_values` declares it. Its tag survives a move.
pub const GC_SLOT_VALUE: u32 = 1;
/// A slot that holds NULL, an address at or inside an object, or one outside the heap. Its offset survives a move.
pub const GC_SLOT_INTERIOR: u32 = 2;
/// A word that may be anything, as on a stack. What it points at, into or just past stays alive and in place, and the
/// word is never written. For roots, frames, and the visits of a layout with `GC_LAYOUT_PINS`.
pub const GC_SLOT_AMBIGUOUS: u32 = 3;

/// How a host encodes its values. A word in a `GC_SLOT_VALUE` slot is a reference when `(word & mask) == pattern` and
/// `low_tags` allows its low three bits. Its address is then in those of bits 3 to 47 that are outside `mask`.
#[repr(C)]
#[derive(Default)]
pub struct ValuesDesc {
    pub mask: u64,
    pub pattern: u64,
    /// Bit n is set if a word whose low three bits are n can be a reference. 0 allows all.
    pub low_tags: u64,
    /// 0 or 8: how far past the header every reference points, plain or value. Calls that take or return an "object"
    /// still use the header's address. With 8, every layout's size must be above 8.
    pub offset: u64,
    /// What a weak value becomes when its target dies. It must not be a reference.
    pub cleared: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum SlotKind {
    Plain,
    Value,
    Interior,
    Ambiguous,
}

impl SlotKind {
    pub fn from_host(kind: u32) -> Result<Self> {
        match kind {
            GC_SLOT_REF => Ok(Self::Plain),
            GC_SLOT_VALUE => Ok(Self::Value),
            GC_SLOT_INTERIOR => Ok(Self::Interior),
            GC_SLOT_AMBIGUOUS => Ok(Self::Ambiguous),
            _ => Err(Error::refused(format!("{kind} is not a GC_SLOT_* kind"))),
        }
    }
}

/// A word that may refer to an object, and how to read it.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub address: Address,
    pub kind: SlotKind,
}

impl Slot {
    #[inline(always)]
    pub fn new(address: Address, kind: SlotKind) -> Self {
        Self { address, kind }
    }

    /// Follows a move. Adding the distance keeps whatever tag, box or offset the word carries.
    #[inline(always)]
    pub fn retarget(self, word: usize, from: ObjectRef, to: ObjectRef) {
        self.address.store(moved_word(word, from, to));
    }
}

#[inline(always)]
pub fn moved_word(word: usize, from: ObjectRef, to: ObjectRef) -> usize {
    word.wrapping_add(to.address().raw().wrapping_sub(from.address().raw()))
}

const WORD_ADDRESS: usize = (1 << crate::os::ADDRESS_BITS) - super::WORD;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Encoding {
    mask: usize,
    pattern: usize,
    low_tags: usize,
    address_mask: usize,
    pub offset: usize,
    pub cleared: usize,
}

impl Encoding {
    /// Values are plain references.
    pub const PLAIN: Self = Self { mask: 0, pattern: 0, low_tags: 0xff, address_mask: !0, offset: 0, cleared: 0 };

    pub fn new(desc: &ValuesDesc) -> Result<Self> {
        let (mask, pattern) = (desc.mask as usize, desc.pattern as usize);
        let refuse = |problem: &str| Err(Error::refused(format!("gc_values: {problem}")));
        if pattern & !mask != 0 {
            return refuse("pattern has bits outside mask, so no word would be a reference");
        }
        if mask & (WORD_ADDRESS >> 1) & !7 != 0 {
            return refuse("mask covers bits 3 to 46, which hold the address");
        }
        if desc.low_tags > 0xff {
            return refuse("low_tags is a set of the tags 0 to 7, so it must be below 256");
        }
        if desc.offset != 0 && desc.offset != 8 {
            return refuse("offset must be 0 or 8");
        }
        let allowed = if desc.low_tags == 0 { 0xff } else { desc.low_tags as usize };
        // Folding the low bits of the pattern into the tag set lets `value_of` pick a tag that satisfies both.
        let low_tags = (0..8).filter(|tag| tag & mask == pattern & 7).fold(0, |set, tag| set | 1 << tag) & allowed;
        if low_tags == 0 {
            return refuse("low_tags and pattern contradict each other, so no word would be a reference");
        }
        let (offset, cleared) = (desc.offset as usize, desc.cleared as usize);
        Ok(Self { mask, pattern, low_tags, address_mask: WORD_ADDRESS & !mask, offset, cleared })
    }

    /// The highest address that a value can hold.
    pub fn highest_address(&self) -> usize {
        self.address_mask
    }

    /// Where a word points: at a header unless `kind` is interior. A word that is no reference points outside any heap.
    #[inline(always)]
    pub fn address_in(&self, word: usize, kind: SlotKind) -> Address {
        Address::new(match kind {
            SlotKind::Plain => word.wrapping_sub(self.offset),
            SlotKind::Value => {
                let is_reference = (word & self.mask == self.pattern) & (self.low_tags >> (word & 7) & 1 != 0);
                if is_reference { (word & self.address_mask).wrapping_sub(self.offset) } else { 0 }
            }
            SlotKind::Interior | SlotKind::Ambiguous => word,
        })
    }

    /// A value that refers to `object`, with the lowest reference tag.
    pub fn value_of(&self, object: ObjectRef) -> usize {
        self.reference_to(object) | self.pattern | self.low_tags.trailing_zeros() as usize
    }

    pub fn reference_to(&self, object: ObjectRef) -> usize {
        object.address().raw() + self.offset
    }

    pub fn cleared_word(&self, kind: SlotKind) -> usize {
        if kind == SlotKind::Value { self.cleared } else { 0 }
    }
}
