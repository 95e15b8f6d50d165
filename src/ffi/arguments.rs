//! Turns C arguments into checked Rust ones, and failures into `gc_last_error`.

use crate::collector::Collector;
use crate::mutator::{InlineState, Mutator};
use crate::object::ObjectRef;
use crate::report::{Error, Result};
use std::cell::RefCell;
use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

pub fn last_error() -> *const c_char {
    LAST_ERROR.try_with(|text| text.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs the body of the export `call`. A failure is recorded for `gc_last_error`, and `failed` is returned.
#[inline(always)]
pub fn checked<T>(call: &str, failed: T, body: impl FnOnce() -> Result<T>) -> T {
    body().unwrap_or_else(|error| {
        record(call, &error);
        failed
    })
}

/// As `checked`, for exports that return 0 on success and -1 on failure.
#[inline(always)]
pub fn status(call: &str, body: impl FnOnce() -> Result<()>) -> i32 {
    checked(call, -1, || body().map(|()| 0))
}

#[cold]
fn record(call: &str, error: &Error) {
    let text = format!("{call}: {error}");
    if error.is_misuse() {
        log::warn!("{text}");
    }
    let text = CString::new(text.replace('\0', "?")).unwrap_or_default();
    // A thread that is exiting has nowhere left to read the message from.
    let _ = LAST_ERROR.try_with(|last| last.replace(text));
}

pub fn required<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    // SAFETY: the host passes NULL or a valid pointer.
    unsafe { pointer.as_ref() }.ok_or_else(|| Error::refused(format!("{name} is NULL")))
}

pub fn callback<F>(function: Option<F>) -> Result<F> {
    function.ok_or_else(|| Error::refused("the function is NULL"))
}

/// A string as it is, for a path.
pub fn raw_text<'a>(pointer: *const c_char) -> &'a OsStr {
    // SAFETY: the host passes NULL or a terminated string.
    OsStr::from_bytes(if pointer.is_null() { &[] } else { unsafe { CStr::from_ptr(pointer) }.to_bytes() })
}

pub fn text(pointer: *const c_char) -> String {
    raw_text(pointer).to_string_lossy().into_owned()
}

/// Checks an enum that arrived as a bare integer.
pub fn variant<E>(raw: MaybeUninit<E>, name: &str, from_repr: fn(u32) -> Option<E>) -> Result<E> {
    const { assert!(size_of::<E>() == size_of::<u32>()) };
    // SAFETY: C passed a 32-bit integer.
    let value = unsafe { raw.as_ptr().cast::<u32>().read() };
    from_repr(value).ok_or_else(|| Error::refused(format!("{value} is not a {name}")))
}

/// Reads a struct that may have been compiled shorter or longer than ours. Missing fields are zero.
pub fn sized<T>(pointer: *const T, size: usize, name: &str) -> Result<T> {
    required(pointer.cast::<u8>(), name)?;
    // SAFETY: the host passes `size` readable bytes.
    let bytes = unsafe { std::slice::from_raw_parts(pointer.cast::<u8>(), size) };
    let (known, unknown) = bytes.split_at(size.min(size_of::<T>()));
    if unknown.iter().any(|&byte| byte != 0) {
        return Err(Error::refused(format!("{name} sets fields that this version of the library does not know")));
    }
    let mut value = MaybeUninit::<T>::zeroed();
    // SAFETY: `known` fits, and the descriptors hold only integers and nullable pointers.
    unsafe {
        value.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(known.as_ptr(), known.len());
        Ok(value.assume_init())
    }
}

/// The thread behind a handle, unchecked: for the barriers, which cannot fail.
#[inline(always)]
pub fn trusted<'a>(thread: *mut InlineState) -> (&'a Collector, &'a Mutator) {
    // SAFETY: a handle is the first field of a `Mutator`, which lives until its thread detaches.
    let thread = unsafe { &*thread.cast::<Mutator>() };
    (Collector::of(thread), thread)
}

/// The calling thread's own handle, in either state.
#[inline(always)]
pub fn own<'a>(thread: *mut InlineState) -> Result<(&'a Collector, &'a Mutator)> {
    required(thread, "the thread")?;
    let (collector, thread) = trusted(thread);
    if !thread.is_calling_thread() {
        return Err(collector.misuse("this gc_thread belongs to another thread; each thread must attach for itself"));
    }
    Ok((collector, thread))
}

/// The calling thread's own handle, in the running state.
#[inline(always)]
pub fn running<'a>(thread: *mut InlineState) -> Result<(&'a Collector, &'a Mutator)> {
    let (collector, thread) = own(thread)?;
    if !thread.is_running() {
        return Err(collector.misuse("the thread is in the native state; make this call inside gc_call_running"));
    }
    Ok((collector, thread))
}

/// Checks a handle out of line, so that the frame which then anchors has no other locals. Stale words in those would
/// keep garbage alive.
#[inline(never)]
pub fn caller<'a>(
    thread: *mut InlineState,
    call: &str,
    check: impl FnOnce(*mut InlineState) -> Result<(&'a Collector, &'a Mutator)>,
) -> Option<&'a Mutator> {
    checked(call, None, || check(thread).map(|(_, thread)| Some(thread)))
}

pub fn object(collector: &Collector, address: *const c_void) -> Result<ObjectRef> {
    collector.heap.object_at(address as usize).ok_or_else(|| {
        Error::refused(format!("{address:p} is not an object of this heap; pass the address of its gc_header"))
    })
}
