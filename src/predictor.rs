//! What all models of a target have in common.

use std::sync::Arc;

use ndarray::{Array1, Array2, Array3, Array4, ArrayRef2, ArrayView1};

use crate::analysis::Axis;
use crate::data::{Outcome, Rows, Schema, TableRows, Values};
use crate::metrics::Metrics;
use crate::{
    AutoForest, AutoForestSettings, Costs, Dataset, DecisionTree, Forest, ForestSettings, Result,
    Table, Target, TreeSettings,
};

/// A fitted model that predicts a target. Only this crate's models implement it.
///
/// ```
/// use weald::ndarray::Array2;
/// use weald::{Criterion, DecisionTree, Forest, ForestSettings, Predictor, Table, Target, TreeSettings};
///
/// let x = Array2::from_shape_fn((40, 2), |(row, column)| (row % (2 + column)) as f32);
/// let y = Target::numbers([5.0, 9.0].repeat(20))?;
/// let forest = Forest::fit_array(&x, &y, &ForestSettings::regression())?;
/// let tree = DecisionTree::fit_array(&x, &y, &TreeSettings::new(Criterion::SquaredError))?;
///
/// for model in [&forest as &dyn Predictor, &tree] {
///     let rows = model.rows(&Table::from_array(&x)?)?;
///     assert!(model.evaluate(&rows, &y)?.error() < 1.0);
/// }
/// assert_eq!(tree.predict_array(&x)?[[1, 0]], 9.0);
/// # Ok::<(), weald::Error>(())
/// ```
pub trait Predictor: sealed::Sealed + Send + Sync {
    /// The features.
    fn schema(&self) -> &Arc<Schema>;

    /// What it predicts.
    fn outcome(&self) -> &Outcome;

    /// The costs by which it chooses a class, if it has any.
    fn costs(&self) -> Option<&Costs>;

    /// Rows x outputs: a number, or a probability for each class.
    fn predict(&self, rows: &dyn Rows) -> Result<Array2<f64>>;

    /// Each row's likeliest class, or with costs its least costly.
    fn predict_labels(&self, rows: &dyn Rows) -> Result<Vec<&str>>;

    /// Each feature's part in each prediction: rows x features x outputs.
    fn shap_values(&self, rows: &dyn Rows) -> Result<Array3<f64>>;

    /// The SHAP values, divided among pairs of features: rows x features x features x outputs.
    fn shap_interaction_values(&self, rows: &dyn Rows) -> Result<Array4<f64>>;

    /// The prediction to which SHAP values are added.
    fn expected_value(&self) -> Array1<f64>;

    /// The mean prediction for `rows` at each point of a grid: points x outputs.
    fn partial_dependence(&self, rows: &dyn Rows, axes: &[Axis]) -> Result<Array2<f64>>;

    /// The bytes of an `.onnx` file.
    fn to_onnx(&self) -> Result<Vec<u8>>;

    /// Scores the model on rows whose target is known. Classes are matched by label.
    fn evaluate(&self, rows: &dyn Rows, target: &Target) -> Result<Metrics> {
        target.expect_rows(rows.n_rows())?;
        let target = target.coded_as(self.outcome())?;
        Metrics::of_model(self.outcome(), self.costs(), self.predict(rows)?.view(), &target)
    }

    /// Matches a table to the model's features, by column name and level label.
    fn rows<'t>(&self, table: &Table<'t>) -> Result<TableRows<'t>> {
        TableRows::new(self.schema(), table)
    }
}

/// So that the trait can gain methods.
mod sealed {
    pub trait Sealed {}
}

/// Implements the trait by a model's own methods, and gives the model its calls on arrays.
macro_rules! predictor {
    ($model:ident, $settings:ident) => {
        impl $model {
            /// Fits on an array of rows x features. To fit many times, make a [`Dataset`] once.
            pub fn fit_array<'a, T>(
                array: &'a ArrayRef2<T>,
                target: &Target,
                settings: &$settings,
            ) -> Result<Self>
            where
                ArrayView1<'a, T>: Values,
            {
                Self::fit(&Dataset::new(&Table::from_array(array)?)?, target, settings)
            }

            /// [Predicts](Self::predict) for an array of rows x features.
            pub fn predict_array<'a, T>(&self, array: &'a ArrayRef2<T>) -> Result<Array2<f64>>
            where
                ArrayView1<'a, T>: Values,
            {
                self.predict(&self.rows(&Table::from_array(array)?)?)
            }
        }

        impl sealed::Sealed for $model {}

        impl Predictor for $model {
            fn schema(&self) -> &Arc<Schema> {
                self.schema()
            }

            fn outcome(&self) -> &Outcome {
                self.outcome()
            }

            fn costs(&self) -> Option<&Costs> {
                self.settings().costs.as_ref()
            }

            fn predict(&self, rows: &dyn Rows) -> Result<Array2<f64>> {
                self.predict(rows)
            }

            fn predict_labels(&self, rows: &dyn Rows) -> Result<Vec<&str>> {
                self.predict_labels(rows)
            }

            fn shap_values(&self, rows: &dyn Rows) -> Result<Array3<f64>> {
                self.shap_values(rows)
            }

            fn shap_interaction_values(&self, rows: &dyn Rows) -> Result<Array4<f64>> {
                self.shap_interaction_values(rows)
            }

            fn expected_value(&self) -> Array1<f64> {
                self.expected_value()
            }

            fn partial_dependence(&self, rows: &dyn Rows, axes: &[Axis]) -> Result<Array2<f64>> {
                self.partial_dependence(rows, axes)
            }

            fn to_onnx(&self) -> Result<Vec<u8>> {
                self.to_onnx()
            }
        }
    };
}

predictor!(AutoForest, AutoForestSettings);
predictor!(Forest, ForestSettings);
predictor!(DecisionTree, TreeSettings);
