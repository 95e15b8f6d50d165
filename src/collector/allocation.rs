//! The slow path of allocation, and what is tried, in order, when there is no room.

use super::cause::{Demand, Kind};
use super::{Collector, GcCause, GcOutcome};
use crate::heap::{Claimant, Destination, LargeRoom, Stage, large_footprint};
use crate::mutator::{Mutator, Participant, Request, Room};
use crate::object::{GC_LAYOUT_IMMOVABLE, Header, Layout, ObjectRef, Span};
use crate::os::sync::Held;
use crate::policy::MB;
use crate::report::{Error, GcStat, Result};
use std::time::Instant;

/// Keeps both the lock and the pauses out of the way.
const MORTALS_PER_BATCH: usize = 1024;

impl Collector {
    /// For an anchored thread.
    #[inline]
    pub fn allocate(&self, thread: &Mutator, handle: u64, length: usize) -> Result<ObjectRef> {
        let (heap, header) = (&self.heap, Header::new(handle, length));
        let layout = match heap.layouts.get(header.layout_index()) {
            Some(layout)
                if layout.handle == handle
                    && (length == 0 || layout.element_size != 0)
                    && length <= u32::MAX as usize =>
            {
                layout
            }
            layout => return Err(self.bad_request(layout.filter(|layout| layout.handle == handle), handle, length)),
        };
        let request = Request {
            bytes: layout.size_with(length),
            alignment: layout.alignment,
            is_immovable: layout.has_flag(GC_LAYOUT_IMMOVABLE),
        };
        if request.is_large() && large_footprint(request.padded_bytes()) > heap.max_bytes {
            return Err(self.out_of_memory(layout, request, "it is larger than max-heap"));
        }
        self.file_mortals(thread, MORTALS_PER_BATCH);
        if self.is_owed_anything(thread) {
            self.pay_dues(thread);
        }
        let room = match thread.find_room(heap, request, Claimant::Program) {
            Some(room) => room,
            None => self.make_room(thread, request).map_err(|reason| self.out_of_memory(layout, request, reason))?,
        };
        let object = match room {
            Room::Small(start) => ObjectRef::initialize(start, header),
            Room::Large(room) => self.set_up_large(thread, &room, request, header),
        };
        if request.is_immovable && !request.is_large() {
            thread.local().immovables.seal(heap);
            thread.dirty_cards_of(heap, Span::sized(object.address(), request.bytes));
        }
        if layout.is_watched() {
            thread.local().watched.push(object);
        }
        Ok(object)
    }

    #[cold]
    fn bad_request(&self, layout: Option<&Layout>, handle: u64, length: usize) -> Error {
        match layout {
            None => self.misuse(&format!("{handle:#x} is not a layout of this heap")),
            Some(Layout { name, element_size: 0, .. }) => {
                Error::refused(format!("layout {name:?} has no array, so its length must be 0, not {length}"))
            }
            Some(Layout { name, .. }) => Error::refused(format!(
                "out of memory: the length {length} for {name:?} is above the limit of {}",
                u32::MAX
            )),
        }
    }

    #[cold]
    fn out_of_memory(&self, layout: &Layout, request: Request, reason: &str) -> Error {
        let (used, max) = (self.stat(GcStat::UsedBytes) >> 20, self.heap.max_bytes >> 20);
        Error::refused(format!(
            "out of memory for {} bytes of {:?}, with {used}M of {max}M in use: {reason}",
            request.bytes, layout.name
        ))
    }

