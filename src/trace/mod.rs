//! Following references: the copy and mark loops, roots, remembered sets, weakness, compaction and verification.

mod callback_scan;
mod card_scan;
mod compact;
mod concurrent_copy;
mod ephemerons;
mod evacuation;
mod evacuator;
mod graph;
mod harvest;
mod mark_step;
mod marking;
mod mortality;
mod remembered;
mod roots;
mod slices;
mod stayers;
mod tasks;
mod verify;
mod workers;
pub(crate) mod worklist;

pub use {compact::*, concurrent_copy::*, evacuation::*, graph::*, marking::*, mortality::*, remembered::*, roots::*};
pub use {stayers::*, verify::*, workers::*};

use crate::heap::Heap;
use crate::mutator::{Registrations, Roots, Stopped};

/// What every phase of a pause works with.
#[derive(Clone, Copy)]
pub struct Pause<'a> {
    pub world: &'a Stopped<'a>,
    pub heap: &'a Heap,
    pub roots: &'a Roots,
    pub registrations: &'a Registrations,
    pub workers: &'a Workers,
}
