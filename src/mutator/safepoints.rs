//! Stopping and resuming threads, without signals.
//!
//! A stopper raises each thread's poll flag and then reads its state. A thread that leaves the native state writes its
//! state and then reads its flag. A full fence stands between each write and read, so one always sees the other. Both
//! words are the thread's own, so a change of state touches no shared cache line.
//!
//! It is the stopper that sets parked threads running again. The next stop must then wait for their next safepoint, so
//! no thread starves, and memory granted in a pause reaches its thread before another pause can take it away.

use crate::os::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::os::sync::atomic::{AtomicBool, AtomicU8, fence};
use crate::os::sync::{Condvar, Held, Mutex, MutexGuard, Patience};
use std::sync::Arc;
use std::time::{Duration, Instant};

const RUNNING: u8 = 0;
const NATIVE: u8 = 1;
/// Runs again when the stop ends.
const PARKED: u8 = 2;
/// Waits for its alert to be lifted.
const WAITING: u8 = 3;

const WARN_AFTER: Duration = Duration::from_secs(1);

pub struct Presence {
    state: AtomicU8,
    /// Raised in a stop, and lifted under the gate. The GCLocker uses it to say that a collection is pending.
    alert: AtomicBool,
}

impl Default for Presence {
    fn default() -> Self {
        Self { state: AtomicU8::new(NATIVE), alert: AtomicBool::new(false) }
    }
}

impl Presence {
    /// For the thread itself.
    #[inline(always)]
    pub fn is_running(&self) -> bool {
        self.state.load(Relaxed) == RUNNING
    }

    #[inline(always)]
    pub fn is_alerted(&self) -> bool {
        self.alert.load(Acquire)
    }
}

pub trait Participant {
    fn presence(&self) -> &Presence;
    /// Relaxed accesses to the poll flag.
    fn set_poll(&self, raised: bool);
    fn is_polled(&self) -> bool;
    fn describe(&self) -> String;
}

struct Gate<T> {
    threads: Vec<Arc<T>>,
    stopping: bool,
    /// Whether this stop found more threads running than there are CPUs.
    is_crowded: bool,
    alerted: bool,
}

pub struct Safepoints<T> {
    gate: Mutex<Gate<T>>,
    /// The stopper sleeps on the first, and stopped threads on the second.
    arrived: Condvar,
    resumed: Condvar,
    cpus: usize,
}

impl<T: Participant> Safepoints<T> {
    pub fn new(cpus: usize) -> Self {
        let gate = Mutex::new(Gate { threads: Vec::new(), stopping: false, is_crowded: false, alerted: false });
        Self { gate, arrived: Condvar::new(), resumed: Condvar::new(), cpus }
    }

