//! Per-thread buffer sizing: double on each refill, decay after each collection.
//! A thread that rarely allocates or copies keeps a small buffer; a busy one soon stops refilling.

const MIN_BYTES: usize = 2 << 10;

/// The size that a thread asked for at its last refill.
#[derive(Default, Clone, Copy)]
pub struct LabSize(usize);

impl LabSize {
    /// The size to ask for now.
    pub fn double(&mut self, max_bytes: usize) -> usize {
        self.0 = (self.0 * 2).clamp(MIN_BYTES, max_bytes);
        self.0
    }

    pub fn decay(&mut self) {
        self.0 = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_up_to_the_limit_and_starts_over() {
        let mut size = LabSize::default();
        assert_eq!([(); 5].map(|()| size.double(10_000)), [2048, 4096, 8192, 10_000, 10_000]);
        size.decay();
        assert_eq!(size.double(10_000), 2048);
    }
}
