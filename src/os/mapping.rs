//! Address space that costs nothing until it is touched.

use memmap2::{Advice, MmapOptions, MmapRaw, UncheckedAdvice};
use std::io;

pub const HUGE_PAGE: usize = 2 << 20;
/// Of the ordinary pages that a kernel may be built with.
pub const LARGEST_PAGE: usize = 64 << 10;
/// Linux maps nothing higher unless it is asked to.
pub const ADDRESS_BITS: usize = 48;

/// Zeroed memory that starts on a huge page. It stays one kernel mapping however much of it is released.
pub struct Reservation {
    map: MmapRaw,
    start: usize,
}

impl Reservation {
    pub fn new(bytes: usize) -> io::Result<Self> {
        let map = MmapRaw::from(MmapOptions::new().len(bytes + HUGE_PAGE).no_reserve_swap().map_anon()?);
        // A kernel without huge pages refuses, and has nothing to switch off.
        let _ = map.advise(Advice::NoHugePage);
        Ok(Self { start: (map.as_ptr() as usize).next_multiple_of(HUGE_PAGE), map })
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn end(&self) -> usize {
        self.map.as_ptr() as usize + self.map.len()
    }

    pub fn prefer_huge_pages(&self, address: usize, bytes: usize) {
        // Only speed depends on this.
        let _ = self.map.advise_range(Advice::HugePage, address - self.map.as_ptr() as usize, bytes);
    }

    pub fn populate(&self, address: usize, bytes: usize) {
        // Only speed depends on this.
        let _ = self.map.advise_range(Advice::PopulateWrite, address - self.map.as_ptr() as usize, bytes);
    }

    /// Gives memory back to the OS. It reads as zero afterwards.
    ///
    /// # Safety
    /// The range is inside the reservation, and nothing uses it.
    pub unsafe fn release(&self, address: usize, bytes: usize) {
        // SAFETY: `sysconf` has no preconditions.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let end = address + bytes;
        let first = address.next_multiple_of(page).min(end);
        let last = (end / page * page).max(first);
        let offset = first - self.map.as_ptr() as usize;
        // SAFETY: the caller's promise.
        unsafe {
            // The kernel refuses for a host that has locked its memory.
            if last > first && self.map.unchecked_advise_range(UncheckedAdvice::DontNeed, offset, last - first).is_err()
            {
                (first as *mut u8).write_bytes(0, last - first);
            }
            (address as *mut u8).write_bytes(0, first - address);
            (last as *mut u8).write_bytes(0, end - last);
        }
    }
}
