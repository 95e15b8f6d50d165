//! The memory of one heap: regions, side tables, large objects and buffers, and what can be done to one object or
//! one region without knowing about threads or cycles.

mod commit;
mod copy;
mod extents;
mod faults;
mod headers;
mod index;
mod lab;
mod large;
mod parcels;
mod space;
mod sweep;
mod tables;
mod young_map;

pub use {faults::*, lab::*, large::*, space::*, sweep::*, tables::*, young_map::*};

use crate::object::{Address, Encoding, Layouts, ObjectRef, Slot, SlotKind, Span, WORD, WeakKind};
use crate::os::{self, HUGE_PAGE, Reservation, sync::Held};
use crate::policy::{Fault, Options};
use crate::report::{Error, Report, Result};
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

/// Where the old generation is in its cycle. It changes only in pauses.
#[derive(Clone, Copy, PartialEq, PartialOrd, Debug, strum::FromRepr)]
#[repr(u8)]
pub enum Stage {
    Idle,
    Marking,
    /// What is unmarked now is dead, unless a finalizer brings it back. The program cannot reach it meanwhile.
    Resurrecting,
    /// The marks are final. Dead objects lose their weak references and their off-heap parts.
    Releasing,
    Sweeping,
    /// Candidates for evacuation are chosen, and their remembered sets are being built.
    Rebuilding,
    /// Candidates are ready to be evacuated.
    Mixed,
    /// Some candidates are being evacuated while the program runs.
    Evacuating,
}

impl Stage {
    /// Whether the barrier records the references that a store could hide from the marker.
    #[inline(always)]
    pub fn takes_snapshots(self) -> bool {
        self == Self::Marking
    }

    pub fn has_candidates(self) -> bool {
        self > Self::Sweeping
    }

    /// Whether whatever becomes old must be marked.
    #[inline(always)]
    pub fn allocates_black(self) -> bool {
        matches!(self, Self::Marking | Self::Resurrecting | Self::Releasing)
    }
}

/// What `verify=on` fills freed and moved-from memory with. As an address it faults.
pub const POISON: u8 = 0xdb;

pub struct Heap {
    pub tables: Tables,
    pub layouts: Layouts,
    pub encoding: Encoding,
    pub options: Options,
    pub report: Report,
    pub faults: Faults,
    /// A whole number of regions.
    pub max_bytes: usize,
    /// Raised while there is memory to fault in or to zero, for whoever has a CPU to spare.
    pub wants_preparing: AtomicBool,
    stage: AtomicU8,
    space: Mutex<Space>,
    /// For allocations that bypass a thread's own buffer, by `Destination`.
    shared_cursors: [Mutex<Cursor>; 4],
    /// Objects in evacuating regions that keep their addresses.
    concurrent_stayers: Mutex<Vec<ObjectRef>>,
    /// The regions, then a guard that keeps prefetches inside it.
    memory: Reservation,
    side_tables: Reservation,
}

const LEAST_SLACK: usize = 32 << 20;

/// Reserves over twice the heap's size where it can, so that large objects find unbroken room without a compaction.
fn reserve(options: &Options, faults: &Faults) -> Result<(usize, usize, Reservation, Reservation)> {
    let attempt = |max_bytes: usize, span: usize| {
        let side_tables = Reservation::new(Tables::bytes_for(span))?;
        std::io::Result::Ok((max_bytes, span, Reservation::new(span + REGION_BYTES)?, side_tables))
    };
    let least = options.min_heap.unwrap_or(0).max(options.young.unwrap_or(0) * 2).max(1 << 20);
    let mut max_bytes = options.max_heap.unwrap_or_else(|| (os::memory_limit() / 10 * 7).max(least));
    // Under `ulimit -v` the host needs most of the address space for itself.
    let allowance = os::address_space_left().map_or(usize::MAX, |left| left / 2);
    if options.max_heap.is_none() {
        max_bytes = max_bytes.min(allowance).max(least);
    }
    loop {
        let rounded = max_bytes / REGION_BYTES * REGION_BYTES;
        let span = rounded * 2 + LEAST_SLACK;
        let roomy = (span <= allowance && !faults.strikes(Fault::Mmap)).then(|| attempt(rounded, span).ok());
        match roomy.flatten().map_or_else(|| attempt(rounded, rounded), Ok) {
            Ok(reserved) => return Ok(reserved),
            Err(_) if options.max_heap.is_none() && max_bytes / 2 >= least => max_bytes /= 2,
            Err(error) => {
                return Err(Error::refused(format!("cannot reserve {}M for \"max-heap\": {error}", rounded >> 20)));
            }
        }
    }
}

