//! Attaching threads, their states, and fibers.

use super::access::{gc_load_call, gc_load_value_call, gc_write_call, store_slow};
use super::allocation::allocate_slow;
use super::arguments::{callback, caller, checked, own, required, running, status};
use crate::collector::Collector;
use crate::mutator::{Checkpoint, Fiber, InlineState, OnExit, SlowPaths};
use crate::object::Address;
use crate::os;
use std::ffi::c_void;
use std::ptr::null_mut;

/// Attaches the calling thread, in the running state. Fails with NULL while the thread is running in another heap, or
/// is already attached to this one. Safepoint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_thread_attach(heap: *mut Collector) -> *mut InlineState {
    let paths = SlowPaths {
        allocate: allocate_slow,
        store: store_slow,
        load: gc_load_call,
        load_value: gc_load_value_call,
        write: gc_write_call,
        safepoint: gc_safepoint_call,
    };
    checked("gc_thread_attach", null_mut(), || Ok(required(heap, "the heap")?.attach(paths)?.handle()))
}

/// Detaches the calling thread, and leaves its critical sections. A thread that exits is detached without this call.
/// NULL is ignored. Safepoint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_thread_detach(thread: *mut InlineState) {
    if !thread.is_null() {
        checked("gc_thread_detach", (), || own(thread).and_then(|(collector, thread)| collector.detach(thread)));
    }
}

/// Names the thread in warnings and timelines. The name is copied. Returns 0 on success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_thread_set_name(thread: *mut InlineState, name: *const std::ffi::c_char) -> i32 {
    status("gc_thread_set_name", || {
        own(thread).map(|(collector, thread)| collector.name_thread(thread, super::arguments::text(name)))
    })
}

/// The exported twin of `gc_safepoint`. Safepoint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_safepoint_call(thread: *mut InlineState) {
    #[inline(never)]
    extern "C" fn anchored(thread: *mut InlineState) -> bool {
        caller(thread, "gc_safepoint", own)
            .is_some_and(|thread| thread.is_running() && Collector::of(thread).safepoint(thread))
    }
    if anchored(thread) {
        os::scrub_last_frame(0);
    }
}

/// Returns `function(argument)`, run in the native state, where collections go ahead without this thread. Use it for
/// anything that blocks. The function may touch only pinned objects and those that the caller's locals keep in place,
/// and no reference slots. `errno` is preserved. It may leave by `throw`, or by `gc_native_leave` and then `longjmp`, to
/// a checkpoint. Safepoint.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn gc_call_native(
    thread: *mut InlineState,
    function: Option<unsafe extern "C-unwind" fn(argument: *mut c_void) -> *mut c_void>,
    argument: *mut c_void,
) -> *mut c_void {
    checked("gc_call_native", null_mut(), || {
        let ((collector, thread), function) = (own(thread)?, callback(function)?);
        let call = || {
            // SAFETY: the host's function with the host's argument.
            let result = unsafe { function(argument) };
            // For the pauses inside a nested call, this frame is above the anchor.
            std::hint::black_box(argument);
            result
        };
        if !thread.is_running() {
            return Ok(call());
        }
        let outer = thread.native_argument.replace(argument as usize);
        let _guard = OnExit(|| thread.native_argument.set(outer));
        Ok(thread.in_native(&collector.world, call))
    })
}

/// Returns `function(argument)`, run in the running state of `thread`'s heap. It calls back from native code, and it
/// switches heaps: if the caller is running in another heap, it is native there meanwhile. Safepoint.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn gc_call_running(
    thread: *mut InlineState,
    function: Option<unsafe extern "C-unwind" fn(argument: *mut c_void) -> *mut c_void>,
    argument: *mut c_void,
) -> *mut c_void {
    checked("gc_call_running", null_mut(), || {
        let ((collector, thread), function) = (own(thread)?, callback(function)?);
        // SAFETY: the host's function with the host's argument.
        Ok(collector.in_running(thread, || unsafe { function(argument) }))
    })
}

