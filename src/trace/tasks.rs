//! A copying worker's stack of tasks, and the prefetching that keeps ahead of it. Copying waits on memory above all.

use crate::heap::Heap;
use crate::object::Address;

/// A task is a word whose low bits say what it is. The first three are slots, by `SlotKind`.
pub const TAG_MASK: usize = 7;
/// The position of a group in the list of dirty chunks.
pub const CHUNKS: usize = 4;
pub const SLICE: usize = 5;
/// An object whose trace callback must run.
pub const CALLBACK: usize = 6;

/// How far down the stack a slot is when its target starts to load, if it came in bulk.
const LOOKAHEAD: usize = 10;
/// Objects that were allocated together mostly survive together, so this much is loaded at a jump to another place.
const CLUSTER_BYTES: usize = 512;

#[derive(Default)]
pub struct Tasks {
    pub stack: Vec<usize>,
    /// The tasks below this came in bulk, and nothing has been loaded for them.
    cold: usize,
    last_warmed: Address,
}

impl Tasks {
    /// After a push of more slots than the CPU could load at once.
    pub fn note_bulk(&mut self) {
        self.cold = self.stack.len();
    }

    pub fn take_on(&mut self, batch: Vec<usize>) {
        self.stack.extend(batch);
        self.note_bulk();
    }

    /// The oldest tasks lead to the most work.
    pub fn take_older_half(&mut self) -> Vec<usize> {
        let half = self.stack.len() / 2;
        self.cold = self.cold.saturating_sub(half);
        self.stack.drain(..half).collect()
    }

    #[inline(always)]
    pub fn pop(&mut self, heap: &Heap) -> Option<usize> {
        let task = self.stack.pop()?;
        let warm = self.stack.len().saturating_sub(LOOKAHEAD);
        if self.cold > warm {
            for &task in &self.stack[warm..self.cold.min(self.stack.len())] {
                if task & TAG_MASK < CHUNKS {
                    let target = heap.bare_address(Address::new(task & !TAG_MASK).load());
                    prefetch_from(std::mem::replace(&mut self.last_warmed, target), target);
                }
            }
            self.cold = warm;
        }
        Some(task)
    }
}

/// Starts loading `target`, and its cluster if it is far from `known`. That lies mostly before it, since an object's
/// parts are usually allocated first.
#[inline(always)]
pub fn prefetch_from(known: Address, target: Address) {
    if target + CLUSTER_BYTES - known > 2 * CLUSTER_BYTES {
        (0..CLUSTER_BYTES / 64).for_each(|line| (target + 128 - line * 64).prefetch());
    } else {
        target.prefetch();
    }
}
