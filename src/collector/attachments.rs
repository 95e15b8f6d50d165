//! A thread's attachments to heaps, of which at most one is running.

use super::Collector;
use crate::mutator::{Checkpoint, Mutator, OnExit, SlowPaths};
use crate::object::{Address, Span};
use crate::os::{self, ThreadKey, sync::Held};
use crate::report::{Error, GcStat, Result};
use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::sync::{Arc, LazyLock};

struct Attachments {
    threads: RefCell<Vec<Arc<Mutator>>>,
    /// Kept because the main thread's bounds are slow to find.
    stack: Span,
    is_exiting: Cell<bool>,
}

static KEY: LazyLock<Option<ThreadKey>> = LazyLock::new(|| ThreadKey::new(on_thread_exit));

fn attachments() -> Option<&'static Attachments> {
    // SAFETY: the key holds null or this thread's box, which lives until the thread has exited.
    unsafe { KEY.as_ref()?.get().cast::<Attachments>().as_ref() }
}

fn find_attachment(wanted: impl Fn(&Mutator) -> bool) -> Option<&'static Mutator> {
    let threads = attachments()?.threads.borrow();
    // SAFETY: only this thread can end the attachment.
    threads.iter().find(|thread| wanted(thread)).map(|thread| unsafe { &*Arc::as_ptr(thread) })
}

unsafe extern "C" fn on_thread_exit(record: *mut c_void) {
    let key = KEY.as_ref().expect("the key ran this");
    key.set(record);
    for thread in attachments().expect("it was just set").threads.borrow().iter() {
        // The stack has been unwound.
        thread.anchor.set(0);
        thread.inline.frames.set(std::ptr::null_mut());
    }
    // Waits one round, for the host's own destructors, which may still use their `gc_thread`.
    if !attachments().is_some_and(|attachments| attachments.is_exiting.replace(true)) {
        return;
    }
    while let Some(thread) = find_attachment(Mutator::is_running).or_else(|| find_attachment(|_| true)) {
        Collector::of(thread).force_detach(thread);
    }
    key.set(std::ptr::null());
    // SAFETY: the box from `attach`, which nothing refers to any more.
    drop(unsafe { Box::from_raw(record.cast::<Attachments>()) });
}

/// Runs `body`, which may block, without holding up the heap that the calling thread is running in.
#[inline(always)]
pub fn outside_heaps<R>(body: impl FnOnce() -> R) -> R {
    match Collector::running_here() {
        Some((collector, thread)) => thread.in_native(&collector.world, body),
        None => body(),
    }
}

impl Collector {
    pub fn running_here() -> Option<(&'static Self, &'static Mutator)> {
        find_attachment(Mutator::is_running).map(|thread| (Self::of(thread), thread))
    }

