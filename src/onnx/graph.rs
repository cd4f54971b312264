//! A graph under construction.

use prost::Message;
use rustc_hash::FxHashSet;

use super::proto::{Attribute, Graph, Model, Node, OperatorSet, Tensor, ValueInfo};
use crate::data::Schema;
use crate::{Error, Result};

// The oldest versions whose LabelEncoder has float64, so that the most runtimes can load the graph.
const IR_VERSION: i64 = 9;
const OPERATOR_SETS: [(&str, i64); 2] = [("", 17), ("ai.onnx.ml", 4)];

/// A value is known by its name, and the graph's own names keep clear of the features'.
pub(crate) struct GraphBuilder<'a> {
    graph: Graph,
    features: FxHashSet<&'a str>,
}

impl<'a> GraphBuilder<'a> {
    pub fn new(name: &str, schema: &'a Schema) -> Self {
        let features = schema.features.iter().map(|feature| feature.name.as_str()).collect();
        Self { graph: Graph { name: name.into(), ..Graph::default() }, features }
    }

    pub fn input(&mut self, name: &str, data_type: i32, width: Option<usize>) -> Result<String> {
        if name.is_empty() {
            let problem = "ONNX cannot express a column whose name is empty; rename it";
            return Err(Error::Data(problem.into()));
        }
        self.graph.input.push(ValueInfo::of_rows(name.into(), data_type, width));
        Ok(name.into())
    }

    pub fn output(&mut self, name: &str, source: String, data_type: i32, width: Option<usize>) {
        let name = self.add(name.into(), "Identity", vec![source], Vec::new());
        self.graph.output.push(ValueInfo::of_rows(name, data_type, width));
    }

    /// Adds a node, and names its result. An operator of another domain is `domain/name`.
    pub fn apply(
        &mut self,
        operator: &str,
        inputs: impl Into<Vec<String>>,
        attributes: impl Into<Vec<Attribute>>,
    ) -> String {
        let result = format!("{operator}_{}", self.graph.node.len());
        self.add(result, operator, inputs.into(), attributes.into())
    }

    /// Applies an operator to a value and a constant.
    pub fn apply_with(&mut self, operator: &str, value: String, constant: Tensor) -> String {
        let constant = self.constant(constant);
        self.apply(operator, [value, constant], [])
    }

    pub fn constant(&mut self, value: Tensor) -> String {
        self.apply("Constant", [], [Attribute::of_tensor("value", value)])
    }

    /// The bytes of an `.onnx` file.
    pub fn finish(self) -> Vec<u8> {
        let operator_set =
            |(domain, version): (&str, _)| OperatorSet { domain: domain.into(), version };
        let model = Model {
            ir_version: IR_VERSION,
            producer_name: "weald".into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            graph: self.graph,
            opset_import: OPERATOR_SETS.map(operator_set).into(),
        };
        model.encode_to_vec()
    }

    fn add(
        &mut self,
        mut result: String,
        operator: &str,
        input: Vec<String>,
        attribute: Vec<Attribute>,
    ) -> String {
        while self.features.contains(result.as_str()) {
            result.push('_');
        }
        let (domain, op_type) = operator.split_once('/').unwrap_or(("", operator));
        let (domain, op_type, output) = (domain.into(), op_type.into(), vec![result.clone()]);
        self.graph.node.push(Node { input, output, op_type, attribute, domain });
        result
    }
}
