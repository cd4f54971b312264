//! An AutoForest as an ONNX graph.

use ndarray::{Array1, Array2, Axis};

use super::additive::Additive;
use super::linear::Effect;
use super::link::Link;
use super::model::AutoForest;
use crate::Result;
use crate::onnx::{self, Attribute, DOUBLE, Ensemble, Exportable, GraphBuilder, INT64, Tensor};

impl AutoForest {
    /// As [`Forest::to_onnx`](crate::Forest::to_onnx).
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        onnx::export("AutoForest", self, None)
    }
}

impl Exportable for AutoForest {
    fn add_predictions(&self, graph: &mut GraphBuilder, features: String) -> Result<String> {
        let scores = scores(graph, &features, &self.additive)?;
        let means = match self.link {
            Link::Identity => scores,
            Link::Logit => graph.apply("Sigmoid", [scores], []),
            Link::Softmax => graph.apply("Softmax", [scores], [Attribute::of_int("axis", 1)]),
        };
        if self.additive.width() == self.outcome.width() {
            return Ok(means);
        }
        let signed = graph.apply_with("Mul", means, Tensor::of_doubles([-1.0, 1.0]));
        Ok(graph.apply_with("Sum", signed, Tensor::of_doubles([1.0, 0.0])))
    }
}

/// Rows x scores.
fn scores(graph: &mut GraphBuilder, features: &str, additive: &Additive) -> Result<String> {
    let (tables, lines): (Vec<_>, Vec<_>) =
        additive.effects.iter().partition(|effect| effect.knots.is_empty());
    let first_values = lines.iter().map(|effect| effect.values.row(0));
    let intercept = first_values.fold(additive.intercept.clone(), |sum, values| sum + values);
    let mut terms = vec![for_each_row(graph, features, intercept)];
    if !lines.is_empty() {
        terms.extend(line_terms(graph, features, &lines));
    }
    if !tables.is_empty() {
        terms.push(table_terms(graph, features, &tables));
    }
    for ensemble in &additive.ensembles {
        let trees = Ensemble::of(&ensemble.trees)?;
        let means = onnx::mean_of_trees(graph, features.into(), trees, &ensemble.outcome);
        terms.push(graph.apply_with("Mul", means, Tensor::of_doubles([ensemble.weight])));
    }
    Ok(graph.apply("Sum", terms, []))
}

fn for_each_row(graph: &mut GraphBuilder, features: &str, values: Array1<f64>) -> String {
    let first = columns(graph, features, [0]);
    let (shape, values) = (graph.apply("Shape", [first], []), values.insert_axis(Axis(0)));
    let values = graph.constant(Tensor::of_matrix(&values));
    graph.apply("Expand", [values, shape], [])
}

/// What broken lines add to their first values: each segment's rise, times how far along it a
/// number is, or else the step to the missing value.
fn line_terms(graph: &mut GraphBuilder, features: &str, effects: &[&Effect]) -> [String; 2] {
    let segments: Vec<_> = (effects.iter())
        .flat_map(|&effect| (0..effect.knots.len() - 1).map(move |at| (effect, at)))
        .collect();
    let of_segments = |value: fn(&[f64]) -> f64| {
        Tensor::of_doubles(segments.iter().map(|&(effect, at)| value(&effect.knots[at..])))
    };
    let cells = columns(graph, features, segments.iter().map(|(effect, _)| effect.feature));
    let is_present = graph.apply("Equal", [cells.clone(), cells.clone()], []);
    let lows = graph.constant(of_segments(|knots| knots[0]));
    let cells = graph.apply("Where", [is_present.clone(), cells, lows.clone()], []);
    let cells = graph.apply("Max", [cells, lows], []);
    let cells = graph.apply_with("Min", cells, of_segments(|knots| knots[1]));
    let halves = graph.apply_with("Mul", cells, Tensor::of_doubles([0.5]));
    let excess = graph.apply_with("Sum", halves, of_segments(|knots| -knots[0] / 2.0));
    let along =
        graph.apply_with("Div", excess, of_segments(|knots| knots[1] / 2.0 - knots[0] / 2.0));
    let is_missing = graph.apply("Not", [is_present], []);
    let is_missing = graph.apply("Cast", [is_missing], [Attribute::of_int("to", DOUBLE.into())]);

    let differences = |ends: fn(&Effect, usize) -> [usize; 2]| {
        Tensor::of_matrix(&Array2::from_shape_fn(
            [segments.len(), effects[0].width()],
            |(segment, output)| {
                let (effect, at) = segments[segment];
                let [from, to] = ends(effect, at).map(|point| effect.values[[point, output]]);
                to - from
            },
        ))
    };
    let steps = differences(|effect, at| [0, if at == 0 { effect.knots.len() } else { 0 }]);
    [
        graph.apply_with("MatMul", along, differences(|_, at| [at, at + 1])),
        graph.apply_with("MatMul", is_missing, steps),
    ]
}

/// The sum of the categories' effects, looked up in one table. Each has its missing value first, as
/// the codes of the inputs do.
fn table_terms(graph: &mut GraphBuilder, features: &str, effects: &[&Effect]) -> String {
    let (mut table, mut starts) = (Array2::zeros([0, effects[0].width()]), Vec::new());
    for Effect { values, .. } in effects {
        starts.push(table.nrows() as i64);
        let (levels, missing) = values.view().split_at(Axis(0), values.nrows() - 1);
        [missing, levels]
            .into_iter()
            .for_each(|rows| table.append(Axis(0), rows).expect("one width"));
    }
    let codes = columns(graph, features, effects.iter().map(|effect| effect.feature));
    let codes = graph.apply("Cast", [codes], [Attribute::of_int("to", INT64.into())]);
    let places = graph.apply_with("Add", codes, Tensor::of_ints(starts));
    let (table, by_feature) =
        (graph.constant(Tensor::of_matrix(&table)), graph.constant(Tensor::of_int(1)));
    let values = graph.apply("Gather", [table, places], []);
    graph.apply("ReduceSum", [values, by_feature], [Attribute::of_int("keepdims", 0)])
}

fn columns(
    graph: &mut GraphBuilder,
    features: &str,
    positions: impl IntoIterator<Item = usize>,
) -> String {
    let positions =
        graph.constant(Tensor::of_ints(positions.into_iter().map(|at| at as i64).collect()));
    graph.apply("Gather", [features.into(), positions], [Attribute::of_int("axis", 1)])
}
