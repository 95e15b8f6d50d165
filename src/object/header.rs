//! The word at the start of every object.
//!
//! ```text
//! 63       32 31    16 15   8    7      6      5      4      3 2     1        0
//!   length    layout    host   busy  armed  grown  hashed   age   stays  forwarded
//! ```
//! A forwarded header holds the copy's address instead. A zero word is padding, since no layout has index 0.

use super::{Address, WORD};
use crate::os::sync::impl_for_atomic;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Header(pub usize);

impl Header {
    pub const FORWARDED: usize = 1;
    /// The object is alive and keeps its address in the evacuation that is under way.
    pub const STAYS: usize = 2;
    /// In a forwarded header: the copy is a word longer than the original.
    pub const GREW: usize = 4;
    const AGE_SHIFT: usize = 2;
    pub const MAX_AGE: usize = 3;
    /// The hash comes from the object's address, so a move must append it.
    pub const HASHED: usize = 0x10;
    /// The hash is in an extra word at the object's end.
    pub const GROWN: usize = 0x20;
    /// An old object with a trace callback, whose next change must be logged.
    pub const ARMED: usize = 0x40;
    /// A thread is running the trace callback outside a pause.
    pub const BUSY: usize = 0x80;

    #[inline(always)]
    pub fn new(layout: u64, length: usize) -> Self {
        Self(layout as u32 as usize | length << 32)
    }

    #[inline(always)]
    pub fn forwarding_to(copy: ObjectRef) -> Self {
        Self(copy.address().raw() | Self::FORWARDED)
    }

    /// Whether a move must append the hash.
    #[inline(always)]
    pub fn grows_on_move(self) -> bool {
        self.0 & (Self::HASHED | Self::GROWN) == Self::HASHED
    }

    #[inline(always)]
    pub fn has(self, bits: usize) -> bool {
        self.0 & bits != 0
    }

    #[inline(always)]
    pub fn with(self, bits: usize) -> Self {
        Self(self.0 | bits)
    }

    #[inline(always)]
    pub fn without(self, bits: usize) -> Self {
        Self(self.0 & !bits)
    }

    #[inline(always)]
    pub fn forwardee(self) -> Option<ObjectRef> {
        self.has(Self::FORWARDED).then_some(ObjectRef(Address::new(self.0).align_down(WORD)))
    }

    #[inline(always)]
    pub fn layout_index(self) -> usize {
        self.0 >> 16 & 0xffff
    }

    #[inline(always)]
    pub fn length(self) -> usize {
        self.0 >> 32
    }

    /// The number of young collections survived, up to `MAX_AGE`.
    #[inline(always)]
    pub fn age(self) -> usize {
        self.0 >> Self::AGE_SHIFT & Self::MAX_AGE
    }

    /// The age must be below `MAX_AGE`.
    #[inline(always)]
    pub fn older(self) -> Self {
        Self(self.0 + (1 << Self::AGE_SHIFT))
    }

    /// Bytes appended for the hash.
    #[inline(always)]
    pub fn growth(self) -> usize {
        (self.0 & Self::GROWN) / (Self::GROWN / WORD)
    }
}

/// The address of an object's header.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
#[repr(transparent)]
pub struct ObjectRef(Address);

impl ObjectRef {
    #[inline(always)]
    pub fn at(address: Address) -> Self {
        Self(address)
    }

    #[inline(always)]
    pub fn initialize(address: Address, header: Header) -> Self {
        address.store(header.0);
        Self(address)
    }

    #[inline(always)]
    pub fn address(self) -> Address {
        self.0
    }

    #[inline(always)]
    pub fn as_ptr<T>(self) -> *mut T {
        self.0.as_ptr()
    }

    #[inline(always)]
    pub fn header(self) -> Header {
        Header(self.0.load())
    }

    /// Pairs with `replace_header`, for a reader that goes on to use the copy or what a callback reads.
    #[inline(always)]
    pub fn acquire_header(self) -> Header {
        Header(self.0.word().load(Acquire))
    }

    /// Only for a thread that has the object to itself.
    #[inline(always)]
    pub fn set_header(self, header: Header) {
        self.0.store(header.0);
    }

    #[inline(always)]
    pub fn replace_header(self, expected: Header, new: Header) -> Result<(), Header> {
        self.0.word().compare_exchange(expected.0, new.0, AcqRel, Acquire).map(drop).map_err(Header)
    }

    /// Atomic, since the host may be writing its own bits. It orders nothing.
    pub fn set_bits(self, bits: usize) {
        self.0.word().fetch_or(bits, Relaxed);
    }

    /// Releases what the caller did while the bits were set.
    pub fn clear_bits(self, bits: usize) {
        self.0.word().fetch_and(!bits, AcqRel);
    }

    /// The copy, if there is one.
    #[inline(always)]
    pub fn resolved(self) -> Self {
        self.acquire_header().forwardee().unwrap_or(self)
    }
}

/// A header word, which loom can stand in for.
pub trait HeaderCell {
    fn exchange(&self, expected: usize, new: usize) -> Result<usize, usize>;
}

impl_for_atomic!(HeaderCell for AtomicUsize {
    #[inline(always)]
    fn exchange(&self, expected: usize, new: usize) -> Result<usize, usize> {
        self.compare_exchange(expected, new, AcqRel, Acquire)
    }
});

/// The forwarding race: each thread proposes its copy, or that the object stays, and the first one decides for all.
/// Returns the header that stands, and whether it is the caller's. The winner releases its copy to those who lose.
#[inline(always)]
pub fn settle(cell: &impl HeaderCell, seen: Header, proposal: Header) -> (Header, bool) {
    match cell.exchange(seen.0, proposal.0) {
        Ok(_) => (proposal, true),
        Err(found) => {
            // Nobody can reach an unsettled object, so nothing else changes its header.
            debug_assert!(Header(found).has(Header::FORWARDED | Header::STAYS));
            (Header(found), false)
        }
    }
}
