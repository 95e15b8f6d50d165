//! Loom models of the concurrent protocols, on the real code: `RUSTFLAGS="--cfg loom" cargo test --lib models`.
//!
//! Besides the assertions, loom fails a model that deadlocks, or in which two accesses to a `Plain` are not ordered.

mod cards;
mod forwarding;
mod locker;
mod safepoints;
mod worklist;

use crate::mutator::{Participant, Presence, Safepoints};
use loom::cell::UnsafeCell;
use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};
use loom::thread::JoinHandle;
use std::sync::Arc;

/// Runs `model` in every interleaving that has at most `preemptions`.
fn check(preemptions: usize, model: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.check(model);
}

fn spawn<S: 'static, R: 'static>(shared: &Arc<S>, body: impl FnOnce(&S) -> R + 'static) -> JoinHandle<R> {
    let shared = Arc::clone(shared);
    loom::thread::spawn(move || body(&shared))
}

/// Memory that only the protocol under test guards.
#[derive(Default)]
struct Plain<T>(UnsafeCell<T>);

// SAFETY: loom runs one thread at a time, and checks every access.
unsafe impl<T> Sync for Plain<T> {}

impl<T: Copy> Plain<T> {
    fn get(&self) -> T {
        // SAFETY: as above.
        self.0.with(|value| unsafe { *value })
    }

    fn update(&self, change: impl FnOnce(&mut T)) {
        // SAFETY: as above.
        self.0.with_mut(|value| change(unsafe { &mut *value }));
    }
}

/// Stands in for `Mutator`.
#[derive(Default)]
struct Thread {
    presence: Presence,
    poll: AtomicBool,
    holds_locker: Plain<bool>,
}

impl Thread {
    fn attach(world: &Safepoints<Self>) -> Arc<Self> {
        let thread = Arc::<Self>::default();
        world.join(Arc::clone(&thread));
        world.to_running(&thread);
        thread
    }
}

impl Participant for Thread {
    fn presence(&self) -> &Presence {
        &self.presence
    }

    fn set_poll(&self, raised: bool) {
        self.poll.store(raised, Relaxed);
    }

    fn is_polled(&self) -> bool {
        self.poll.load(Relaxed)
    }

    fn describe(&self) -> String {
        "a modelled thread".to_owned()
    }
}

impl Default for Safepoints<Thread> {
    fn default() -> Self {
        Self::new(usize::MAX)
    }
}
