//! The inputs of a graph, and the matrix of numbers that its trees read.

use super::graph::GraphBuilder;
use super::proto::{Attribute, DOUBLE, STRING, Tensor};
use crate::data::{Feature, Kind, Schema};
use crate::{Error, Result};

/// Declares the inputs, and gives the matrix.
pub(super) fn feature_matrix(graph: &mut GraphBuilder, schema: &Schema) -> Result<String> {
    let kinds = || schema.features.iter().map(|feature| &feature.kind);
    let mut matrix = None;
    if !schema.named && !kinds().any(is_text) {
        let input = graph.input("X", DOUBLE, Some(schema.features.len()))?;
        if kinds().all(|kind| kind.n_levels() == 0) {
            return Ok(input);
        }
        matrix = Some(input);
    }
    let mut columns = Vec::new();
    for (position, Feature { name, kind }) in (0..).zip(&schema.features) {
        if matches!(kind, Kind::Identifier | Kind::Empty) {
            columns.push(None);
            continue;
        }
        let column = match &matrix {
            Some(matrix) => {
                let position = graph.constant(Tensor::of_int(position).into_scalar());
                graph.apply("Gather", [matrix.clone(), position], [Attribute::of_int("axis", 1)])
            }
            None => graph.input(name, if is_text(kind) { STRING } else { DOUBLE }, None)?,
        };
        let column = if kind.n_levels() > 0 { level_codes(graph, column, kind) } else { column };
        columns.push(Some(graph.apply_with("Unsqueeze", column, Tensor::of_int(1))));
    }
    // No tree tests a feature that is not read, so any column can hold its place.
    let Some(filler) = columns.iter().flatten().next().cloned() else {
        let problem = "ONNX cannot express a model whose columns are all identifiers or empty";
        return Err(Error::Data(problem.into()));
    };
    let columns = columns.into_iter().map(|column| column.unwrap_or_else(|| filler.clone()));
    Ok(graph.apply("Concat", Vec::from_iter(columns), [Attribute::of_int("axis", 1)]))
}

fn is_text(kind: &Kind) -> bool {
    kind.n_levels() > 0 && kind.codes().is_none()
}

/// An ordinal level becomes its position, and a categorical one its position plus one.
fn level_codes(graph: &mut GraphBuilder, column: String, kind: &Kind) -> String {
    let keys = match kind.codes() {
        Some((_, codes)) => Tensor::of_doubles(codes.iter().copied()),
        None => Tensor::of_strings((0..).map_while(|level| kind.label(level)).collect()),
    };
    let (first, unknown) = if kind.is_categorical() { (1.0, 0.0) } else { (0.0, f64::NAN) };
    let codes = (0..kind.n_levels()).map(|level| first + level as f64);
    let attributes = [
        Attribute::of_tensor("keys_tensor", keys),
        Attribute::of_tensor("values_tensor", Tensor::of_doubles(codes)),
        Attribute::of_tensor("default_tensor", Tensor::of_doubles([unknown])),
    ];
    graph.apply("ai.onnx.ml/LabelEncoder", [column], attributes)
}
