//! The Arrow C data and stream interfaces, whose layouts are frozen:
//! <https://arrow.apache.org/docs/format/CStreamInterface.html>.
//!
//! arrow-rs imports a batch whole, so it refuses a frame for one column of polars' 128-bit integers
//! and spends time on columns that no model reads. Here a column is touched only when asked for.
//! As in any importer, all safety rests on the producer keeping to the specification.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::{mem, slice};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::python::input::scalar::Scalar;

const DICTIONARY_ORDERED: i64 = 1;
/// A string view holds this many bytes in itself.
const LONGEST_INLINE: usize = 12;

/// The name and type of a column, or of a batch of columns.
#[repr(C)]
pub struct Field {
    format: *const c_char,
    name: *const c_char,
    metadata: *const c_char,
    flags: i64,
    n_children: i64,
    children: *const *const Field,
    dictionary: *const Field,
    release: Option<unsafe extern "C" fn(*mut Field)>,
    private_data: *mut c_void,
}

/// The cells of one chunk of a column, or of a batch of columns.
#[repr(C)]
pub struct Array {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *const *const u8,
    children: *const *const Array,
    dictionary: *const Array,
    release: Option<unsafe extern "C" fn(*mut Array)>,
    private_data: *mut c_void,
}

#[repr(C)]
struct Stream {
    get_schema: unsafe extern "C" fn(*mut Stream, *mut Field) -> c_int,
    get_next: unsafe extern "C" fn(*mut Stream, *mut Array) -> c_int,
    get_last_error: unsafe extern "C" fn(*mut Stream) -> *const c_char,
    release: Option<unsafe extern "C" fn(*mut Stream)>,
    private_data: *mut c_void,
}

// SAFETY: exported arrays are immutable, and may be released from any thread.
unsafe impl Send for Array {}
// SAFETY: as above.
unsafe impl Sync for Array {}

impl Drop for Field {
    fn drop(&mut self) {
        // SAFETY: only a root is ever owned, and its consumer must release it once.
        self.release.inspect(|release| unsafe { release(self) });
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        // SAFETY: as for a field.
        self.release.inspect(|release| unsafe { release(self) });
    }
}

/// Takes the type and all the chunks of an object that has `__arrow_c_stream__`.
pub fn import(source: &Bound<PyAny>) -> PyResult<(Field, Vec<Array>)> {
    let capsule = source.call_method0(pyo3::intern!(source.py(), "__arrow_c_stream__"))?;
    let capsule = capsule.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?.cast::<Stream>().as_ptr();
    // SAFETY: a capsule of this name holds a stream, and releases it when dropped. What the stream
    // yields outlives it. All zeros is a field or an array in its released state.
    unsafe {
        if (*stream).release.is_none() {
            return Err(PyValueError::new_err("the Arrow stream has already been read"));
        }
        let check = |status| match status {
            0 => Ok(()),
            _ => {
                let cause = text(((*stream).get_last_error)(stream));
                Err(PyValueError::new_err(format!("the Arrow stream failed: {cause}")))
            }
        };
        let mut field: Field = mem::zeroed();
        check(((*stream).get_schema)(stream, &mut field))?;
        let mut chunks = Vec::new();
        loop {
            let mut chunk: Array = mem::zeroed();
            check(((*stream).get_next)(stream, &mut chunk))?;
            if chunk.release.is_none() {
                return Ok((field, chunks));
            }
            chunks.push(chunk);
        }
    }
}

/// # Safety
/// `pointer` must be null, or a C string that lives for `'a`.
unsafe fn text<'a>(pointer: *const c_char) -> &'a str {
    // SAFETY: the caller vouches for it.
    if pointer.is_null() { "" } else { unsafe { CStr::from_ptr(pointer) }.to_str().unwrap_or("") }
}

impl Field {
    pub fn name(&self) -> &str {
        // SAFETY: a field owns its strings.
        unsafe { text(self.name) }
    }

    pub fn format(&self) -> &str {
        // SAFETY: a field owns its strings.
        unsafe { text(self.format) }
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        // SAFETY: a field owns this many children.
        (0..self.n_children as usize).map(|at| unsafe { &**self.children.add(at) })
    }

    /// The type of the values, if the cells are positions in a dictionary.
    pub fn dictionary(&self) -> Option<&Self> {
        // SAFETY: a field owns its dictionary, if it has one.
        unsafe { self.dictionary.as_ref() }
    }

    pub fn is_ordered(&self) -> bool {
        self.flags & DICTIONARY_ORDERED != 0
    }
}

