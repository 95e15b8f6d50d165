//! Why a collection is asked for, and what came of the request.

/// Why a collection is wanted. The cause decides its kind. In a heap without a young generation (`mode=passive`,
/// `moving=off`) a young collection covers the whole heap, and with `moving=off` nothing is compacted.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq, Debug, strum::FromRepr)]
pub enum GcCause {
    /// A full compaction, which also hands free memory above `min-heap` back to the OS.
    Explicit,
    /// A young collection.
    AllocationFailure,
    /// A young collection.
    GcLocker,
    /// A young collection.
    Young,
    /// A young collection that starts marking the old generation, unless that is under way.
    StartMarking,
    /// A short slice of the old generation's cycle, on this thread. `GC_OUTCOME_SKIPPED` once none is under way.
    Step,
    /// The host has time to spare: a whole cycle in short pauses, after which free memory goes back to the OS.
    Idle,
    /// As `GC_CAUSE_EXPLICIT`, logged under its own name.
    MemoryPressure,
}

/// What came of `gc_collect`.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum GcOutcome {
    Collected,
    /// The GCLocker is held. The last thread to leave it runs the collection.
    Deferred,
    /// Another collection served the request.
    Skipped,
    /// `mode=epsilon` never collects.
    Ignored,
    /// See `gc_last_error`.
    Error,
}

impl GcCause {
    pub(super) fn returns_memory(self) -> bool {
        matches!(self, Self::Explicit | Self::MemoryPressure)
    }

    /// The spelling that parsers of HotSpot's log know.
    pub(super) fn log_name(self) -> &'static str {
        match self {
            Self::Explicit => "System.gc()",
            Self::AllocationFailure => "Allocation Failure",
            Self::GcLocker => "GCLocker Initiated GC",
            Self::Young | Self::StartMarking | Self::Step => "G1 Evacuation Pause",
            Self::Idle => "G1 Periodic Collection",
            Self::MemoryPressure => "Diagnostic Command",
        }
    }
}

/// Kinds of collection. Each serves a request for any kind before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Kind {
    Young,
    StartMarking,
    Full,
    /// A full collection that leaves nothing undone for the sake of speed.
    LastResort,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Demand {
    pub kind: Kind,
    pub cause: GcCause,
}

impl Demand {
    pub fn of(cause: GcCause) -> Self {
        let kind = match cause {
            GcCause::Explicit | GcCause::MemoryPressure => Kind::Full,
            GcCause::StartMarking | GcCause::Idle => Kind::StartMarking,
            GcCause::AllocationFailure | GcCause::GcLocker | GcCause::Young | GcCause::Step => Kind::Young,
        };
        Self { kind, cause }
    }

    /// One demand that serves both.
    pub fn and(self, other: Self) -> Self {
        let rank = |demand: &Self| (demand.cause.returns_memory(), demand.kind);
        Self { kind: self.kind.max(other.kind), cause: std::cmp::max_by_key(self, other, rank).cause }
    }
}

/// How many collections have served each `Kind`. A request notes these, and is dropped if its count has changed by the
/// time that the threads have stopped.
#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub struct Counts([usize; 4]);

impl Counts {
    pub fn count(&mut self, kind: Kind) {
        self.0[..=kind as usize].iter_mut().for_each(|count| *count += 1);
    }

    pub fn has_served(&self, kind: Kind, since: Self) -> bool {
        self.0[kind as usize] != since.0[kind as usize]
    }
}
