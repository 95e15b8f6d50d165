//! The calls between the collector and the host's callbacks: trace visitors and weak-table resolvers.

use super::{Address, ObjectRef, Slot, SlotKind};
use crate::report::fatal;
use std::ffi::c_void;

/// What a trace callback reports its slots to, through `gc_visit`, `gc_visit_weak` and `gc_visit_ephemeron`. A visit
/// may rewrite the slot before it returns, and does not keep the slot's address.
#[repr(C)]
pub struct HostVisitor {
    pub strong: unsafe extern "C" fn(visitor: *mut HostVisitor, slots: *mut c_void, count: usize, kind: u32),
    pub weak: unsafe extern "C" fn(visitor: *mut HostVisitor, slot: *mut c_void, kind: u32),
    pub ephemeron: unsafe extern "C" fn(visitor: *mut HostVisitor, key: *mut c_void, value: *mut c_void, kind: u32),
}

pub type TraceFn = unsafe extern "C" fn(object: *mut c_void, visitor: *mut HostVisitor);

/// The collector's side of a trace. By default weak slots count as strong.
pub trait Visitor {
    fn strong(&mut self, slot: Slot);

    /// A word of a conservative object. Unlike an ambiguous one, it need not keep what it points just past: if each
    /// reference also kept the object before its target, most garbage would stay.
    fn conservative(&mut self, word: Address) {
        self.strong(Slot::new(word, SlotKind::Ambiguous));
    }

    fn weak(&mut self, slot: Slot) {
        self.strong(slot);
    }

    fn ephemeron(&mut self, key: Slot, value: Slot) {
        self.strong(key);
        self.strong(value);
    }
}

impl<F: FnMut(Slot)> Visitor for F {
    #[inline(always)]
    fn strong(&mut self, slot: Slot) {
        self(slot);
    }
}

/// Runs a host's trace callback against `visitor`.
pub fn call_trace<V: Visitor>(trace: TraceFn, subject: Address, visitor: &mut V) {
    #[repr(C)]
    struct Bridge<'a, V>(HostVisitor, &'a mut V);

    fn target<'a, V>(host: *mut HostVisitor) -> &'a mut V {
        // SAFETY: the host hands back the pointer that it was given, which is the first field of a `Bridge<V>`.
        unsafe { (*host.cast::<Bridge<'a, V>>()).1 }
    }
    fn kind_of(kind: u32) -> SlotKind {
        SlotKind::from_host(kind).unwrap_or_else(|error| fatal(format_args!("in a trace callback: {error}")))
    }
    fn weak_slot(address: *mut c_void, kind: u32) -> Slot {
        match kind_of(kind) {
            SlotKind::Ambiguous => fatal(format_args!("in a trace callback: a weak visit cannot be GC_SLOT_AMBIGUOUS")),
            kind => Slot::new(Address::of(address), kind),
        }
    }
    extern "C" fn strong<V: Visitor>(host: *mut HostVisitor, slots: *mut c_void, count: usize, kind: u32) {
        let (visitor, kind) = (target::<V>(host), kind_of(kind));
        (0..count).for_each(|index| visitor.strong(Slot::new(Address::of(slots) + index * 8, kind)));
    }
    extern "C" fn weak<V: Visitor>(host: *mut HostVisitor, slot: *mut c_void, kind: u32) {
        target::<V>(host).weak(weak_slot(slot, kind));
    }
    extern "C" fn ephemeron<V: Visitor>(host: *mut HostVisitor, key: *mut c_void, value: *mut c_void, kind: u32) {
        target::<V>(host).ephemeron(weak_slot(key, kind), weak_slot(value, kind));
    }

    let mut bridge = Bridge(HostVisitor { strong: strong::<V>, weak: weak::<V>, ephemeron: ephemeron::<V> }, visitor);
    // SAFETY: the host registered this callback for this subject.
    unsafe { trace(subject.as_ptr(), (&raw mut bridge).cast()) }
}

/// What a weak hook asks about the objects in its table, through `gc_resolve` and `gc_resolve_is_young`.
#[repr(C)]
pub struct HostResolver {
    pub resolve: unsafe extern "C" fn(resolver: *mut HostResolver, object: *mut c_void) -> *mut c_void,
    pub is_young: unsafe extern "C" fn(resolver: *mut HostResolver, object: *mut c_void) -> bool,
    /// False when finalizers may yet resurrect what is reported dead. A hook that acts only once can choose either
    /// time to drop entries, but must take new addresses whenever this is true.
    pub after_finalizers: bool,
    /// True when only young objects can have moved or died, so entries known to be old can be skipped.
    pub young_only: bool,
}

pub type WeakHookFn = unsafe extern "C" fn(data: *mut c_void, resolver: *mut HostResolver);

/// What a collection knows about the fate of objects.
pub trait Fates {
    /// The object's address from now on, or `None` if it is dead. Addresses outside the heap stay as they are.
    fn fate(&self, object: ObjectRef) -> Option<ObjectRef>;

    fn is_young(&self, object: ObjectRef) -> bool;
}

pub fn call_weak_hook(hook: WeakHookFn, data: Address, fates: &dyn Fates, after_finalizers: bool, young_only: bool) {
    #[repr(C)]
    struct Bridge<'a>(HostResolver, &'a dyn Fates);

    fn target<'a>(host: *mut HostResolver) -> &'a dyn Fates {
        // SAFETY: the host hands back the pointer that it was given, which is the first field of a `Bridge`.
        unsafe { (*host.cast::<Bridge<'a>>()).1 }
    }
    extern "C" fn resolve(host: *mut HostResolver, object: *mut c_void) -> *mut c_void {
        target(host).fate(ObjectRef::at(Address::of(object))).map_or(std::ptr::null_mut(), ObjectRef::as_ptr)
    }
    extern "C" fn is_young(host: *mut HostResolver, object: *mut c_void) -> bool {
        target(host).is_young(ObjectRef::at(Address::of(object)))
    }

    let mut bridge = Bridge(HostResolver { resolve, is_young, after_finalizers, young_only }, fates);
    // SAFETY: the host registered this hook with this data.
    unsafe { hook(data.as_ptr(), (&raw mut bridge).cast()) }
}
