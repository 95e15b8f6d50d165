//! Making, measuring and ending a heap.

use super::arguments::{self, checked, raw_text, required, sized, status, variant};
use crate::collector::Collector;
use crate::object::{Encoding, ValuesDesc};
use crate::policy::Options;
use crate::report::{self, Error, GcStat, Result};
use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ptr::null_mut;

fn create(options: *const c_char, encoding: Encoding) -> Result<*mut Collector> {
    report::start_library_log();
    let environment = std::env::var_os("GLEANER_OPTIONS").unwrap_or_default();
    let [own, environment] = [raw_text(options), &environment]
        .map(|text| text.to_str().ok_or_else(|| Error::refused(format!("the options {text:?} are not UTF-8"))));
    let options = Options::parse(own?, environment?)?;
    Ok(Collector::create(options, encoding)?.cast_mut())
}

/// Makes a heap from comma-separated `key=value` options. NULL or "" gives the defaults, and `GLEANER_OPTIONS` in the
/// environment is applied on top. Returns NULL on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_heap_create(options: *const c_char) -> *mut Collector {
    checked("gc_heap_create", null_mut(), || create(options, Encoding::PLAIN))
}

/// The export behind `gc_heap_create_with_values`. `size` is `sizeof *values`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_heap_create_sized(
    options: *const c_char,
    values: *const ValuesDesc,
    size: usize,
) -> *mut Collector {
    checked("gc_heap_create", null_mut(), || create(options, Encoding::new(&sized(values, size, "gc_values")?)?))
}

/// Detaches the calling thread, runs the release callbacks of all remaining objects, joins the workers and unmaps
/// everything. While another thread is attached that is misuse, and the heap is left alone. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_heap_destroy(heap: *mut Collector) {
    if !heap.is_null() {
        // SAFETY: the host gives up its heap here.
        checked("gc_heap_destroy", (), || unsafe { Collector::destroy(heap) });
    }
}

/// Why this thread's last failing call failed, or "". Valid until its next failure.
#[unsafe(no_mangle)]
pub extern "C" fn gc_last_error() -> *const c_char {
    arguments::last_error()
}

/// Reads a statistic, from any thread, attached or not. Returns 0 on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_heap_stat(heap: *mut Collector, stat: MaybeUninit<GcStat>) -> u64 {
    checked("gc_heap_stat", 0, || Ok(required(heap, "the heap")?.stat(variant(stat, "gc_stat", GcStat::from_repr)?)))
}

/// Reports memory outside the heap that objects own: positive when taken, negative when freed. Growth brings the next
/// collection forward. Never blocks; any thread may call it, and so may a release callback. Returns 0 on success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_heap_add_external(heap: *mut Collector, bytes: i64) -> i32 {
    status("gc_heap_add_external", || required(heap, "the heap").map(|heap| heap.add_external(bytes)))
}

/// Stops collections that the host does not ask for. Allocation goes on up to `max-heap`, then returns NULL. Calls
/// nest. Returns 0 on success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_heap_stop_collecting(heap: *mut Collector) -> i32 {
    status("gc_heap_stop_collecting", || required(heap, "the heap").map(Collector::stop_collecting))
}

/// Undoes one `gc_heap_stop_collecting`. Returns 0 on success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_heap_restart_collecting(heap: *mut Collector) -> i32 {
    status("gc_heap_restart_collecting", || required(heap, "the heap")?.restart_collecting())
}
