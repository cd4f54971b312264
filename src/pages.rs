//! A hint about large arrays, without which first touching them can cost more than filling them.

/// Asks Linux to back `cells` with huge pages, as numpy does for its own large arrays.
#[cfg(target_os = "linux")]
pub(crate) fn prefer_huge<T>(cells: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = cells.as_mut_ptr().cast::<u8>();
    let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
    let length = size_of_val(cells).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        // SAFETY: The range lies within `cells`, and this advice changes no byte of it. If it is
        // declined, the pages are merely small.
        unsafe { libc::madvise(start.add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn prefer_huge<T>(_: &mut [T]) {}
