//! Allocation of results whose size the caller chooses, which must fail rather than abort.

use bytemuck::Zeroable;
use ndarray::{Array, Dimension, IntoDimension};

use crate::{Error, Result};

/// An array of zeros, or an error that gives its size. `what` names it in that error.
pub(crate) fn zeros<T: Zeroable, D: Dimension>(
    shape: impl IntoDimension<Dim = D>,
    what: &str,
) -> Result<Array<T, D>> {
    let shape = shape.into_dimension();
    let too_large = || {
        let sides: Vec<_> = shape.slice().iter().map(usize::to_string).collect();
        let bytes = shape.slice().iter().map(|&side| side as u128).product::<u128>();
        let what = format!("{what} ({})", sides.join(" x "));
        Error::OutOfMemory { what, bytes: bytes * size_of::<T>() as u128 }
    };
    let cells = shape.size_checked().and_then(|size| bytemuck::try_zeroed_vec(size).ok());
    cells.and_then(|cells| Array::from_shape_vec(shape.clone(), cells).ok()).ok_or_else(too_large)
}
