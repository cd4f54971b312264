//! Long arrays of floats, each as one string of little-endian bytes.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A list of floats.
#[derive(Default)]
pub(crate) struct Floats(pub Vec<f64>);

impl FromIterator<f64> for Floats {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

impl Serialize for Floats {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize_floats(&self.0, serializer)
    }
}

impl<'de> Deserialize<'de> for Floats {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_bytes::ByteBuf::deserialize(deserializer)?.as_chunks() {
            (floats, []) => Ok(floats.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect()),
            _ => Err(D::Error::custom("a float is cut short")),
        }
    }
}

fn serialize_floats<S: Serializer>(values: &[f64], serializer: S) -> Result<S::Ok, S::Error> {
    if cfg!(target_endian = "little") {
        return serializer.serialize_bytes(bytemuck::cast_slice(values));
    }
    let bytes: Vec<_> = values.iter().map(|value| value.to_le_bytes()).collect();
    serializer.serialize_bytes(bytes.as_flattened())
}

/// For `#[serde(with = "matrix")]` on an `Array2<f64>`, or on a `Cow` of one.
pub(crate) mod matrix {
    use std::borrow::Borrow;

    use ndarray::Array2;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Floats, serialize_floats};

    #[derive(Serialize, Deserialize)]
    struct Matrix<Cells> {
        shape: (usize, usize),
        /// Row by row.
        cells: Cells,
    }

    #[derive(Serialize)]
    struct BorrowedFloats<'a>(#[serde(serialize_with = "serialize_floats")] &'a [f64]);

    pub fn serialize<S: Serializer>(
        matrix: &impl Borrow<Array2<f64>>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let by_row = matrix.borrow().as_standard_layout();
        let cells = BorrowedFloats(by_row.as_slice().expect("the layout is standard"));
        Matrix { shape: by_row.dim(), cells }.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Array2<f64>, D::Error> {
        let Matrix { shape, cells: Floats(cells) } = Matrix::deserialize(input)?;
        Array2::from_shape_vec(shape, cells).map_err(D::Error::custom)
    }
}
