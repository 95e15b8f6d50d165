//! What an object is: its address, header and layout, and the words that refer to it.

mod address;
mod encoding;
mod header;
mod layout;
mod layouts;
mod shape;
mod visitor;
mod weak;

pub use {address::*, encoding::*, header::*, layout::*, layouts::*, shape::*, visitor::*, weak::*};
