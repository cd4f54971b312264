//! The machine number types that numpy and Arrow share.

/// How one number is stored, in the machine's byte order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    I8,
    I16,
    I32,
    I64,
    I128,
    U8,
    U16,
    U32,
    U64,
    U128,
    F16,
    F32,
    F64,
    /// An `i64` of nanoseconds, read as microseconds.
    Nanoseconds,
}

impl Scalar {
    /// The size in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::Nanoseconds => 8,
            Self::I128 | Self::U128 => 16,
        }
    }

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
            Self::I128 => fill!(i128),
            Self::U8 => fill!(u8),
            Self::U16 => fill!(u16),
            Self::U32 => fill!(u32),
            Self::U64 => fill!(u64),
            Self::U128 => fill!(u128),
            Self::F16 => fill!(u16, widen_half),
            Self::F32 => fill!(f32),
            Self::F64 => fill!(f64, f64::from),
            Self::Nanoseconds => fill!(i64, microseconds),
        }
    }
}

/// Dividing before rounding gives a whole microsecond the same value in every time unit.
fn microseconds(nanoseconds: i64) -> f64 {
    (nanoseconds / 1000) as f64 + (nanoseconds % 1000) as f64 / 1000.0
}

fn widen_half(bits: u16) -> f64 {
    let fraction = f64::from(bits & 0x3ff);
    let size = match i32::from(bits >> 10 & 0x1f) {
        0 => fraction * 2f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        exponent => (1024.0 + fraction) * 2f64.powi(exponent - 25),
    };
    if bits >> 15 == 0 { size } else { -size }
}
