//! Making weak references, and running finalizers.

use super::Collector;
use crate::heap::Stage;
use crate::mutator::{Finalizer, Mutator};
use crate::object::{Fates, ObjectRef, SlotKind, WeakKind, weak_key, weak_value};
use crate::os::sync::{Held, Patience};
use crate::report::{GcStat, Result};
use crate::trace::{MarkFates, Progress};
use std::sync::atomic::{Ordering::SeqCst, fence};

impl Collector {
    pub fn create_weak(&self, thread: &Mutator, key: usize, value: Option<usize>) -> Result<ObjectRef> {
        let kind = if value.is_some() { WeakKind::Ephemeron } else { WeakKind::Reference };
        let layout = self.heap.layouts.get(kind as usize).expect("every heap has these layouts").handle;
        thread.local().held_values = [key, value.unwrap_or(0)];
        let weak =
            thread.inline.bump(layout, 0).map_or_else(|| thread.anchored(|| self.allocate(thread, layout, 0)), Ok);
        let [key, moved_value] = std::mem::take(&mut thread.local().held_values);
        weak.inspect(|&weak| {
            weak_key(weak).store(key);
            value.inspect(|_| weak_value(weak).store(moved_value));
        })
    }

    /// While finalizers' objects are being marked, it is too early to say that an unmarked object is dead for good, or
    /// to hand out one that may be half traced. Finishing that marking takes no pause.
    fn await_fate(&self, thread: &Mutator, object: ObjectRef) {
        let mut patience = Patience::default();
        let is_in_doubt = || {
            let is_marked = MarkFates(&self.heap).fate(object).is_some();
            fence(SeqCst);
            !is_marked || self.cycle.has_resurrected.load(SeqCst)
        };
        while self.heap.stage() == Stage::Resurrecting && is_in_doubt() {
            match self.step(Some(thread)) {
                Progress::Worked => {}
                Progress::Blocked => patience.wait(),
                Progress::Done => return,
            }
        }
    }

    pub fn keep_alive(&self, thread: &Mutator, object: ObjectRef) -> Option<ObjectRef> {
        self.await_fate(thread, object);
        thread.keep_alive(&self.heap, object)
    }

    pub fn read_weak(&self, thread: &Mutator, weak: ObjectRef) -> Result<(usize, usize)> {
        if WeakKind::of(weak.header()) == Some(WeakKind::Ephemeron) {
            let key = self.heap.encoding.address_in(weak_key(weak).load(), SlotKind::Value);
            self.await_fate(thread, ObjectRef::at(key));
        }
        thread.read_weak(&self.heap, weak)
    }

    /// Takes a finalizer off the queue, and pins its object.
    fn next_finalizer(&self, thread: &Mutator) -> Option<(ObjectRef, Finalizer)> {
        let mut mortality = self.mortality.lock().held();
        let (object, finalizer) = mortality.queued.pop()?;
        self.heap.report.stats.set(GcStat::QueuedFinalizers, mortality.queued.len());
        drop(mortality);
        let object = thread.keep_alive(&self.heap, object).expect("queued objects are marked");
        thread.open_section(object.address(), false);
        Some((object, finalizer))
    }

    /// Has nothing to drop while a finalizer runs, so `longjmp` may cross it.
    pub fn run_finalizers(&self, thread: &Mutator, all: bool) -> usize {
        thread.anchored(|| {
            if all {
                self.queue_all_finalizers(thread);
            }
            let mut count = 0;
            loop {
                self.world.poll(thread);
                let serial = thread.local().next_section;
                let Some((object, finalizer)) = self.next_finalizer(thread) else { return count };
                // SAFETY: the host's function with the host's data.
                unsafe { (finalizer.function)(thread.handle(), object.as_ptr(), finalizer.data as *mut _) };
                thread.local().sections.retain(|section| section.serial != serial);
                count += 1;
            }
        })
    }

    fn queue_all_finalizers(&self, thread: &Mutator) {
        let mut paused = self.pause_quietly(thread);
        let mut mortality = self.mortality.lock().held();
        let all = mortality.finalizable.take_all();
        if self.heap.stage() == Stage::Marking {
            self.cycle.marker.grey(
                all.iter().map(|(object, _)| object.address()).filter(|&object| !self.heap.is_young(object)).collect(),
            );
        }
        mortality.queued.extend(&self.heap, all);
        drop(mortality);
        paused.announce_cycle();
        paused.resume();
    }
}
