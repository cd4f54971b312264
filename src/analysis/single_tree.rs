//! SHAP values and partial dependence of a single tree, which may route rows by surrogates.

use std::slice;
use std::sync::Arc;

use ndarray::{Array1, Array2, Array3, Array4};
use rayon::prelude::*;

use super::dependence::{self, Axis, Grid};
use super::shap::{self, Routing};
use crate::cart::Missing;
use crate::data::{Rows, Schema};
use crate::{DecisionTree, Result, memory};

impl DecisionTree {
    /// As [`Forest::shap_values`](crate::Forest::shap_values). Where a surrogate stands in for a
    /// feature, the credit goes to the feature.
    pub fn shap_values(&self, rows: &dyn Rows) -> Result<Array3<f64>> {
        self.expect_schema(rows)?;
        shap::shap_values(slice::from_ref(&self.tree), &self.outcome, rows, self.routing())
    }

    /// As [`Forest::shap_interaction_values`](crate::Forest::shap_interaction_values).
    pub fn shap_interaction_values(&self, rows: &dyn Rows) -> Result<Array4<f64>> {
        self.expect_schema(rows)?;
        shap::interaction_values(slice::from_ref(&self.tree), &self.outcome, rows, self.routing())
    }

    fn routing(&self) -> Routing<'_> {
        match self.settings.missing {
            Missing::Learn => Routing::Splits,
            Missing::Surrogate => Routing::Surrogates(self),
        }
    }

    /// The mean of the leaves, by their training weight, for each output.
    pub fn expected_value(&self) -> Array1<f64> {
        shap::expected_value(slice::from_ref(&self.tree))
    }

    /// As [`Forest::partial_dependence`](crate::Forest::partial_dependence).
    pub fn partial_dependence(&self, rows: &dyn Rows, axes: &[Axis]) -> Result<Array2<f64>> {
        self.estimated_partial_dependence(rows, axes, None)
    }

    /// As [`Forest::weighted_partial_dependence`](crate::Forest::weighted_partial_dependence).
    pub fn weighted_partial_dependence(
        &self,
        rows: &dyn Rows,
        axes: &[Axis],
        weights: &[f64],
    ) -> Result<Array2<f64>> {
        self.estimated_partial_dependence(rows, axes, Some(weights))
    }

    /// The exact partial dependence, with or without weights. The errors of samples cancel only
    /// over many trees, and one tree is quick.
    pub fn estimated_partial_dependence(
        &self,
        rows: &dyn Rows,
        axes: &[Axis],
        weights: Option<&[f64]>,
    ) -> Result<Array2<f64>> {
        self.expect_schema(rows)?;
        if self.settings.missing == Missing::Learn {
            return dependence::mean_curve(slice::from_ref(&self.tree), rows, axes, weights);
        }
        let relative = |weights| dependence::relative_weights(weights, rows.n_rows());
        let weights = weights.map(relative).transpose()?.map(Array1::from);
        let shape = [Grid::new(rows, axes)?.n_points(), self.outcome.width()];
        let mut curve = memory::zeros(shape, "the partial dependence")?;
        let points: Vec<_> = curve.outer_iter_mut().collect();
        points.into_par_iter().enumerate().try_for_each(|(point, mut means)| {
            let mut predictions = self.predict(&AtPoint { rows, axes, point })?;
            if let Some(weights) = &weights {
                predictions *= &weights.view().insert_axis(ndarray::Axis(1));
            }
            means.assign(&predictions.mean_axis(ndarray::Axis(0)).expect("a grid needs rows"));
            Ok(())
        })?;
        Ok(curve)
    }

    /// As [`Forest::individual_curves`](crate::Forest::individual_curves).
    pub fn individual_curves(&self, rows: &dyn Rows, axes: &[Axis]) -> Result<Array3<f64>> {
        self.expect_schema(rows)?;
        if self.settings.missing == Missing::Learn {
            return dependence::individual_curves(slice::from_ref(&self.tree), rows, axes);
        }
        let shape = [rows.n_rows(), Grid::new(rows, axes)?.n_points(), self.outcome.width()];
        let mut curves = memory::zeros(shape, "the rows' curves")?;
        for (point, mut values) in curves.axis_iter_mut(ndarray::Axis(1)).enumerate() {
            values.assign(&self.predict(&AtPoint { rows, axes, point })?);
        }
        Ok(curves)
    }
}

/// Rows with the features of a grid set to one of its points. A split with surrogates can read both
/// the row and the point, so the two cannot go down the tree apart.
struct AtPoint<'a> {
    rows: &'a dyn Rows,
    axes: &'a [Axis],
    point: usize,
}

impl Rows for AtPoint<'_> {
    fn schema(&self) -> &Arc<Schema> {
        self.rows.schema()
    }

    fn n_rows(&self) -> usize {
        self.rows.n_rows()
    }

    fn read(&self, feature: usize, start: usize, out: &mut [f64]) {
        let mut point = self.point;
        for axis in self.axes.iter().rev() {
            if axis.feature == feature {
                return out.fill(axis.cells[point % axis.cells.len()]);
            }
            point /= axis.cells.len();
        }
        self.rows.read(feature, start, out);
    }
}
