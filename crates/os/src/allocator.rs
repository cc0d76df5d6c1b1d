//! mimalloc, with huge pages for large blocks alone.
//!
//! Left to itself it puts every size of block on huge pages, which is a third of the memory of an
//! ordinary run. With none, reading a large state spends a third of its time on page faults.

use std::alloc::{GlobalAlloc, Layout};

use mimalloc::MiMalloc;

const HUGE_PAGE: usize = 2 << 20;

pub struct Allocator;

// SAFETY: every call goes to mimalloc unchanged, and the advice leaves contents as they are.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        advised(unsafe { MiMalloc.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        advised(unsafe { MiMalloc.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        advised(unsafe { MiMalloc.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

#[inline]
fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if size >= HUGE_PAGE && !block.is_null() {
        #[cfg(target_os = "linux")]
        // SAFETY: this advice reads and writes nothing, whatever the range.
        unsafe {
            let skipped = block.align_offset(HUGE_PAGE);
            libc::madvise(block.wrapping_add(skipped).cast(), size - skipped, libc::MADV_HUGEPAGE);
        }
    }
    block
}

/// mimalloc has turned huge pages off for the whole process, and so for all that it starts.
pub fn allow_huge_pages() {
    #[cfg(target_os = "linux")]
    // SAFETY: the call takes only numbers.
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, 0_usize, 0_usize, 0_usize, 0_usize);
    }
}
