//! Finding the words of a thread's stack and registers, also under AddressSanitizer and Valgrind.

use std::arch::{asm, naked_asm};
use std::ffi::{CStr, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::LazyLock;

/// The calling thread's stack.
pub fn stack_bounds() -> io::Result<Range<usize>> {
    let mut attributes = MaybeUninit::uninit();
    let (mut low, mut bytes) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read only after they were filled, and destroyed once.
    unsafe {
        match libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) {
            0 => libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut bytes),
            code => return Err(io::Error::from_raw_os_error(code)),
        };
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    Ok(low as usize..low as usize + bytes)
}

/// Runs `body` with an address, its anchor, above which the stack holds every word that the callers can still use.
///
/// A callee-saved register either still holds the caller's value, and is written out here, or was pushed by a prologue,
/// which lies above this frame's locals.
#[inline(always)]
pub fn with_registers_on_stack<R>(body: impl FnOnce(usize) -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    let mut saved = MaybeUninit::<[usize; 6]>::uninit();
    #[cfg(target_arch = "aarch64")]
    let mut saved = MaybeUninit::<[usize; 20]>::uninit();
    // SAFETY: writes exactly `saved`. Its address goes in a caller-saved register.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "mov [rax], rbx", "mov [rax + 8], rbp", "mov [rax + 16], r12",
            "mov [rax + 24], r13", "mov [rax + 32], r14", "mov [rax + 40], r15",
            in("rax") saved.as_mut_ptr(), options(nostack, preserves_flags)
        );
        #[cfg(target_arch = "aarch64")]
        asm!(
            "stp x19, x20, [x9]", "stp x21, x22, [x9, 16]", "stp x23, x24, [x9, 32]", "stp x25, x26, [x9, 48]",
            "stp x27, x28, [x9, 64]", "stp x29, xzr, [x9, 80]", "stp d8, d9, [x9, 96]", "stp d10, d11, [x9, 112]",
            "stp d12, d13, [x9, 128]", "stp d14, d15, [x9, 144]",
            in("x9") saved.as_mut_ptr(), options(nostack, preserves_flags)
        );
    }
    let result = body(saved.as_ptr() as usize);
    // Keeps `saved` alive, and `body` from becoming a tail call.
    std::hint::black_box(&saved);
    result
}

/// Zeroes the stack below the caller. The collector's frames leave addresses there, and a host's frame that later takes
/// their place without writing all of its slots would keep those objects alive.
#[inline(never)]
pub fn scrub_stack() {
    std::hint::black_box(&mut [0usize; 512]);
}

/// Zeroes what `scrub_stack` cannot: the frame of its caller, once that has returned. The host's registers were saved
/// there. It hands `result` through, so that whoever calls it last has no reason to save any.
#[unsafe(naked)]
pub extern "C" fn scrub_last_frame(result: usize) -> usize {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        ".cfi_startproc",
        ".rept 22",
        "push 0",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "add rsp, 176",
        ".cfi_adjust_cfa_offset -176",
        "mov rax, rdi",
        "ret",
        ".cfi_endproc"
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        ".cfi_startproc",
        ".rept 24",
        "stp xzr, xzr, [sp, -16]!",
        ".cfi_adjust_cfa_offset 16",
        ".endr",
        "add sp, sp, 384",
        ".cfi_adjust_cfa_offset -384",
        "ret",
        ".cfi_endproc"
    );
}

/// Calls `each` with every word in `range`, which may be uninitialised or in use by a native thread.
///
/// # Safety
/// The range is mapped.
pub unsafe fn for_each_word(range: Range<usize>, mut each: impl FnMut(usize)) {
    let mut batch = [0usize; 128];
    let mut at = range.start.next_multiple_of(8);
    while at + 8 <= range.end {
        let words = &mut batch[..((range.end - at) / 8).min(128)];
        for word in words.iter_mut() {
            // SAFETY: mapped. Volatile, so that this never becomes `memcpy`, which AddressSanitizer checks.
            *word = unsafe { (at as *const usize).read_volatile() };
            at += 8;
        }
        tell_valgrind_defined(words);
        words.iter().for_each(|&word| each(word));
    }
}

/// Memcheck's client request `MAKE_MEM_DEFINED`. On a real CPU the rotations add up to nothing.
fn tell_valgrind_defined(words: &mut [usize]) {
    const MAKE_MEM_DEFINED: usize = (b'M' as usize) << 24 | (b'C' as usize) << 16 | 2;
    let request = [MAKE_MEM_DEFINED, words.as_mut_ptr() as usize, size_of_val(words), 0, 0, 0];
    // SAFETY: changes only flags and the result register.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") request.as_ptr(), inout("rdx") 0usize => _, options(nostack)
        );
        #[cfg(target_arch = "aarch64")]
        asm!(
            "ror x12, x12, 3", "ror x12, x12, 13", "ror x12, x12, 51", "ror x12, x12, 61", "orr x10, x10, x10",
            in("x4") request.as_ptr(), inout("x3") 0usize => _, options(nostack)
        );
    }
}

/// Where AddressSanitizer keeps a thread's locals. The real stack holds a pointer to each frame that is in use.
#[derive(Clone, Copy, PartialEq)]
pub struct FakeStack(usize);

struct Sanitizer {
    current: unsafe extern "C" fn() -> usize,
    frame_of: unsafe extern "C" fn(stack: usize, address: usize, start: *mut usize, end: *mut usize) -> usize,
}

static SANITIZER: LazyLock<Option<Sanitizer>> = LazyLock::new(|| {
    // SAFETY: these are the signatures in <sanitizer/asan_interface.h>.
    unsafe {
        let find = |name: &CStr| Some(libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr())).filter(|found| !found.is_null());
        Some(Sanitizer {
            current: std::mem::transmute::<*mut c_void, unsafe extern "C" fn() -> usize>(find(
                c"__asan_get_current_fake_stack",
            )?),
            frame_of: std::mem::transmute::<
                *mut c_void,
                unsafe extern "C" fn(usize, usize, *mut usize, *mut usize) -> usize,
            >(find(c"__asan_addr_is_in_fake_stack")?),
        })
    }
});

impl FakeStack {
    pub fn of_calling_thread() -> Option<Self> {
        // SAFETY: no preconditions.
        SANITIZER.as_ref().map(|sanitizer| Self(unsafe { (sanitizer.current)() })).filter(|stack| stack.0 != 0)
    }

    /// The live frame that `word` points into.
    pub fn frame_at(self, word: usize) -> Option<Range<usize>> {
        let mut frame = 0..0;
        // SAFETY: the fake stack lives as long as its thread is attached.
        let found = unsafe { (SANITIZER.as_ref()?.frame_of)(self.0, word, &mut frame.start, &mut frame.end) };
        (found != 0).then_some(frame)
    }
}
