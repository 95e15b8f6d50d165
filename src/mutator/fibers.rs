//! Stacks that threads switch between. A parked stack cannot change, so once it points at nothing young, young pauses
//! skip it until it runs again, and marking can scan it while the program runs.

use super::{Frame, Mutator};
use crate::object::{Address, Span};
use crate::os::{FakeStack, sync::Held};
use crate::report::{Error, Result};
use rustc_hash::FxHashSet;
use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// A stack that the host switches to and from.
pub struct Fiber {
    pub stack: Span,
    is_running: AtomicBool,
    /// While parked: where its roots begin (0 before it first runs), its frames, and its thread's anchor on it.
    pub parked_at: Cell<usize>,
    pub frames: Cell<*mut Frame>,
    outer_anchor: Cell<usize>,
    last_thread: Cell<Address>,
    is_recent: Cell<bool>,
    /// The last marking whose snapshot has this stack in it.
    snapshot: AtomicUsize,
}

impl Fiber {
    pub fn running(stack: Span) -> Self {
        let (is_running, frames) = (AtomicBool::new(true), Cell::new(std::ptr::null_mut()));
        Self {
            stack,
            is_running,
            parked_at: Cell::new(0),
            frames,
            outer_anchor: Cell::new(0),
            last_thread: Cell::default(),
            snapshot: AtomicUsize::new(0),
            is_recent: Cell::new(false),
        }
    }

    pub fn is_parked(&self) -> bool {
        !self.is_running.load(Acquire)
    }
}

/// Sets of boxed fibers, by address.
#[derive(Default)]
struct Lists {
    all: FxHashSet<Address>,
    /// Those that may point at young objects.
    recent: FxHashSet<Address>,
    /// Of all attached threads, since a fiber has locals on that of each thread that has run it.
    fake_stacks: Vec<FakeStack>,
}

#[derive(Default)]
pub struct Fibers {
    lists: Mutex<Lists>,
    /// Counts markings. It changes only in pauses.
    snapshot: AtomicUsize,
}

impl Mutator {
    pub fn current_stack(&self) -> &Fiber {
        // SAFETY: a fiber cannot be destroyed while it runs.
        unsafe { self.fiber.get().as_ref() }.unwrap_or(&self.own_stack)
    }
}

impl Fibers {
    pub fn create(&self, stack: Address, bytes: usize) -> Result<*mut Fiber> {
        if bytes == 0 || stack.raw().checked_add(bytes).is_none() {
            return Err(Error::refused(format!("{bytes} is not the size of a stack at {stack:?}")));
        }
        let fiber = Box::new(Fiber::running(Span::sized(stack, bytes)));
        fiber.is_running.store(false, Relaxed);
        let fiber = Box::into_raw(fiber);
        self.lists.lock().held().all.insert(Address::of(fiber));
        Ok(fiber)
    }

    pub fn destroy(&self, fiber: *const Fiber) -> Result<()> {
        let (mut lists, address) = (self.lists.lock().held(), Address::of(fiber));
        // SAFETY: a listed fiber is a live box, which is unlisted as it is dropped.
        unsafe {
            if !lists.all.contains(&address) || !(*fiber).is_parked() {
                return Err(Error::refused("the fiber is running, or is not one of this heap's"));
            }
            lists.all.remove(&address);
            lists.recent.remove(&address);
            drop(Box::from_raw(fiber.cast_mut()));
        }
        Ok(())
    }

    /// Parks the thread's current stack at `anchor`, and makes `to` current.
    pub fn switch(&self, thread: &Mutator, to: Option<&Fiber>, anchor: usize) -> Result<()> {
        let (from, target) = (thread.current_stack(), to.unwrap_or(&thread.own_stack));
        if !from.stack.contains(Address::new(anchor)) {
            return Err(Error::refused("the thread is not on the stack that it last switched to"));
        }
        if target.is_running.swap(true, Acquire) {
            return Err(Error::refused("the fiber to switch to is already running"));
        }
        if target.outer_anchor.get() != 0 && target.last_thread.get() != Address::of(thread) {
            target.is_running.store(false, Release);
            return Err(Error::refused(
                "the fiber is inside gc_call_native, gc_call_running or a finalizer, so only its thread may resume it",
            ));
        }
        from.last_thread.set(Address::of(thread));
        from.parked_at.set(anchor);
        from.frames.set(thread.inline.frames.replace(target.frames.get()));
        from.outer_anchor.set(thread.anchor.replace(target.outer_anchor.get()));
        if !thread.fiber.get().is_null() && !from.is_recent.replace(true) {
            self.lists.lock().held().recent.insert(Address::of(from));
        }
        thread.fiber.set(to.map_or(std::ptr::null(), std::ptr::from_ref));
        from.is_running.store(false, Release);
        Ok(())
    }

