//! Enumerates the roots. They come in two passes, because whatever must stay in place has to be known before anything
//! moves: first the pinning roots, then the slots that can be updated.

use super::{Ledger, Pause};
use crate::heap::{Heap, YoungMap};
use crate::mutator::{Fiber, Fibers, Frame, INTERIOR_ENTRY, Mutator, Participant, Registration};
use crate::object::{Address, Fates, ObjectRef, Slot, SlotKind, Span, WORD, call_trace, call_weak_hook};
use crate::os::{self, FakeStack};
use crate::policy::Stacks;
use crate::report::{GcStat, fatal};
use std::collections::BTreeSet;

/// Which objects a pause cares about. Roots that cannot refer to young objects are skipped in a young pause.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Young,
    /// All objects, but parked fibers are left to `snapshot_fiber`.
    Snapshot,
    All,
}

impl Scope {
    fn covers(self, heap: &Heap, address: Address) -> bool {
        self != Self::Young || heap.is_young(address)
    }
}

/// A run of root slots.
type Run = (Span, SlotKind);

fn frames(mut frame: *const Frame) -> impl Iterator<Item = Run> {
    std::iter::from_fn(move || {
        // SAFETY: the host keeps a frame alive until it pops it.
        let Frame { previous, slots, count, kind } = *unsafe { frame.as_ref() }?;
        let kind = SlotKind::from_host(kind).unwrap_or_else(|error| {
            fatal(format_args!("the gc_frame at {frame:p} is damaged ({error}); was it left without gc_frame_pop or gc_checkpoint_restore?"))
        });
        frame = previous;
        Some((Span::sized(Address::of(slots), count as usize * WORD), kind))
    })
}

fn stack_from(heap: &Heap, anchor: usize, stack: &Fiber) -> Option<Run> {
    let is_scanned = anchor != 0 && heap.options.stacks == Stacks::Conservative;
    is_scanned.then(|| (Span::new(Address::new(anchor), stack.stack.end), SlotKind::Ambiguous))
}

fn parked_runs(heap: &Heap, fiber: &Fiber) -> impl Iterator<Item = Run> {
    stack_from(heap, fiber.parked_at.get(), fiber).into_iter().chain(frames(fiber.frames.get()))
}

fn thread_runs(heap: &Heap, thread: &Mutator, mut each: impl FnMut(Run)) {
    let (anchor, stack) = (thread.anchor.get(), thread.current_stack());
    if let Some(run) = stack_from(heap, anchor, stack) {
        if !stack.stack.contains(run.0.start) {
            let thread = thread.describe();
            fatal(format_args!(
                "{thread} is on a stack that the collector does not know; switch stacks through gc_fiber_switch"
            ));
        }
        each(run);
        each((Span::sized(Address::of(thread.native_argument.as_ptr()), WORD), SlotKind::Ambiguous));
    }
    frames(thread.inline.frames.get()).for_each(&mut each);
    if !thread.fiber.get().is_null() {
        parked_runs(heap, &thread.own_stack).for_each(&mut each);
    }
    each((Span::sized(Address::of(thread.local().held_values.as_mut_ptr()), 2 * WORD), SlotKind::Value));
}

/// Calls `each` with every address in the heap that the words of `span` might mean.
fn guesses_in(heap: &Heap, span: Span, fake_stacks: &[FakeStack], each: &mut impl FnMut(Address)) {
    heap.report.stats.add(GcStat::StackWordsScanned, span.bytes() / WORD);
    let mut fake_frames = BTreeSet::new();
    // SAFETY: stacks, registered ranges and live fake frames are mapped.
    unsafe {
        os::for_each_word(span.start.raw()..span.end.raw(), |word| {
            heap.guesses(word).for_each(&mut *each);
            fake_frames.extend(
                fake_stacks.iter().find_map(|stack| stack.frame_at(word)).map(|frame| (frame.start, frame.end)),
            );
        });
        fake_frames
            .into_iter()
            .for_each(|(start, end)| os::for_each_word(start..end, |word| heap.guesses(word).for_each(&mut *each)));
    }
}

/// Calls `each` with the addresses in the heap that a parked fiber refers to, or might.
fn for_each_in_fiber(heap: &Heap, fiber: &Fiber, fake_stacks: &[FakeStack], mut each: impl FnMut(Address)) {
    for (span, kind) in parked_runs(heap, fiber) {
        match kind {
            SlotKind::Ambiguous => guesses_in(heap, span, fake_stacks, &mut each),
            _ => span.steps(WORD).filter_map(|address| heap.address_in(Slot::new(address, kind))).for_each(&mut each),
        }
    }
}

