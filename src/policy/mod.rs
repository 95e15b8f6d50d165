//! The options, and every decision that is arithmetic: nothing here touches a heap. Sizes are in bytes, and times in
//! nanoseconds.

mod candidates;
mod estimate;
mod lab_size;
mod nursery;
mod options;
mod pacer;
mod predictor;
mod sizing;
mod strategy;
mod tenuring;

pub use {
    candidates::*, lab_size::*, nursery::*, options::*, pacer::*, predictor::*, sizing::*, strategy::*, tenuring::*,
};

pub const MB: usize = 1 << 20;
