//! Local allocation buffers: a TLAB when the program allocates from one, a GCLAB when a thread copies into one.
//!
//! A buffer bumps through the gaps of a parcel. The objects behind it are sealed from time to time: young ones are noted
//! as a run, and old ones are indexed and armed while they are still in cache. No buffer keeps a reserve.

use super::parcels::Parcel;
use super::{ARMED, BLOCK_BYTES, CHUNK_BYTES, Claimant, Destination, Heap, REGION_BYTES};
use crate::object::{Address, ObjectRef, Span, WORD};
use crate::os::{sync::Held, thread_identity};
use crate::policy::{Fault, LabSize};
use crate::report::{AllocKind, GcStat};
use std::sync::atomic::{Ordering::Release, fence};
use std::time::Instant;

/// A larger object may not make a buffer skip gaps that smaller ones could use.
const MEDIUM_BYTES: usize = 256;

#[derive(Default)]
pub struct Cursor {
    pub top: Address,
    /// The end of the gap that `top` is in.
    pub end: Address,
    /// The objects from here to `top` are not sealed yet.
    unsealed: Address,
    parcel: Parcel,
}

impl Cursor {
    #[inline(always)]
    pub fn bump(&mut self, bytes: usize) -> Option<Address> {
        let (start, end) = (self.top, self.top + bytes);
        (end <= self.end).then(|| {
            self.top = end;
            start
        })
    }

    /// From here to `end`, whatever has not been allocated is zero.
    #[inline(always)]
    pub fn zero_from(&self) -> Address {
        if self.parcel.is_zero { self.parcel.span.start } else { self.end }
    }

    fn open(&mut self, heap: &Heap, destination: Destination, gap: Span) {
        if destination.is_old() && heap.stage().allocates_black() {
            heap.tables.blacken(gap);
        }
        // Whoever is handed one of the new objects must see its mark, and its region's attribute.
        fence(Release);
        (self.top, self.unsealed, self.end) = (gap.start, gap.start, gap.end);
    }

    #[inline]
    fn next_gap(&self, heap: &Heap, bytes: usize) -> Option<Span> {
        let rest = Span::new(self.end, self.parcel.span.end);
        (!rest.is_empty()).then(|| Parcel { span: rest, ..Parcel::default() }.first_gap(&heap.tables, bytes))?
    }

    /// Lets go of the parcel. Returns its unused end, and the bytes before that which are too few to keep.
    fn close(&mut self) -> (Option<Parcel>, usize) {
        let Self { top, end, parcel, .. } = std::mem::take(self);
        let rest = Span::new(top.align_up(BLOCK_BYTES), parcel.span.end);
        ((!rest.is_empty()).then(|| parcel.part(rest)), rest.start.min(end) - top)
    }
}

/// What a buffer leaves for the next pause.
#[derive(Default)]
pub struct Sealed {
    /// Young objects, back to back.
    pub runs: Vec<Span>,
    /// Old objects with trace callbacks, not yet armed.
    pub traced: Vec<ObjectRef>,
}

pub struct Lab {
    pub main: Cursor,
    /// For medium objects that miss the main gap.
    overflow: Cursor,
    /// Where `main.top` was at the last such miss. If it has not moved since, small objects are not using that gap.
    top_at_miss: Address,
    /// Shared allocations that are not sealed yet.
    loose: Span,
    size: LabSize,
    destination: Destination,
    /// Whether this is a GCLAB.
    copies: bool,
    pub claimant: Claimant,
    pub sealed: Sealed,
    /// Set whenever more of the heap was taken.
    pub has_claimed: bool,
    /// The least size that found no room. No room appears before the next pause ends, so copies need not ask again.
    refused: usize,
    waste: usize,
    old_bytes: usize,
}

impl Lab {
    pub fn for_program(destination: Destination) -> Self {
        Self {
            main: Cursor::default(),
            overflow: Cursor::default(),
            top_at_miss: Address::NULL,
            loose: Span::default(),
            size: LabSize::default(),
            destination,
            copies: false,
            claimant: Claimant::Program,
            sealed: Sealed::default(),
            has_claimed: false,
            refused: usize::MAX,
            waste: 0,
            old_bytes: 0,
        }
    }

