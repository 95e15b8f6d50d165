//! The age at which survivors are promoted.

use crate::object::Header;

/// Bytes copied within the young generation, by the age that they had before.
#[derive(Default, Clone, Copy)]
pub struct AgeTable([usize; Header::MAX_AGE + 1]);

impl AgeTable {
    #[inline(always)]
    pub fn add(&mut self, age: usize, bytes: usize) {
        self.0[age] += bytes;
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, bytes)| *sum += bytes);
    }

    pub fn total(&self) -> usize {
        self.0.iter().sum()
    }

    /// The age from which the next pause promotes, so that the younger survivors fit in `desired` bytes.
    pub fn threshold(&self, desired: usize) -> usize {
        let mut younger = 0;
        let first_too_many = self.0.iter().position(|bytes| {
            younger += bytes;
            younger > desired
        });
        first_too_many.map_or(Header::MAX_AGE, |age| (age + 1).min(Header::MAX_AGE))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_threshold_falls_as_survivors_overflow() {
        let table = AgeTable([100, 50, 25, 0]);
        assert_eq!([500, 160, 120, 90].map(|desired| table.threshold(desired)), [3, 3, 2, 1]);
    }
}
