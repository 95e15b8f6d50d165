//! Raw memory. The collector's unsafety rests here: whoever reads or writes through an `Address` has derived it from the
//! heap's reservation, or from memory that the host registered, and so knows that it is mapped and aligned.

use std::ops::{Add, AddAssign, Sub};
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};

pub const WORD: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
#[repr(transparent)]
pub struct Address(usize);

impl Address {
    pub const NULL: Self = Self(0);

    #[inline(always)]
    pub const fn new(raw: usize) -> Self {
        Self(raw)
    }

    #[inline(always)]
    pub fn of<T>(pointer: *const T) -> Self {
        Self(pointer as usize)
    }

    #[inline(always)]
    pub fn raw(self) -> usize {
        self.0
    }

    #[inline(always)]
    pub fn as_ptr<T>(self) -> *mut T {
        self.0 as *mut T
    }

    /// `alignment` is a power of two.
    #[inline(always)]
    pub fn align_down(self, alignment: usize) -> Self {
        Self(self.0 & !(alignment - 1))
    }

    #[inline(always)]
    pub fn align_up(self, alignment: usize) -> Self {
        (self + (alignment - 1)).align_down(alignment)
    }

    #[inline(always)]
    pub fn word(self) -> &'static AtomicUsize {
        // SAFETY: see the module's comment.
        unsafe { AtomicUsize::from_ptr(self.as_ptr()) }
    }

    #[inline(always)]
    pub fn byte(self) -> &'static AtomicU8 {
        // SAFETY: see the module's comment.
        unsafe { AtomicU8::from_ptr(self.as_ptr()) }
    }

    #[inline(always)]
    pub fn load(self) -> usize {
        self.word().load(Relaxed)
    }

    #[inline(always)]
    pub fn store(self, word: usize) {
        self.word().store(word, Relaxed);
    }

    #[inline(always)]
    pub fn fill(self, byte: u8, count: usize) {
        // SAFETY: see the module's comment.
        unsafe { self.as_ptr::<u8>().write_bytes(byte, count) }
    }

    /// The ranges may overlap.
    #[inline(always)]
    pub fn copy_from(self, from: Self, bytes: usize) {
        // SAFETY: see the module's comment.
        unsafe { self.as_ptr::<u8>().copy_from(from.as_ptr(), bytes) }
    }

    /// Copies whole words between ranges that do not overlap, without a call or a loop for the commonest sizes.
    #[inline(always)]
    pub fn copy_words_from(self, from: Self, bytes: usize) {
        match bytes {
            16..=32 => {
                self.copy_from(from, 16);
                (self + (bytes - 16)).copy_from(from + (bytes - 16), 16);
            }
            33..=64 => {
                self.copy_from(from, 32);
                (self + (bytes - 32)).copy_from(from + (bytes - 32), 32);
            }
            _ => self.copy_from(from, bytes),
        }
    }

    #[inline(always)]
    pub fn prefetch(self) {
        crate::os::prefetch(self.0);
    }
}

impl Add<usize> for Address {
    type Output = Self;

    #[inline(always)]
    fn add(self, bytes: usize) -> Self {
        Self(self.0 + bytes)
    }
}

impl AddAssign<usize> for Address {
    #[inline(always)]
    fn add_assign(&mut self, bytes: usize) {
        self.0 += bytes;
    }
}

impl Sub<usize> for Address {
    type Output = Self;

    #[inline(always)]
    fn sub(self, bytes: usize) -> Self {
        Self(self.0.wrapping_sub(bytes))
    }
}

/// Wraps, so that one unsigned comparison tests both ends of a range.
impl Sub for Address {
    type Output = usize;

    #[inline(always)]
    fn sub(self, base: Self) -> usize {
        self.0.wrapping_sub(base.0)
    }
}

impl std::fmt::Debug for Address {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{:#x}", self.0)
    }
}

/// The bytes from `start` up to `end`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Default)]
pub struct Span {
    pub start: Address,
    pub end: Address,
}

impl Span {
    #[inline(always)]
    pub fn new(start: Address, end: Address) -> Self {
        Self { start, end }
    }

    #[inline(always)]
    pub fn sized(start: Address, bytes: usize) -> Self {
        Self { start, end: start + bytes }
    }

    #[inline(always)]
    pub fn bytes(self) -> usize {
        self.end - self.start
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.end <= self.start
    }

    pub fn contains(self, address: Address) -> bool {
        address - self.start < self.bytes()
    }

    pub fn steps(self, stride: usize) -> impl DoubleEndedIterator<Item = Address> {
        (self.start.0..self.end.0).step_by(stride).map(Address)
    }
}

/// The positions of the set bits, lowest first.
pub struct SetBits(pub u64);

impl Iterator for SetBits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        (self.0 != 0).then(|| {
            let position = self.0.trailing_zeros();
            self.0 &= self.0 - 1;
            position as usize
        })
    }
}

/// The lowest `count` bits, for a count below 64.
#[inline(always)]
pub fn low_bits(count: usize) -> u64 {
    (1 << count) - 1
}
