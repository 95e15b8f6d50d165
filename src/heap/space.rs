//! Which regions are in use, which are committed, and how much the program may still take.
//!
//! Small objects fill the reservation from the bottom and large ones from the top, and both prefer committed regions.

use super::extents::Extents;
use super::parcels::{Parcel, Parcels};
use super::{Attribute, Census, Heap, LargeObjects, REGION_BYTES, Region};
use crate::object::Span;
use crate::policy::Fault;
use crate::report::GcStat;
use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Destination {
    Eden,
    Survivor,
    Old,
    /// Old regions for immovable objects, which would otherwise nail down a bit of every region.
    Fixed,
}

impl Destination {
    pub const ALL: [Self; 4] = [Self::Eden, Self::Survivor, Self::Old, Self::Fixed];

    #[inline(always)]
    pub fn is_old(self) -> bool {
        matches!(self, Self::Old | Self::Fixed)
    }
}

/// How far a request may go.
#[derive(Clone, Copy, PartialEq)]
pub enum Claimant {
    /// Within the budget and the capacity.
    Program,
    /// A stalled allocation that the collector serves: within the capacity.
    Stalled,
    /// A copy, or an allocation that has no other way: up to `max-heap`.
    Collector,
}

/// Sizes in bytes, as the heuristics see them.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// In objects not found dead, and in buffers. Large objects are included.
    pub young: usize,
    pub old: usize,
    /// All that ever became old, and the part of it for which no gap would do.
    pub old_ever: usize,
    pub old_ever_outside_gaps: usize,
    /// All that the program ever took.
    pub allocated_ever: usize,
}

pub struct Space {
    /// Regions not in use, those of them that are committed, and those of these that may not be zero.
    pub(super) free: Extents,
    pub(super) spare: Extents,
    pub(super) soiled: Extents,
    /// How much more of the coming eden is worth zeroing ahead of the program.
    pub(super) to_zero: usize,
    /// Bytes of regions that are being zeroed, and so are in none of the sets.
    pub(super) withheld: usize,
    region_bytes_in_use: usize,
    next_salt: u32,
    /// Committed since memory was last given back.
    pub(super) growth: usize,
    /// How far the regions in use may exceed `max-heap`, because pages inside them were given back.
    pub(super) overdraft: usize,
    /// By `Destination`.
    pub(super) parcels: [Parcels; 4],
    pub(super) large: LargeObjects,
    pub young_regions: Vec<Region>,
    pub old_regions: BTreeSet<Region>,
    pub usage: Usage,
    /// The bytes of regions that the program may fill.
    pub capacity: usize,
    /// What the program may take before the collector must have a look. It may end up below zero.
    pub budget: isize,
}

impl Space {
    pub(super) fn new(regions: Span) -> Self {
        let mut free = Extents::default();
        free.insert(regions);
        Self {
            free,
            spare: Extents::default(),
            soiled: Extents::default(),
            to_zero: 0,
            withheld: 0,
            region_bytes_in_use: 0,
            next_salt: 0,
            growth: 0,
            overdraft: 0,
            parcels: Default::default(),
            large: LargeObjects::default(),
            young_regions: Vec::new(),
            old_regions: BTreeSet::new(),
            usage: Usage::default(),
            capacity: 0,
            budget: 0,
        }
    }

    pub fn region_bytes_in_use(&self) -> usize {
        self.region_bytes_in_use
    }

    pub fn committed_bytes(&self) -> usize {
        self.region_bytes_in_use + self.spare.bytes() + self.withheld
    }

    pub fn free_region_bytes(&self) -> usize {
        self.capacity.saturating_sub(self.region_bytes_in_use)
    }

    pub fn gap_bytes(&self, destination: Destination) -> usize {
        self.parcels[destination as usize].free_bytes()
    }

    pub fn used_bytes(&self) -> usize {
        self.usage.young + self.usage.old
    }

    /// Makes the sizes readable without the lock.
    pub fn publish(&self, heap: &Heap) {
        let stats = &heap.report.stats;
        stats.set(GcStat::UsedBytes, self.used_bytes().min(self.region_bytes_in_use));
        stats.set(GcStat::CommittedBytes, self.committed_bytes().min(heap.max_bytes));
        stats.set(GcStat::CapacityBytes, self.capacity.min(heap.max_bytes));
    }

