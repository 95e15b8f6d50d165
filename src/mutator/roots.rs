//! The roots that belong to a heap rather than to a thread.

use super::Fibers;
use crate::heap::Heap;
use crate::object::{Address, ObjectRef, SlotKind, Span, TraceFn, WORD, WeakHookFn};
use crate::os::sync::Held;
use crate::report::{Error, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicUsize;
use std::sync::{Mutex, MutexGuard};

/// What the host registered under an address.
#[derive(Clone, Copy)]
pub enum Registration {
    Slots(usize, SlotKind),
    Callback(TraceFn),
    WeakHook(WeakHookFn),
}

/// Ordered by address, then by age. One `data` pointer may serve several callbacks and hooks.
pub type Registrations = BTreeMap<Address, Vec<Registration>>;

const HANDLES_PER_PAGE: usize = 256;

#[derive(Default)]
pub struct Handles {
    /// By address. A free handle holds 0.
    pages: BTreeMap<Address, Box<[AtomicUsize; HANDLES_PER_PAGE]>>,
    free: BTreeSet<Address>,
}

impl Handles {
    pub fn pages(&self) -> impl Iterator<Item = Span> + '_ {
        self.pages.keys().map(|&start| Span::sized(start, HANDLES_PER_PAGE * WORD))
    }
}

#[derive(Default)]
pub struct Roots {
    /// Any thread may register roots, in any state. Pauses hold this lock throughout, so that they see one set.
    registrations: Mutex<Registrations>,
    handles: Mutex<Handles>,
    pins: Mutex<BTreeMap<ObjectRef, usize>>,
    pub fibers: Fibers,
}

impl Roots {
    pub fn registrations(&self) -> MutexGuard<'_, Registrations> {
        self.registrations.lock().held()
    }

    pub fn handles(&self) -> MutexGuard<'_, Handles> {
        self.handles.lock().held()
    }

    pub fn pins(&self) -> MutexGuard<'_, BTreeMap<ObjectRef, usize>> {
        self.pins.lock().held()
    }

    pub fn add_range(&self, heap: &Heap, slots: Address, count: usize, kind: SlotKind) -> Result<()> {
        let mut registrations = self.registrations();
        let is_slots = |registration: &Registration| matches!(registration, Registration::Slots(..));
        let problem = if slots != slots.align_down(WORD) {
            "are not aligned to 8 bytes"
        } else if count > (1 << (crate::os::ADDRESS_BITS - 1)) / WORD {
            "are more than memory can hold; the count is in slots, not bytes"
        } else if heap.tables.contains(slots) {
            "are inside the heap; pass the address of the variable, not its content"
        } else if registrations.get(&slots).is_some_and(|known| known.iter().any(is_slots)) {
            "are already registered"
        } else {
            registrations.entry(slots).or_default().push(Registration::Slots(count, kind));
            return Ok(());
        };
        Err(Error::refused(format!("the {count} slots at {slots:?} {problem}")))
    }

    pub fn add(&self, data: Address, registration: Registration) {
        self.registrations().entry(data).or_default().push(registration);
    }

    pub fn remove(&self, address: Address) -> Result<()> {
        self.registrations()
            .remove(&address)
            .map(drop)
            .ok_or_else(|| Error::refused(format!("{address:?} is not registered")))
    }

    pub fn create_handle(&self, value: usize) -> Address {
        let mut handles = self.handles();
        if handles.free.is_empty() {
            let page = Box::new([const { AtomicUsize::new(0) }; HANDLES_PER_PAGE]);
            handles.free.extend(page.iter().map(|slot| Address::of(slot)));
            handles.pages.insert(Address::of(page.as_ptr()), page);
        }
        let handle = handles.free.pop_first().expect("a page was just added");
        handle.store(value);
        handle
    }

    pub fn destroy_handle(&self, handle: Address) -> Result<()> {
        let mut handles = self.handles();
        let page =
            handles.pages.range(..=handle).next_back().map(|(&start, _)| Span::sized(start, HANDLES_PER_PAGE * WORD));
        if !page.is_some_and(|page| page.contains(handle))
            || handle != handle.align_down(WORD)
            || !handles.free.insert(handle)
        {
            return Err(Error::refused(format!("{handle:?} is not a live handle of this heap")));
        }
        handle.store(0);
        Ok(())
    }

    pub fn pin(&self, object: ObjectRef) {
        *self.pins().entry(object).or_default() += 1;
    }

    /// Returns whether the object was pinned.
    pub fn unpin(&self, object: ObjectRef) -> bool {
        let mut pins = self.pins();
        let Some(count) = pins.get_mut(&object) else { return false };
        *count -= 1;
        if *count == 0 {
            pins.remove(&object);
        }
        true
    }
}
