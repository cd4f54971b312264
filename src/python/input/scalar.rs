//! The machine number types of numpy.

/// How one number is stored, in the machine's byte order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
}

impl Scalar {
    /// Fills `out` with numbers that lie `stride` bytes apart.
    ///
    /// # Safety
    /// `out.len()` numbers of this type must be readable so from `first`. They need no alignment.
    #[inline]
    pub unsafe fn read(self, first: *const u8, stride: isize, out: &mut [f64]) {
        macro_rules! fill {
            ($type:ty) => {
                fill!($type, |value| value as f64)
            };
            ($type:ty, $convert:expr) => {
                // With a constant stride, the loop is vectorised.
                match size_of::<$type>() as isize {
                    size if size == stride => fill!($type, $convert, size),
                    _ => fill!($type, $convert, stride),
                }
            };
            ($type:ty, $convert:expr, $stride:expr) => {
                for (cell, row) in out.iter_mut().zip(0..) {
                    let at = first.wrapping_offset(row * $stride).cast::<$type>();
                    // SAFETY: the caller vouches for this many numbers at this stride.
                    let value = unsafe { at.read_unaligned() };
                    *cell = $convert(value);
                }
            };
        }
        match self {
            Self::I8 => fill!(i8),
            Self::I16 => fill!(i16),
            Self::I32 => fill!(i32),
            Self::I64 => fill!(i64),
            Self::U8 => fill!(u8),
            Self::U16 => fill!(u16),
            Self::U32 => fill!(u32),
            Self::U64 => fill!(u64),
            Self::F16 => fill!(half::f16, half::f16::to_f64),
            Self::F32 => fill!(f32),
            Self::F64 => fill!(f64, f64::from),
        }
    }

    /// The number at `cell`, if it is of a type that an `f64` may round.
    ///
    /// # Safety
    /// A number of this type must be readable there.
    pub unsafe fn integer(self, cell: *const u8) -> Option<i128> {
        // SAFETY: the caller vouches for the number.
        unsafe {
            match self {
                Self::I64 => Some(cell.cast::<i64>().read_unaligned().into()),
                Self::U64 => Some(cell.cast::<u64>().read_unaligned().into()),
                _ => None,
            }
        }
    }
}
