//! Locks and atomics for the protocols that loom models: the real ones, or loom's under `--cfg loom`.
//!
//! The locks come from `std`, whose futexes keep no process-wide table of waiters and so survive `fork`.

#[cfg(loom)]
pub use loom::sync::{Condvar, Mutex, MutexGuard, atomic};
#[cfg(not(loom))]
pub use std::sync::{Condvar, Mutex, MutexGuard, atomic};

/// Implements a trait for one of `std`'s atomics and for loom's twin of it, so that models check the real orderings.
macro_rules! impl_for_atomic {
    ($name:ident for $atomic:ident $body:tt) => {
        impl $name for std::sync::atomic::$atomic $body
        #[cfg(loom)]
        impl $name for loom::sync::atomic::$atomic $body
    };
}
pub(crate) use impl_for_atomic;

/// A panic aborts the process, so no lock is ever left poisoned.
pub trait Held<G> {
    fn held(self) -> G;
}

impl<G> Held<G> for std::sync::LockResult<G> {
    #[inline]
    fn held(self) -> G {
        self.unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

/// Waits briefly for another thread: spinning at first, then giving up the CPU, which it may need.
#[derive(Default)]
pub struct Patience(u32);

impl Patience {
    const SPINS: u32 = if cfg!(loom) { 0 } else { 200 };

    pub fn wait(&mut self) {
        self.0 += 1;
        if self.is_spinning() {
            std::hint::spin_loop();
        } else {
            #[cfg(loom)]
            loom::thread::yield_now();
            #[cfg(not(loom))]
            std::thread::yield_now();
        }
    }

    pub fn is_spinning(&self) -> bool {
        self.0 < Self::SPINS
    }

    /// True once the wait has gone on so long that sleeping is cheaper.
    pub fn is_exhausted(&self) -> bool {
        self.0 >= Self::SPINS * 2
    }
}
