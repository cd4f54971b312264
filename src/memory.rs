//! Memory whose size the caller chooses, where too much must be an error rather than an abort.

use bytemuck::Zeroable;
use ndarray::{Array, Dimension, IntoDimension};
use sysinfo::System;

use crate::{Error, Result};

/// Asking the system takes longer than a small job does, and any machine has this much.
const SURELY_FITS: u128 = 1 << 28;

/// Fails if `what` needs more memory than the machine, or this process's container, has in all.
///
/// Systems promise memory that they do not have, and kill the process that goes on to use it. So a
/// successful allocation proves nothing, and what plainly cannot fit is refused beforehand.
pub(crate) fn expect_room(bytes: u128, what: impl FnOnce() -> String) -> Result<()> {
    if bytes <= SURELY_FITS || bytes <= capacity().into() {
        return Ok(());
    }
    Err(Error::OutOfMemory { what: what(), bytes })
}

fn capacity() -> u64 {
    let mut system = System::new();
    system.refresh_memory();
    match system.total_memory() {
        0 => u64::MAX, // The system does not tell.
        all => system.cgroup_limits().map_or(all, |group| group.total_memory) + system.total_swap(),
    }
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
    expect_room(bytes, described)?;
    let cells = shape.size_checked().and_then(|size| bytemuck::try_zeroed_vec(size).ok());
    let array = cells.and_then(|cells| Array::from_shape_vec(shape.clone(), cells).ok());
    array.ok_or_else(|| Error::OutOfMemory { what: described(), bytes })
}
