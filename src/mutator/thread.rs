//! One thread's attachment to one heap.

use super::{Checkpoint, Fiber, InlineState, Logs, Participant, Presence, SlowPaths, World};
use crate::heap::{Destination, Heap, Lab, LargeRoom};
use crate::object::{Address, ObjectRef, Span};
use crate::os::{self, FakeStack, sync::Held};
use std::cell::{Cell, UnsafeCell};
use std::ffi::c_void;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

pub type FinalizerFn = unsafe extern "C-unwind" fn(thread: *mut InlineState, object: *mut c_void, data: *mut c_void);

#[derive(Clone, Copy)]
pub struct Finalizer {
    pub function: FinalizerFn,
    pub data: usize,
}

/// An open critical section, or a running finalizer. Its object is pinned.
#[derive(Clone, Copy)]
pub struct Section {
    pub object: Address,
    /// Counts up, so that a checkpoint knows which sections came after it.
    pub serial: u64,
    pub holds_locker: bool,
}

/// What an allocation needs.
#[derive(Clone, Copy)]
pub struct Request {
    pub bytes: usize,
    pub alignment: usize,
    pub is_immovable: bool,
}

/// Memory for one object, which has no header yet.
pub enum Room {
    /// Zeroed, in a buffer. The header must be written before the next safepoint.
    Small(Address),
    Large(LargeRoom),
}

/// The state that belongs to the thread while it runs, and to the pause while it is stopped.
pub struct Local {
    pub tlab: Lab,
    /// The TLAB is zero from its top up to here.
    pub zeroed_to: Address,
    pub immovables: Lab,
    pub gclab: Lab,
    /// Since the last pause. The second is a part of the first.
    pub copied_bytes: usize,
    pub copied_in_barriers: usize,
    /// Cards that this thread dirtied, and objects with trace callbacks that it disarmed.
    pub dirty_cards: Vec<Address>,
    pub written_objects: Vec<ObjectRef>,
    pub snapshots: Vec<Address>,
    /// New objects with a release callback or pinning visits.
    pub watched: Vec<ObjectRef>,
    pub finalizers: Vec<(ObjectRef, Finalizer)>,
    pub sections: Vec<Section>,
    pub next_section: u64,
    pub locker_depth: usize,
    /// Values that a call holds across its own allocation.
    pub held_values: [usize; 2],
    /// An allocation that waits for a pause, and what the pause found for it.
    pub stalled: Option<Request>,
    pub granted: Option<Room>,
    pub allocations_under_stress: usize,
}

/// Also runs when the host's exception passes.
pub struct OnExit<F: Fn()>(pub F);

impl<F: Fn()> Drop for OnExit<F> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0();
    }
}

/// Aligned so that no two threads share a cache line or a prefetched pair of them.
#[repr(C, align(128))]
pub struct Mutator {
    pub inline: InlineState,
    presence: Presence,
    token: usize,
    /// The collector, which this layer does not know.
    pub owner: *const (),
    /// Whether this is one of the collector's own threads, which take part in stops but have no roots.
    pub is_collector: bool,
    pub logs: Arc<Logs>,
    /// While the thread is stopped or native: where the part of its stack that holds roots begins, or 0 for none.
    pub anchor: Cell<usize>,
    /// What `gc_call_native` was given, which may be in no register or frame above the anchor.
    pub native_argument: Cell<usize>,
    /// Whether the thread has stopped, or done the collector's work, since it last scrubbed its stack. Only it touches this.
    pub needs_scrub: Cell<bool>,
    pub own_stack: Fiber,
    /// The fiber that the thread is on, or null for its own stack.
    pub fiber: Cell<*const Fiber>,
    pub fake_stack: Option<FakeStack>,
    name: Mutex<String>,
    local: UnsafeCell<Local>,
}

// SAFETY: other threads touch the cells only while this one is stopped or native, and it leaves them alone meanwhile.
unsafe impl Sync for Mutator {}
// SAFETY: as above.
unsafe impl Send for Mutator {}

