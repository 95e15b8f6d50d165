//! The threads that help in large pauses. They start when first needed, and persist.
//!
//! The thread that runs a pause is always worker 0. It wakes the others only once the work has proved large, and does
//! not wait for any that turn up after the work is done.

use crate::heap::Heap;
use crate::os;
use crate::policy::Fault;
use parking_lot::{Condvar, Mutex};
use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::thread::JoinHandle;
use std::time::Instant;

type Job = dyn Fn(usize) + Sync;

#[derive(Default)]
struct Board {
    /// The job on offer, and the next worker number for it.
    job: Option<&'static Job>,
    next_worker: usize,
    closing: bool,
}

#[derive(Default)]
struct Shared {
    board: Mutex<Board>,
    offered: Condvar,
    at_work: AtomicUsize,
}

pub struct Workers {
    /// Worker 0 included.
    pub count: usize,
    shared: Arc<Shared>,
    helpers: Mutex<Vec<JoinHandle<()>>>,
    /// Whether any job woke the helpers since this was last cleared.
    pub were_woken: AtomicBool,
}

fn serve(shared: &Shared, count: usize) {
    let mut board = shared.board.lock();
    while !board.closing {
        match board.job.filter(|_| board.next_worker < count) {
            None => shared.offered.wait(&mut board),
            Some(job) => {
                let worker = board.next_worker;
                board.next_worker += 1;
                shared.at_work.fetch_add(1, Relaxed);
                parking_lot::MutexGuard::unlocked(&mut board, || {
                    job(worker);
                    shared.at_work.fetch_sub(1, Release);
                });
            }
        }
    }
}

impl Workers {
    pub fn new(count: usize) -> Self {
        Self {
            count: count.max(1),
            shared: Arc::default(),
            helpers: Mutex::default(),
            were_woken: AtomicBool::new(false),
        }
    }

    fn offer(&self, heap: &Heap, job: &'static Job) {
        let mut helpers = self.helpers.lock();
        while helpers.len() + 1 < self.count && !heap.faults.strikes(Fault::Thread) {
            let (shared, count) = (Arc::clone(&self.shared), self.count);
            match os::spawn("gleaner-worker", move || serve(&shared, count)) {
                Ok(helper) => helpers.push(helper),
                Err(error) => {
                    log::debug!("this pause goes on with fewer workers: {error}");
                    break;
                }
            }
        }
        *self.shared.board.lock() = Board { job: Some(job), next_worker: 1, closing: false };
        self.shared.offered.notify_all();
        self.were_woken.store(true, Relaxed);
    }

    /// Runs `lead` on this thread. If it calls its argument, the helpers run `help` with their worker numbers.
    pub fn with_help<R>(
        &self,
        heap: &Heap,
        phase: &str,
        help: impl Fn(usize) + Sync,
        lead: impl FnOnce(&dyn Fn()) -> R,
    ) -> R {
        let job = |worker| {
            let started = Instant::now();
            help(worker);
            heap.report.span(phase, started);
        };
        // SAFETY: the job is withdrawn, and every helper that took it has finished, before this function returns.
        let job = unsafe { std::mem::transmute::<&(dyn Fn(usize) + Sync), &'static Job>(&job) };
        let (is_offered, started) = (Cell::new(false), Instant::now());
        let result = lead(&|| {
            if self.count > 1 && !is_offered.replace(true) {
                self.offer(heap, job);
            }
        });
        heap.report.span(phase, started);
        if is_offered.get() {
            self.shared.board.lock().job = None;
            let mut patience = os::sync::Patience::default();
            while self.shared.at_work.load(Acquire) != 0 {
                patience.wait();
            }
        }
        result
    }

    /// Covers `0..count` in pieces of `grain`, in parallel if there are more than a few.
    pub fn share(&self, heap: &Heap, phase: &str, count: usize, grain: usize, each: impl Fn(Range<usize>) + Sync) {
        let next = AtomicUsize::new(0);
        let work = |_| {
            while let Some(start) = Some(next.fetch_add(grain, Relaxed)).filter(|&start| start < count) {
                each(start..count.min(start + grain));
            }
        };
        self.with_help(heap, phase, work, |wake| {
            if count > grain {
                wake();
            }
            work(0);
        });
    }

    /// Joins the helpers. They start again when needed.
    pub fn dismiss(&self) {
        self.shared.board.lock().closing = true;
        self.shared.offered.notify_all();
        self.helpers.lock().drain(..).for_each(|helper| helper.join().expect("a panic aborts"));
        self.shared.board.lock().closing = false;
    }
}