/// Enters the native state until `gc_native_leave`. Unlike `gc_call_native`, it does not keep what locals point at
/// alive: it is for hosts that hold their references in roots. Returns 0 on success. Safepoint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_native_enter(thread: *mut InlineState) -> i32 {
    status("gc_native_enter", || running(thread).map(|(collector, thread)| thread.enter_native(&collector.world)))
}

/// Returns to the running state. Fails while the thread is running in any heap. Returns 0 on success. Safepoint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_native_leave(thread: *mut InlineState) -> i32 {
    status("gc_native_leave", || own(thread).and_then(|(collector, thread)| collector.leave_native(thread)))
}

/// Records the thread's state, frames and critical sections, before `setjmp` or `try`. Returns 0 on success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_checkpoint_save(thread: *mut InlineState, checkpoint: *mut Checkpoint) -> i32 {
    status("gc_checkpoint_save", || {
        required(checkpoint.cast::<u8>(), "the checkpoint")?;
        // SAFETY: the host passes room for a checkpoint.
        own(thread).map(|(_, thread)| unsafe { checkpoint.write(thread.checkpoint()) })
    })
}

/// Unwinds to a checkpoint. Call it first thing after `longjmp` or in `catch`, from the function that saved it.
/// Returns 0 on success. Safepoint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_checkpoint_restore(thread: *mut InlineState, checkpoint: *const Checkpoint) -> i32 {
    status("gc_checkpoint_restore", || {
        let (collector, thread) = own(thread)?;
        collector.restore(thread, required(checkpoint, "the checkpoint")?)
    })
}

/// Registers the stack of a fiber that has not started. Returns NULL on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_fiber_create(thread: *mut InlineState, stack: *mut c_void, size: usize) -> *mut Fiber {
    checked("gc_fiber_create", null_mut(), || {
        required(stack, "the stack")?;
        running(thread)?.0.roots.fibers.create(Address::of(stack), size)
    })
}

/// Forgets a fiber that is parked, finished or not started. Returns 0 on success.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_fiber_destroy(thread: *mut InlineState, fiber: *mut Fiber) -> i32 {
    status("gc_fiber_destroy", || {
        let (collector, thread) = running(thread)?;
        collector.before_fiber_changes(thread, fiber);
        collector.roots.fibers.destroy(fiber)
    })
}

/// Parks the current stack with its frames, makes `to` current (NULL is the thread's own stack), and calls
/// `swap(argument)`, which must switch stacks at once, as `swapcontext` does. It returns 0 when this stack is resumed
/// through another `gc_fiber_switch`, perhaps on another thread, whose `gc_thread` it must use from then on. A fiber
/// ends by switching away for good. It cannot change threads inside `gc_call_native`, `gc_call_running` or a finalizer.
/// Nothing may store a reference in a parked fiber's stack or frames: pass it through an object or a handle.
/// Safepoint.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn gc_fiber_switch(
    thread: *mut InlineState,
    to: *mut Fiber,
    swap: Option<unsafe extern "C-unwind" fn(argument: *mut c_void)>,
    argument: *mut c_void,
) -> i32 {
    status("gc_fiber_switch", || {
        let ((collector, thread), swap) = (running(thread)?, callback(swap)?);
        collector.safepoint(thread);
        // SAFETY: the host passes NULL or a live fiber.
        let to = unsafe { to.as_ref() };
        if let Some(fiber) = to.filter(|fiber| !collector.roots.fibers.is_in_snapshot(fiber)) {
            collector.before_fiber_changes(thread, fiber);
        }
        os::with_registers_on_stack(|anchor| {
            collector.roots.fibers.switch(thread, to, anchor)?;
            // SAFETY: the host's function with the host's argument.
            unsafe { swap(argument) };
            Ok(())
        })
    })
}