impl Heap {
    pub fn new(options: Options, encoding: Encoding) -> Result<Self> {
        let faults = Faults::new(&options);
        let (max_bytes, span, memory, side_tables) = reserve(&options, &faults)?;
        if memory.end() > encoding.highest_address() {
            return Err(Error::refused("gc_values: mask leaves too few bits for this machine's addresses"));
        }
        let layouts =
            Layouts::new().map_err(|error| Error::refused(format!("cannot reserve the layout table: {error}")))?;
        WeakKind::register_all(&layouts)?;
        let regions = Span::sized(Address::new(memory.start()), span);
        if max_bytes > 8 * HUGE_PAGE {
            // The start stays on small pages, so that a heap which is barely used is barely resident.
            memory.prefer_huge_pages(memory.start() + HUGE_PAGE, (max_bytes - HUGE_PAGE).min(span - 2 * HUGE_PAGE));
        }
        Ok(Self {
            tables: Tables::new(regions, Address::new(side_tables.start())),
            report: Report::new(
                options.log,
                options.log_file.as_deref(),
                options.alloc_trace,
                options.timeline.as_deref(),
            )?,
            wants_preparing: AtomicBool::new(false),
            stage: AtomicU8::new(Stage::Idle as u8),
            space: Mutex::new(Space::new(regions)),
            shared_cursors: Default::default(),
            concurrent_stayers: Mutex::default(),
            layouts,
            encoding,
            options,
            faults,
            max_bytes,
            memory,
            side_tables,
        })
    }

    /// For a heap that has grown so far that huge pages waste little.
    pub fn use_huge_pages_throughout(&self) {
        for reservation in [&self.memory, &self.side_tables] {
            reservation.prefer_huge_pages(reservation.start(), reservation.end() - reservation.start());
        }
    }

    /// Relaxed, since pauses order every change.
    #[inline(always)]
    pub fn stage(&self) -> Stage {
        Stage::from_repr(self.stage.load(Relaxed)).unwrap_or(Stage::Idle)
    }

    pub fn set_stage(&self, stage: Stage) {
        self.stage.store(stage as u8, Relaxed);
    }

    /// Only running threads and pauses take this lock.
    pub fn space(&self) -> MutexGuard<'_, Space> {
        self.space.lock().held()
    }

    /// Whether a slot can hold anything but a plain address of a header.
    #[inline(always)]
    pub fn is_rich(&self) -> bool {
        self.encoding.offset != 0 || self.layouts.has_values() || self.layouts.has_interior()
    }

    /// The object that a host's argument names, if it is plausibly one.
    #[inline]
    pub fn object_at(&self, address: usize) -> Option<ObjectRef> {
        let object = ObjectRef::at(Address::new(address));
        let is_inside = self.tables.contains(object.address()) && address.is_multiple_of(WORD);
        let has_header = || {
            self.layouts.get(object.header().layout_index()).is_some()
                || object.header().forwardee().is_some_and(|copy| self.tables.contains(copy.address()))
        };
        (is_inside && has_header()).then_some(object)
    }

    /// Where a slot points, if that is inside the heap.
    #[inline(always)]
    pub fn address_in(&self, slot: Slot) -> Option<Address> {
        Some(self.encoding.address_in(slot.address.load(), slot.kind)).filter(|&address| self.tables.contains(address))
    }

    /// Whether the object at or around this address in the heap is young.
    #[inline(always)]
    pub fn is_young(&self, address: Address) -> bool {
        match self.tables.attribute(address) {
            Attribute::YOUNG | Attribute::SURVIVOR => true,
            Attribute::LARGE => self.tables.card(address).load(Relaxed) == UNARMED,
            _ => false,
        }
    }

    /// As `is_young`, for any address.
    #[inline(always)]
    pub fn is_young_anywhere(&self, address: Address) -> bool {
        self.tables.contains(address) && self.is_young(address)
    }

    /// Where a word of unknown kind points, with any tag or box removed.
    #[inline(always)]
    pub fn bare_address(&self, word: usize) -> Address {
        Address::new(word & self.tables.address_mask()).align_down(WORD)
    }

    /// The address that a conservative object's word keeps alive: only where it points.
    #[inline(always)]
    pub fn guess(&self, word: usize) -> Option<Address> {
        Some(self.bare_address(word)).filter(|&address| self.tables.contains(address))
    }

    /// The addresses that an ambiguous word keeps alive: where it points, and just before.
    #[inline(always)]
    pub fn guesses(&self, word: usize) -> impl Iterator<Item = Address> + '_ {
        let address = self.bare_address(word);
        [address, address - WORD].into_iter().filter(|&guess| self.tables.contains(guess))
    }

    /// The old object that a precise slot with this content refers to.
    #[inline(always)]
    pub fn old_referent(&self, address: Address, kind: SlotKind) -> Option<ObjectRef> {
        if kind == SlotKind::Interior { self.indexed_object_around(address) } else { Some(ObjectRef::at(address)) }
    }

    /// Visits the slots that an object's layout describes.
    #[inline(always)]
    pub fn for_each_field(&self, object: ObjectRef, visit: impl FnMut(Slot)) {
        let header = object.header();
        match self.layouts.shapes().of(header).masks(header) {
            Some(masks) => masks.slots(object).for_each(visit),
            None => self.layouts.of(header).for_each_field(object, true, 0..header.length(), visit),
        }
    }

    /// Poisons all of a region but the sorted `kept`.
    pub fn poison_around(&self, region: Region, kept: &[Span]) {
        let ends = kept.iter().map(|span| span.start).chain([region.span().end]);
        let starts = [region.start()].into_iter().chain(kept.iter().map(|span| span.end));
        starts.zip(ends).for_each(|(start, end)| self.poison(Span::new(start, end)));
    }

    pub fn poison(&self, span: Span) {
        if self.options.verify {
            span.start.fill(POISON, span.bytes());
        }
    }
}
