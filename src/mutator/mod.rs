//! The program's threads: their states, buffers, barriers and roots.

mod barrier;
mod fibers;
mod fields;
mod inline;
mod load_barrier;
mod roots;
mod safepoints;
mod thread;
mod tlab;

pub use {barrier::*, fibers::*, inline::*, roots::*, safepoints::*, thread::*};

/// The threads of one heap.
pub type World = Safepoints<Mutator>;

/// Proof that no other thread is running in the heap.
pub type Stopped<'a> = StoppedThreads<'a, Mutator>;