    pub fn for_copies(destination: Destination) -> Self {
        Self { copies: true, claimant: Claimant::Collector, ..Self::for_program(destination) }
    }

    fn kind(&self) -> AllocKind {
        if self.copies { AllocKind::Gclab } else { AllocKind::Tlab }
    }

    pub fn destination(&self) -> Destination {
        self.destination
    }

    /// The buffer must be retired.
    pub fn redirect(&mut self, destination: Destination) {
        assert!(self.main.top == Address::NULL || destination == self.destination);
        self.destination = destination;
    }

    /// Takes `bytes`, uninitialised, at an address that `offset` bytes later has the alignment. Padding is zeroed.
    /// The caller writes a header there before it calls this buffer again.
    pub fn allocate_aligned(&mut self, heap: &Heap, bytes: usize, alignment: usize, offset: usize) -> Option<Address> {
        let padded = bytes + alignment - WORD;
        let room = self.main.bump(padded).or_else(|| self.allocate_slow(heap, padded))?;
        let start = (room + offset).align_up(alignment) - offset;
        if alignment > WORD {
            room.fill(0, start - room);
            self.undo(Span::new(start + bytes, room + padded));
        }
        Some(start)
    }

    /// Gives up the end of the latest allocation.
    pub fn undo(&mut self, span: Span) {
        if span.end == self.main.top && span.start >= self.main.unsealed {
            self.main.top = span.start;
        } else {
            span.start.fill(0, span.bytes());
        }
    }

    /// For when `main` has no room.
    #[inline(never)]
    pub fn allocate_slow(&mut self, heap: &Heap, bytes: usize) -> Option<Address> {
        if self.copies && (bytes >= self.refused || heap.faults.strikes(Fault::Copy)) {
            return None;
        }
        let is_medium = bytes > MEDIUM_BYTES && !self.main.parcel.is_clear();
        let small_ones_follow = is_medium && std::mem::replace(&mut self.top_at_miss, self.main.top) != self.main.top;
        if small_ones_follow {
            std::mem::swap(&mut self.main, &mut self.overflow);
            let found = self.main.bump(bytes).or_else(|| self.move_on(heap, bytes));
            std::mem::swap(&mut self.main, &mut self.overflow);
            if found.is_some() {
                return found;
            }
        }
        let found = self.move_on(heap, bytes);
        if found.is_none() {
            self.refused = bytes;
        }
        found
    }

    fn move_on(&mut self, heap: &Heap, bytes: usize) -> Option<Address> {
        self.seal_main(heap);
        if let Some(gap) = self.main.next_gap(heap, bytes) {
            if gap.end.align_down(CHUNK_BYTES) != self.main.end.align_down(CHUNK_BYTES) {
                heap.tables.prefetch_gaps(gap.end.align_up(CHUNK_BYTES).min(self.main.parcel.span.end - 1));
            }
            self.waste += self.main.end - self.main.top;
            self.main.open(heap, self.destination, gap);
            return self.main.bump(bytes);
        }
        let started = heap.report.alloc_trace.as_ref().map(|trace| (trace, Instant::now()));
        // The size grows even if this object bypasses the buffer, so that a run of such objects soon fits.
        let want = self.size.double(REGION_BYTES);
        let (kind, size, address) = if heap.options.tlab && bytes <= want {
            let size = self.refill(heap, want, bytes)?;
            (self.kind(), size, self.main.bump(bytes))
        } else {
            (
                if self.copies { AllocKind::SharedGc } else { AllocKind::Shared },
                bytes,
                Some(self.allocate_shared(heap, bytes)?),
            )
        };
        log::trace!("{} {kind:?} refill {size}", thread_identity().1);
        if let Some((trace, started)) = started {
            trace.record(kind, size, started.elapsed());
        }
        address
    }

    fn claim(&mut self, heap: &Heap, want: usize, need: usize) -> Option<Parcel> {
        let mut space = heap.space();
        let parcel = space.claim(heap, self.destination, self.claimant, want, need)?;
        if !self.copies {
            space.spend(parcel.free as isize);
        }
        self.has_claimed = true;
        Some(parcel)
    }

