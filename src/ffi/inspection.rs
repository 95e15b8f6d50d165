//! Seeing what the heap holds and what the collector does.

use super::arguments::{callback, checked, raw_text, required, running, status};
use crate::collector::Collector;
use crate::mutator::InlineState;
use crate::report::{Error, GcEvent};
use std::ffi::{c_char, c_void};

/// Calls `visit` for each reachable object, while every other thread is stopped. It may read the object, but makes no
/// call to the library. Returns 0 on success. Safepoint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_heap_walk(
    thread: *mut InlineState,
    visit: Option<unsafe extern "C" fn(data: *mut c_void, object: *mut c_void, layout: u64, bytes: usize)>,
    data: *mut c_void,
) -> i32 {
    status("gc_heap_walk", || {
        let ((collector, thread), visit) = (running(thread)?, callback(visit)?);
        // SAFETY: the host's function with the host's data.
        collector.walk(thread, |object, layout, bytes| unsafe { visit(data, object.as_ptr(), layout.handle, bytes) });
        Ok(())
    })
}

/// Calls `row` for each layout that has reachable objects, most bytes first. Returns 0 on success. Safepoint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_heap_census(
    thread: *mut InlineState,
    row: Option<unsafe extern "C" fn(data: *mut c_void, name: *const c_char, objects: u64, bytes: u64)>,
    data: *mut c_void,
) -> i32 {
    status("gc_heap_census", || {
        let ((collector, thread), row) = (running(thread)?, callback(row)?);
        for (name, objects, bytes) in collector.census(thread) {
            // SAFETY: the host's function with the host's data.
            unsafe { row(data, name.as_ptr(), objects, bytes) };
        }
        Ok(())
    })
}

/// Writes the reachable objects to `path` in V8's `.heapsnapshot` format. Returns 0 on success. Safepoint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_heap_snapshot(thread: *mut InlineState, path: *const c_char) -> i32 {
    status("gc_heap_snapshot", || {
        let (collector, thread) = running(thread)?;
        required(path, "the path")?;
        collector.write_snapshot(thread, raw_text(path).as_ref())
    })
}

/// The pause time in nanoseconds that `percent` (0 to 100) of all pauses kept to, within 1%. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_heap_pause_percentile(heap: *mut Collector, percent: f64) -> u64 {
    checked("gc_heap_pause_percentile", 0, || {
        if !(0.0..=100.0).contains(&percent) {
            return Err(Error::refused(format!("{percent} is not between 0 and 100")));
        }
        Ok(required(heap, "the heap")?.heap.report.pause_percentile(percent))
    })
}

/// Sets the callback that hears of each pause and marking cycle as it ends; NULL removes it. It runs on any thread,
/// while the others are stopped, and may call only `gc_heap_stat`. Returns 0 on success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_heap_on_event(
    heap: *mut Collector,
    listener: Option<unsafe extern "C" fn(data: *mut c_void, event: GcEvent, nanoseconds: u64)>,
    data: *mut c_void,
) -> i32 {
    status("gc_heap_on_event", || {
        required(heap, "the heap").map(|collector| collector.heap.report.on_event(listener, data as usize))
    })
}

/// Sends the lines of the GC log, without their newline, to a callback instead of `log-file`; NULL undoes that. The
/// `log` option still sets the detail. It runs on any thread, one call at a time, and makes no call to the library.
/// Returns 0 on success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_heap_on_log(
    heap: *mut Collector,
    listener: Option<unsafe extern "C" fn(data: *mut c_void, line: *const c_char)>,
    data: *mut c_void,
) -> i32 {
    status("gc_heap_on_log", || {
        required(heap, "the heap").map(|collector| collector.heap.report.on_log(listener, data as usize))
    })
}
