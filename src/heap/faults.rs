//! `inject=`: failures on demand, so that the paths which handle them get run.

use super::copy::scramble;
use crate::policy::{Fault, Options};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub struct Faults {
    wanted: Vec<Fault>,
    draws: AtomicUsize,
}

impl Faults {
    pub fn new(options: &Options) -> Self {
        Self { wanted: options.inject.clone(), draws: AtomicUsize::new(scramble(options.seed)) }
    }

    /// Whether this attempt should fail.
    #[inline]
    pub fn strikes(&self, fault: Fault) -> bool {
        let one_in = if fault == Fault::Mmap { 16 } else { 2 };
        self.wanted.contains(&fault) && scramble(self.draws.fetch_add(1, Relaxed)).is_multiple_of(one_in)
    }
}
