//! The cycles, and who starts them.
//!
//! 1. Threads allocate until the interval's budget is spent (`allocation`). While objects are young, a young pause
//!    follows (`young`), which copies the survivors or promotes everything in place. While they are born old, there is
//!    nothing to do until marking is due. Each pause plans the next interval (`plan`).
//! 2. When old space runs short, a pause starts marking (`cycle`). The rest of the cycle is done in short `steps`, by the
//!    collector's threads (`background`) and by allocating threads when those fall behind: marking, clearing weak
//!    references, finding finalizable objects, running release callbacks, and sweeping. Short pauses separate them.
//! 3. The `cleanup` pause frees empty regions and offers the gaps of the others. If that is not enough, it chooses
//!    candidates. Their remembered sets are built in more steps, and `mixed` pauses evacuate them; or, in
//!    `mode=concurrent`, steps do that too.
//! 4. An allocation that finds no room helps the cycle to its end. The last resort is the full compaction (`full`).
//!
//! Collections that move objects wait while any thread holds the GCLocker (`locker`).

mod allocation;
mod attachments;
mod background;
pub(crate) mod cause;
mod chores;
mod cleanup;
mod critical;
mod cycle;
mod fork;
mod full;
mod inspection;
pub(crate) mod locker;
mod mixed;
mod pacing;
mod pause;
mod plan;
mod requests;
mod steps;
mod weakness;
mod young;

pub use cause::{GcCause, GcOutcome};

use crate::heap::{Heap, Stage};
use crate::mutator::{Logs, Mutator, Roots, World};
use crate::object::{Encoding, GC_LAYOUT_CONSERVATIVE, LayoutSpec, WORD};
use crate::os::{self, sync::Held};
use crate::policy::{Mode, Options};
use crate::report::{Error, GcStat, Result, fatal};
use crate::trace::{Candidates, Ledger, Mortality, Workers, release};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// What only pauses, and running threads as they detach, have any business with.
struct Books {
    ledger: Ledger,
    planner: plan::Planner,
    cycle: cycle::CycleRecord,
    /// The number of the next line in the log.
    next_id: usize,
}

/// A heap, with its collector.
pub struct Collector {
    pub heap: Heap,
    pub roots: Roots,
    pub world: World,
    workers: Workers,
    logs: Arc<Logs>,
    books: Mutex<Books>,
    counts: Mutex<cause::Counts>,
    mortality: Mutex<Mortality>,
    candidates: Mutex<Candidates>,
    cycle: steps::CycleWork,
    pacing: pacing::Pacing,
    locker: locker::Locker,
    background: background::Background,
    /// Calls to `stop_collecting` that have not been undone.
    stops: AtomicUsize,
}

// SAFETY: the raw pointers inside are to fibers and threads, which the safepoint protocol guards.
unsafe impl Sync for Collector {}

impl Collector {
    pub fn create(options: Options, encoding: Encoding) -> Result<*const Self> {
        let cpus = os::usable_cpus();
        // Past a few cores, copying is bound by memory, and more threads gain less.
        let workers = options.workers.unwrap_or(cpus.min(8) + cpus.saturating_sub(8) * 5 / 8);
        let heap = Heap::new(options, encoding)?;
        heap.report.stats.set(GcStat::MaxHeapBytes, heap.max_bytes);
        heap.report.stats.set(GcStat::Workers, workers);
        let (logs, pacing) = (Arc::new(Logs::default()), pacing::Pacing::default());
        let planner = plan::Planner::begin(&heap, &logs, cpus);
        let collector = Box::into_raw(Box::new(Self {
            books: Mutex::new(Books { ledger: Ledger::default(), planner, cycle: Default::default(), next_id: 0 }),
            background: background::Background::new(workers),
            workers: Workers::new(workers),
            roots: Roots::default(),
            world: World::new(cpus),
            counts: Mutex::default(),
            mortality: Mutex::default(),
            candidates: Mutex::default(),
            cycle: Default::default(),
            locker: Default::default(),
            stops: AtomicUsize::new(0),
            heap,
            logs,
            pacing,
        }));
        fork::follow(collector);
        Ok(collector)
    }

    /// # Safety
    /// `collector` came from `create`, and is not used again if this succeeds.
    pub unsafe fn destroy(collector: *const Self) -> Result<()> {
        // SAFETY: the caller's promise.
        let this = unsafe { &*collector };
        let own = this.own_attachment();
        let others = this.heap.report.stats.get(GcStat::AttachedThreads) - u64::from(own.is_some());
        if others != 0 {
            return Err(
                this.misuse(&format!("{others} other threads are still attached, so the heap was left as it is"))
            );
        }
        // Pairs with the release by which the last of them left.
        std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
        own.map(|thread| this.detach(thread)).transpose()?;
        fork::unfollow(collector);
        this.background.stop();
        this.workers.dismiss();
        this.mortality.lock().held().watched.objects().for_each(|object| release(&this.heap, object.resolved()));
        this.heap.report.finish();
        // SAFETY: every thread that used it is gone.
        drop(unsafe { Box::from_raw(collector.cast_mut()) });
        Ok(())
    }

    #[inline(always)]
    pub fn of(thread: &Mutator) -> &Self {
        // SAFETY: a heap outlives its threads.
        unsafe { &*thread.owner.cast() }
    }

    #[cold]
    pub fn misuse(&self, message: &str) -> Error {
        if self.heap.options.verify {
            fatal(format_args!("{message}"));
        }
        Error::misuse(message)
    }

    pub fn stat(&self, stat: GcStat) -> u64 {
        let stats = &self.heap.report.stats;
        match stat {
            GcStat::Collections => [GcStat::YoungCollections, GcStat::FullCollections, GcStat::MarkingCycles]
                .map(|part| stats.get(part))
                .iter()
                .sum(),
            GcStat::CycleActive => (self.heap.stage() != Stage::Idle).into(),
            GcStat::ExternalBytes => self.pacing.external_bytes() as u64,
            _ => stats.get(stat),
        }
    }

    pub fn register_layout(&self, spec: &LayoutSpec) -> Result<u64> {
        let options = &self.heap.options;
        let stays_put = options.mode == Mode::Epsilon || (options.mode == Mode::Passive && !options.moving);
        if spec.flags & GC_LAYOUT_CONSERVATIVE != 0 && !stays_put {
            return Err(Error::refused("GC_LAYOUT_CONSERVATIVE needs mode=passive,moving=off"));
        }
        if self.heap.encoding.offset != 0 && spec.size == WORD {
            return Err(Error::refused(
                "size must be above 8 when gc_values.offset is 8, so that references point inside the object",
            ));
        }
        self.heap.layouts.register(spec)
    }

    pub fn stop_collecting(&self) {
        self.stops.fetch_add(1, Relaxed);
    }

    pub fn restart_collecting(&self) -> Result<()> {
        let restarted = self.stops.fetch_update(Relaxed, Relaxed, |stops| stops.checked_sub(1));
        restarted.map(drop).map_err(|_| self.misuse("collecting has not been stopped"))
    }

    /// Whether collections may start without being asked for.
    fn is_collecting(&self) -> bool {
        self.stops.load(Relaxed) == 0 && self.heap.options.mode != Mode::Epsilon
    }
}
