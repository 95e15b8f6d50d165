//! Gleaner: a region-based, generational, parallel, concurrent and compacting garbage collector behind a C interface.
//!
//! Hosts use `include/gleaner.h`. The modules below are layers, and each imports only those listed after it:
//! `ffi`, `collector`, `trace`, `mutator`, `heap`, `policy`, `object`, `report`, `os`.
//! `collector` opens with the story of a collection, and `docs/architecture.md` gives the invariants.

mod collector;
pub mod ffi;
mod heap;
#[cfg(all(test, loom))]
mod models;
mod mutator;
mod object;
mod os;
mod policy;
mod report;
mod trace;
