//! Trees and forests as ONNX models. `docs/deployment.md` describes their inputs and outputs.

mod ensemble;
mod graph;
mod inputs;
mod proto;

pub(crate) use self::ensemble::Ensemble;
use self::ensemble::{Contribution, Mode, Node};
pub(crate) use self::graph::GraphBuilder;
pub(crate) use self::proto::{Attribute, DOUBLE, INT64, Tensor};
use crate::analysis::centre::median;
use crate::data::Outcome;
use crate::task::CostMatrix;
use crate::{DecisionTree, Error, Forest, Predictor, Result, job};

/// Probabilities are rounded to float32, so expected costs within this fraction are tied.
const COST_TIE: f64 = 2.5e-7;
/// The matrix of costs is dense, and must leave room for the trees in ONNX's 2 GiB.
const MOST_CLASSES_WITH_COSTS: usize = 8192;

/// A model that can be written as a graph.
pub(crate) trait Exportable: Predictor {
    /// Adds the nodes that turn the matrix of features into predictions, which are rows x outputs.
    fn add_predictions(&self, graph: &mut GraphBuilder, features: String) -> Result<String>;
}

impl Exportable for Forest {
    fn add_predictions(&self, graph: &mut GraphBuilder, features: String) -> Result<String> {
        Ok(mean_of_trees(graph, features, Ensemble::of(&self.trees)?, &self.outcome))
    }
}

impl Exportable for DecisionTree {
    fn add_predictions(&self, graph: &mut GraphBuilder, features: String) -> Result<String> {
        Ok(mean_of_trees(graph, features, Ensemble::of_tree(self)?, &self.outcome))
    }
}

impl Forest {
    /// The bytes of an `.onnx` file that predicts as the forest does.
    ///
    /// It has an input for each feature, under its name: strings for text, and doubles for all
    /// else. Its outputs are `prediction`, and for a classifier `probabilities`.
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        export("Forest", self, None)
    }
}

impl DecisionTree {
    /// As [`Forest::to_onnx`]. It fails for a tree that follows surrogates.
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        export("DecisionTree", self, None)
    }
}

/// `classes` are what a classifier predicts, if not the text of its labels. With several targets,
/// each one's classes and probabilities follow the last one's.
pub(crate) fn export(
    name: &str,
    model: &dyn Exportable,
    classes: Option<Tensor>,
) -> Result<Vec<u8>> {
    let (schema, outcome) = (model.schema(), model.outcome());
    let mut graph = GraphBuilder::new(name, schema);
    let features = inputs::feature_matrix(&mut graph, schema)?;
    let predictions = model.add_predictions(&mut graph, features)?;
    let lists = outcome.class_lists();
    if !lists.is_empty() {
        let classes = classes.unwrap_or_else(|| Tensor::of_strings(lists.concat()));
        let data_type = classes.data_type;
        let chosen = match CostMatrix::of(model.costs(), outcome) {
            Some(costs) => least_costly(&mut graph, &predictions, &costs, outcome.width())?,
            None => likeliest(&mut graph, &predictions, &lists),
        };
        let classes = graph.constant(classes);
        let prediction = graph.apply("Gather", [classes, chosen], []);
        graph.output("prediction", prediction, data_type, Some(lists.len()).filter(|&n| n > 1));
        graph.output("probabilities", predictions, DOUBLE, Some(outcome.width()));
    } else if outcome.width() > 1 {
        graph.output("prediction", predictions, DOUBLE, Some(outcome.width()));
    } else {
        let prediction = graph.apply_with("Reshape", predictions, Tensor::of_int(-1));
        graph.output("prediction", prediction, DOUBLE, None);
    }
    job::checkpoint()?;
    Ok(graph.finish())
}

/// The position of the first class whose expected cost is least.
fn least_costly(
    graph: &mut GraphBuilder,
    probabilities: &str,
    costs: &CostMatrix,
    n_classes: usize,
) -> Result<String> {
    if n_classes > MOST_CLASSES_WITH_COSTS {
        return Err(Error::Data(format!(
            "ONNX can hold the costs of {MOST_CLASSES_WITH_COSTS} classes, not of {n_classes}"
        )));
    }
    let columns: Vec<_> = (0..n_classes).map(|class| costs.column(class, n_classes)).collect();
    let matrix =
        ndarray::Array2::from_shape_fn([n_classes; 2], |(row, column)| columns[column][row]);
    let expected = graph.apply_with("MatMul", probabilities.into(), Tensor::of_matrix(&matrix));
    let by_row = Attribute::of_ints("axes", std::iter::once(1));
    let least = graph.apply("ReduceMin", [expected.clone()], [by_row]);
    let bar = graph.apply_with("Mul", least, Tensor::of_doubles([1.0 + COST_TIE]));
    let tied = graph.apply("Max", [expected, bar], []);
    let by_row = [Attribute::of_int("axis", 1), Attribute::of_int("keepdims", 0)];
    Ok(graph.apply("ArgMin", [tied], by_row))
}

