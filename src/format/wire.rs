//! How numbers, text, lists, records and choices are laid out in bytes.

use ndarray::Array2;

use crate::{Error, Result};

/// A value with one encoding in the file. Every encoding takes at least a byte.
pub(super) trait Wire: Sized {
    fn write(&self, out: &mut Vec<u8>);

    /// Reads a value off the front of `input`.
    fn read(input: &mut &[u8]) -> Result<Self>;
}

pub(super) fn damaged(part: &str) -> Error {
    Error::File(format!("the file is damaged: {part} cannot be right"))
}

/// Fails, naming the part at fault, unless `holds`.
pub(super) fn ensure(holds: bool, part: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(damaged(part)) }
}

pub(super) fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    bytes.len().write(out);
    out.extend(bytes);
}

pub(super) fn read_bytes<'a>(input: &mut &'a [u8]) -> Result<&'a [u8]> {
    let length = usize::read(input)?;
    input.split_off(..length).ok_or_else(|| damaged("a length"))
}

macro_rules! little_endian {
    ($($type:ty),+) => {$(
        impl Wire for $type {
            fn write(&self, out: &mut Vec<u8>) {
                out.extend(self.to_le_bytes());
            }

            fn read(input: &mut &[u8]) -> Result<Self> {
                let (bytes, rest) = input.split_first_chunk().ok_or_else(|| damaged("a length"))?;
                *input = rest;
                Ok(Self::from_le_bytes(*bytes))
            }
        }
    )+};
}
little_endian!(u8, i8, u64, f64);

impl Wire for usize {
    fn write(&self, out: &mut Vec<u8>) {
        leb128::write::unsigned(out, *self as u64).expect("a vector takes any bytes");
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        let count = leb128::read::unsigned(input).ok().and_then(|count| count.try_into().ok());
        count.ok_or_else(|| damaged("a count"))
    }
}

impl Wire for u32 {
    fn write(&self, out: &mut Vec<u8>) {
        (*self as usize).write(out);
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        usize::read(input)?.try_into().map_err(|_| damaged("a count"))
    }
}

impl Wire for bool {
    fn write(&self, out: &mut Vec<u8>) {
        out.push((*self).into());
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        let byte = u8::read(input)?;
        ensure(byte <= 1, "a flag").map(|()| byte == 1)
    }
}

impl Wire for String {
    fn write(&self, out: &mut Vec<u8>) {
        write_bytes(self.as_bytes(), out);
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        str::from_utf8(read_bytes(input)?).map(Into::into).map_err(|_| damaged("some text"))
    }
}

impl<T: Wire> Wire for Option<T> {
    fn write(&self, out: &mut Vec<u8>) {
        self.is_some().write(out);
        self.iter().for_each(|value| value.write(out));
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        bool::read(input)?.then(|| T::read(input)).transpose()
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn write(&self, out: &mut Vec<u8>) {
        self.len().write(out);
        self.iter().for_each(|item| item.write(out));
    }

    /// The list grows as items are read, so a false count runs out of input and not of memory.
    fn read(input: &mut &[u8]) -> Result<Self> {
        (0..usize::read(input)?).map(|_| T::read(input)).collect()
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn write(&self, out: &mut Vec<u8>) {
        self.0.write(out);
        self.1.write(out);
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        Ok((A::read(input)?, B::read(input)?))
    }
}

impl Wire for Array2<f64> {
    fn write(&self, out: &mut Vec<u8>) {
        self.dim().write(out);
        self.iter().for_each(|cell| cell.write(out));
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        let (rows, columns) = Wire::read(input)?;
        let cells = (0..usize::saturating_mul(rows, columns)).map(|_| f64::read(input));
        Self::from_shape_vec((rows, columns), cells.collect::<Result<_>>()?)
            .map_err(|_| damaged("a matrix"))
    }
}

/// Stores a struct as the listed fields, in the listed order. The list must be complete, so a new
/// field does not compile until someone has decided what the format does about it.
macro_rules! record {
    ($type:ident { $($field:ident),+ $(,)? }) => {
        impl $crate::format::wire::Wire for $type {
            fn write(&self, out: &mut Vec<u8>) {
                $($crate::format::wire::Wire::write(&self.$field, out);)+
            }

            fn read(input: &mut &[u8]) -> $crate::Result<Self> {
                Ok(Self { $($field: $crate::format::wire::Wire::read(input)?),+ })
            }
        }
    };
}

/// Stores an enum as the listed byte for its variant, and then that variant's fields.
macro_rules! choice {
    ($type:ident {
        $($tag:literal => $variant:ident $(($($item:ident),+))? $({ $($field:ident),+ })?),+ $(,)?
    }) => {
        impl $crate::format::wire::Wire for $type {
            fn write(&self, out: &mut Vec<u8>) {
                match self {$(
                    Self::$variant $(($($item),+))? $({ $($field),+ })? => {
                        out.push($tag);
                        $($($crate::format::wire::Wire::write($item, out);)+)?
                        $($($crate::format::wire::Wire::write($field, out);)+)?
                    }
                )+}
            }

            fn read(input: &mut &[u8]) -> $crate::Result<Self> {
                match <u8 as $crate::format::wire::Wire>::read(input)? {
                    $($tag => {
                        $($(let $item = $crate::format::wire::Wire::read(input)?;)+)?
                        $($(let $field = $crate::format::wire::Wire::read(input)?;)+)?
                        Ok(Self::$variant $(($($item),+))? $({ $($field),+ })?)
                    })+
                    _ => Err($crate::format::wire::damaged(concat!("a ", stringify!($type)))),
                }
            }
        }
    };
}

pub(super) use {choice, record};
