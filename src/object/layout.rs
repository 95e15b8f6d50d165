//! One layout: checking the host's description, and finding an object's size and slots from it.

use super::{Address, Header, ObjectRef, Slot, SlotKind, TraceFn, Visitor, WORD, call_trace};
use crate::report::{Error, Result, fatal};
use std::ffi::c_void;
use std::ops::Range;

/// Objects never move. They are born old, so they cost more to allocate and to reclaim.
pub const GC_LAYOUT_IMMOVABLE: u64 = 1;
/// Any word of the object may point at or into an object. Needs `mode=passive,moving=off`.
pub const GC_LAYOUT_CONSERVATIVE: u64 = 2;
/// The trace callback makes `GC_SLOT_AMBIGUOUS` visits, which pin their targets.
pub const GC_LAYOUT_PINS: u64 = 4;
/// Words outside the slots may equal objects' addresses on purpose, so `verify=on` does not report them.
pub const GC_LAYOUT_HOLDS_ADDRESSES: u64 = 8;

/// Larger objects get space of their own, and move only in a full compaction.
pub const MAX_SMALL_BYTES: usize = 16 << 10;

type ReleaseFn = unsafe extern "C" fn(object: *mut c_void);

/// A layout as the host describes it, not yet checked.
#[derive(Default, Debug)]
pub struct LayoutSpec<'a> {
    pub name: &'a str,
    pub size: usize,
    pub refs: &'a [usize],
    pub element_size: usize,
    pub element_refs: &'a [usize],
    pub alignment: usize,
    pub flags: u64,
    pub trace: Option<TraceFn>,
    pub release: Option<ReleaseFn>,
    pub host_bits: u64,
}

impl LayoutSpec<'_> {
    pub const MAX_PART_BYTES: usize = 1 << 30;
}

#[derive(Clone, Copy)]
pub struct Field {
    pub offset: u32,
    pub kind: SlotKind,
}

pub struct Layout {
    pub name: String,
    /// The `gc_layout`; `gc_bump_` in `gleaner.h` explains its bits.
    pub handle: u64,
    pub fixed_size: usize,
    pub element_size: usize,
    /// Sorted by offset.
    pub fields: Box<[Field]>,
    pub element_fields: Box<[Field]>,
    pub alignment: usize,
    flags: u64,
    pub trace: Option<TraceFn>,
    pub release: Option<ReleaseFn>,
}

fn fields(offsets: &[usize], allowed: Range<usize>, list: &str) -> Result<Box<[Field]>> {
    let check = |&tagged: &usize| {
        let (offset, kind) = (tagged << 8 >> 8, SlotKind::from_host((tagged >> 56) as u32));
        let problem = match kind {
            Err(_) | Ok(SlotKind::Ambiguous) => {
                return Err(Error::refused(format!(
                    "offset {tagged:#x} in {list} is out of range, or has a slot kind that layouts cannot have"
                )));
            }
            _ if offset % WORD != 0 => "is not a multiple of 8".to_owned(),
            _ if offset < allowed.start => "overlaps the header".to_owned(),
            _ if offset + WORD > allowed.end => format!("reaches past the size, {}", allowed.end),
            Ok(kind) => return Ok(Field { offset: offset as u32, kind }),
        };
        Err(Error::refused(format!("offset {offset} in {list} {problem}")))
    };
    let mut fields = offsets.iter().map(check).collect::<Result<Box<[_]>>>()?;
    fields.sort_by_key(|field| field.offset);
    match fields.windows(2).find(|pair| pair[0].offset == pair[1].offset) {
        Some(pair) => Err(Error::refused(format!("offset {} is in {list} twice", pair[0].offset))),
        None => Ok(fields),
    }
}

