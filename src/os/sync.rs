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

/// Waits for another thread: spinning for some microseconds, then in short sleeps, since that thread may need the CPU.
/// It never yields, because Linux charges a whole time slice for each yield, and then starves the thread to make up.
#[derive(Default)]
pub struct Patience(u32);

impl Patience {
    const SPINS: u32 = if cfg!(loom) { 0 } else { 1000 };

    pub fn wait(&mut self) {
        if !self.is_exhausted() {
            self.0 += 1;
            return std::hint::spin_loop();
        }
        #[cfg(loom)]
        loom::thread::yield_now();
        #[cfg(not(loom))]
        std::thread::sleep(std::time::Duration::from_micros(20));
    }

    /// True once the wait has gone on so long that sleeping is cheaper.
    pub fn is_exhausted(&self) -> bool {
        self.0 == Self::SPINS
    }
}
