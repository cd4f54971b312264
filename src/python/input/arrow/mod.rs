//! The columns of polars, pyarrow and whatever else exports an Arrow stream. arrow-rs imports them.

mod encoded;
mod numbers;

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::ArrayStreamReader;
use arrow_array::{Array, ArrayReader, ArrayRef, new_empty_array};
use arrow_schema::{DataType, Field};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::data::{Column, Role, intern};

/// Reads an object that has `__arrow_c_stream__` as one column. Only a column for `training` has
/// its dictionary's order, and the levels that no row uses.
pub fn read_arrow(name: &str, source: &Bound<PyAny>, training: bool) -> PyResult<Column<'static>> {
    let capsule = source.call_method0(pyo3::intern!(source.py(), "__arrow_c_stream__"))?;
    let capsule = capsule.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?.cast().as_ptr();
    let unreadable =
        |cause| PyValueError::new_err(format!("column '{name}' cannot be read: {cause}"));
    // SAFETY: a capsule of this name holds a stream. The reader leaves a released one in its place.
    let mut reader = unsafe { ArrayStreamReader::from_raw(stream) }.map_err(unreadable)?;
    let mut chunks: Vec<_> = reader.by_ref().collect::<Result<_, _>>().map_err(unreadable)?;
    if chunks.is_empty() {
        chunks.push(new_empty_array(reader.field().data_type()));
    }
    read_field(name, reader.field(), &chunks, training)
}

/// An extension type gives its storage another meaning, so only the known ones are read.
fn read_field(
    name: &str,
    field: &Field,
    chunks: &[ArrayRef],
    training: bool,
) -> PyResult<Column<'static>> {
    match (field.extension_type_name(), field.data_type()) {
        (None, DataType::Dictionary(..)) => {
            encoded::read_dictionary(name, chunks, field.dict_is_ordered() == Some(true), training)
        }
        (None, DataType::RunEndEncoded(_, values)) => {
            let (values_chunks, positions) = encoded::decode(chunks, training);
            Ok(read_field(name, values, &values_chunks, training)?.take(positions))
        }
        (None | Some("arrow.json"), _) => read_plain(name, chunks),
        (Some("arrow.bool8"), DataType::Int8) => Ok(numbers::read_bool8(name, chunks)),
        (Some("arrow.uuid"), DataType::FixedSizeBinary(16)) => {
            let cells = chunks.iter().flat_map(|chunk| chunk.as_fixed_size_binary());
            let cells: Vec<_> = cells.map(|bytes| bytes.map(uuid_text)).collect();
            Ok(Column::text(name, cells.iter().map(Option::as_deref)))
        }
        (Some(other), _) => Err(refusal(name, &format!("values of the extension type '{other}'"))),
    }
}

/// Reads at least one chunk of numbers, times or text.
fn read_plain(name: &str, chunks: &[ArrayRef]) -> PyResult<Column<'static>> {
    fn text<'a, Cells: IntoIterator<Item = Option<&'a str>>>(
        name: &str,
        chunks: impl Iterator<Item = Cells>,
    ) -> PyResult<Column<'static>> {
        let (codes, labels) = intern(chunks.flatten().map(|cell| cell.map(str::as_bytes)));
        Ok(Column::labelled(name, codes, labels, Role::Plain))
    }
    let each = chunks.iter();
    match chunks[0].data_type() {
        DataType::Utf8 => text(name, each.map(|chunk| chunk.as_string::<i32>())),
        DataType::LargeUtf8 => text(name, each.map(|chunk| chunk.as_string::<i64>())),
        DataType::Utf8View => text(name, each.map(|chunk| chunk.as_string_view())),
        other => numbers::read(name, chunks).ok_or_else(|| refusal(name, &describe(other))),
    }
}

fn uuid_text(bytes: &[u8]) -> String {
    let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

fn describe(data_type: &DataType) -> String {
    use DataType::*;
    match data_type {
        Struct(_) => "structs".into(),
        List(_) | LargeList(_) | ListView(_) | LargeListView(_) => "lists".into(),
        FixedSizeList(..) => "arrays".into(),
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => "bytes".into(),
        Dictionary(..) => "a dictionary of dictionaries".into(),
        other => format!("values of the Arrow type {other}"),
    }
}

fn refusal(name: &str, values: &str) -> PyErr {
    PyTypeError::new_err(format!(
        "column '{name}' holds {values}; drop it, or turn it into numbers, dates or text"
    ))
}