impl Layout {
    pub fn new(spec: &LayoutSpec, index: usize) -> Result<Self> {
        let LayoutSpec { size, element_size, alignment, flags, .. } = *spec;
        let known_flags = GC_LAYOUT_IMMOVABLE | GC_LAYOUT_CONSERVATIVE | GC_LAYOUT_PINS | GC_LAYOUT_HOLDS_ADDRESSES;
        let has_slots = !spec.refs.is_empty() || !spec.element_refs.is_empty();
        let problem = if size < WORD {
            format!("size {size} is too small for the 8-byte header, which it must include")
        } else if size.max(element_size) > LayoutSpec::MAX_PART_BYTES {
            format!("size {size} and element_size {element_size} must each be at most 1 GB")
        } else if !spec.element_refs.is_empty() && (size % WORD != 0 || element_size % WORD != 0) {
            format!("size {size} and element_size {element_size} must be multiples of 8 when elements hold slots")
        } else if ![0, 1, 2, 4, 8, 16, 32, 64].contains(&alignment) {
            format!("alignment {alignment} is not a power of two up to 64")
        } else if spec.host_bits > 0xff {
            format!("host_bits {} is above 255", spec.host_bits)
        } else if flags & !known_flags != 0 {
            format!("flags {flags:#x} has unknown bits")
        } else if flags & GC_LAYOUT_PINS != 0 && spec.trace.is_none() {
            "GC_LAYOUT_PINS needs a trace callback".to_owned()
        } else if flags & GC_LAYOUT_CONSERVATIVE != 0 && has_slots {
            "GC_LAYOUT_CONSERVATIVE covers every word, so refs and element_refs must be empty".to_owned()
        } else {
            let mut layout = Self {
                name: if spec.name.is_empty() { format!("layout {index}") } else { spec.name.to_owned() },
                handle: (index as u64) << 16 | spec.host_bits << 8,
                fixed_size: size,
                element_size,
                fields: fields(spec.refs, WORD..size, "refs")?,
                element_fields: fields(spec.element_refs, 0..element_size, "element_refs")?,
                alignment: alignment.max(WORD),
                flags,
                trace: spec.trace,
                release: spec.release,
            };
            if layout.is_ordinary() && size.max(element_size) <= MAX_SMALL_BYTES {
                let sizes = if element_size == 0 { size.next_multiple_of(WORD) } else { element_size << 16 | size };
                layout.handle |= !(sizes as u64) << 32;
            }
            return Ok(layout);
        };
        Err(Error::refused(problem))
    }

    pub fn has_flag(&self, flag: u64) -> bool {
        self.flags & flag != 0
    }

    /// For a trace callback that has made an ambiguous visit.
    pub fn require_pins(&self) {
        if !self.has_flag(GC_LAYOUT_PINS) {
            fatal(format_args!(
                "the trace callback of {:?} makes a GC_SLOT_AMBIGUOUS visit, which needs GC_LAYOUT_PINS",
                self.name
            ));
        }
    }

    /// Whether the collector keeps a list of these objects.
    pub fn is_watched(&self) -> bool {
        self.release.is_some() || self.has_flag(GC_LAYOUT_PINS)
    }

    /// Whether a bump and a header are all that allocation takes.
    pub fn is_ordinary(&self) -> bool {
        self.alignment == WORD && !self.is_watched() && !self.has_flag(GC_LAYOUT_IMMOVABLE)
    }

    pub fn may_hold_references(&self) -> bool {
        self.all_fields().next().is_some() || self.trace.is_some() || self.has_flag(GC_LAYOUT_CONSERVATIVE)
    }

    pub fn all_fields(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().chain(&self.element_fields)
    }

    /// The size of a new object, for a length below 2^32.
    #[inline(always)]
    pub fn size_with(&self, length: usize) -> usize {
        (self.fixed_size + length * self.element_size + (WORD - 1)) & !(WORD - 1)
    }

    /// Visits the described slots of the fixed part, and of a range of elements.
    #[inline(always)]
    pub fn for_each_field(&self, object: ObjectRef, fixed: bool, elements: Range<usize>, mut visit: impl FnMut(Slot)) {
        let mut visit_part = |start: Address, fields: &[Field]| {
            fields.iter().for_each(|field| visit(Slot::new(start + field.offset as usize, field.kind)));
        };
        if fixed {
            visit_part(object.address(), &self.fields);
        }
        if !self.element_fields.is_empty() {
            for index in elements {
                visit_part(object.address() + self.fixed_size + index * self.element_size, &self.element_fields);
            }
        }
    }