    fn gate(&self) -> MutexGuard<'_, Gate<T>> {
        self.gate.lock().held()
    }

    pub fn hold_for_fork(&self) -> impl Sized + '_ {
        self.gate()
    }

    /// Adds a thread, in the native state.
    pub fn join(&self, thread: Arc<T>) {
        let mut gate = self.gate();
        thread.set_poll(gate.stopping);
        thread.presence().alert.store(gate.alerted, Relaxed);
        gate.threads.push(thread);
    }

    /// A stop that is already waiting for the thread will still visit it, so it must have no roots left.
    pub fn leave(&self, thread: &T) {
        let mut gate = self.gate();
        thread.presence().state.store(NATIVE, Release);
        gate.threads.retain(|other| !std::ptr::eq(&**other, thread));
        self.arrived.notify_one();
    }

    #[inline]
    pub fn to_native(&self, thread: &T) {
        thread.presence().state.store(NATIVE, Release);
        fence(SeqCst);
        if thread.is_polled() {
            self.announce_arrival();
        }
    }

    #[cold]
    fn announce_arrival(&self) {
        let _gate = self.gate();
        self.arrived.notify_one();
    }

    #[inline]
    pub fn to_running(&self, thread: &T) {
        thread.presence().state.store(RUNNING, Relaxed);
        fence(SeqCst);
        self.poll(thread);
        // A lowered flag may be the only sign that a pause has come and gone.
        fence(Acquire);
    }

    #[inline(always)]
    pub fn poll(&self, thread: &T) {
        if thread.is_polled() {
            self.park(thread);
        }
    }

    #[cold]
    fn park(&self, thread: &T) {
        let gate = self.gate();
        if gate.stopping { self.sleep(gate, thread, PARKED) } else { thread.set_poll(false) }
    }

    fn sleep(&self, gate: MutexGuard<'_, Gate<T>>, thread: &T, state: u8) {
        let is_asleep = || thread.presence().state.load(Acquire) != RUNNING;
        thread.presence().state.store(state, Release);
        let is_crowded = gate.is_crowded;
        drop(gate);
        self.arrived.notify_one();
        // Most pauses are shorter than a trip through the scheduler, unless others need this CPU to reach their safepoints.
        let mut patience = Patience::default();
        while !is_crowded && is_asleep() && !patience.is_exhausted() {
            patience.wait();
        }
        if is_asleep() {
            let mut gate = self.gate();
            while is_asleep() {
                gate = self.resumed.wait(gate).held();
            }
        }
    }

    /// Waits, letting stops go ahead, until the alert is lifted or a stop wakes this thread.
    pub fn wait_while_alerted(&self, thread: &T) {
        let gate = self.gate();
        if gate.alerted {
            self.sleep(gate, thread, WAITING);
        }
    }

    /// For a running thread, which keeps a stop from seeing the alert half lifted.
    pub fn lift_alert(&self) {
        let mut gate = self.gate();
        gate.alerted = false;
        for presence in gate.threads.iter().map(|thread| thread.presence()) {
            presence.alert.store(false, Release);
            if presence.state.load(Relaxed) == WAITING {
                presence.state.store(if gate.stopping { PARKED } else { RUNNING }, Release);
            }
        }
        self.resumed.notify_all();
    }

    /// Stops every thread but the caller, which is running or not attached. If another stop is under way, it waits that
    /// out and returns `None`: the caller's reason may be gone. It also does if the threads take over `give_up_after`.
    pub fn stop(&self, caller: Option<&T>, give_up_after: Duration) -> Option<StoppedThreads<'_, T>> {
        let mut gate = self.gate();
        if gate.stopping {
            match caller {
                Some(caller) => self.sleep(gate, caller, PARKED),
                None => drop(self.resumed.wait(gate)),
            }
            return None;
        }
        gate.stopping = true;
        let threads = gate.threads.clone();
        gate.is_crowded = threads.len() > self.cpus
            && threads.iter().filter(|thread| thread.presence().is_running()).count() > self.cpus;
        threads.iter().for_each(|thread| thread.set_poll(true));
        drop(gate);
        fence(SeqCst);
        let started = Instant::now();
        let mut patience = Patience::default();
        let mut others = threads.iter().filter(|thread| !caller.is_some_and(|caller| std::ptr::eq(&***thread, caller)));
        let all_stopped = others.all(|thread| self.wait_for(thread, &mut patience, started, give_up_after));
        Some(StoppedThreads { safepoints: self, threads, waited: started.elapsed() }).filter(|_| all_stopped)
    }

    fn wait_for(&self, thread: &T, patience: &mut Patience, started: Instant, give_up_after: Duration) -> bool {
        let is_running = || thread.presence().state.load(Acquire) == RUNNING;
        while is_running() && !patience.is_exhausted() {
            patience.wait();
        }
        let mut warn_after = WARN_AFTER;
        while is_running() && started.elapsed() < give_up_after {
            let gate = self.gate();
            if is_running() {
                drop(self.arrived.wait_timeout(gate, give_up_after.min(WARN_AFTER / 8)));
            }
            if started.elapsed() > warn_after && is_running() {
                warn_after *= 4;
                log::warn!(
                    "{} has not reached a safepoint for {:.1?}, and holds up a collection; long loops need gc_safepoint, \
                     and anything that blocks needs gc_call_native",
                    thread.describe(),
                    started.elapsed()
                );
            }
        }
        // A thread that has been seen stopped may flicker to running on its way back from native, and touches nothing.
        started.elapsed() < give_up_after || !is_running()
    }
}

/// The threads resume when this is dropped.
pub struct StoppedThreads<'a, T: Participant> {
    safepoints: &'a Safepoints<T>,
    threads: Vec<Arc<T>>,
    /// How long the threads took to stop.
    pub waited: Duration,
}

impl<T: Participant> StoppedThreads<'_, T> {
    /// The caller too.
    pub fn threads(&self) -> impl Iterator<Item = &T> {
        self.threads.iter().map(|thread| &**thread)
    }

    pub fn raise_alert(&self) {
        let mut gate = self.safepoints.gate();
        gate.alerted = true;
        gate.threads.iter().for_each(|thread| thread.presence().alert.store(true, Relaxed));
    }

    /// Lets a thread that waits for the alert resume with the others.
    pub fn wake(&self, thread: &T) {
        let _ = thread.presence().state.compare_exchange(WAITING, PARKED, Relaxed, Relaxed);
    }

    /// In the child of a `fork`: forgets the threads that did not come along.
    pub fn keep_only(&mut self, survives: impl Fn(&T) -> bool) {
        self.threads.retain(|thread| survives(thread));
        self.safepoints.gate().threads.retain(|thread| survives(thread));
    }
}

impl<T: Participant> Drop for StoppedThreads<'_, T> {
    fn drop(&mut self) {
        let mut gate = self.safepoints.gate();
        gate.stopping = false;
        // Releases the pause's work to native threads, which will read only their flag.
        fence(Release);
        for thread in &gate.threads {
            thread.set_poll(false);
            if thread.presence().state.load(Relaxed) == PARKED {
                thread.presence().state.store(RUNNING, Release);
            }
        }
        drop(gate);
        self.safepoints.resumed.notify_all();
    }
}
