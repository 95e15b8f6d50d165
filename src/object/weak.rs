//! The library's own weak references and ephemerons. They are objects with trace callbacks like any other, except that
//! they never change, and their slots are known to be inside them.

use super::{Address, GC_SLOT_VALUE, Header, HostVisitor, LayoutSpec, Layouts, ObjectRef, WORD};
use crate::report::Result;
use std::ffi::c_void;

/// The first two layouts of every heap.
#[derive(Clone, Copy, PartialEq)]
pub enum WeakKind {
    Reference = 1,
    Ephemeron = 2,
}

impl WeakKind {
    pub fn register_all(layouts: &Layouts) -> Result<()> {
        unsafe extern "C" fn trace_reference(object: *mut c_void, visitor: *mut HostVisitor) {
            let object = ObjectRef::at(Address::of(object));
            // SAFETY: the collector's own visitor.
            unsafe { ((*visitor).weak)(visitor, weak_key(object).as_ptr(), GC_SLOT_VALUE) }
        }
        unsafe extern "C" fn trace_ephemeron(object: *mut c_void, visitor: *mut HostVisitor) {
            let object = ObjectRef::at(Address::of(object));
            // SAFETY: the collector's own visitor.
            unsafe {
                ((*visitor).ephemeron)(visitor, weak_key(object).as_ptr(), weak_value(object).as_ptr(), GC_SLOT_VALUE)
            }
        }
        layouts.register(&LayoutSpec {
            name: "gc_weak",
            size: 2 * WORD,
            trace: Some(trace_reference),
            ..Default::default()
        })?;
        layouts.register(&LayoutSpec {
            name: "gc_ephemeron",
            size: 3 * WORD,
            trace: Some(trace_ephemeron),
            ..Default::default()
        })?;
        Ok(())
    }

    pub fn of(header: Header) -> Option<Self> {
        [Self::Reference, Self::Ephemeron].into_iter().find(|&kind| kind as usize == header.layout_index())
    }
}

pub fn weak_key(object: ObjectRef) -> Address {
    object.address() + WORD
}

pub fn weak_value(object: ObjectRef) -> Address {
    object.address() + 2 * WORD
}
