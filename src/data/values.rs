//! The storage behind a column.

use ndarray::{ArrayView1, s};

use super::sparse::Sparse;

/// A run of cells that can be read as `f64`, with NaN for a missing one.
///
/// Implement it to fit on storage of your own without copying.
pub trait Values: Send + Sync {
    /// The number of cells.
    fn n_rows(&self) -> usize;

    /// Fills `out` with the cells from row `start` on.
    fn read(&self, start: usize, out: &mut [f64]);

    /// A cell exactly, if it is an integer. Only category codes beyond 2⁵³ are read this way.
    fn integer(&self, _row: usize) -> Option<i128> {
        None
    }

    /// The same cells, if they are stored as their nonzeros. Only those are then read.
    fn as_sparse(&self) -> Option<&Sparse> {
        None
    }
}

/// A cell of a vector, slice or array: any machine number, a `bool`, or an `Option` of one.
///
/// ```
/// use weald::Column;
///
/// assert_eq!(Column::numbers("year", vec![1999i64, 2024]).to_vec(), [1999.0, 2024.0]);
/// let area = Column::numbers("area", vec![Some(71.5), None]).to_vec();
/// assert!(area[0] == 71.5 && area[1].is_nan());
/// ```
pub trait Number: Copy + Send + Sync {
    /// The nearest `f64`, or NaN if the cell is missing.
    fn to_f64(self) -> f64;

    /// The cell exactly, if it is of an integer type.
    fn to_integer(self) -> Option<i128> {
        None
    }
}

macro_rules! numbers {
    ($($type:ty),+ => $to_integer:expr) => {$(
        impl Number for $type {
            #[inline]
            fn to_f64(self) -> f64 {
                self as f64
            }

            #[inline]
            fn to_integer(self) -> Option<i128> {
                $to_integer(self)
            }
        }
    )+};
}

numbers!(f32, f64 => |_| None);
numbers!(i128 => Some);
numbers!(i8, i16, i32, i64, u8, u16, u32, u64 => |cell| Some(i128::from(cell)));
numbers!(isize, usize, u128 => |cell| i128::try_from(cell).ok());

impl Number for bool {
    fn to_f64(self) -> f64 {
        self.into()
    }
}

impl<T: Number> Number for Option<T> {
    fn to_f64(self) -> f64 {
        self.map_or(f64::NAN, T::to_f64)
    }

    fn to_integer(self) -> Option<i128> {
        self?.to_integer()
    }
}

impl<T: Number> Values for &[T] {
    fn n_rows(&self) -> usize {
        self.len()
    }

    fn read(&self, start: usize, out: &mut [f64]) {
        for (cell, &value) in out.iter_mut().zip(&self[start..]) {
            *cell = value.to_f64();
        }
    }

    fn integer(&self, row: usize) -> Option<i128> {
        self[row].to_integer()
    }
}

impl<T: Number> Values for Vec<T> {
    fn n_rows(&self) -> usize {
        self.len()
    }

    fn read(&self, start: usize, out: &mut [f64]) {
        self.as_slice().read(start, out);
    }

    fn integer(&self, row: usize) -> Option<i128> {
        self[row].to_integer()
    }
}

impl<T: Number> Values for ArrayView1<'_, T> {
    fn n_rows(&self) -> usize {
        self.len()
    }

    fn read(&self, start: usize, out: &mut [f64]) {
        let values = self.slice(s![start..start + out.len()]);
        values.iter().zip(out).for_each(|(&value, cell)| *cell = value.to_f64());
    }

    fn integer(&self, row: usize) -> Option<i128> {
        self[row].to_integer()
    }
}
