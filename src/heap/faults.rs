//! `inject=`: failures on demand, so that the paths which handle them get run.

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

/// Spreads every bit of the input over the output.
pub fn scramble(word: usize) -> usize {
    let fold = |word: usize| {
        let product = word as u128 * 0x9e37_79b9_7f4a_7c15;
        product as usize ^ (product >> 64) as usize
    };
    fold(fold(word ^ 0x5851_f42d_4c95_7f2d))
}
