//! Cuts a long array into slices that fit in one word each, so that they can be stolen, and a stack never holds more
//! than a slice's slots. The slices form a binary tree, numbered as in a heap, and a slice is its number and its object.

use crate::object::{Address, Layout, ObjectRef, Slot, WORD};

const NUMBER_SHIFT: usize = crate::os::ADDRESS_BITS;
const MAX_DEPTH: u32 = 15;
const SLICE_BYTES: usize = 256 * WORD;

#[derive(Clone, Copy)]
pub struct Slice(usize);

impl Slice {
    pub fn whole(object: ObjectRef) -> Self {
        Self(1 << NUMBER_SHIFT | object.address().raw())
    }

    /// The low three bits are free for the caller.
    pub fn to_word(self) -> usize {
        self.0
    }

    pub fn from_word(word: usize) -> Self {
        Self(word & !(WORD - 1))
    }

    pub fn object(self) -> ObjectRef {
        ObjectRef::at(Address::new(self.0 & ((1 << NUMBER_SHIFT) - 1)))
    }

    /// Halves the slice until it is short, passing each later half to `defer`. Returns the part that is left.
    #[inline]
    pub fn narrow(mut self, layout: &Layout, length: usize, mut defer: impl FnMut(Self)) -> Self {
        let depth = |slice: Self| (slice.0 >> NUMBER_SHIFT).ilog2();
        while !layout.element_fields.is_empty()
            && (length * layout.element_size) >> depth(self) > SLICE_BYTES
            && depth(self) < MAX_DEPTH
        {
            self.0 += self.0 >> NUMBER_SHIFT << NUMBER_SHIFT;
            defer(Self(self.0 + (1 << NUMBER_SHIFT)));
        }
        self
    }

    /// Visits the slice's slots. The first slice also has the fixed part.
    #[inline(always)]
    pub fn for_each_slot(self, layout: &Layout, length: usize, visit: impl FnMut(Slot)) {
        let number = self.0 >> NUMBER_SHIFT;
        let (depth, position) = (number.ilog2(), number - (1 << number.ilog2()));
        layout.for_each_field(
            self.object(),
            position == 0,
            (length * position) >> depth..(length * (position + 1)) >> depth,
            visit,
        );
    }
}
