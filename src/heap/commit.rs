//! Making memory ready ahead of need, and giving it back to the OS.

use super::{Destination, Heap, REGION_BYTES, Space};
use crate::object::{Address, Span};
use crate::os::{HUGE_PAGE, sync::Patience};
use crate::report::GcStat;
use std::sync::atomic::Ordering::Relaxed;

/// A heap that has grown by this much is likely to go on.
const GROWING_FROM: usize = 4 << 20;
/// The regions that one huge page of a table describes.
const TABLE_PAGE_REACH: usize = 64 * HUGE_PAGE;
/// Such a gap is sure to hold a whole page.
const LEAST_RELEASED_GAP: usize = 8 << 10;
const MOST_AHEAD: usize = 48 << 20;
/// A smaller eden is full before a thread has woken to zero it.
const LEAST_ZEROED: usize = 2 << 20;

impl Space {
    /// How much more should be committed before anyone asks for it.
    pub(super) fn prefault_wanted(&self) -> usize {
        let ahead = if self.growth < GROWING_FROM { 0 } else { self.growth.min(MOST_AHEAD) };
        ahead.saturating_sub(self.spare.bytes()).min(self.capacity.saturating_sub(self.committed_bytes()))
    }

    /// The next regions for `Heap::prefault`. If the program is about to fault in the lowest ones itself, they are left
    /// to it, so that the two threads do not clear the same page.
    pub fn next_to_prefault(&self) -> Option<Span> {
        let wanted = self.prefault_wanted() / REGION_BYTES * REGION_BYTES;
        let missing_from = |from: Address| {
            self.free
                .iter()
                .filter(|free| free.end > from)
                .find_map(|free| self.spare.first_missing(Span::new(free.start.max(from), free.end)))
        };
        let lowest = missing_from(Address::NULL).filter(|_| wanted > 0)?;
        let is_behind = self.spare.bytes() < HUGE_PAGE && wanted > 4 * HUGE_PAGE;
        let next = if is_behind { missing_from(lowest.start.align_up(HUGE_PAGE) + 2 * HUGE_PAGE)? } else { lowest };
        Some(Span::new(next.start, (next.start + 1).align_up(HUGE_PAGE).min(next.end).min(next.start + wanted)))
    }

    /// Counts as committed those of the regions that are still free.
    pub fn note_prefaulted(&mut self, span: Span) {
        for region in span.steps(REGION_BYTES).map(|start| Span::sized(start, REGION_BYTES)) {
            if self.free.first_missing(region).is_none() && self.spare.first_missing(region).is_some() {
                self.spare.insert(region);
                self.growth += REGION_BYTES;
            }
        }
    }

    /// Asks for so many bytes of eden to be zeroed by `Heap::zero_ahead`. The poison of `verify=on` must stay.
    pub fn plan_zeroing(&mut self, heap: &Heap, bytes: usize) {
        self.to_zero = if bytes < LEAST_ZEROED || heap.options.verify { 0 } else { bytes };
        heap.wants_preparing.fetch_or(self.to_zero > 0, Relaxed);
    }

    /// Withholds the region that the program would otherwise zero next.
    fn take_to_zero(&mut self) -> Option<Span> {
        let span = Span::sized(self.soiled.iter().next()?.start, REGION_BYTES);
        self.to_zero = self.to_zero.checked_sub(REGION_BYTES)?;
        for set in [&mut self.free, &mut self.spare, &mut self.soiled] {
            set.remove(span);
        }
        self.withheld += REGION_BYTES;
        Some(span)
    }

    /// Gives back the whole pages in the gaps of old regions, which is all that can be done where objects do not move.
    /// Returns their bytes.
    pub fn release_gaps(&mut self, heap: &Heap) -> usize {
        let parcels =
            [Destination::Old, Destination::Fixed].into_iter().flat_map(|old| self.parcels[old as usize].iter());
        let release = |gap: Span| {
            if !heap.options.verify {
                // SAFETY: no buffer owns a parcel that is on offer.
                unsafe { heap.memory.release(gap.start.raw(), gap.bytes()) };
            }
            gap.bytes() - LEAST_RELEASED_GAP / 2
        };
        parcels.flat_map(|parcel| heap.gaps(parcel.span, LEAST_RELEASED_GAP)).map(release).sum()
    }

    /// For when objects that cannot move keep too many regions from being freed. The pages of their gaps go back to the
    /// OS, and as many regions again may be taken from the rest of the reservation. That is rounded up, since a small heap may
    /// never free a whole region's worth.
    pub fn overdraw(&mut self, heap: &Heap) {
        self.overdraft = self.release_gaps(heap).next_multiple_of(REGION_BYTES);
    }

    /// Hands at most `at_most` bytes of free regions back to the OS, with their side tables, while more than `target`
    /// is committed. Returns whether that is still so.
    pub fn uncommit_down_to(&mut self, heap: &Heap, target: usize, at_most: usize) -> bool {
        let mut excess = self.committed_bytes().saturating_sub(target).next_multiple_of(REGION_BYTES).min(at_most);
        while excess > 0 {
            let Some(highest) = self.spare.iter().next_back() else { break };
            let span = Span::new(highest.end - excess.min(highest.bytes()), highest.end);
            excess -= self.spare.remove(span);
            self.soiled.remove(span);
            self.growth = 0;
            // Huge pages, of the tables above all, reach into regions that were never committed.
            let free = self.free.last_starting_before(span.end).unwrap_or(span);
            let spare_below = self.spare.last_starting_before(span.start).map_or(free.start, |below| below.end);
            let start = free.start.max(spare_below).max(span.start.align_down(TABLE_PAGE_REACH) - TABLE_PAGE_REACH);
            let span = Span::new(start, free.end.min(span.end + TABLE_PAGE_REACH));
            // SAFETY: the regions are free, so nothing uses them or their tables.
            unsafe {
                heap.memory.release(span.start.raw(), span.bytes());
                heap.tables
                    .parts(span)
                    .iter()
                    .for_each(|part| heap.side_tables.release(part.start.raw(), part.bytes()));
            }
        }
        self.publish(heap);
        self.committed_bytes() > target && self.spare.bytes() > 0
    }
}

impl Heap {
    /// Zeroes one region of the coming eden, and returns whether there was one. The caller is running, so no pause finds
    /// the region missing.
    pub fn zero_ahead(&self) -> bool {
        let Some(span) = self.space().take_to_zero() else { return false };
        span.start.fill(0, span.bytes());
        self.report.stats.add(GcStat::ZeroedAheadBytes, span.bytes());
        let mut space = self.space();
        space.free.insert(span);
        space.spare.insert(span);
        space.withheld -= REGION_BYTES;
        true
    }

    /// For an allocation that needs every free region, and cannot have a pause.
    pub fn stop_zeroing(&self) {
        self.space().to_zero = 0;
        let mut patience = Patience::default();
        while self.space().withheld > 0 {
            patience.wait();
        }
    }

    /// Takes the page faults for regions and their tables, so that the program and its pauses need not. It changes no
    /// content, so the regions may come into use meanwhile.
    pub fn prefault(&self, span: Span) {
        self.memory.populate(span.start.raw(), span.bytes());
        self.tables.parts(span)[..3].iter().for_each(|part| self.side_tables.populate(part.start.raw(), part.bytes()));
    }
}