/// A run of an array's cells.
#[derive(Clone, Copy)]
pub struct Cells<'a> {
    array: &'a Array,
    offset: usize,
    pub len: usize,
}

/// How strings are stored.
#[derive(Clone, Copy)]
pub enum Strings {
    Offsets32,
    Offsets64,
    Views,
}

impl Array {
    /// The cells of one of a batch's columns, or of the array itself.
    pub fn cells(&self, child: Option<usize>) -> Cells<'_> {
        let (offset, len) = (self.offset as usize, self.length as usize);
        let Some(child) = child else { return Cells { array: self, offset, len } };
        assert!(child < self.n_children as usize);
        // SAFETY: an array owns this many children.
        let array = unsafe { &**self.children.add(child) };
        Cells { array, offset: offset + array.offset as usize, len }
    }
}

impl<'a> Cells<'a> {
    pub fn dictionary(self) -> Self {
        // SAFETY: an array owns its dictionary, if it has one.
        unsafe { self.array.dictionary.as_ref() }.expect("a dictionary").cells(None)
    }

    /// Whether these are the same cells in the same memory, as a dictionary is that chunks share.
    /// Views end with a buffer of sizes, which each export makes anew.
    pub fn is_same(self, other: Self, are_views: bool) -> bool {
        let shape = |cells: Self| (cells.offset, cells.len, cells.array.n_buffers);
        let mut buffers = 0..self.array.n_buffers as usize - usize::from(are_views);
        shape(self) == shape(other) && buffers.all(|at| self.buffer(at) == other.buffer(at))
    }

    #[inline]
    fn buffer(self, at: usize) -> *const u8 {
        assert!(at < self.array.n_buffers as usize);
        // SAFETY: an array lists this many buffers.
        unsafe { *self.array.buffers.add(at) }
    }

    /// # Safety
    /// The buffer must be a bitmap.
    #[inline]
    pub unsafe fn bit(self, buffer: usize, row: usize) -> bool {
        assert!(row < self.len);
        let at = self.offset + row;
        // SAFETY: a bitmap has a bit for every cell.
        unsafe { *self.buffer(buffer).add(at / 8) >> (at % 8) & 1 == 1 }
    }

    #[inline]
    pub fn has_nulls(self) -> bool {
        self.array.null_count != 0 && !self.buffer(0).is_null()
    }

    #[inline]
    pub fn is_null(self, row: usize) -> bool {
        // SAFETY: in each type that is read, the first buffer is the bitmap of valid cells.
        self.has_nulls() && !unsafe { self.bit(0, row) }
    }

    /// Fills `out` with the numbers from row `start` on, whether null or not.
    ///
    /// # Safety
    /// The array must hold numbers of this type.
    pub unsafe fn numbers(self, scalar: Scalar, start: usize, out: &mut [f64]) {
        assert!(start + out.len() <= self.len);
        let first = self.buffer(1).wrapping_add((self.offset + start) * scalar.size());
        // SAFETY: the second buffer has a number for every cell.
        unsafe { scalar.read(first, scalar.size() as isize, out) }
    }

    /// # Safety
    /// The array must hold strings, stored in this way.
    #[inline]
    pub unsafe fn string(self, strings: Strings, row: usize) -> Option<&'a [u8]> {
        assert!(row < self.len);
        if self.is_null(row) {
            return None;
        }
        let (index, at) = (self.buffer(1), self.offset + row);
        // SAFETY: the second buffer locates each valid cell's bytes within the later buffers.
        unsafe {
            let (first, len) = match strings {
                Strings::Offsets32 => {
                    let [from, to] = index.add(4 * at).cast::<[i32; 2]>().read_unaligned();
                    (self.buffer(2).wrapping_add(from as usize), (to - from) as usize)
                }
                Strings::Offsets64 => {
                    let [from, to] = index.add(8 * at).cast::<[i64; 2]>().read_unaligned();
                    (self.buffer(2).wrapping_add(from as usize), (to - from) as usize)
                }
                Strings::Views => {
                    let view = index.add(16 * at);
                    let words = view.cast::<[u32; 4]>().read_unaligned();
                    match words.map(|word| word as usize) {
                        [len, ..] if len <= LONGEST_INLINE => (view.add(4), len),
                        [len, _, buffer, from] => (self.buffer(2 + buffer).add(from), len),
                    }
                }
            };
            Some(if len == 0 { &[] } else { slice::from_raw_parts(first, len) })
        }
    }
}
