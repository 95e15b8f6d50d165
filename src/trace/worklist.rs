//! Work stealing, and knowing when all work is done. Each worker keeps a private stack, and puts a batch on its shelf
//! only when another is hungry.

use crate::os::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use crate::os::sync::atomic::{AtomicIsize, AtomicUsize};
use crate::os::sync::{Held, Mutex, Patience};
use crossbeam_utils::CachePadded;

struct Shelf<B> {
    /// A hint, so that thieves pass an empty shelf without writing to it.
    stocked: AtomicUsize,
    batches: Mutex<Vec<B>>,
}

pub struct Worklist<B> {
    shelves: Box<[CachePadded<Shelf<B>>]>,
    /// Batches on shelves or in workers' hands. Only a holder of one adds to it, so zero is final.
    outstanding: CachePadded<AtomicUsize>,
    /// Workers looking for a batch, less batches on shelves.
    hunger: CachePadded<AtomicIsize>,
}

impl<B> Worklist<B> {
    /// Worker 0 starts out holding the only batch.
    pub fn new(workers: usize) -> Self {
        let shelf = |_| CachePadded::new(Shelf { stocked: AtomicUsize::new(0), batches: Mutex::new(Vec::new()) });
        Self {
            shelves: (0..workers).map(shelf).collect(),
            outstanding: AtomicUsize::new(1).into(),
            hunger: AtomicIsize::new(0).into(),
        }
    }

    /// Whether the caller holds the only batch. Nobody else can then touch the heap until the caller shares, so it needs
    /// no atomics. The acquire takes over what finished workers did.
    #[inline]
    pub fn is_alone(&self) -> bool {
        self.outstanding.load(Acquire) == 1
    }

    #[inline]
    pub fn is_anyone_hungry(&self) -> bool {
        self.hunger.load(Relaxed) > 0
    }

    pub fn share(&self, worker: usize, batch: B) {
        self.outstanding.fetch_add(1, Relaxed);
        self.hunger.fetch_sub(1, Relaxed);
        let shelf = &self.shelves[worker];
        let mut batches = shelf.batches.lock().held();
        batches.push(batch);
        shelf.stocked.store(batches.len(), Relaxed);
    }

    pub fn finish_batch(&self) {
        self.outstanding.fetch_sub(1, AcqRel);
    }

    /// Waits for a batch, for a worker that holds none. `None` means that all work is done.
    pub fn steal(&self, worker: usize) -> Option<B> {
        self.hunger.fetch_add(1, Relaxed);
        let mut patience = Patience::default();
        while self.outstanding.load(Acquire) != 0 {
            let shelves = self.shelves[worker..].iter().chain(&self.shelves[..worker]);
            for shelf in shelves.filter(|shelf| shelf.stocked.load(Relaxed) != 0) {
                let mut batches = shelf.batches.lock().held();
                if let Some(batch) = batches.pop() {
                    shelf.stocked.store(batches.len(), Relaxed);
                    return Some(batch);
                }
            }
            patience.wait();
        }
        None
    }
}