/// Adds to `entries` what the marker must hear of from a parked fiber, unless it has.
pub fn snapshot_fiber(heap: &Heap, fibers: &Fibers, fiber: Address, entries: &mut Vec<Address>) {
    let mut grey =
        |address: Address| entries.extend((!heap.is_young(address)).then(|| address.align_down(WORD) + INTERIOR_ENTRY));
    fibers.scan_once(fiber, |fiber, fake_stacks| for_each_in_fiber(heap, fiber, fake_stacks, &mut grey));
}

impl Pause<'_> {
    fn for_each_run(&self, scope: Scope, mut each: impl FnMut(Run)) {
        for thread in self.world.threads().filter(|thread| !thread.is_collector) {
            thread_runs(self.heap, thread, &mut each);
        }
        if scope != Scope::Snapshot {
            self.roots
                .fibers
                .for_each_parked(scope == Scope::Young, |fiber| parked_runs(self.heap, fiber).for_each(&mut each));
        }
        for (address, registration) in self.registered() {
            if let Registration::Slots(count, kind) = registration {
                each((Span::sized(address, count * WORD), kind));
            }
        }
        self.roots.handles().pages().for_each(|page| each((page, SlotKind::Value)));
    }

    fn registered(&self) -> impl Iterator<Item = (Address, Registration)> {
        self.registrations
            .iter()
            .flat_map(|(&address, all)| all.iter().map(move |&registration| (address, registration)))
    }

    fn for_each_callback_slot(&self, mut each: impl FnMut(Slot)) {
        for (data, registration) in self.registered() {
            if let Registration::Callback(trace) = registration {
                call_trace(trace, data, &mut each);
            }
        }
    }

    /// Calls `each` with the objects that must stay alive and in place, some more than once.
    pub fn for_each_pinned(&self, scope: Scope, map: &YoungMap, mut each: impl FnMut(ObjectRef)) {
        let heap = self.heap;
        let mut guess = |address: Address| {
            if scope.covers(heap, address) {
                map.object_around(heap, address).map(&mut each);
            }
        };
        let fake_stacks = self.roots.fibers.fake_stacks();
        self.for_each_run(scope, |(span, kind)| {
            if kind == SlotKind::Ambiguous {
                guesses_in(heap, span, &fake_stacks, &mut guess);
            }
        });
        self.for_each_callback_slot(|slot| {
            if slot.kind == SlotKind::Ambiguous {
                heap.guesses(slot.address.load()).for_each(&mut guess);
            }
        });
        let sections = self.world.threads().flat_map(|thread| &thread.local().sections);
        sections.map(|section| section.object).filter(|&object| heap.tables.contains(object)).for_each(&mut guess);
        self.for_each_long_pin(scope, each);
    }

    fn for_each_long_pin(&self, scope: Scope, mut each: impl FnMut(ObjectRef)) {
        let pins = self.roots.pins();
        if scope != Scope::Young || pins.is_empty() {
            return pins.keys().copied().for_each(each);
        }
        let space = self.heap.space();
        let in_region =
            |span: Span| pins.range(ObjectRef::at(span.start)..ObjectRef::at(span.end)).map(|(&object, _)| object);
        let large = space.young_large().iter().copied().filter(|object| pins.contains_key(object));
        let young: Vec<_> =
            space.young_regions.iter().flat_map(|region| in_region(region.span())).chain(large).collect();
        drop(space);
        young.into_iter().for_each(&mut each);
    }

    /// Calls `each` with the root slots that may be rewritten. One that the host registered twice comes twice.
    pub fn for_each_root_slot(&self, scope: Scope, mut each: impl FnMut(Slot)) {
        self.for_each_run(scope, |(span, kind)| {
            if kind != SlotKind::Ambiguous {
                span.steps(WORD).for_each(|address| each(Slot::new(address, kind)));
            }
        });
        self.for_each_callback_slot(|slot| {
            if slot.kind != SlotKind::Ambiguous {
                each(slot);
            }
        });
    }

    /// Lets later young pauses skip the parked fibers that no longer point at anything young.
    pub fn forget_settled_fibers(&self, ledger: &Ledger) {
        let (heap, map) = (self.heap, std::cell::LazyCell::new(|| ledger.young_map()));
        let fake_stacks = self.roots.fibers.fake_stacks();
        self.roots.fibers.keep_recent(|fiber| {
            let mut found = false;
            for_each_in_fiber(heap, fiber, &fake_stacks, |address| {
                found = found || (heap.is_young(address) && map.object_around(heap, address).is_some())
            });
            found
        });
    }

    pub fn run_weak_hooks(&self, fates: &dyn Fates, after_finalizers: bool, scope: Scope) {
        for (data, registration) in self.registered() {
            if let Registration::WeakHook(hook) = registration {
                call_weak_hook(hook, data, fates, after_finalizers, scope == Scope::Young);
            }
        }
    }
}
