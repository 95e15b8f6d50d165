//! A heap's table of layouts. It only grows, so reading takes no lock.

use super::{Header, Layout, LayoutSpec, ObjectRef, Shape, SlotKind};
use crate::os::{Reservation, sync::Held};
use crate::report::{Error, Result};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

const CAPACITY: usize = 1 << 16;

pub struct Layouts {
    /// `CAPACITY` shapes, then as many layouts, of which those from 1 up to `count` are written.
    memory: Reservation,
    count: AtomicUsize,
    registering: Mutex<()>,
    has_interior: AtomicBool,
    has_values: AtomicBool,
    has_pinning: AtomicBool,
    has_unindexed_slots: AtomicBool,
}

/// The shapes, as a value that a loop can keep in a register.
#[derive(Clone, Copy)]
pub struct Shapes(usize);

impl Shapes {
    #[inline(always)]
    pub fn of(self, header: Header) -> &'static Shape {
        // SAFETY: all 65536 entries are mapped for the heap's life, and zero bytes are a valid shape.
        unsafe { &*(self.0 as *const Shape).add(header.layout_index()) }
    }
}

impl Layouts {
    pub fn new() -> std::io::Result<Self> {
        Ok(Self {
            memory: Reservation::new(CAPACITY * (size_of::<Shape>() + size_of::<Layout>()))?,
            count: AtomicUsize::new(1),
            registering: Mutex::new(()),
            has_interior: AtomicBool::new(false),
            has_values: AtomicBool::new(false),
            has_pinning: AtomicBool::new(false),
            has_unindexed_slots: AtomicBool::new(false),
        })
    }

    fn entry(&self, index: usize) -> *mut Layout {
        (self.memory.start() + CAPACITY * size_of::<Shape>() + index * size_of::<Layout>()) as *mut Layout
    }

    pub fn register(&self, spec: &LayoutSpec) -> Result<u64> {
        let _registering = self.registering.lock().held();
        let index = self.count.load(Relaxed);
        if index == CAPACITY {
            return Err(Error::refused(format!("the heap already has the limit of {} layouts", CAPACITY - 1)));
        }
        let layout = Layout::new(spec, index)?;
        layout.all_fields().for_each(|field| self.note_kind(field.kind));
        self.has_pinning.fetch_or(layout.has_flag(super::GC_LAYOUT_PINS), Relaxed);
        let handle = layout.handle;
        // SAFETY: mapped, and nobody reads these entries until `count` covers them.
        unsafe {
            (self.memory.start() as *mut Shape).add(index).write(Shape::of(&layout));
            self.entry(index).write(layout);
        }
        self.count.store(index + 1, Release);
        Ok(handle)
    }

    /// The flags are relaxed: they are set before any slot of that kind exists.
    fn note_kind(&self, kind: SlotKind) {
        match kind {
            SlotKind::Value => self.has_values.store(true, Relaxed),
            SlotKind::Interior => self.has_interior.store(true, Relaxed),
            SlotKind::Plain | SlotKind::Ambiguous => {}
        }
    }

    #[inline(always)]
    pub fn has_interior(&self) -> bool {
        self.has_interior.load(Relaxed)
    }

    #[inline(always)]
    pub fn has_values(&self) -> bool {
        self.has_values.load(Relaxed)
    }

    pub fn has_pinning(&self) -> bool {
        self.has_pinning.load(Relaxed)
    }

    /// Whether any object with a trace callback or conservative words has ever become old.
    pub fn has_unindexed_slots(&self) -> bool {
        self.has_unindexed_slots.load(Relaxed)
    }

    pub fn note_unindexed_slots(&self) {
        if !self.has_unindexed_slots() {
            self.has_unindexed_slots.store(true, Relaxed);
        }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<&Layout> {
        // SAFETY: entries below `count` are written, and never change.
        (index != 0 && index < self.count.load(Acquire)).then(|| unsafe { &*self.entry(index) })
    }

    pub fn all(&self) -> impl Iterator<Item = &Layout> {
        (1..).map_while(|index| self.get(index))
    }

    #[inline(always)]
    pub fn of(&self, header: Header) -> &Layout {
        self.get(header.layout_index()).unwrap_or_else(|| {
            crate::report::fatal(format_args!(
                "an object has the overwritten header {:#x}, or a slot holds a bad pointer; run with verify=on to find out",
                header.0
            ))
        })
    }

    #[inline(always)]
    pub fn shapes(&self) -> Shapes {
        Shapes(self.memory.start())
    }

    #[inline(always)]
    pub fn size_of(&self, object: ObjectRef) -> usize {
        let header = object.header();
        self.shapes().of(header).size(header)
    }

    pub fn hold_for_fork(&self) -> impl Sized + '_ {
        self.registering.lock()
    }
}

impl Drop for Layouts {
    fn drop(&mut self) {
        // SAFETY: these entries are written, and never read again.
        (1..*self.count.get_mut()).for_each(|index| unsafe { self.entry(index).drop_in_place() });
    }
}
