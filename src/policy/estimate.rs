//! A decaying mean with its spread.

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub mean: f64,
    spread: f64,
}

impl Estimate {
    pub fn guess(mean: f64) -> Self {
        Self { mean, spread: mean / 4.0 }
    }

    /// `weight`, from 0 to 1, says how much the sample tells. Bad news is believed sooner than good.
    pub fn observe(&mut self, sample: f64, weight: f64) {
        let error = sample - self.mean;
        self.mean += error * weight * if error > 0.0 { 0.5 } else { 0.25 };
        self.spread += (error.abs() - self.spread) * weight * 0.2;
    }

    /// A value that few samples exceed.
    pub fn high(&self) -> f64 {
        self.mean + 1.5 * self.spread
    }
}
