//! The part of a thread that the inline paths in `gleaner.h` read and write. Its layout is ABI.

use crate::object::{Address, Header, ObjectRef, inline_size};
use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::AtomicU32;

/// Where the inline paths go when they cannot finish, so that a host that uses `dlopen` needs no symbols for them.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct SlowPaths {
    pub allocate: unsafe extern "C" fn(thread: *mut InlineState, layout: u64, length: usize) -> *mut c_void,
    /// Runs before a store to a slot on an armed card. It does not store.
    pub store: unsafe extern "C" fn(thread: *mut InlineState, slot: *mut c_void, value: u64),
    pub load: unsafe extern "C" fn(thread: *mut InlineState, slot: *mut c_void) -> *mut c_void,
    pub load_value: unsafe extern "C" fn(thread: *mut InlineState, slot: *mut c_void) -> u64,
    pub write: unsafe extern "C" fn(thread: *mut InlineState, object: *mut c_void),
    pub safepoint: unsafe extern "C" fn(thread: *mut InlineState),
}

/// A run of root slots on a shadow stack. See `gc_frame_push`.
#[repr(C)]
pub struct Frame {
    pub previous: *mut Frame,
    pub slots: *mut c_void,
    pub count: u32,
    /// A `GC_SLOT_*` kind.
    pub kind: u32,
}

/// A thread's attachment to a heap. The fields serve the inline paths and JITs; any call to the library may change them.
#[repr(C)]
pub struct InlineState {
    /// The next free byte. Memory from here to `limit` is zero.
    pub top: Cell<usize>,
    pub limit: Cell<usize>,
    pub heap_base: usize,
    /// Stores to slots less than this far above `heap_base` check their card. It is 0 while no barrier is needed.
    pub barrier_span: Cell<usize>,
    pub cards: *const u8,
    /// Not zero when the thread should stop at a safepoint. Other threads set it at any time.
    pub poll: AtomicU32,
    /// Not zero while loads need their slow path.
    pub evacuating: Cell<u32>,
    pub frames: Cell<*mut Frame>,
    pub slow: SlowPaths,
}

impl InlineState {
    /// What `gc_alloc` and `gc_alloc_array` do before they call their slow path.
    #[inline(always)]
    pub fn bump(&self, layout: u64, length: usize) -> Option<ObjectRef> {
        let top = self.top.get();
        let end = top + inline_size(layout, length)?;
        (end <= self.limit.get()).then(|| {
            self.top.set(end);
            ObjectRef::initialize(Address::new(top), Header::new(layout, length))
        })
    }
}

/// What `gc_checkpoint_save` records. Its content is private.
#[repr(C)]
pub struct Checkpoint {
    pub thread: *const c_void,
    pub frames: *mut Frame,
    pub anchor: usize,
    pub native_argument: usize,
    pub next_section: u64,
    pub running: u64,
}
