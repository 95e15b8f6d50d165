//! Prefetching and vector instructions.

use std::arch::asm;

/// A hint that never faults, whatever the address.
#[inline(always)]
pub fn prefetch(address: usize) {
    // SAFETY: a prefetch has no architectural effect.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::x86_64::_mm_prefetch(address as *const i8, std::arch::x86_64::_MM_HINT_T0);
        #[cfg(target_arch = "aarch64")]
        asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}

/// Compares 64 bytes with a value at once. Bit n of the result is set if byte n is equal.
///
/// The loads are assembly because other threads may be writing single bytes meanwhile, and Rust has no atomic vectors.
/// The vectors are the narrow ones that every CPU has, since wider ones measured no faster.
///
/// # Safety
/// `address` is the start of 64 mapped bytes, and a multiple of 64.
#[inline(always)]
pub unsafe fn matching_bytes(address: usize, value: u8) -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: within the caller's 64 bytes; SSE2 is part of x86-64.
    unsafe {
        use std::arch::x86_64::*;
        (0..4).fold(0, |found, quarter| {
            let bytes: __m128i;
            asm!("movdqa {}, [{}]", out(xmm_reg) bytes, in(reg) address + quarter * 16, options(nostack, readonly));
            found | (_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(value as i8))) as u64) << (quarter * 16)
        })
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: within the caller's 64 bytes; NEON is part of AArch64.
    unsafe {
        use std::arch::aarch64::*;
        let weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040_2010_0804_0201));
        let [a, b, c, d] = [0, 16, 32, 48].map(|offset| {
            let bytes: uint8x16_t;
            asm!("ldr {:q}, [{}]", out(vreg) bytes, in(reg) address + offset, options(nostack, readonly));
            vandq_u8(vceqq_u8(bytes, vdupq_n_u8(value)), weights)
        });
        let sums = vpaddq_u8(vpaddq_u8(a, b), vpaddq_u8(c, d));
        vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0)
    }
}

/// Runs `body` compiled for the bit-manipulation and vector instructions of recent CPUs, where this one has them.
/// `body` must be `#[inline(always)]` to gain.
#[inline(always)]
pub fn with_fast_instructions<R>(body: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
        fn fast<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        static SUPPORTED: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
            is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("lzcnt")
                && is_x86_feature_detected!("popcnt")
        });
        if *SUPPORTED {
            // SAFETY: the features were detected.
            return unsafe { fast(body) };
        }
    }
    body()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_matcher_finds_each_position() {
        #[repr(align(64))]
        struct Line([u8; 64]);
        for position in 0..64 {
            let mut line = Line([1; 64]);
            line.0[position] = 2;
            // SAFETY: an aligned line.
            assert_eq!(unsafe { matching_bytes(line.0.as_ptr() as usize, 2) }, 1 << position);
        }
    }
}