    pub fn add_fake_stack(&self, thread: &Mutator) {
        thread.fake_stack.inspect(|&stack| self.lists.lock().held().fake_stacks.push(stack));
    }

    /// For pauses.
    pub fn fake_stacks(&self) -> Vec<FakeStack> {
        self.lists.lock().held().fake_stacks.clone()
    }

    /// For a thread that detaches. A fiber that it is on then holds no roots, and can be destroyed.
    pub fn abandon_current(&self, thread: &Mutator) {
        thread.fake_stack.inspect(|own| self.lists.lock().held().fake_stacks.retain(|stack| stack != own));
        for stack in [thread.current_stack(), &thread.own_stack] {
            stack.parked_at.set(0);
            stack.frames.set(std::ptr::null_mut());
            stack.is_running.store(false, Release);
        }
        thread.fiber.set(std::ptr::null());
    }

    /// For the pause that starts marking. Returns the fibers, each of which must go through `scan_once`.
    pub fn begin_snapshot(&self) -> Vec<Address> {
        self.snapshot.fetch_add(1, Relaxed);
        self.lists.lock().held().all.iter().copied().collect()
    }

    /// Runs `scan` if the fiber exists, is parked, and is not in the snapshot yet. Whoever resumes or destroys a fiber
    /// during marking calls this first, and so waits for a scan that is under way.
    pub fn scan_once(&self, fiber: Address, scan: impl FnOnce(&Fiber, &[FakeStack])) {
        let lists = self.lists.lock().held();
        // SAFETY: listed fibers are live.
        let fiber = lists.all.contains(&fiber).then(|| unsafe { &*fiber.as_ptr::<Fiber>() });
        if let Some(fiber) = fiber.filter(|fiber| fiber.is_parked() && !self.is_in_snapshot(fiber)) {
            scan(fiber, &lists.fake_stacks);
            fiber.snapshot.store(self.snapshot.load(Relaxed), Release);
        }
    }

    pub fn is_in_snapshot(&self, fiber: &Fiber) -> bool {
        fiber.snapshot.load(Acquire) == self.snapshot.load(Relaxed)
    }

    /// For pauses.
    pub fn for_each_parked(&self, only_recent: bool, mut each: impl FnMut(&Fiber)) {
        let lists = self.lists.lock().held();
        // SAFETY: listed fibers are live.
        let fibers = if only_recent { &lists.recent } else { &lists.all }
            .iter()
            .map(|fiber| unsafe { &*fiber.as_ptr::<Fiber>() });
        fibers.filter(|fiber| fiber.is_parked()).for_each(&mut each);
    }

    /// For the end of a young pause. A fiber that is running joins the recent ones again when it parks.
    pub fn keep_recent(&self, mut points_at_young: impl FnMut(&Fiber) -> bool) {
        let recent = &mut self.lists.lock().held().recent;
        recent.retain(|fiber| {
            // SAFETY: listed fibers are live.
            let fiber = unsafe { &*fiber.as_ptr::<Fiber>() };
            fiber.is_recent.set(fiber.is_parked() && points_at_young(fiber));
            fiber.is_recent.get()
        });
        recent.shrink_to(2 * recent.len());
    }
}

impl Drop for Fibers {
    fn drop(&mut self) {
        // SAFETY: listed fibers are live boxes.
        self.lists
            .get_mut()
            .held()
            .all
            .drain()
            .for_each(|fiber| drop(unsafe { Box::from_raw(fiber.as_ptr::<Fiber>()) }));
    }
}
