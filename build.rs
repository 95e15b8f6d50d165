//! Gives the shared library its SONAME, and keeps it mapped after `dlclose`, because its thread-exit and fork
//! handlers outlive that call.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libgleaner.so.0");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