    pub(super) fn own_attachment(&self) -> Option<&'static Mutator> {
        find_attachment(|thread| std::ptr::eq(Self::of(thread), self))
    }

    pub fn attach(&self, slow: SlowPaths) -> Result<&Mutator> {
        if self.own_attachment().is_some() {
            return Err(Error::refused("this thread is already attached to this heap"));
        }
        if Self::running_here().is_some() {
            return Err(Error::refused("this thread is running in another heap; attach from inside gc_call_native"));
        }
        let key = KEY.as_ref().ok_or_else(|| Error::refused("the process has no thread-specific keys left"))?;
        if attachments().is_none() {
            let stack = os::stack_bounds()
                .map_err(|error| Error::refused(format!("cannot find this thread's stack: {error}")))?;
            let stack = Span::new(Address::new(stack.start), Address::new(stack.end));
            key.set(
                Box::into_raw(Box::new(Attachments {
                    threads: RefCell::default(),
                    stack,
                    is_exiting: Cell::new(false),
                }))
                .cast(),
            );
        }
        let attachments = attachments().ok_or_else(|| Error::refused("out of memory for this thread's record"))?;
        self.heap.report.stats.add(GcStat::AttachedThreads, 1);
        let thread = self.join(slow, Some(attachments.stack));
        self.roots.fibers.add_fake_stack(&thread);
        attachments.threads.borrow_mut().push(thread);
        Ok(self.own_attachment().expect("it was just added"))
    }

    /// Makes the calling thread a running participant.
    pub(super) fn join(&self, slow: SlowPaths, stack: Option<Span>) -> Arc<Mutator> {
        let thread =
            Arc::new(Mutator::new(&self.heap, Arc::clone(&self.logs), std::ptr::from_ref(self).cast(), slow, stack));
        self.world.join(Arc::clone(&thread));
        self.world.to_running(&thread);
        self.brief(&thread);
        thread
    }

    pub(super) fn leave(&self, thread: &Mutator) {
        self.harvest(thread, &mut self.books.lock().held().ledger);
        self.world.leave(thread);
    }

    pub fn detach(&self, thread: &Mutator) -> Result<()> {
        if thread.anchor.get() != 0 {
            return Err(self.misuse("a thread cannot detach inside gc_call_native, gc_call_running or a finalizer, or after leaving one without gc_checkpoint_restore"));
        }
        self.force_detach(thread);
        Ok(())
    }

    fn force_detach(&self, thread: &Mutator) {
        // The stack may already be unwound, so from here on it holds no roots.
        thread.anchor.set(0);
        thread.inline.frames.set(std::ptr::null_mut());
        let leave = || {
            if !thread.is_running() {
                self.world.to_running(thread);
            }
            self.roots.fibers.abandon_current(thread);
            self.close_sections_from(thread, 0);
            self.leave(thread);
        };
        if thread.is_running() {
            leave()
        } else {
            outside_heaps(leave)
        }
        let threads = &attachments().expect("the thread is attached").threads;
        threads.borrow_mut().retain(|other| !std::ptr::eq(&**other, thread));
        self.heap.report.stats.subtract_one(GcStat::AttachedThreads);
    }

    pub fn name_thread(&self, thread: &Mutator, name: String) {
        thread.set_name(&name);
        if let Some(timeline) = &self.heap.report.timeline {
            timeline.name_calling_thread(Some(&name));
        }
    }

    /// Runs `body` in this heap's running state, and then restores the thread's states. `longjmp` may cross it.
    #[inline(always)]
    pub fn in_running<R>(&self, thread: &Mutator, body: impl FnOnce() -> R) -> R {
        if thread.is_running() {
            return body();
        }
        outside_heaps(|| {
            os::preserving_errno(|| self.world.to_running(thread));
            let _guard = OnExit(|| os::preserving_errno(|| thread.enter_native(&self.world)));
            // The anchor keeps the thread from detaching, and a fiber from leaving it, while the guard refers to it.
            thread.anchored(body)
        })
    }

    pub fn leave_native(&self, thread: &Mutator) -> Result<()> {
        if Self::running_here().is_some() {
            return Err(
                self.misuse("the thread is already running, in this heap or another; gc_native_enter must come first")
            );
        }
        self.world.to_running(thread);
        Ok(())
    }

    pub fn restore(&self, thread: &Mutator, checkpoint: &Checkpoint) -> Result<()> {
        if checkpoint.thread != thread.handle().cast_const().cast() {
            return Err(self.misuse("the checkpoint was not saved by this gc_thread"));
        }
        // The frames that were unwound are about to be overwritten, so this comes before anything that can wait.
        thread.inline.frames.set(checkpoint.frames);
        thread.native_argument.set(checkpoint.native_argument);
        if let Some((other, running)) =
            Self::running_here().filter(|(_, running)| checkpoint.running != 0 && !std::ptr::eq(*running, thread))
        {
            running.enter_native(&other.world);
        }
        thread.anchored(|| {
            if checkpoint.running != 0 && !thread.is_running() {
                self.world.to_running(thread);
            }
            self.in_running(thread, || self.close_sections_from(thread, checkpoint.next_section));
        });
        thread.anchor.set(checkpoint.anchor);
        if checkpoint.running == 0 && thread.is_running() {
            thread.enter_native(&self.world);
        }
        Ok(())
    }
}