    /// Cuts a parcel of about `want` free bytes, with a gap of `need`.
    pub(super) fn claim(
        &mut self,
        heap: &Heap,
        destination: Destination,
        claimant: Claimant,
        want: usize,
        need: usize,
    ) -> Option<Parcel> {
        let want = match claimant {
            Claimant::Program => want.min(usize::try_from(self.budget).ok().filter(|&left| left > 0)?),
            _ => want,
        };
        let want = want.min(Some(self.bytes_allowed(heap)).filter(|&allowed| allowed >= need)?);
        let parcel = self.parcels[destination as usize].take(&heap.tables, want, need).or_else(|| {
            let whole = self.open_region(heap, destination, claimant)?;
            let parcels = &mut self.parcels[destination as usize];
            parcels.add(whole, REGION_BYTES);
            parcels.take(&heap.tables, want, need)
        });
        let other_kind = if destination == Destination::Old { Destination::Fixed } else { Destination::Old };
        let may_mix = destination.is_old() && claimant == Claimant::Collector;
        let parcel =
            parcel.or_else(|| may_mix.then(|| self.parcels[other_kind as usize].take(&heap.tables, want, need))?)?;
        if destination.is_old() && !parcel.is_clear() {
            self.overdraft = self.overdraft.saturating_sub(parcel.free);
        }
        self.account(heap, destination, parcel.free as isize);
        Some(parcel)
    }

    /// While the regions in use are within `max-heap`, so is whatever fits in them.
    pub(super) fn bytes_allowed(&self, heap: &Heap) -> usize {
        if self.region_bytes_in_use > heap.max_bytes {
            heap.max_bytes.saturating_sub(self.used_bytes())
        } else {
            usize::MAX
        }
    }

    /// Takes back the unused end of a buffer.
    pub(super) fn give_back(&mut self, heap: &Heap, destination: Destination, parcel: Parcel) {
        self.parcels[destination as usize].add(parcel, parcel.free);
        self.account(heap, destination, -(parcel.free as isize));
    }

    pub(super) fn account(&mut self, heap: &Heap, destination: Destination, bytes: isize) {
        let grow = |amount: &mut usize| *amount = amount.saturating_add_signed(bytes);
        if destination.is_old() {
            grow(&mut self.usage.old);
            grow(&mut self.usage.old_ever);
        } else {
            grow(&mut self.usage.young);
        }
        self.publish(heap);
    }

    /// Counts bytes that the program takes or, below zero, returns.
    pub(super) fn spend(&mut self, bytes: isize) {
        self.budget = self.budget.saturating_sub(bytes);
        self.usage.allocated_ever = self.usage.allocated_ever.saturating_add_signed(bytes);
    }

    fn open_region(&mut self, heap: &Heap, destination: Destination, claimant: Claimant) -> Option<Parcel> {
        let lowest = self.spare.iter().next().or_else(|| self.free.iter().next())?;
        let region = Region::of(lowest.start);
        let attribute = match destination {
            Destination::Eden => Attribute::YOUNG,
            Destination::Survivor => Attribute::SURVIVOR,
            Destination::Old | Destination::Fixed => Attribute::OLD,
        };
        let is_zero = self.take_regions(heap, region.span(), attribute, claimant)?;
        heap.tables.facts(region).is_fixed.store(destination == Destination::Fixed, Relaxed);
        if destination.is_old() {
            self.old_regions.insert(region);
            if self.gap_bytes(destination) > 4 * REGION_BYTES {
                self.usage.old_ever_outside_gaps += REGION_BYTES;
            }
        } else {
            self.young_regions.push(region);
            self.to_zero = self.to_zero.saturating_sub(if is_zero { 0 } else { REGION_BYTES });
        }
        Some(Parcel { span: region.span(), free: REGION_BYTES, is_zero: is_zero && destination == Destination::Eden })
    }

    /// Adjacent free regions of `bytes` in all, as high as may be.
    pub(super) fn find_regions(&self, bytes: usize) -> Option<Span> {
        let found = self.spare.best_fit(bytes).or_else(|| self.free.iter().rfind(|span| span.bytes() >= bytes))?;
        Some(Span::new(found.end - bytes, found.end))
    }

