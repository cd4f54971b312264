//! The parts of `onnx.proto` that a graph of trees needs, under the numbers that they have there.

use prost::bytes::Bytes;
use prost::{Enumeration, Message};

#[derive(Message)]
pub(super) struct Model {
    #[prost(int64, tag = "1")]
    pub ir_version: i64,
    #[prost(string, tag = "2")]
    pub producer_name: String,
    #[prost(string, tag = "3")]
    pub producer_version: String,
    #[prost(message, required, tag = "7")]
    pub graph: Graph,
    #[prost(message, repeated, tag = "8")]
    pub opset_import: Vec<OperatorSet>,
}

#[derive(Message)]
pub(super) struct OperatorSet {
    #[prost(string, required, tag = "1")]
    pub domain: String,
    #[prost(int64, tag = "2")]
    pub version: i64,
}

#[derive(Message)]
pub(super) struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub node: Vec<Node>,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, repeated, tag = "11")]
    pub input: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    pub output: Vec<ValueInfo>,
}

#[derive(Message)]
pub(super) struct Node {
    #[prost(string, repeated, tag = "1")]
    pub input: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub output: Vec<String>,
    #[prost(string, tag = "4")]
    pub op_type: String,
    #[prost(message, repeated, tag = "5")]
    pub attribute: Vec<Attribute>,
    #[prost(string, tag = "7")]
    pub domain: String,
}

#[derive(Message)]
pub(crate) struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(int64, optional, tag = "3")]
    int: Option<i64>,
    #[prost(string, optional, tag = "4")]
    string: Option<String>,
    #[prost(message, optional, tag = "5")]
    tensor: Option<Tensor>,
    #[prost(int64, repeated, tag = "8")]
    ints: Vec<i64>,
    #[prost(bytes = "bytes", repeated, tag = "9")]
    strings: Vec<Bytes>,
    #[prost(enumeration = "AttributeType", tag = "20")]
    kind: i32,
}

#[derive(Clone, Copy, Debug, Enumeration)]
enum AttributeType {
    Undefined = 0,
    Int = 2,
    String = 3,
    Tensor = 4,
    Ints = 7,
    Strings = 8,
}

impl Attribute {
    pub fn of_int(name: &str, value: i64) -> Self {
        Self { int: Some(value), ..Self::blank(name, AttributeType::Int) }
    }

    pub fn of_string(name: &str, value: &str) -> Self {
        Self { string: Some(value.into()), ..Self::blank(name, AttributeType::String) }
    }

    pub fn of_tensor(name: &str, value: Tensor) -> Self {
        Self { tensor: Some(value), ..Self::blank(name, AttributeType::Tensor) }
    }

    pub fn of_ints(name: &str, values: impl Iterator<Item = usize>) -> Self {
        let ints = values.map(|value| value as i64).collect();
        Self { ints, ..Self::blank(name, AttributeType::Ints) }
    }

    pub fn of_strings(name: &str, values: impl Iterator<Item = &'static str>) -> Self {
        let strings = values.map(Bytes::from).collect();
        Self { strings, ..Self::blank(name, AttributeType::Strings) }
    }

    fn blank(name: &str, kind: AttributeType) -> Self {
        Self { name: name.into(), kind: kind.into(), ..Self::default() }
    }
}

#[derive(Message)]
pub(crate) struct Tensor {
    #[prost(int64, repeated, tag = "1")]
    dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub data_type: i32,
    #[prost(string, repeated, tag = "6")]
    string_data: Vec<String>,
    /// Little-endian.
    #[prost(bytes = "vec", tag = "9")]
    raw_data: Vec<u8>,
}

pub(crate) const INT64: i32 = 7;
pub(super) const STRING: i32 = 8;
pub(crate) const DOUBLE: i32 = 11;

impl Tensor {
    pub fn of_doubles(values: impl IntoIterator<Item = f64>) -> Self {
        Self::of_words(DOUBLE, values.into_iter().map(f64::to_le_bytes).collect())
    }

    pub fn of_int(value: i64) -> Self {
        Self::of_ints(vec![value])
    }

    pub fn of_ints(values: Vec<i64>) -> Self {
        Self::of_words(INT64, values.into_iter().map(i64::to_le_bytes).collect())
    }

    pub fn of_matrix(matrix: &ndarray::Array2<f64>) -> Self {
        let dims = matrix.shape().iter().map(|&length| length as i64).collect();
        Self { dims, ..Self::of_doubles(matrix.iter().copied()) }
    }

    pub fn of_strings(string_data: Vec<String>) -> Self {
        let dims = vec![string_data.len() as i64];
        Self { dims, data_type: STRING, string_data, raw_data: Vec::new() }
    }

    /// A vector of one value, as a tensor of no dimensions.
    pub fn into_scalar(self) -> Self {
        Self { dims: Vec::new(), ..self }
    }

    fn of_words(data_type: i32, words: Vec<[u8; 8]>) -> Self {
        let dims = vec![words.len() as i64];
        Self { dims, data_type, string_data: Vec::new(), raw_data: words.into_flattened() }
    }
}

#[derive(Message)]
pub(super) struct ValueInfo {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, required, tag = "2")]
    value_type: ValueType,
}

#[derive(Message)]
struct ValueType {
    #[prost(message, required, tag = "1")]
    tensor_type: TensorType,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = "1")]
    elem_type: i32,
    #[prost(message, required, tag = "2")]
    shape: Shape,
}

#[derive(Message)]
struct Shape {
    #[prost(message, repeated, tag = "1")]
    dim: Vec<Dimension>,
}

#[derive(Message)]
struct Dimension {
    #[prost(int64, optional, tag = "1")]
    dim_value: Option<i64>,
}

impl ValueInfo {
    /// Any number of rows: a vector, or with a `width` a matrix.
    pub fn of_rows(name: String, elem_type: i32, width: Option<usize>) -> Self {
        let mut dim = vec![Dimension { dim_value: None }];
        dim.extend(width.map(|width| Dimension { dim_value: Some(width as i64) }));
        let tensor_type = TensorType { elem_type, shape: Shape { dim } };
        Self { name, value_type: ValueType { tensor_type } }
    }
}
