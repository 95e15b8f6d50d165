//! The counters behind `gc_heap_stat`. Slow paths and pauses write them; any thread reads them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use strum::EnumCount;

/// A statistic. Counts and sums run from the heap's creation.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq, strum::FromRepr, EnumCount)]
pub enum GcStat {
    /// Young collections, full collections and marking cycles together.
    Collections,
    /// Young pauses, mixed ones included.
    YoungCollections,
    FullCollections,
    /// Bytes in objects that have not been found dead, and in threads' buffers.
    UsedBytes,
    /// Heap memory taken from the OS, without side tables. At most `max-heap`.
    CommittedBytes,
    CopiedBytes,
    /// The part of `GC_STAT_COPIED_BYTES` that load barriers copied, up to the last pause.
    MutatorCopiedBytes,
    PauseMaxNs,
    PauseTotalNs,
    Pauses,
    /// Time spent waiting for threads to reach safepoints, which is not part of the pauses.
    SafepointWaitTotalNs,
    MixedCollections,
    /// Finished cycles of old-generation marking, without those of full collections.
    MarkingCycles,
    /// 1 from the start of marking until the last mixed pause that follows from it, else 0.
    CycleActive,
    /// Finished cycles of concurrent evacuation.
    ConcurrentEvacuations,
    MaxHeapBytes,
    /// The size that the heap keeps to at present.
    CapacityBytes,
    /// Bytes that survived the last marking.
    LiveBytes,
    /// Bytes that became old by being copied.
    PromotedByCopyBytes,
    PromotedInPlaceBytes,
    BornOldBytes,
    /// Bytes handed to threads as TLABs.
    TlabBytes,
    TlabRefills,
    GclabRefills,
    /// Buffer tails that were too short to use. The heuristics do not count them as garbage.
    BufferWasteBytes,
    /// Bytes in old regions that were dead at the last sweep, and have not been evacuated since.
    OldGarbageBytes,
    /// Objects that stayed in place because a copy found no space.
    FailedCopies,
    /// Objects that evacuating pauses left in place for a pin.
    PinnedObjects,
    CardsScanned,
    ChunksClaimed,
    /// Words of stacks and conservative ranges that pauses read.
    StackWordsScanned,
    /// Visits to weak references, ephemerons and their keys.
    WeakVisits,
    /// Pauses that woke worker threads.
    ParallelPauses,
    /// The threads that a large pause uses.
    Workers,
    /// Time that allocating threads spent helping concurrent work.
    AssistNs,
    /// Collections that the GCLocker deferred and then ran.
    LockerCollections,
    /// Finalizers that wait for `gc_finalizers_run`.
    QueuedFinalizers,
    ExternalBytes,
    AttachedThreads,
    /// Bytes of eden that were zeroed on a spare CPU, ahead of the program.
    ZeroedAheadBytes,
}

/// Relaxed, since nothing is published through a statistic but by `subtract_one`.
pub struct Stats([AtomicU64; GcStat::COUNT]);

impl Default for Stats {
    fn default() -> Self {
        Self(std::array::from_fn(|_| AtomicU64::new(0)))
    }
}

impl Stats {
    pub fn get(&self, stat: GcStat) -> u64 {
        self.0[stat as usize].load(Relaxed)
    }

    pub fn set(&self, stat: GcStat, value: usize) {
        self.0[stat as usize].store(value as u64, Relaxed);
    }

    pub fn add(&self, stat: GcStat, amount: usize) {
        if amount != 0 {
            self.0[stat as usize].fetch_add(amount as u64, Relaxed);
        }
    }

    /// Releases, so that whoever sees the count of threads fall to zero may free the heap.
    pub fn subtract_one(&self, stat: GcStat) {
        self.0[stat as usize].fetch_sub(1, std::sync::atomic::Ordering::Release);
    }

    pub fn raise(&self, stat: GcStat, value: usize) {
        self.0[stat as usize].fetch_max(value as u64, Relaxed);
    }
}

/// What has just ended.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GcEvent {
    YoungPause,
    MixedPause,
    FullPause,
    /// A pause that moves nothing, within a marking cycle.
    MarkingPause,
    MarkingCycle,
}