    /// Takes free regions into use, if the claimant may. Returns whether they are known to be zero.
    pub(super) fn take_regions(
        &mut self,
        heap: &Heap,
        span: Span,
        attribute: Attribute,
        claimant: Claimant,
    ) -> Option<bool> {
        let limit = if claimant == Claimant::Collector { heap.max_bytes } else { self.capacity.min(heap.max_bytes) };
        let limit = limit + if self.used_bytes() + span.bytes() <= heap.max_bytes { self.overdraft } else { 0 };
        if self.region_bytes_in_use + span.bytes() > limit
            || (claimant == Claimant::Program && heap.faults.strikes(Fault::Mmap))
        {
            return None;
        }
        let (was_committed, is_zero) = self.occupy(heap, span, attribute);
        self.capacity = self.capacity.max(self.region_bytes_in_use);
        if was_committed < span.bytes() {
            self.uncommit_down_to(heap, self.capacity, span.bytes());
            // A large object's pages may never be touched, and need no zeroing while they are fresh.
            self.growth += if attribute == Attribute::LARGE { 0 } else { span.bytes() - was_committed };
        }
        if self.prefault_wanted() >= 4 * REGION_BYTES {
            heap.wants_preparing.store(true, Relaxed);
        }
        Some(is_zero)
    }

    /// Returns how much of the regions was committed, and whether they are known to be zero.
    pub(super) fn occupy(&mut self, heap: &Heap, span: Span, attribute: Attribute) -> (usize, bool) {
        self.free.remove(span);
        self.region_bytes_in_use += span.bytes();
        for region in span.steps(REGION_BYTES).map(Region::of) {
            heap.tables.set_attribute(region, attribute);
            self.next_salt = self.next_salt.wrapping_add(1);
            heap.tables.facts(region).salt.store(self.next_salt, Relaxed);
            heap.tables.facts(region).garbage.store(0, Relaxed);
        }
        (self.spare.remove(span), self.soiled.remove(span) == 0)
    }

    /// Frees adjacent regions, whose tables are already clear.
    pub(super) fn put_regions(&mut self, heap: &Heap, span: Span) {
        if !span.is_empty() {
            span.steps(REGION_BYTES).for_each(|start| heap.tables.set_attribute(Region::of(start), Attribute::OLD));
            self.free.insert(span);
            self.spare.insert(span);
            self.soiled.insert(span);
            self.region_bytes_in_use -= span.bytes();
        }
    }

    /// Frees small-object regions, in ascending order, whose tables are already clear.
    pub fn free_regions(&mut self, heap: &Heap, regions: &[Region]) {
        for adjacent in regions.chunk_by(|low, high| low.span().end == high.start()) {
            let span = Span::sized(adjacent[0].start(), adjacent.len() * REGION_BYTES);
            heap.poison(span);
            self.put_regions(heap, span);
        }
    }

    /// Takes note of a region in use that has just become old.
    pub fn adopt_old_region(&mut self, heap: &Heap, census: &Census) {
        self.old_regions.insert(census.region);
        self.offer_gaps(heap, Destination::Old, census);
        self.account(heap, Destination::Old, census.live as isize);
    }

    /// Offers a region's gaps for allocation.
    pub fn offer_gaps(&mut self, heap: &Heap, destination: Destination, census: &Census) {
        // An estimate that equals the parcel's size would mean that it has no objects.
        let parcel =
            Parcel { span: census.region.span(), free: census.gap_bytes.min(REGION_BYTES - 1), is_zero: false };
        let is_fixed = destination.is_old() && heap.tables.facts(census.region).is_fixed.load(Relaxed);
        self.parcels[if is_fixed { Destination::Fixed } else { destination } as usize].add(parcel, census.largest_gap);
    }

    pub fn withdraw_gaps(&mut self, destination: Destination) {
        self.parcels[destination as usize] = Parcels::default();
        if destination == Destination::Old {
            self.overdraft = 0;
            self.withdraw_gaps(Destination::Fixed);
        }
    }
}
