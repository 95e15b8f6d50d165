//! The C surface: checks arguments, converts them and calls down. Doc comments here become the C header.
//!
//! Every export trusts its pointers to be NULL or what the header says they are, so none repeats that under "Safety".
#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod access;
mod allocation;
mod arguments;
mod control;
mod death;
mod heaps;
mod inspection;
mod roots;
mod threads;

pub use {access::*, allocation::*, control::*, death::*, heaps::*, inspection::*, roots::*, threads::*};