/// The position of each target's likeliest class, among the classes of all the targets.
fn likeliest(graph: &mut GraphBuilder, probabilities: &str, lists: &[&[String]]) -> String {
    let by_row = |keep| [Attribute::of_int("axis", 1), Attribute::of_int("keepdims", keep)];
    if lists.len() == 1 {
        return graph.apply("ArgMax", [probabilities.to_owned()], by_row(0));
    }
    let (mut end, mut columns) = (0, Vec::new());
    for labels in lists {
        let start = end;
        end += labels.len() as i64;
        let [start, end, axis] = [start, end, 1].map(|at| graph.constant(Tensor::of_int(at)));
        let own = graph.apply("Slice", [probabilities.to_owned(), start.clone(), end, axis], []);
        let position = graph.apply("ArgMax", [own], by_row(1));
        columns.push(graph.apply("Add", [position, start], []));
    }
    graph.apply("Concat", columns, [Attribute::of_int("axis", 1)])
}

/// Probabilities are already on a scale that float32 holds well.
pub(crate) fn mean_of_trees(
    graph: &mut GraphBuilder,
    features: String,
    ensemble: Ensemble,
    outcome: &Outcome,
) -> String {
    let mean = if outcome.class_lists().is_empty() { means } else { average };
    mean(graph, features, ensemble, outcome.width())
}

/// The operator rounds its result to float32. Centred and scaled, that costs 6e-8 of the spread of
/// the targets, whatever their offset and their units.
fn means(
    graph: &mut GraphBuilder,
    features: String,
    mut ensemble: Ensemble,
    width: usize,
) -> String {
    let mut by_output = vec![Vec::new(); width];
    ensemble.contributions.iter().for_each(|leaf| by_output[leaf.output].push(leaf.value));
    let centre_and_unit = |mut values: Vec<f64>| {
        let centre = median(&mut values);
        let spread = values.iter().map(|value| (value - centre).abs()).fold(0.0, f64::max);
        // A power of two, by which division is exact.
        (centre, if spread.is_normal() { spread.log2().ceil().exp2() } else { 1.0 })
    };
    let (centres, units): (Vec<_>, Vec<_>) = by_output.into_iter().map(centre_and_unit).unzip();
    for leaf in &mut ensemble.contributions {
        leaf.value = (leaf.value - centres[leaf.output]) / units[leaf.output];
    }
    let scaled = average(graph, features, ensemble, width);
    let [units, centres] = [units, centres]
        .map(Tensor::of_doubles)
        .map(|each| if width == 1 { each.into_scalar() } else { each });
    let means = graph.apply_with("Mul", scaled, units);
    // onnxruntime would drop an `Add` of a centre that is zero in float32.
    graph.apply_with("Sum", means, centres)
}

/// The mean over trees of each of `width` outputs.
fn average(graph: &mut GraphBuilder, features: String, ensemble: Ensemble, width: usize) -> String {
    let Ensemble { nodes, contributions } = &ensemble;
    let of_nodes = |name, field: fn(&Node) -> _| Attribute::of_ints(name, nodes.iter().map(field));
    let of_leaves = |name, field: fn(&Contribution) -> _| {
        Attribute::of_ints(name, contributions.iter().map(field))
    };
    let modes = nodes.iter().map(|node| match node.mode {
        Mode::Leaf => "LEAF",
        Mode::AtMost => "BRANCH_LEQ",
        Mode::Equal => "BRANCH_EQ",
        Mode::Unequal => "BRANCH_NEQ",
    });
    let thresholds = Tensor::of_doubles(nodes.iter().map(|node| node.value));
    let values = Tensor::of_doubles(contributions.iter().map(|leaf| leaf.value));
    let attributes = [
        Attribute::of_string("aggregate_function", "AVERAGE"),
        Attribute::of_int("n_targets", width as i64),
        of_nodes("nodes_treeids", |node| node.tree),
        of_nodes("nodes_nodeids", |node| node.id),
        Attribute::of_strings("nodes_modes", modes),
        of_nodes("nodes_featureids", |node| node.feature),
        Attribute::of_tensor("nodes_values_as_tensor", thresholds),
        of_nodes("nodes_truenodeids", |node| node.next[0]),
        of_nodes("nodes_falsenodeids", |node| node.next[1]),
        of_nodes("nodes_missing_value_tracks_true", |node| node.holds_if_missing.into()),
        of_leaves("target_treeids", |leaf| leaf.tree),
        of_leaves("target_nodeids", |leaf| leaf.node),
        of_leaves("target_ids", |leaf| leaf.output),
        Attribute::of_tensor("target_weights_as_tensor", values),
    ];
    let average = graph.apply("ai.onnx.ml/TreeEnsembleRegressor", [features], attributes);
    graph.apply("Cast", [average], [Attribute::of_int("to", DOUBLE.into())])
}
