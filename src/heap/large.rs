//! Large objects. They share regions with each other at a fine grain, and move only in a full compaction.
//! One is old when its cards are in use, and young while they are unarmed.

use super::extents::Extents;
use super::{ARMED, Attribute, BLOCK_BYTES, Claimant, Destination, Heap, REGION_BYTES, Space};
use crate::object::{Address, ObjectRef, Span, WORD};
use std::collections::BTreeMap;

const GRANULE: usize = 2 * BLOCK_BYTES;

#[derive(Default)]
pub struct LargeObjects {
    /// Unused parts of the regions that hold large objects.
    holes: Extents,
    extents: BTreeMap<ObjectRef, Span>,
    young: Vec<ObjectRef>,
    /// Where the latest extent starts.
    latest: Address,
}

/// Room for a large object that does not exist yet. Pauses leave it alone.
pub struct LargeRoom {
    pub extent: Span,
    /// The part that is fresh from the OS.
    pub zero: Span,
}

/// What an object of `bytes` takes, with room for a hash in case it ever moves.
pub fn large_footprint(bytes: usize) -> usize {
    (bytes + WORD).next_multiple_of(GRANULE)
}

impl Space {
    pub fn reserve_large(&mut self, heap: &Heap, bytes: usize, claimant: Claimant) -> Option<LargeRoom> {
        if (claimant == Claimant::Program && self.budget <= 0) || bytes > self.bytes_allowed(heap) {
            return None;
        }
        let (bytes, mut zero) = (large_footprint(bytes), Span::default());
        let hole = self.large.holes.best_fit(bytes).or_else(|| {
            let regions =
                self.regions_below_latest(bytes).or_else(|| self.find_regions(bytes.next_multiple_of(REGION_BYTES)))?;
            if self.take_regions(heap, regions, Attribute::LARGE, claimant)? {
                zero = regions;
            }
            Some(self.large.holes.insert(regions))
        })?;
        let extent = Span::new(hole.end - bytes, hole.end);
        self.large.holes.remove(extent);
        self.large.latest = extent.start;
        self.free_regions_within(heap, Span::new(hole.start, extent.start));
        self.spend(bytes as isize);
        self.publish(heap);
        Some(LargeRoom { extent, zero })
    }

    /// The free regions that would make the hole below the latest object big enough. Objects of a few regions would
    /// waste much if each began a run of its own.
    fn regions_below_latest(&self, bytes: usize) -> Option<Span> {
        let hole =
            self.large.holes.last_starting_before(self.large.latest).filter(|hole| hole.end == self.large.latest)?;
        let regions = Span::new((hole.end - bytes).align_down(REGION_BYTES), hole.start);
        (bytes <= 16 * REGION_BYTES && self.free.first_missing(regions).is_none()).then_some(regions)
    }

    fn free_regions_within(&mut self, heap: &Heap, hole: Span) {
        let whole = Span::new(hole.start.align_up(REGION_BYTES), hole.end.align_down(REGION_BYTES));
        self.large.holes.remove(whole);
        self.put_regions(heap, whole);
    }

    /// Enters a new object, which is young unless `Heap::index_large` has run.
    pub fn add_large(&mut self, heap: &Heap, object: ObjectRef, extent: Span) {
        self.large.extents.insert(object, extent);
        if heap.is_young(object.address()) {
            self.large.young.push(object);
            self.account(heap, Destination::Eden, extent.bytes() as isize);
        } else {
            self.account_old_large(heap, extent);
        }
    }

    fn account_old_large(&mut self, heap: &Heap, extent: Span) {
        self.usage.old_ever_outside_gaps += extent.bytes();
        self.account(heap, Destination::Old, extent.bytes() as isize);
    }

    pub fn large_around(&self, address: Address) -> Option<ObjectRef> {
        let (&object, extent) = self.large.extents.range(..=ObjectRef::at(address)).next_back()?;
        extent.contains(address).then_some(object)
    }

    pub fn large_objects(&self) -> impl DoubleEndedIterator<Item = (ObjectRef, Span)> + '_ {
        self.large.extents.iter().map(|(&object, &extent)| (object, extent))
    }

    pub fn young_large(&self) -> &[ObjectRef] {
        &self.large.young
    }

    pub fn large_hole_bytes(&self) -> usize {
        self.large.holes.bytes()
    }

    /// Ends a young collection for the large objects: `survives` is asked about each, and may make it old.
    pub fn sort_young_large(&mut self, heap: &Heap, mut survives: impl FnMut(ObjectRef) -> bool) {
        for object in std::mem::take(&mut self.large.young) {
            let extent = self.remove_large(object);
            if survives(object) {
                self.add_large(heap, object, extent);
            } else {
                self.free_large(heap, extent);
            }
        }
    }

    /// Forgets an object, whose room stays taken.
    pub fn remove_large(&mut self, object: ObjectRef) -> Span {
        self.large.extents.remove(&object).expect("every large object has an extent")
    }

    /// Frees an extent whose tables are clear.
    pub fn free_large(&mut self, heap: &Heap, extent: Span) {
        heap.poison(extent);
        let hole = self.large.holes.insert(extent);
        self.free_regions_within(heap, hole);
    }

    /// Plans a slide of the movable objects toward the top, which closes the holes between them. Returns each move as
    /// (object, old extent, new extent), in the order to make them. Regions are freed by `finish_large_slide`.
    pub fn plan_large_slide(
        &mut self,
        heap: &Heap,
        may_move: impl Fn(ObjectRef) -> bool,
    ) -> Vec<(ObjectRef, Span, Span)> {
        let movable: Vec<_> = self.large_objects().rev().filter(|&(object, _)| may_move(object)).collect();
        let lowest = movable.last().map_or(heap.tables.base + heap.tables.span, |(_, extent)| extent.start);
        for between in self.free.iter().filter(|free| free.start > lowest).collect::<Vec<_>>() {
            self.occupy(heap, between, Attribute::LARGE);
            self.large.holes.insert(between);
        }
        // Holes that an object has passed over stay behind, which keeps the search linear.
        let mut passed = Vec::new();
        let mut moves = Vec::new();
        for (object, from) in movable {
            self.large.holes.insert(from);
            let hole = loop {
                let highest = self.large.holes.iter().next_back().expect("the object's own extent is a hole");
                if highest.bytes() >= from.bytes() {
                    break highest;
                }
                self.large.holes.remove(highest);
                passed.push(highest);
            };
            let to = Span::new(hole.end - from.bytes(), hole.end);
            self.large.holes.remove(to);
            if to != from {
                self.remove_large(object);
                self.large.extents.insert(ObjectRef::at(to.start + (object.address() - from.start)), to);
                moves.push((object, from, to));
            }
        }
        passed.into_iter().for_each(|hole| _ = self.large.holes.insert(hole));
        moves
    }

    pub fn finish_large_slide(&mut self, heap: &Heap) {
        for hole in self.large.holes.iter().collect::<Vec<_>>() {
            self.free_regions_within(heap, hole);
        }
        self.uncommit_down_to(heap, self.capacity, usize::MAX);
    }
}

impl Heap {
    /// Makes a large object old. Returns whether it has a trace callback.
    pub fn index_large(&self, object: ObjectRef) -> bool {
        let span = Span::sized(object.address(), self.layouts.size_of(object));
        let mut traced = Vec::new();
        if self.stage().allocates_black() {
            self.tables.blacken(Span::sized(span.start, WORD));
        }
        self.index_run(span, false, &mut traced);
        self.tables.set_cards(span, ARMED);
        !traced.is_empty()
    }
}
