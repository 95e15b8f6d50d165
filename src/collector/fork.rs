//! `fork`: every heap is stopped across it, so that the child gets them whole, and the child then forgets the threads
//! that did not come along.

use super::Collector;
use super::attachments::outside_heaps;
use crate::mutator::{Mutator, Stopped};
use crate::object::Address;
use crate::os::{self, sync::Held};
use crate::report::GcStat;
use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, Once};
use std::time::Duration;

static HEAPS: Mutex<BTreeSet<Address>> = Mutex::new(BTreeSet::new());

/// What the forking thread holds from before the fork until after it. The fields drop in order.
struct Frozen {
    locks: Vec<Box<dyn Any>>,
    worlds: Vec<(&'static Collector, Stopped<'static>)>,
    _heaps: MutexGuard<'static, BTreeSet<Address>>,
    was_running: Option<(&'static Collector, &'static Mutator)>,
}

thread_local! {
    /// Leaked boxes, so that this needs no destructor and works while the thread exits.
    static FROZEN: RefCell<Option<&'static mut Frozen>> = const { RefCell::new(None) };
}

pub fn follow(collector: *const Collector) {
    static HANDLERS: Once = Once::new();
    outside_heaps(|| {
        HANDLERS.call_once(|| os::on_fork(freeze, thaw_in_parent, thaw_in_child));
        HEAPS.lock().held().insert(Address::of(collector));
    });
}

pub fn unfollow(collector: *const Collector) {
    outside_heaps(|| HEAPS.lock().held().remove(&Address::of(collector)));
}

/// The forking thread's own stack is a root while it waits, in either handler.
fn anchored(running: Option<(&Collector, &Mutator)>, body: impl FnOnce()) {
    match running {
        Some((_, thread)) => thread.anchored(body),
        None => body(),
    }
}

extern "C" fn freeze() {
    let was_running = Collector::running_here();
    anchored(was_running, || {
        was_running.inspect(|(collector, thread)| thread.enter_native(&collector.world));
        let heaps = HEAPS.lock().held();
        // SAFETY: a heap leaves the set before it is destroyed.
        let collectors = heaps.iter().map(|heap| unsafe { &*heap.as_ptr::<Collector>() });
        let stop = |collector: &'static Collector| loop {
            if let Some(world) = collector.world.stop(None, Duration::MAX) {
                break (collector, world);
            }
        };
        let worlds: Vec<_> = collectors.map(stop).collect();
        let locks = worlds.iter().map(|&(collector, _)| {
            collector.workers.dismiss();
            let (heap, background) = (&collector.heap, collector.background.hold_for_fork());
            let locks = (collector.roots.registrations(), heap.layouts.hold_for_fork(), heap.report.hold_for_fork());
            Box::new((background, locks, collector.world.hold_for_fork())) as Box<dyn Any>
        });
        FROZEN.set(Some(Box::leak(Box::new(Frozen { locks: locks.collect(), worlds, _heaps: heaps, was_running }))));
    });
}

fn thaw(adjust: impl Fn(&Collector, &mut Stopped)) {
    // SAFETY: the box that `freeze` leaked.
    let Some(mut frozen) = FROZEN.take().map(|frozen| unsafe { Box::from_raw(frozen) }) else { return };
    let was_running = frozen.was_running;
    os::preserving_errno(|| {
        anchored(was_running, || {
            frozen.locks.clear();
            frozen.worlds.iter_mut().for_each(|(collector, world)| adjust(collector, world));
            drop(frozen);
            was_running.inspect(|(collector, thread)| collector.world.to_running(thread));
        });
    });
}

extern "C" fn thaw_in_parent() {
    thaw(|_, _| ());
}

extern "C" fn thaw_in_child() {
    thaw(|collector, world| {
        let own = collector.own_attachment();
        let survives = |thread: &Mutator| own.is_some_and(|own| std::ptr::eq(own, thread));
        for thread in world.threads().filter(|thread| !survives(thread)) {
            collector.roots.fibers.abandon_current(thread);
            collector.harvest(thread, &mut collector.books.lock().held().ledger);
        }
        world.keep_only(survives);
        collector.background.forget_threads();
        collector.heap.report.stats.set(GcStat::AttachedThreads, own.is_some().into());
        if !collector.locker.keep_holder(own.is_some_and(|own| own.local().locker_depth > 0)) {
            collector.world.lift_alert();
        }
    });
}
