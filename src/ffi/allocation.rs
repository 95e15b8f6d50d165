//! Layouts and allocation.

use super::arguments::{caller, checked, object, required, running, sized, text, trusted};
use crate::collector::Collector;
use crate::mutator::InlineState;
use crate::object::{Address, HostVisitor, LayoutSpec, ObjectRef};
use crate::os;
use crate::report::{Error, Result};
use std::ffi::{c_char, c_void};
use std::ptr::null_mut;

/// The first word of every object. It belongs to the collector.
#[repr(C)]
pub struct gc_header {
    pub word: u64,
}

/// A registered layout, valid in one heap. Never 0.
pub type gc_layout = u64;

/// Describes one kind of object. Zero is the default of every field but `size`.
#[repr(C)]
pub struct gc_layout_desc {
    /// For messages and snapshots. It is copied, as are the offsets.
    pub name: *const c_char,
    /// Bytes in the fixed part, header included.
    pub size: usize,
    /// Byte offsets of the fixed part's slots: multiples of 8, each either bare (a `GC_SLOT_REF`) or wrapped in
    /// `GC_VALUE()` or `GC_INTERIOR()`.
    pub refs: *const usize,
    pub ref_count: usize,
    /// Bytes in each element of a trailing array, which starts at `size`.
    pub element_size: usize,
    /// As `refs`, within one element.
    pub element_refs: *const usize,
    pub element_ref_count: usize,
    /// 8, 16, 32 or 64: the alignment of the header's address plus `gc_values.offset`. It survives moves.
    pub alignment: usize,
    /// `GC_LAYOUT_*` bits.
    pub flags: u64,
    /// Visits the slots that `refs` cannot describe, inside the object or in memory that it owns. It runs on any
    /// thread, never while the object is being changed (see `gc_write`), and must accept an object that is still all
    /// zero. It may read only the object and the memory that it owns, and call only the visitor. No two
    /// objects may visit the same slot.
    pub trace: Option<unsafe extern "C" fn(object: *mut c_void, visitor: *mut HostVisitor)>,
    /// Called once for each dead object, on any thread, to free what it owns outside the heap. It must accept an object
    /// that is still all zero. It may not follow references, block, or make any call but `gc_heap_add_external`.
    pub release: Option<unsafe extern "C" fn(object: *mut c_void)>,
    /// The host bits that objects start with, up to 255: a type tag that costs nothing.
    pub host_bits: u64,
}

fn offsets<'a>(start: *const usize, count: usize, size: usize, name: &str) -> Result<&'a [usize]> {
    if count == 0 {
        return Ok(&[]);
    }
    if count > size.min(LayoutSpec::MAX_PART_BYTES) / 8 {
        return Err(Error::refused(format!("{name} lists {count} slots, more than fit in {size} bytes")));
    }
    required(start, name)?;
    // SAFETY: the host passes `count` offsets.
    Ok(unsafe { std::slice::from_raw_parts(start, count) })
}

/// The export behind `gc_layout_register`. `size` is `sizeof *desc`. Any thread. Returns 0 on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_layout_register_sized(
    heap: *mut Collector,
    desc: *const gc_layout_desc,
    size: usize,
) -> gc_layout {
    checked("gc_layout_register", 0, || {
        let (heap, desc) = (required(heap, "the heap")?, sized(desc, size, "the descriptor")?);
        let name = text(desc.name);
        let in_layout = |error| Error::refused(format!("layout {name:?}: {error}"));
        let spec = LayoutSpec {
            name: &name,
            size: desc.size,
            refs: offsets(desc.refs, desc.ref_count, desc.size, "refs").map_err(in_layout)?,
            element_size: desc.element_size,
            element_refs: offsets(desc.element_refs, desc.element_ref_count, desc.element_size, "element_refs")
                .map_err(in_layout)?,
            alignment: desc.alignment,
            flags: desc.flags,
            trace: desc.trace,
            release: desc.release,
            host_bits: desc.host_bits,
        };
        heap.register_layout(&spec).map_err(in_layout)
    })
}

/// The layout that an object was allocated with, or 0 on failure. `gc_has_layout` is the inline test.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_layout_of(heap: *mut Collector, address: *const c_void) -> gc_layout {
    checked("gc_layout_of", 0, || {
        let collector = required(heap, "the heap")?;
        Ok(collector.heap.layouts.of(object(collector, address)?.header()).handle)
    })
}

/// Allocates a zeroed object with `length` elements (0 for a layout without an array; at most 2^32 - 1). It is the
/// exported twin of `gc_alloc` and `gc_alloc_array`. Returns NULL when memory is out. Safepoint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_alloc_tlab(thread: *mut InlineState, layout: gc_layout, length: usize) -> *mut c_void {
    if !thread.is_null()
        && let Some(object) = trusted(thread).1.inline.bump(layout, length)
    {
        return object.as_ptr();
    }
    allocate_slow(thread, layout, length)
}

#[inline(never)]
pub(super) extern "C" fn allocate_slow(thread: *mut InlineState, layout: u64, length: usize) -> *mut c_void {
    #[inline(never)]
    extern "C" fn anchored(thread: *mut InlineState, layout: u64, length: usize) -> *mut c_void {
        caller(thread, "gc_alloc", running).map_or(null_mut(), |thread| {
            thread.anchored(move || {
                let allocate = || Ok(Collector::of(thread).allocate(thread, layout, length)?.as_ptr());
                checked("gc_alloc", null_mut(), allocate)
            })
        })
    }
    os::scrub_last_frame(anchored(thread, layout, length) as usize) as *mut c_void
}

/// The exported twin of `gc_array_length`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gc_array_length_call(object: *const c_void) -> usize {
    checked("gc_array_length", 0, || {
        required(object, "the object").map(|_| ObjectRef::at(Address::of(object)).header().length())
    })
}