    /// Visits the slots that only the trace callback knows, or every word of a conservative object.
    pub fn visit_undescribed(&self, object: ObjectRef, header: Header, visitor: &mut impl Visitor) {
        if self.has_flag(GC_LAYOUT_CONSERVATIVE) {
            for offset in (WORD..self.size_with(header.length())).step_by(WORD) {
                visitor.conservative(object.address() + offset);
            }
        }
        if let Some(trace) = self.trace {
            call_trace(trace, object.address(), visitor);
        }
    }

    pub fn visit_all(&self, object: ObjectRef, header: Header, visitor: &mut impl Visitor) {
        self.for_each_field(object, true, 0..header.length(), |slot| visitor.strong(slot));
        self.visit_undescribed(object, header, visitor);
    }

    /// The kind of the described slot at a byte offset of an object.
    pub fn kind_at(&self, offset: usize, length: usize) -> Option<SlotKind> {
        let (fields, offset) = match offset.checked_sub(self.fixed_size) {
            None => (&self.fields, offset),
            Some(past) if past < length * self.element_size => (&self.element_fields, past % self.element_size),
            Some(_) => return None,
        };
        fields.binary_search_by_key(&offset, |field| field.offset as usize).ok().map(|index| fields[index].kind)
    }
}

/// The size that the inline paths compute from a `gc_layout`, or `None` where they call the slow path.
#[inline(always)]
pub fn inline_size(layout: u64, length: usize) -> Option<usize> {
    let (element_size, fixed_size) = ((!layout >> 48) as usize, (!layout >> 32) as u16 as usize);
    let fits = length <= 0xffff && (length == 0 || element_size != 0);
    fits.then(|| (fixed_size + length * element_size + (WORD - 1)) & !(WORD - 1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::Shape;
    use proptest::prelude::*;

    fn number() -> impl Strategy<Value = usize> {
        prop_oneof![8 => (0..80usize).prop_map(|words| words * 8), 1 => 0..700usize, 1 => any::<usize>()]
    }

    fn offsets() -> impl Strategy<Value = Vec<usize>> {
        let offset = prop_oneof![9 => (0..12usize).prop_map(|words| words * 8), 1 => number()];
        prop::collection::vec((offset, 0..3usize).prop_map(|(offset, kind)| offset | kind << 56), 0..3)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20_000, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_descriptor_is_refused_or_all_views_of_it_agree(
            size in number(), refs in offsets(), element_size in prop_oneof![Just(0), Just(8), number()],
            element_refs in offsets(), alignment in prop_oneof![Just(0), number()], flags in prop_oneof![Just(0), 0..20u64],
            length in 0..70usize,
        ) {
            let spec = LayoutSpec { size, refs: &refs, element_size, element_refs: &element_refs, alignment, flags, ..Default::default() };
            let Ok(layout) = Layout::new(&spec, 3) else { return Ok(()) };
            let length = if element_size == 0 { 0 } else { length };
            let (header, shape, object) = (Header::new(layout.handle, length), Shape::of(&layout), ObjectRef::at(Address::NULL));
            let bytes = shape.size(header);
            prop_assert_eq!((bytes, header.layout_index()), (layout.size_with(length), 3));
            prop_assert!(inline_size(layout.handle, length).is_some_and(|inline| inline == bytes || inline > MAX_SMALL_BYTES));
            let mut slots = Vec::new();
            layout.for_each_field(object, true, 0..length, |slot| slots.push((slot.address.raw(), slot.kind)));
            for &(offset, kind) in &slots {
                prop_assert!(offset >= WORD && offset + WORD <= bytes && offset % WORD == 0);
                prop_assert_eq!(layout.kind_at(offset, length), Some(kind));
            }
            if let Some(masks) = shape.masks(header) {
                prop_assert_eq!(masks.reversed_refs, masks.refs.reverse_bits());
                prop_assert_eq!(masks.slots(object).map(|slot| (slot.address.raw(), slot.kind)).collect::<Vec<_>>(), slots);
            }
        }
    }
}
