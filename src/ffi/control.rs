//! Requests for collections, critical sections, and the constants that a JIT needs.

use super::arguments::{checked, own, variant};
use crate::collector::{Collector, GcCause, GcOutcome};
use crate::heap::{ARMED, CARD_SHIFT};
use crate::mutator::{InlineState, SlowPaths};
use crate::object::{Address, Header};
use crate::report::Error;
use std::ffi::c_void;
use std::mem::{MaybeUninit, offset_of};
use std::ptr::null_mut;

/// Collects the heap that the calling thread is running in. The cause decides the kind. Safepoint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_collect(cause: MaybeUninit<GcCause>) -> GcOutcome {
    checked("gc_collect", GcOutcome::Error, || {
        let cause = variant(cause, "gc_cause", GcCause::from_repr)?;
        let (collector, thread) = Collector::running_here()
            .ok_or_else(|| Error::refused("this thread is not running in any heap: it is detached, or native"))?;
        Ok(thread.anchored(|| collector.collect(thread, cause)))
    })
}

/// Enters a critical section, in either state. `handle` is the address of a root slot. Returns the object's address;
/// the object stays alive and in place until the exit. A NULL handle takes the GCLocker and returns NULL. A slot that
/// holds no object also opens a section, and its content is returned. Sections nest. Safepoint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_jni_critical_enter(thread: *mut InlineState, handle: *mut c_void) -> *mut c_void {
    checked("gc_jni_critical_enter", null_mut(), || {
        let (collector, thread) = own(thread)?;
        Ok(collector.enter_critical(thread, (!handle.is_null()).then(|| Address::of(handle))).as_ptr())
    })
}

/// Leaves the critical section whose entry returned `object`, in either state. The last thread to leave the GCLocker
/// runs a deferred collection before it returns. Safepoint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_jni_critical_exit(thread: *mut InlineState, object: *mut c_void) {
    checked("gc_jni_critical_exit", (), || {
        let (collector, thread) = own(thread)?;
        collector.exit_critical(thread, Address::of(object))
    });
}

/// What a JIT needs to emit the inline paths of `gleaner.h`: byte offsets into `gc_thread`, and constants.
#[repr(u32)]
#[derive(Clone, Copy, strum::FromRepr)]
pub enum GcAbi {
    TopOffset,
    LimitOffset,
    HeapBaseOffset,
    BarrierSpanOffset,
    CardsOffset,
    PollOffset,
    EvacuatingOffset,
    FramesOffset,
    AllocatePathOffset,
    StorePathOffset,
    LoadPathOffset,
    LoadValuePathOffset,
    WritePathOffset,
    SafepointPathOffset,
    CardShift,
    CardArmed,
    HeaderArmed,
}

/// Looks up an offset or constant, for hosts that cannot read the header. Returns `UINT64_MAX` on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_abi_constant(name: MaybeUninit<GcAbi>) -> u64 {
    const PATHS: usize = offset_of!(InlineState, slow);
    checked("gc_abi_constant", u64::MAX, || {
        Ok(match variant(name, "gc_abi", GcAbi::from_repr)? {
            GcAbi::TopOffset => offset_of!(InlineState, top),
            GcAbi::LimitOffset => offset_of!(InlineState, limit),
            GcAbi::HeapBaseOffset => offset_of!(InlineState, heap_base),
            GcAbi::BarrierSpanOffset => offset_of!(InlineState, barrier_span),
            GcAbi::CardsOffset => offset_of!(InlineState, cards),
            GcAbi::PollOffset => offset_of!(InlineState, poll),
            GcAbi::EvacuatingOffset => offset_of!(InlineState, evacuating),
            GcAbi::FramesOffset => offset_of!(InlineState, frames),
            GcAbi::AllocatePathOffset => PATHS + offset_of!(SlowPaths, allocate),
            GcAbi::StorePathOffset => PATHS + offset_of!(SlowPaths, store),
            GcAbi::LoadPathOffset => PATHS + offset_of!(SlowPaths, load),
            GcAbi::LoadValuePathOffset => PATHS + offset_of!(SlowPaths, load_value),
            GcAbi::WritePathOffset => PATHS + offset_of!(SlowPaths, write),
            GcAbi::SafepointPathOffset => PATHS + offset_of!(SlowPaths, safepoint),
            GcAbi::CardShift => CARD_SHIFT,
            GcAbi::CardArmed => ARMED.into(),
            GcAbi::HeaderArmed => Header::ARMED,
        } as u64)
    })
}
