//! Everything that is specific to Linux or to a CPU.

mod cpu;
mod limits;
mod mapping;
mod stack;
pub mod sync;
mod thread;

pub use {cpu::*, limits::*, mapping::*, stack::*, thread::*};

#[cfg(not(all(target_os = "linux", target_endian = "little", any(target_arch = "x86_64", target_arch = "aarch64"))))]
compile_error!("Gleaner supports Linux on x86-64 and little-endian AArch64");