impl Mutator {
    /// For the calling thread. `stack` is `None` for the collector's own threads.
    pub fn new(heap: &Heap, logs: Arc<Logs>, owner: *const (), slow: SlowPaths, stack: Option<Span>) -> Self {
        let (name, id) = os::thread_identity();
        Self {
            inline: InlineState {
                top: Cell::new(0),
                limit: Cell::new(0),
                heap_base: heap.tables.base.raw(),
                barrier_span: Cell::new(0),
                cards: heap.tables.card(heap.tables.base).as_ptr(),
                poll: AtomicU32::new(0),
                evacuating: Cell::new(0),
                frames: Cell::new(std::ptr::null_mut()),
                slow,
            },
            presence: Presence::default(),
            token: os::thread_token(),
            owner,
            is_collector: stack.is_none(),
            logs,
            anchor: Cell::new(0),
            native_argument: Cell::new(0),
            needs_scrub: Cell::new(false),
            own_stack: Fiber::running(stack.unwrap_or_default()),
            fiber: Cell::new(std::ptr::null()),
            fake_stack: stack.and_then(|_| FakeStack::of_calling_thread()),
            name: Mutex::new(format!("thread {name:?} (id {id})")),
            local: UnsafeCell::new(Local {
                tlab: Lab::for_program(Destination::Eden),
                zeroed_to: Address::NULL,
                immovables: Lab::for_program(Destination::Fixed),
                gclab: Lab::for_copies(Destination::Old),
                copied_bytes: 0,
                copied_in_barriers: 0,
                dirty_cards: Vec::new(),
                written_objects: Vec::new(),
                snapshots: Vec::new(),
                watched: Vec::new(),
                finalizers: Vec::new(),
                sections: Vec::new(),
                next_section: 0,
                locker_depth: 0,
                held_values: [0; 2],
                stalled: None,
                granted: None,
                allocations_under_stress: 0,
            }),
        }
    }

    /// For the thread itself while it runs, and for pauses. The borrow must end before the next safepoint.
    #[inline(always)]
    #[allow(clippy::mut_from_ref)]
    pub fn local(&self) -> &mut Local {
        // SAFETY: the safepoint protocol gives the state to one thread at a time.
        unsafe { &mut *self.local.get() }
    }

    pub fn handle(&self) -> *mut InlineState {
        std::ptr::from_ref(self).cast_mut().cast()
    }

    #[inline(always)]
    pub fn is_calling_thread(&self) -> bool {
        self.token == os::thread_token()
    }

    #[inline(always)]
    pub fn is_running(&self) -> bool {
        self.presence.is_running()
    }

    pub fn set_name(&self, name: &str) {
        *self.name.lock().held() = format!("thread {name:?} (id {})", os::thread_identity().1);
    }

    /// Runs `body`, in which the thread may stop, with its callers' registers and stack as roots.
    #[inline(always)]
    pub fn anchored<R>(&self, body: impl FnOnce() -> R) -> R {
        // Out of line, so that its uninitialised locals lie below the anchor.
        #[inline(never)]
        fn below_anchor<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        os::with_registers_on_stack(|anchor| {
            let outer = self.anchor.replace(anchor);
            let _guard = OnExit(|| self.anchor.set(outer));
            let result = below_anchor(body);
            if self.needs_scrub.take() {
                os::scrub_stack();
            }
            result
        })
    }

    #[inline]
    pub fn enter_native(&self, world: &World) {
        // An allocation in the native state then takes the slow path, which names the mistake.
        self.inline.limit.set(0);
        world.to_native(self);
    }

    /// Runs `body` in the native state. An exception leaves it in the running state. After `longjmp`, which skips the
    /// guard, a checkpoint does the same.
    #[inline(always)]
    pub fn in_native<R>(&self, world: &World, body: impl FnOnce() -> R) -> R {
        if !self.is_running() {
            return body();
        }
        self.anchored(|| {
            os::preserving_errno(|| self.enter_native(world));
            let _guard = OnExit(|| os::preserving_errno(|| world.to_running(self)));
            body()
        })
    }

    pub fn open_section(&self, object: Address, holds_locker: bool) {
        let local = self.local();
        local.sections.push(Section { object, serial: local.next_section, holds_locker });
        local.next_section += 1;
    }

    pub fn add_finalizer(&self, object: ObjectRef, function: FinalizerFn, data: usize) {
        self.local().finalizers.push((object, Finalizer { function, data }));
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            thread: self.handle().cast(),
            frames: self.inline.frames.get(),
            anchor: self.anchor.get(),
            native_argument: self.native_argument.get(),
            next_section: self.local().next_section,
            running: self.is_running().into(),
        }
    }
}

impl Participant for Mutator {
    #[inline(always)]
    fn presence(&self) -> &Presence {
        &self.presence
    }

    fn set_poll(&self, raised: bool) {
        self.inline.poll.store(raised.into(), Relaxed);
    }

    #[inline(always)]
    fn is_polled(&self) -> bool {
        self.inline.poll.load(Relaxed) != 0
    }

    fn describe(&self) -> String {
        self.name.lock().held().clone()
    }
}
