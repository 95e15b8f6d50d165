//! Work stealing: each batch is done once, no worker leaves early, and one that is alone has the heap to itself.

use super::{Plain, check, spawn};
use crate::trace::worklist::Worklist;
use std::sync::Arc;

const BATCHES: usize = 3;

/// A chain of batches, each of which shares the next.
struct Job {
    list: Worklist<usize>,
    times_done: [Plain<usize>; BATCHES],
    /// Read by any worker with a batch, and written only by one that is alone.
    heap: Plain<()>,
}

impl Job {
    fn work(&self, worker: usize, mut first: Option<usize>) {
        while let Some(batch) = first.take().or_else(|| self.list.steal(worker)) {
            if batch + 1 < BATCHES {
                self.list.share(worker, batch + 1);
            }
            if self.list.is_alone() {
                self.heap.update(|_| ());
            }
            self.heap.get();
            self.times_done[batch].update(|times| *times += 1);
            self.list.finish_batch();
        }
        assert_eq!(self.times_done.each_ref().map(Plain::get), [1; BATCHES]);
    }
}

#[test]
fn workers_leave_only_when_all_is_done_and_are_alone_only_when_they_are() {
    check(2, || {
        let job = Arc::new(Job { list: Worklist::new(2), times_done: Default::default(), heap: Plain::default() });
        let helper = spawn(&job, |job| job.work(1, None));
        job.work(0, Some(0));
        helper.join().unwrap();
    });
}