    fn set_up_large(&self, thread: &Mutator, room: &LargeRoom, request: Request, header: Header) -> ObjectRef {
        let (heap, extent) = (&self.heap, room.extent);
        let fresh =
            Span::new(room.zero.start.clamp(extent.start, extent.end), room.zero.end.clamp(extent.start, extent.end));
        for used in [Span::new(extent.start, fresh.start), Span::new(fresh.end, extent.end)] {
            for piece in used.steps(MB) {
                piece.fill(0, (used.end - piece).min(MB));
                self.world.poll(thread);
            }
        }
        let object = ObjectRef::initialize(
            (extent.start + heap.encoding.offset).align_up(request.alignment) - heap.encoding.offset,
            header,
        );
        if thread.local().tlab.destination() == Destination::Old {
            thread.local().written_objects.extend(heap.index_large(object).then_some(object));
            heap.report.stats.add(GcStat::BornOldBytes, request.bytes);
        }
        heap.space().add_large(heap, object, extent);
        // Whoever is handed the object must see its tables.
        std::sync::atomic::fence(std::sync::atomic::Ordering::Release);
        object
    }

    /// Every pause tries to serve a stalled request before any thread resumes, so no other thread can take its memory.
    fn make_room(&self, thread: &Mutator, request: Request) -> std::result::Result<Room, &'static str> {
        if !self.is_collecting() {
            self.heap.stop_zeroing();
            return thread.find_room(&self.heap, request, Claimant::Collector).ok_or("collection is switched off");
        }
        thread.local().stalled = Some(request);
        let result = self.try_remedies(thread, request);
        thread.local().stalled = None;
        result
    }

    fn try_remedies(&self, thread: &Mutator, request: Request) -> std::result::Result<Room, &'static str> {
        let heap = &self.heap;
        let is_granted = || thread.local().granted.is_some();
        let take = |claimant| thread.local().granted.take().or_else(|| thread.find_room(heap, request, claimant));
        let from_reserve = || {
            heap.stop_zeroing();
            take(Claimant::Collector).ok_or("this thread holds the GCLocker, so no collection can run")
        };
        if thread.local().locker_depth > 0 && thread.presence().is_alerted() {
            return from_reserve();
        }
        let wait_for_locker = || {
            let started = Instant::now();
            let may_wait = thread.local().locker_depth == 0;
            if may_wait && !is_granted() {
                self.world.wait_while_alerted(thread);
                heap.report.span("GCLocker Wait", started);
            }
            may_wait
        };
        // Each of these returns false if it would have to wait for the caller's own critical section.
        let collect = |kind, is_due| {
            let counts = self.counts();
            loop {
                let outcome =
                    self.request_as(thread, Demand { kind, cause: GcCause::AllocationFailure }, counts, is_due);
                if outcome != GcOutcome::Deferred || !wait_for_locker() {
                    return outcome != GcOutcome::Deferred;
                }
            }
        };
        let help = || {
            let started = Instant::now();
            let mut is_done = false;
            while !is_done
                && (self.finish_cycle(thread, is_granted).then(|| is_done = true).is_some() || wait_for_locker())
            {
            }
            self.account_assist(started);
            is_done
        };
        let stretch = || {
            let (planner, mut space) = (&mut self.books.lock().held().planner, heap.space());
            let stretched = planner.sizing.stretched(request.bytes).max(space.capacity);
            if !is_granted() {
                planner.set_capacity(heap, &mut space, stretched);
            }
            true
        };
        let ends_interval = || thread.local().tlab.destination() == Destination::Eden || heap.stage() == Stage::Idle;
        let (starts_cycle, routine) =
            (|| collect(Kind::StartMarking, true) && help(), || !ends_interval() || collect(Kind::Young, true));
        let remedies: [(&dyn Fn() -> bool, Claimant); 6] = [
            (&routine, Claimant::Stalled),
            (&stretch, Claimant::Stalled),
            (&help, Claimant::Stalled),
            (&|| heap.options.mode == crate::policy::Mode::Passive || starts_cycle(), Claimant::Collector),
            (&|| collect(Kind::Full, false), Claimant::Collector),
            (&|| collect(Kind::LastResort, false), Claimant::Collector),
        ];
        for (remedy, claimant) in remedies {
            if !remedy() {
                return from_reserve();
            }
            if let Some(room) = take(claimant) {
                return Ok(room);
            }
        }
        Err(if heap.options.moving {
            "a full compaction did not free enough"
        } else {
            "a full collection left no room, and with moving=off small holes cannot be merged"
        })
    }
}
