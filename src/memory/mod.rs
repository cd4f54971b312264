//! Memory whose size the caller chooses, where too much must be an error rather than an abort.

#[cfg(target_os = "linux")]
mod linux;

use bytemuck::Zeroable;
use ndarray::{Array, Dimension, IntoDimension};
use sysinfo::System;

use crate::{Error, Result};

/// Asking the system takes longer than a small job does, and any machine has this much.
const SURELY_FITS: u128 = 1 << 28;

/// Fails if `what` needs more memory than this process can still get, were it alone.
///
/// Systems promise memory that they do not have, and kill the process that goes on to use it. So a
/// successful allocation proves nothing, and what plainly cannot fit is refused beforehand.
pub(crate) fn check_available(bytes: u128, what: impl FnOnce() -> String) -> Result<()> {
    let is_too_large = bytes > SURELY_FITS && bytes > memory_left().into();
    if is_too_large || exceeds_ulimit(bytes) {
        return Err(Error::OutOfMemory { what: what(), bytes });
    }
    Ok(())
}

/// Like [`check_available`], for working memory that every thread may be about to take.
///
/// Under a `ulimit`, the first allocation that fails aborts the process, so all threads count.
pub(crate) fn check_available_per_thread(
    bytes: usize,
    what: impl FnOnce() -> String,
) -> Result<()> {
    let in_all = bytes as u128 * rayon::current_num_threads() as u128;
    if exceeds_ulimit(in_all) {
        return Err(Error::OutOfMemory { what: what(), bytes: in_all });
    }
    check_available(bytes as u128, what)
}

#[cfg(target_os = "linux")]
fn exceeds_ulimit(bytes: u128) -> bool {
    /// Asking would slow the prediction of a few rows.
    const NEGLIGIBLE: u128 = 1 << 20;
    /// For allocations that are too small to check, and for glibc, which maps 64 MiB at a time.
    const RESERVE: u128 = 1 << 26;
    // Sizes are estimates, and the allocator leaves holes.
    let exceeds = |left: u64| bytes.saturating_add(bytes / 4 + RESERVE) > left.into();
    bytes > NEGLIGIBLE && linux::address_space_left().is_some_and(exceeds)
}

#[cfg(not(target_os = "linux"))]
fn exceeds_ulimit(_: u128) -> bool {
    false
}

fn memory_left() -> u64 {
    let mut system = System::new();
    system.refresh_memory();
    let memory = match system.total_memory() {
        0 => return u64::MAX, // The system does not tell.
        all => all,
    };
    #[cfg(target_os = "linux")]
    let memory = linux::cgroup_limit().unwrap_or(memory).min(memory);
    let left = memory + system.total_swap();
    #[cfg(target_os = "linux")]
    let left = left.saturating_sub(linux::resident());
    left
}

/// An array of zeros, or an error that gives its size. `what` names it in that error.
pub(crate) fn zeros<T: Zeroable, D: Dimension>(
    shape: impl IntoDimension<Dim = D>,
    what: &str,
) -> Result<Array<T, D>> {
    let shape = shape.into_dimension();
    let times = |bytes: u128, &side: &usize| bytes.saturating_mul(side as u128);
    let bytes = shape.slice().iter().fold(size_of::<T>() as u128, times);
    let described = || {
        let sides: Vec<_> = shape.slice().iter().map(usize::to_string).collect();
        format!("{what} ({})", sides.join(" x "))
    };
    check_available(bytes, described)?;
    let cells = shape.size_checked().and_then(|size| bytemuck::try_zeroed_vec(size).ok());
    let array = cells.and_then(|cells| Array::from_shape_vec(shape.clone(), cells).ok());
    array.ok_or_else(|| Error::OutOfMemory { what: described(), bytes })
}
