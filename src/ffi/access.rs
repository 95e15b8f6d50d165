//! Barriers, and what else a running thread does with an object.

use super::arguments::{checked, object, running, status, trusted};
use crate::mutator::InlineState;
use crate::object::{Address, ObjectRef};
use std::ffi::c_void;

/// The exported twin of `gc_store` and `gc_store_word`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_store_call(thread: *mut InlineState, slot: *mut c_void, value: *mut c_void) {
    let (collector, thread) = trusted(thread);
    thread.store(&collector.heap, Address::of(slot), value as usize);
}

/// The exported twin of `gc_load`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_load_call(thread: *mut InlineState, slot: *mut c_void) -> *mut c_void {
    let (collector, thread) = trusted(thread);
    thread.load(&collector.heap, Address::of(slot), false) as *mut c_void
}

/// The exported twin of `gc_load_value`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_load_value_call(thread: *mut InlineState, slot: *mut c_void) -> u64 {
    let (collector, thread) = trusted(thread);
    thread.load(&collector.heap, Address::of(slot), true) as u64
}

/// The exported twin of `gc_write`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_write_call(thread: *mut InlineState, object: *mut c_void) {
    let (collector, thread) = trusted(thread);
    thread.write_object(&collector.heap, ObjectRef::at(Address::of(object)));
}

pub(super) extern "C" fn store_slow(thread: *mut InlineState, slot: *mut c_void, value: u64) {
    let (collector, thread) = trusted(thread);
    thread.before_armed_store(&collector.heap, Address::of(slot), value as usize);
}

/// Stores `desired` if the slot holds `*expected`, with barriers and sequential consistency. Otherwise it returns false
/// and leaves what the slot holds in `*expected`. `kind` is the slot's `GC_SLOT_*` kind.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_compare_and_swap(
    thread: *mut InlineState,
    slot: *mut c_void,
    expected: *mut u64,
    desired: u64,
    kind: u32,
) -> bool {
    let (collector, thread) = trusted(thread);
    let expected = Address::of(expected);
    let is_value = kind == crate::object::GC_SLOT_VALUE;
    let swapped =
        thread.compare_and_swap(&collector.heap, Address::of(slot), expected.load(), desired as usize, is_value);
    swapped.inspect_err(|&found| expected.store(found)).is_ok()
}

/// Copies `count` slots of one `GC_SLOT_*` kind, with barriers. The ranges may overlap, as for `memmove`, and either
/// may lie outside the heap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_copy(
    thread: *mut InlineState,
    to: *mut c_void,
    from: *const c_void,
    count: usize,
    kind: u32,
) {
    let (collector, thread) = trusted(thread);
    let is_value = kind == crate::object::GC_SLOT_VALUE;
    thread.copy_slots(&collector.heap, Address::of(to), Address::of(from), count, is_value);
}

/// A well-mixed hash that stays the same for the object's life. Returns 0 on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_identity_hash(thread: *mut InlineState, address: *mut c_void) -> u64 {
    checked("gc_identity_hash", 0, || {
        let (collector, _) = running(thread)?;
        Ok(collector.heap.identity_hash(object(collector, address)?))
    })
}

/// Keeps an object alive and in place until a matching `gc_unpin`, from any running thread. Returns 0 on success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_pin(thread: *mut InlineState, address: *mut c_void) -> i32 {
    status("gc_pin", || {
        let (collector, _) = running(thread)?;
        object(collector, address).map(|object| collector.roots.pin(object))
    })
}

/// Undoes one `gc_pin`. Returns 0 on success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_unpin(thread: *mut InlineState, address: *mut c_void) -> i32 {
    status("gc_unpin", || {
        let (collector, _) = running(thread)?;
        let was_pinned = collector.roots.unpin(object(collector, address)?);
        if was_pinned { Ok(()) } else { Err(collector.misuse("the object is not pinned")) }
    })
}
