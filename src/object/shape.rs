//! A layout boiled down for the tracing loops.

use super::{GC_LAYOUT_CONSERVATIVE, GC_LAYOUT_IMMOVABLE, Header, Layout, ObjectRef, SetBits, Slot, SlotKind, WORD};

/// What the tracing loops need of a layout, in one cache line.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Shape {
    /// The fixed size plus 7, ready for rounding.
    padded_size: u32,
    element_size: u32,
    /// A bit for each word of the fixed part that is a slot, and for each that is a value slot.
    refs: u64,
    reversed_refs: u64,
    values: u64,
    form: Form,
    /// Copies must be aligned, or cannot be made.
    pub is_fussy: bool,
    pub has_callback: bool,
    pub has_fields: bool,
}

#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
enum Form {
    /// The masks tell everything.
    Masked,
    /// The masks, then one slot for each element.
    PlainArray,
    ValueArray,
    /// Only the `Layout` tells.
    General,
}

/// The slots among an object's first 64 words.
#[derive(Clone, Copy)]
pub struct SlotMasks {
    pub refs: u64,
    /// Finding the highest bit is slow on some CPUs, so tracing backward finds the lowest of this.
    pub reversed_refs: u64,
    pub values: u64,
}

impl SlotMasks {
    #[inline(always)]
    pub fn new(refs: u64, values: u64) -> Self {
        Self { refs, reversed_refs: refs.reverse_bits(), values }
    }

    #[inline(always)]
    pub fn slot(self, object: ObjectRef, word: usize) -> Slot {
        let kind = if self.values >> word & 1 != 0 { SlotKind::Value } else { SlotKind::Plain };
        Slot::new(object.address() + word * WORD, kind)
    }

    #[inline(always)]
    pub fn slots(self, object: ObjectRef) -> impl Iterator<Item = Slot> {
        SetBits(self.refs).map(move |word| self.slot(object, word))
    }

    /// Last slot first, so that a stack pops them in order.
    #[inline(always)]
    pub fn slots_reversed(self, object: ObjectRef) -> impl Iterator<Item = Slot> {
        SetBits(self.reversed_refs).map(move |from_top| self.slot(object, 63 - from_top))
    }
}

impl Shape {
    pub fn of(layout: &Layout) -> Self {
        let mask = |wanted: fn(SlotKind) -> bool| {
            let fields = layout.fields.iter().filter(|field| wanted(field.kind) && field.offset < 512);
            fields.fold(0, |mask, field| mask | 1 << (field.offset / 8))
        };
        let is_general = layout.trace.is_some()
            || layout.has_flag(GC_LAYOUT_CONSERVATIVE)
            || layout.all_fields().any(|field| field.kind == SlotKind::Interior)
            || layout.fields.last().is_some_and(|field| field.offset >= 512);
        let form = match (&*layout.element_fields, layout.element_size) {
            _ if is_general => Form::General,
            ([], _) => Form::Masked,
            ([only], WORD) if only.kind == SlotKind::Plain => Form::PlainArray,
            ([_], WORD) => Form::ValueArray,
            _ => Form::General,
        };
        Self {
            padded_size: (layout.fixed_size + WORD - 1) as u32,
            element_size: layout.element_size as u32,
            refs: mask(|_| true),
            reversed_refs: u64::reverse_bits(mask(|_| true)),
            values: mask(|kind| kind == SlotKind::Value),
            form,
            is_fussy: layout.alignment > WORD || layout.has_flag(GC_LAYOUT_IMMOVABLE),
            has_callback: layout.trace.is_some(),
            has_fields: layout.all_fields().next().is_some(),
        }
    }

    /// The size without an appended hash.
    #[inline(always)]
    pub fn bare_size(&self, header: Header) -> usize {
        (self.padded_size as usize + header.length() * self.element_size as usize) & !(WORD - 1)
    }

    #[inline(always)]
    pub fn size(&self, header: Header) -> usize {
        self.bare_size(header) + header.growth()
    }

    /// All of the object's slots, if two masks can hold them.
    #[inline(always)]
    pub fn masks(&self, header: Header) -> Option<SlotMasks> {
        if self.form == Form::Masked {
            return Some(SlotMasks { refs: self.refs, reversed_refs: self.reversed_refs, values: self.values });
        }
        let first = self.padded_size as usize / WORD;
        (self.form != Form::General && first + header.length() < 64).then(|| {
            let elements = super::low_bits(header.length()) << first;
            let values = if self.form == Form::ValueArray { elements } else { 0 };
            let reversed = (super::low_bits(header.length()) << 1) << (63 - first - header.length());
            SlotMasks {
                refs: self.refs | elements,
                reversed_refs: self.reversed_refs | reversed,
                values: self.values | values,
            }
        })
    }
}
