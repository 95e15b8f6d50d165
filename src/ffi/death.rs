//! Weak references, ephemerons, the hook for the host's own weak tables, and finalizers.

use super::arguments::{callback, checked, object, required, running, status};
use crate::collector::Collector;
use crate::mutator::{InlineState, Registration};
use crate::object::{Address, HostResolver};
use std::ffi::c_void;
use std::ptr::null_mut;

/// Allocates a weak reference to the value `target`. It is cleared when the target dies, before finalizers can
/// resurrect that, if the reference itself is reachable. Returns NULL when memory is out. Safepoint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_weak_create(thread: *mut InlineState, target: u64) -> *mut c_void {
    checked("gc_weak_create", null_mut(), || {
        let (collector, thread) = running(thread)?;
        Ok(collector.create_weak(thread, target as usize, None)?.as_ptr())
    })
}

/// Allocates an ephemeron, which keeps `value` alive while something else keeps `key` alive. Both are cleared when the
/// key dies for good, after finalizers. Returns NULL when memory is out. Safepoint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_ephemeron_create(thread: *mut InlineState, key: u64, value: u64) -> *mut c_void {
    checked("gc_ephemeron_create", null_mut(), || {
        let (collector, thread) = running(thread)?;
        Ok(collector.create_weak(thread, key as usize, Some(value as usize))?.as_ptr())
    })
}

/// Returns a weak reference's target or an ephemeron's key, or `gc_values.cleared` (0 by default) once it has died.
/// Unless `value` is NULL, it receives the ephemeron's value, or `gc_values.cleared`. A failure returns 0, and leaves
/// `value` as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_weak_get(thread: *mut InlineState, weak: *mut c_void, value: *mut u64) -> u64 {
    checked("gc_weak_get", 0, || {
        let (collector, thread) = running(thread)?;
        let (key, found) = collector.read_weak(thread, object(collector, weak)?)?;
        // SAFETY: the host passes NULL or room for a word.
        if let Some(value) = unsafe { value.as_mut() } {
            *value = found as u64;
        }
        Ok(key as u64)
    })
}

/// Makes an object that the host found in a weak place of its own (a weak hook's table, a weak or ephemeron visit)
/// safe to use. Returns its current address, or NULL if it has already been found dead: treat that as a miss. An
/// address outside the heap is returned as it is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_keep_alive(thread: *mut InlineState, address: *mut c_void) -> *mut c_void {
    checked("gc_keep_alive", null_mut(), || {
        let (collector, thread) = running(thread)?;
        if !collector.heap.tables.contains(Address::of(address)) {
            return Ok(address);
        }
        Ok(collector.keep_alive(thread, object(collector, address)?).map_or(null_mut(), |object| object.as_ptr()))
    })
}

/// Adds a hook that updates the host's own weak table. It runs in every pause that moves or frees objects, on any
/// thread: once before finalizers resurrect objects, and once or more after. Each time, it resolves each entry once. It
/// may call only the resolver, and must not read objects. `gc_roots_remove(heap, data)` removes it. Returns 0 on success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_weak_hook_add(
    heap: *mut Collector,
    hook: Option<unsafe extern "C" fn(data: *mut c_void, resolver: *mut HostResolver)>,
    data: *mut c_void,
) -> i32 {
    status("gc_weak_hook_add", || {
        required(heap, "the heap")?.roots.add(Address::of(data), Registration::WeakHook(callback(hook)?));
        Ok(())
    })
}

/// Queues `finalizer` when the object becomes unreachable, and keeps the object alive until it has run. It runs once, from
/// `gc_finalizers_run`, with the object pinned, and may allocate, collect and resurrect. Returns 0 on success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_finalizer_add(
    thread: *mut InlineState,
    address: *mut c_void,
    finalizer: Option<unsafe extern "C-unwind" fn(thread: *mut InlineState, object: *mut c_void, data: *mut c_void)>,
    data: *mut c_void,
) -> i32 {
    status("gc_finalizer_add", || {
        let (collector, thread) = running(thread)?;
        thread.add_finalizer(object(collector, address)?, callback(finalizer)?, data as usize);
        Ok(())
    })
}

/// Runs the queued finalizers on this thread, in no set order, and returns how many ran. With `all`, for shutdown, it
/// first queues those of live objects too. A finalizer may leave by `longjmp` or `throw` to a checkpoint, which unpins
/// its object; the rest stay queued. Safepoint.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn gc_finalizers_run(thread: *mut InlineState, all: bool) -> usize {
    checked("gc_finalizers_run", 0, || running(thread).map(|(collector, thread)| collector.run_finalizers(thread, all)))
}
