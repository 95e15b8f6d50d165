//! Threads: starting the collector's own, and following the host's through exit and `fork`.

use std::ffi::{CStr, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::thread::JoinHandle;
use std::time::Duration;

/// Starts a thread that takes no signals but its own faults, and on which a panic aborts the process.
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    let (mut all, mut previous) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: both sets are filled before they are read. The new thread inherits the mask.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        // A fault in one of the host's callbacks should reach its crash handler.
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP] {
            libc::sigdelset(all.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), previous.as_mut_ptr());
    }
    let thread = std::thread::Builder::new().name(name.to_owned()).stack_size(1 << 20).spawn(|| {
        if std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).is_err() {
            std::process::abort();
        }
    });
    // SAFETY: filled above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, previous.as_ptr(), std::ptr::null_mut()) };
    thread
}

/// Tells live threads apart.
#[inline(always)]
pub fn thread_token() -> usize {
    // SAFETY: no preconditions.
    unsafe { libc::pthread_self() as usize }
}

/// The calling thread's name and kernel id, as `top` shows them.
pub fn thread_identity() -> (String, u32) {
    let mut name = [0u8; 16];
    // SAFETY: the kernel's names fit in 16 bytes.
    let id = unsafe {
        libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr());
        libc::gettid()
    };
    (CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(), id as u32)
}

/// A pointer for each thread, with a function that runs if the thread exits while it is set.
///
/// Rust's own thread-locals will not do: their destructors also run in `exit`, before the host's `atexit` handlers.
pub struct ThreadKey(libc::pthread_key_t);

impl ThreadKey {
    pub fn new(on_exit: unsafe extern "C" fn(*mut c_void)) -> Option<Self> {
        let mut key = 0;
        // SAFETY: `key` is valid for writing.
        (unsafe { libc::pthread_key_create(&mut key, Some(on_exit)) } == 0).then_some(Self(key))
    }

    pub fn get(&self) -> *mut c_void {
        // SAFETY: the key is never deleted.
        unsafe { libc::pthread_getspecific(self.0) }
    }

    pub fn set(&self, value: *const c_void) {
        // SAFETY: the key is never deleted.
        unsafe { libc::pthread_setspecific(self.0, value) };
    }
}

pub fn on_fork(before: unsafe extern "C" fn(), in_parent: unsafe extern "C" fn(), in_child: unsafe extern "C" fn()) {
    // SAFETY: the library is never unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

pub fn preserving_errno<R>(body: impl FnOnce() -> R) -> R {
    // SAFETY: `errno` is this thread's own.
    unsafe {
        let saved = *libc::__errno_location();
        let result = body();
        *libc::__errno_location() = saved;
        result
    }
}

/// The process's user and system time.
pub fn cpu_times() -> (Duration, Duration) {
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: valid for writing, and valid as zeros.
    let usage = unsafe {
        libc::getrusage(libc::RUSAGE_SELF, usage.as_mut_ptr());
        usage.assume_init()
    };
    let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    (duration(usage.ru_utime), duration(usage.ru_stime))
}
