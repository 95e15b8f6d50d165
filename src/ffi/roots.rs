//! Roots outside stacks, and access through handles.

use super::arguments::{callback, checked, own, required, status};
use crate::collector::Collector;
use crate::mutator::{InlineState, Registration};
use crate::object::{Address, GC_SLOT_REF, HostVisitor, SlotKind};
use crate::report::Result;
use std::ffi::c_void;
use std::ptr::null_mut;

/// Registers `count` reference slots outside the heap. They are updated when objects move and need no barrier; only
/// running threads may touch them. Any thread may register them. Returns 0 on success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_roots_add(heap: *mut Collector, slots: *mut c_void, count: usize) -> i32 {
    status("gc_roots_add", || add(heap, slots, count, GC_SLOT_REF))
}

/// As `gc_roots_add`, for slots of any `GC_SLOT_*` kind. `GC_SLOT_AMBIGUOUS` makes a conservative range.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_roots_add_kind(heap: *mut Collector, slots: *mut c_void, count: usize, kind: u32) -> i32 {
    status("gc_roots_add_kind", || add(heap, slots, count, kind))
}

fn add(heap: *mut Collector, slots: *mut c_void, count: usize, kind: u32) -> Result<()> {
    let collector = required(heap, "the heap")?;
    required(slots, "slots")?;
    collector.roots.add_range(&collector.heap, Address::of(slots), count, SlotKind::from_host(kind)?)
}

/// Registers a callback that visits roots, such as an interpreter's value stack. It runs in pauses, on any thread, more
/// than once in each, and may call only the visitor. All its visits are strong. Returns 0 on success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_roots_add_callback(
    heap: *mut Collector,
    trace: Option<unsafe extern "C" fn(data: *mut c_void, visitor: *mut HostVisitor)>,
    data: *mut c_void,
) -> i32 {
    status("gc_roots_add_callback", || {
        required(heap, "the heap")?.roots.add(Address::of(data), Registration::Callback(callback(trace)?));
        Ok(())
    })
}

/// Removes the roots that were registered with this `slots` or `data`. Returns 0 on success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_roots_remove(heap: *mut Collector, slots: *mut c_void) -> i32 {
    status("gc_roots_remove", || required(heap, "the heap")?.roots.remove(Address::of(slots)))
}

/// A root slot that the library owns. It holds a value, which is a plain reference in a heap without `gc_values`.
/// Running threads may read and write it directly; the `gc_handle_*` calls work in both states, and are safepoints only
/// in the native state, except `gc_handle_alloc`.
pub type gc_handle = *mut u64;

/// Runs `body` in the running state, whichever state the thread is in.
fn in_either_state<T>(
    thread: *mut InlineState,
    body: impl FnOnce(&Collector, &crate::mutator::Mutator) -> Result<T>,
) -> Result<T> {
    let (collector, thread) = own(thread)?;
    collector.in_running(thread, || body(collector, thread))
}

fn slot(handle: gc_handle) -> Result<Address> {
    required(handle, "the handle").map(|_| Address::of(handle))
}

/// Makes a handle that holds `value`. A native thread can pass only a value that is no reference, such as 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_handle_create(thread: *mut InlineState, value: u64) -> gc_handle {
    checked("gc_handle_create", null_mut(), || {
        in_either_state(thread, |collector, _| Ok(collector.roots.create_handle(value as usize).as_ptr()))
    })
}

/// Frees a handle. Returns 0 on success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_handle_destroy(thread: *mut InlineState, handle: gc_handle) -> i32 {
    status("gc_handle_destroy", || {
        in_either_state(thread, |collector, _| collector.roots.destroy_handle(slot(handle)?))
    })
}

/// Allocates into a handle, which keeps its value if memory is out. Returns 0 on success. Safepoint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_handle_alloc(thread: *mut InlineState, to: gc_handle, layout: u64, length: usize) -> i32 {
    status("gc_handle_alloc", || {
        in_either_state(thread, |collector, thread| {
            let to = slot(to)?;
            let object = thread.anchored(|| collector.allocate(thread, layout, length))?;
            to.store(collector.heap.encoding.value_of(object));
            Ok(())
        })
    })
}

/// Loads the slot at byte `offset` of `object` into the handle `to`. Returns 0 on success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_handle_load(
    thread: *mut InlineState,
    object: gc_handle,
    offset: usize,
    to: gc_handle,
) -> i32 {
    status("gc_handle_load", || {
        in_either_state(thread, |collector, thread| {
            thread.load_field(&collector.heap, slot(object)?, offset, slot(to)?)
        })
    })
}

/// Stores the content of the handle `from` in the slot at byte `offset` of `object`. Returns 0 on success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_handle_store(
    thread: *mut InlineState,
    object: gc_handle,
    offset: usize,
    from: gc_handle,
) -> i32 {
    status("gc_handle_store", || {
        in_either_state(thread, |collector, thread| {
            thread.store_field(&collector.heap, slot(object)?, offset, slot(from)?)
        })
    })
}
