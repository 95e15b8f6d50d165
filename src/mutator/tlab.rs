//! Allocation from a thread's own buffer. The inline path sees only a window of it, which is zeroed just before use so
//! that it is still in cache when the program fills it.

use super::{Mutator, Request, Room};
use crate::heap::{Claimant, Heap};
use crate::object::{Address, MAX_SMALL_BYTES, Span, WORD};
use crate::report::AllocKind;
use std::time::Instant;

const WINDOW_BYTES: usize = 16 << 10;
// The inline path must never fit a large object.
const _: () = assert!(WINDOW_BYTES <= MAX_SMALL_BYTES);

impl Request {
    #[inline(always)]
    pub fn padded_bytes(&self) -> usize {
        self.bytes + self.alignment - WORD
    }

    #[inline(always)]
    pub fn is_large(&self) -> bool {
        self.padded_bytes() > MAX_SMALL_BYTES
    }
}

impl Mutator {
    /// Finds room without collecting.
    #[inline]
    pub fn find_room(&self, heap: &Heap, request: Request, claimant: Claimant) -> Option<Room> {
        let local = self.local();
        if request.is_large() {
            let started = Instant::now();
            let room = heap.space().reserve_large(heap, request.padded_bytes(), claimant)?;
            local.tlab.has_claimed = true;
            if let Some(trace) = &heap.report.alloc_trace {
                trace.record(AllocKind::Shared, request.bytes, started.elapsed());
            }
            Some(Room::Large(room))
        } else if request.is_immovable {
            local.immovables.claimant = claimant;
            let start =
                local.immovables.allocate_aligned(heap, request.bytes, request.alignment, heap.encoding.offset)?;
            local.tlab.has_claimed |= std::mem::take(&mut local.immovables.has_claimed);
            start.fill(0, request.bytes);
            Some(Room::Small(start))
        } else {
            local.tlab.claimant = claimant;
            self.allocate_in_tlab(heap, request).map(Room::Small)
        }
    }

    #[inline]
    fn allocate_in_tlab(&self, heap: &Heap, request: Request) -> Option<Address> {
        let local = self.local();
        let window = Span::new(Address::new(self.inline.top.get()), local.zeroed_to);
        local.tlab.main.top = window.start;
        if window.bytes() < request.padded_bytes() {
            local.tlab.seal_main(heap);
        }
        let start = local.tlab.allocate_aligned(heap, request.bytes, request.alignment, heap.encoding.offset)?;
        let (end, main) = (start + request.bytes, &local.tlab.main);
        if start < window.start || end > window.end {
            // Unless the object went elsewhere, the next window follows it.
            let moved_on = main.top != window.start;
            if moved_on {
                local.zeroed_to = (main.top + WINDOW_BYTES).min(main.end);
                // The guard region keeps this inside the reservation.
                local.zeroed_to.prefetch();
            }
            start.fill(0, if moved_on { main.zero_from().clamp(start, local.zeroed_to) } else { end } - start);
        }
        self.inline.top.set(main.top.raw());
        self.inline.limit.set(if heap.options.stress == 0 { local.zeroed_to.raw() } else { 0 });
        Some(start)
    }

    /// Gives up all of the thread's buffers.
    pub fn retire_buffers(&self, heap: &Heap) {
        let local = self.local();
        local.tlab.main.top = Address::new(self.inline.top.replace(0));
        local.zeroed_to = Address::NULL;
        self.inline.limit.set(0);
        for lab in [&mut local.tlab, &mut local.immovables, &mut local.gclab] {
            lab.retire(heap);
        }
    }
}
