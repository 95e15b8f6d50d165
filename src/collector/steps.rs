//! The short steps of a cycle, which any thread can take.

use super::Collector;
use super::chores::{Chore, Chores};
use crate::heap::{ARMED, Census, Stage};
use crate::mutator::{Fiber, Finalizer, Mutator};
use crate::object::{Address, ObjectRef};
use crate::os::sync::Held;
use crate::trace::*;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// What the threads that take steps share.
#[derive(Default)]
pub struct CycleWork {
    pub marker: Marker,
    pub chores: Chores,
    /// Dead objects with finalizers, and those of them that the marker has not been given yet.
    pub resurrected: Mutex<Watchlist<Finalizer>>,
    pub to_resurrect: Mutex<Vec<Vec<Address>>>,
    /// Once this is set, a mark no longer means that the object was reachable, or that it has been scanned.
    pub has_resurrected: AtomicBool,
    pub swept: Mutex<Vec<Census>>,
}

impl Collector {
    /// Does one short piece of the current stage. `thread` is `None` in a pause.
    pub(super) fn step(&self, thread: Option<&Mutator>) -> Progress {
        let (heap, work) = (&self.heap, &self.cycle);
        thread.inspect(|thread| thread.needs_scrub.set(true));
        let progress = work.chores.do_one(|chore| self.perform(chore, thread));
        if progress != Progress::Done || heap.stage() > Stage::Resurrecting {
            return progress;
        }
        if heap.stage() == Stage::Resurrecting {
            // Only now, so that weak references are cleared, and all finalizable objects found, by the same marks. The
            // lock is held until the marker has them, so that no other step finds marking done meanwhile.
            let mut to_resurrect = work.to_resurrect.lock().held();
            work.has_resurrected.fetch_or(!to_resurrect.is_empty(), SeqCst);
            to_resurrect.drain(..).for_each(|batch| work.marker.grey(batch));
        }
        work.marker.step(heap, &self.logs, thread.is_none())
    }

    /// Comes before a parked fiber changes, by running or by being destroyed.
    pub fn before_fiber_changes(&self, thread: &Mutator, fiber: *const Fiber) {
        if self.heap.stage().takes_snapshots() {
            snapshot_fiber(&self.heap, &self.roots.fibers, Address::of(fiber), &mut thread.local().snapshots);
        }
    }

    fn perform(&self, chore: Chore, thread: Option<&Mutator>) {
        let (heap, work) = (&self.heap, &self.cycle);
        let copier = || thread.expect("pauses finish an evacuation by other means");
        match chore {
            Chore::ClearWeak { holders, includes_ephemerons } => clear_unmarked(heap, &holders, includes_ephemerons),
            Chore::GreyQueued(region) => {
                let queued = self.mortality.lock().held().queued.objects_in(region).map(ObjectRef::address).collect();
                work.marker.grey(queued);
            }
            Chore::ScanFibers(fibers) => {
                let mut entries = Vec::new();
                fibers.into_iter().for_each(|fiber| snapshot_fiber(heap, &self.roots.fibers, fiber, &mut entries));
                work.marker.grey(entries);
            }
            Chore::FindFinalizable(region) => {
                let dead = self.mortality.lock().held().finalizable.take_unmarked(heap, region);
                if !dead.is_empty() {
                    work.to_resurrect.lock().held().push(dead.iter().map(|(object, _)| object.address()).collect());
                }
                work.resurrected.lock().held().extend(heap, dead);
            }
            Chore::Release(region) => {
                let dead = self.mortality.lock().held().watched.take_unmarked(heap, region);
                dead.into_iter().for_each(|(object, ())| release(heap, object));
            }
            Chore::Sweep { regions, rearm } => {
                let census: Vec<_> = regions.into_iter().map(|region| heap.sweep(region, rearm)).collect();
                work.swept.lock().held().extend(census);
            }
            Chore::Rearm(span) => heap.tables.set_cards(span, ARMED),
            Chore::Rebuild(region) => rebuild_remembered_sets(heap, region, &self.candidates, thread.is_none()),
            Chore::Copy(region) => copy_region(heap, copier(), region),
            Chore::Update(region) => {
                if update_references_to(heap, copier(), region, &self.candidates) {
                    work.chores.add([Chore::Update(region)]);
                }
            }
        }
    }
}