    fn refill(&mut self, heap: &Heap, want: usize, need: usize) -> Option<usize> {
        let parcel = self.claim(heap, want, need)?;
        let gap = parcel.first_gap(&heap.tables, need).expect("a parcel is cut around a gap that fits");
        let (old_top, adjoins) =
            (self.main.top, self.main.end == gap.start && gap.start != gap.start.align_down(REGION_BYTES));
        let tail = self.main.end - old_top;
        self.main.parcel = parcel;
        self.main.open(heap, self.destination, gap);
        if adjoins {
            (self.main.top, self.main.unsealed) = (old_top, old_top);
        } else {
            self.waste += tail;
        }
        let stats = &heap.report.stats;
        stats.add(if self.copies { GcStat::GclabRefills } else { GcStat::TlabRefills }, 1);
        stats.add(GcStat::TlabBytes, if self.copies { 0 } else { parcel.free });
        self.report(heap);
        Some(parcel.free)
    }

    fn allocate_shared(&mut self, heap: &Heap, bytes: usize) -> Option<Address> {
        let mut cursor = heap.shared_cursors[self.destination as usize].lock().held();
        if cursor.end - cursor.top < bytes {
            let gap = cursor.next_gap(heap, bytes).or_else(|| {
                cursor.parcel = self.claim(heap, (4 * bytes).max(16 << 10), bytes)?;
                cursor.parcel.first_gap(&heap.tables, bytes)
            })?;
            cursor.open(heap, self.destination, gap);
        }
        let start = cursor.bump(bytes)?;
        drop(cursor);
        if self.loose.end != start || self.loose.bytes() > 16 << 10 || start == start.align_down(REGION_BYTES) {
            self.seal_loose(heap);
            self.loose.start = start;
        }
        self.loose.end = start + bytes;
        Some(start)
    }

    fn seal_run(&mut self, heap: &Heap, run: Span, shared: bool) {
        if run.is_empty() {
        } else if self.destination.is_old() {
            if heap.options.verify && !self.copies {
                heap.check_run(run, &mut Vec::new());
            }
            heap.index_run(run, shared, &mut self.sealed.traced);
            // A barrier that finds the card armed goes on to read the index and the slots.
            fence(Release);
            heap.tables.set_cards(run, ARMED);
            self.old_bytes += run.bytes();
        } else {
            self.sealed.runs.push(run);
        }
    }

    /// Every object in the main buffer must have its header.
    pub fn seal_main(&mut self, heap: &Heap) {
        let run = Span::new(std::mem::replace(&mut self.main.unsealed, self.main.top), self.main.top);
        self.seal_run(heap, run, false);
    }

    fn seal_loose(&mut self, heap: &Heap) {
        let run = std::mem::take(&mut self.loose);
        self.seal_run(heap, run, true);
    }

    pub fn seal(&mut self, heap: &Heap) {
        self.seal_main(heap);
        self.seal_loose(heap);
        let run = Span::new(std::mem::replace(&mut self.overflow.unsealed, self.overflow.top), self.overflow.top);
        self.seal_run(heap, run, false);
    }

    /// Seals everything, returns what is unused, and lets the size decay.
    pub fn retire(&mut self, heap: &Heap) {
        self.seal(heap);
        for (rest, waste) in [self.main.close(), self.overflow.close()] {
            let unused = waste + rest.map_or(0, |rest| rest.free);
            if unused > 0 {
                log::trace!("{} {:?} retire {unused}", thread_identity().1, self.kind());
            }
            self.waste += waste;
            if let Some(rest) = rest {
                let mut space = heap.space();
                space.give_back(heap, self.destination, rest);
                space.spend(if self.copies { 0 } else { -(rest.free as isize) });
            }
        }
        self.size.decay();
        self.refused = usize::MAX;
        self.report(heap);
    }

    fn report(&mut self, heap: &Heap) {
        heap.report.stats.add(GcStat::BufferWasteBytes, std::mem::take(&mut self.waste));
        heap.report.stats.add(GcStat::BornOldBytes, std::mem::take(&mut self.old_bytes) * usize::from(!self.copies));
    }
}

impl Heap {
    /// For pauses, once every buffer is retired.
    pub fn retire_shared_cursors(&self) {
        for (cursor, destination) in self.shared_cursors.iter().zip(Destination::ALL) {
            if let (Some(rest), _) = cursor.lock().held().close() {
                self.space().give_back(self, destination, rest);
            }
        }
    }
}
