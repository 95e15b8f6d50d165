//! Room inside regions that are in use, from which buffers are cut. Parcels are sorted by their largest gap, so that
//! small objects use up small gaps, and bigger ones need not search past them.

use super::{BLOCK_BYTES, CARD_BYTES, Tables};
use crate::object::Span;

/// Even a single free card is worth visiting: passing those over leads to evacuations, which cost more.
pub const MIN_GAP: usize = CARD_BYTES;
const CLASSES: usize = 10;

/// Whole blocks of one region, with gaps in them.
#[derive(Clone, Copy, Default)]
pub struct Parcel {
    pub span: Span,
    /// Bytes in gaps: exact if that is all of it, and else an estimate.
    pub free: usize,
    /// Known to be zero throughout. Only eden's are, since a copy that is undone leaves its bytes behind.
    pub is_zero: bool,
}

impl Parcel {
    pub fn is_clear(&self) -> bool {
        self.free == self.span.bytes()
    }

    /// A part of this parcel, with its share of the gaps. Rounding down keeps a parcel that is not clear so.
    pub fn part(&self, span: Span) -> Self {
        Self { span, free: self.free * span.bytes() / self.span.bytes(), ..*self }
    }

    pub fn first_gap(&self, tables: &Tables, bytes: usize) -> Option<Span> {
        if self.is_clear() {
            Some(self.span).filter(|all| all.bytes() >= bytes)
        } else {
            tables.find_gap(self.span, bytes.max(MIN_GAP))
        }
    }
}

#[derive(Default)]
pub struct Parcels {
    /// Class n has, or had, a gap of `MIN_GAP << n` bytes.
    classes: [Vec<Parcel>; CLASSES],
    free: usize,
}

impl Parcels {
    pub fn free_bytes(&self) -> usize {
        self.free
    }

    pub fn iter(&self) -> impl Iterator<Item = &Parcel> {
        self.classes.iter().flatten()
    }

    pub fn add(&mut self, parcel: Parcel, largest_gap: usize) {
        if let Some(class) = (largest_gap / MIN_GAP).checked_ilog2().filter(|_| !parcel.span.is_empty()) {
            self.free += parcel.free;
            self.classes[(class as usize).min(CLASSES - 1)].push(parcel);
        }
    }

    /// Cuts off about `want` free bytes, among them a gap of `need`.
    pub fn take(&mut self, tables: &Tables, want: usize, need: usize) -> Option<Parcel> {
        let sure_to_fit = need.max(MIN_GAP).next_power_of_two();
        let first_class = (sure_to_fit / MIN_GAP).ilog2() as usize;
        loop {
            let (class, parcel) = (first_class..CLASSES).find_map(|class| Some((class, self.classes[class].pop()?)))?;
            self.free -= parcel.free;
            let Some(gap) = parcel.first_gap(tables, need) else {
                self.add(parcel, sure_to_fit / 2);
                continue;
            };
            let start = gap.start.align_down(BLOCK_BYTES);
            let length = want.max(need).max(MIN_GAP) * parcel.span.bytes() / parcel.free.max(1);
            let end = (gap.start + length).align_up(BLOCK_BYTES).min(parcel.span.end);
            self.add(parcel.part(Span::new(parcel.span.start, start)), sure_to_fit / 2);
            self.add(parcel.part(Span::new(end, parcel.span.end)), MIN_GAP << class);
            return Some(parcel.part(Span::new(start, end)));
        }
    }
}
